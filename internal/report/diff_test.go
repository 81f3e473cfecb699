package report

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/cudarepro/cudarepro/matrix"
	"github.com/cudarepro/cudarepro/results"
)

// diffUnruly would be a formula, markup, a table's column and a terminal's command, if it were not kept as text.
const diffUnruly = "=1+1 | <b>x</b> \x1b[2J\x00\u009b\u202e\n]]>"

// diffUnrulyStore has two runs, in which one cell breaks and another ends in an error.
func diffUnrulyStore(t *testing.T) (store *results.Store, runs []*results.Run) {
	store = results.OpenStore(t.TempDir())
	for night, statuses := range [][]results.Status{{results.Pass, results.Pass}, {results.Fail, results.Error}} {
		w, err := store.Create(results.Header{Label: "<b>", Planned: []results.Planned{
			{Axes: matrix.Axes{diffUnruly: "1"}, Scenario: diffUnruly, Trials: 1}, {Axes: matrix.Axes{diffUnruly: "2"}, Scenario: diffUnruly, Trials: 1},
		}})
		if err != nil {
			t.Fatal(err)
		}
		for i, id := range w.Due() {
			trial := results.Trial{TrialID: id, Status: statuses[i], Kind: diffUnruly, Reason: diffUnruly, Observed: map[string]string{"gpu": strings.Repeat(diffUnruly, night+1)}}
			err = errors.Join(err, w.Record(trial, nil))
		}
		run, failed := w.Run()
		if err = errors.Join(err, failed, w.Finish()); err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	return store, runs
}

type diffFullDisk struct{}

func (diffFullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestComparisonHistoryAndBisectionKeepTextAsText(t *testing.T) {
	store, runs := diffUnrulyStore(t)
	h, err := store.History(results.HistoryOptions{})
	b, failed := results.Bisect([]string{"a" + diffUnruly, diffUnruly}, func(value string) (results.Cell, error) {
		if value == diffUnruly {
			return runs[1].Cells[0], nil
		}
		return runs[0].Cells[0], nil
	})
	if err != nil || failed != nil {
		t.Fatal(err, failed)
	}
	for name, r := range map[string]struct {
		formats []string
		write   func(io.Writer, string) error
	}{
		"comparison": {ComparisonFormats(), func(w io.Writer, f string) error { return Comparison(w, f, results.Diff(runs[0], runs[1]), Options{}) }},
		"history":    {HistoryFormats(), func(w io.Writer, f string) error { return History(w, f, h, true, Options{}) }},
		"bisection":  {BisectionFormats(), func(w io.Writer, f string) error { return Bisection(w, f, b, Options{}) }},
	} {
		if r.write(io.Discard, "html") == nil {
			t.Errorf("%s took an unknown format", name)
		}
		for _, format := range r.formats {
			var out strings.Builder
			err := r.write(&out, format)
			text := out.String()
			sound := strings.Contains(text, "1+1") && !strings.ContainsAny(text, "\x1b\x00\u009b\u202e")
			switch format {
			case "json":
				sound = sound && json.Valid([]byte(text))
			case "junit":
				err = errors.Join(err, xml.Unmarshal([]byte(text), new(struct{})))
			case "markdown":
				prose, _, _ := strings.Cut(text, "`")
				sound = sound && !strings.Contains(prose, "<b>") && !strings.Contains(prose, "1 | ")
			case "csv":
				rows, failed := csv.NewReader(strings.NewReader(text)).ReadAll()
				err = errors.Join(err, failed)
				for _, row := range rows {
					sound = sound && !strings.Contains("\n"+strings.Join(row, "\n"), "\n=")
				}
			}
			if err != nil || !sound {
				t.Errorf("%s as %s: %v\n%s", name, format, err, text)
			}
			if r.write(diffFullDisk{}, format) == nil {
				t.Errorf("%s as %s lost an error of writing", name, format)
			}
		}
	}
}

func TestBisectionAnswers(t *testing.T) {
	cells := map[byte]results.Cell{
		'P': {Status: results.Pass, Trials: 10}, 'S': {Status: results.Skip},
		'a': {Status: results.Fail, Kind: "crash"}, 'b': {Status: results.Fail, Kind: "timeout"}, 'F': {Status: results.Flaky, Kind: "crash"},
	}
	for letters, want := range map[string]string{
		"PPa": "s first fails with crash at x 2; the last good one is 1.",
		"aPP": "s is fixed at x 1; the last to fail with crash is 0.",
		"PSa": "s starts to fail with crash after x 0, and by 2.",
		"aSP": "The change may be at 1, which could not be judged.",
		"PPF": "a pass in 10 trials rules out only a rate above 26%",
		"bba": "1 does not pass either: it fails with timeout.",
		"PaP": "Nothing to bisect: s passes at both ends, x 0 and 2.",
		"aPa": "Nothing to bisect: s fails with crash at both ends",
		"SaS": "No answer: fewer than two values could be tested.",
	} {
		b, err := results.Bisect([]string{"0", "1", "2"}, func(value string) (results.Cell, error) {
			c := cells[letters[value[0]-'0']]
			c.Axes, c.Scenario = matrix.Axes{"x": value}, "s"
			return c, nil
		})
		var out strings.Builder
		if err = errors.Join(err, Bisection(&out, "table", b, Options{Width: 200})); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: %v\n%s", letters, err, &out)
		}
	}
}
