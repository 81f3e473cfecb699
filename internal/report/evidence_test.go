package report_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cudarepro/cudarepro/internal/report"
	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/matrix"
	"github.com/cudarepro/cudarepro/results"
)

func TestFindCell(t *testing.T) {
	run := sample{trial: likeAnH100, matrix: `
axes: {driver: [host, compat-575], toolkit: [12.8, 12.8.1, 13.2]}
scenarios: [placement, placement-ordinal, ptx-jit]`}.record(t, newShelf(t).store)
	for query, want := range map[string]string{
		"driver=host,toolkit=12.8/placement":     "driver=host,toolkit=12.8/placement",
		"toolkit=12.8,driver=host/placement":     "driver=host,toolkit=12.8/placement",
		"scenario=ptx-jit,toolkit=13,driver=580": "driver=host,toolkit=13.2/ptx-jit",
		"ordinal 12.8.1 compat-575":              "driver=compat-575,toolkit=12.8.1/placement-ordinal",
		"host,12.8/ptx-jit":                      "driver=host,toolkit=12.8/ptx-jit",
		"ptx-too-new":                            "driver=host,toolkit=13.2/ptx-jit",
		"host ptx-jit fail":                      "driver=host,toolkit=13.2/ptx-jit",
		"driver=hots,toolkit=13.2/ptx-jti":       "the nearest are:\n  driver=host,toolkit=13.2/ptx-jit  fail ptx-too-new\n",
		"host ptx-jit":                           "fits 3 cells of run 20260101-023000-t000; name one:\n  driver=host,toolkit=13.2/ptx-jit  fail",
		"":                                       "name one of the 18 cells",
	} {
		cell, err := report.FindCell(run, query)
		if err != nil && !strings.Contains(err.Error(), want) || err != nil && strings.HasPrefix(want, "driver=") || err == nil && cell.ID != want {
			t.Errorf("%q: got %v, %v; want %q", query, cell, err, want)
		}
	}
}

func shown(t *testing.T, run *results.Run, query, format string, pick report.Pick) string {
	t.Helper()
	cell, err := report.FindCell(run, query)
	if err != nil {
		t.Fatal(err)
	}
	e, err := report.ReadEvidence(run, cell, pick)
	if err != nil {
		return err.Error()
	}
	var b strings.Builder
	if format == "log" {
		err = e.WriteLog(&b, report.Options{})
	} else {
		err = e.Write(&b, format, report.Options{Store: filepath.Dir(filepath.Dir(run.Dir))})
	}
	if err != nil {
		return err.Error()
	}
	return b.String()
}

func TestEvidenceOfACell(t *testing.T) {
	run := everyOutcome.record(t, newShelf(t).store)
	advice, replay := run.Advice["out-of-memory"], "cudarepro run --locked 20260101-023000-n000 --only case=flaky,scenario=train"
	text := shown(t, run, "case=flaky", "table", report.Pick{})
	mustSay(t, text, "Flaky: failed with out-of-memory, timeout.", "95% interval 3.2% to 38%", "gpu_uuid GPU-5e1f", "command python train.py",
		"trials 1-3, 5-6, 8, 10-20", "Log of trial 7", "│ CUDA out of memory in trial 7", replay)
	mustSay(t, text, append(advice.Causes, advice.Fixes...)...)

	for pick, want := range map[report.Pick]string{
		{Trial: 4}: "starting\nno end after 2m\n", {Control: true}: "the fix ran\n",
		{Trial: 21}: "case=flaky/train has no trial 21; it has 20 trials and 20 controls",
	} {
		if got := shown(t, run, "case=flaky", "log", pick); got != want {
			t.Errorf("%+v: got %q, want %q", pick, got, want)
		}
	}

	var got struct {
		Format          int
		ID, Log, Replay string
		Records         []results.Trial
	}
	err := json.Unmarshal([]byte(shown(t, run, "case=flaky", "json", report.Pick{})), &got)
	if err != nil || got.Format != 1 || got.ID != "case=flaky/train" || len(got.Records) != 40 || got.Replay != replay || !strings.Contains(got.Log, "trial 7") {
		t.Errorf("got %+v, %v", got, err)
	}

	if err := os.RemoveAll(filepath.Join(run.Dir, "logs")); err != nil {
		t.Fatal(err)
	}
	mustSay(t, shown(t, run, "case=flaky", "table", report.Pick{}), "the log cannot be read", replay)
}

func TestABugReport(t *testing.T) {
	text := shown(t, driversByToolkits("ptx-jit").record(t, newShelf(t).store), "ptx-too-new", "markdown", report.Pick{})
	mustSay(t, rendered(t, text), "<h2>ptx-jit: ptx-too-new with driver host (580.95.05), toolkit 13.2</h2>", "NVIDIA H100 80GB HBM3",
		"cudarepro run --axis driver=host --axis toolkit=13.2 --scenario ptx-jit", "error 222", "by cudarepro 1.0")
	mustNotSay(t, text, "GPU-5e1f")

	text = shown(t, awkwardRun.record(t, newShelf(t).store), "n=1", "markdown", report.Pick{})
	mustStayText(t, text)
	mustNotSay(t, text, "--axis") // the scenario is the user's own, so flags alone would not give it
}

func TestALongLogKeepsItsEndsAndItsFailure(t *testing.T) {
	filler := strings.Repeat("é"+strings.Repeat("ü", 300)+"\n", 200)
	run := sample{matrix: "scenarios: [cublas-init]", trial: func(_ matrix.Cell, t *results.Trial) string {
		return "first line\n" + filler + failWith(t, "crash", "the failure") + filler + "last line\n"
	}}.record(t, newShelf(t).store)
	text := shown(t, run, "", "table", report.Pick{})
	mustSay(t, text, "│ first line", "│ the failure", "│ last line", "bytes left out", "Add --log")
	mustNotSay(t, text, `\x`)
	if whole := shown(t, run, "", "log", report.Pick{}); len(text) > 12<<10 || len(whole) < 2*len(filler) {
		t.Errorf("the page has %d bytes, and the log %d", len(text), len(whole))
	}
}

func TestAReplayChoosesOneCell(t *testing.T) {
	run := sample{matrix: `
axes: {toolkit: [12.8, 12.8.1, 12]}
scenarios: [placement, placement-order, {name: "1", run: [x]}, {name: "1.1", run: [x]}]`}.record(t, newShelf(t).store)
	for _, cell := range run.Cells {
		var got struct{ Replay string }
		if err := json.Unmarshal([]byte(shown(t, run, cell.ID, "json", report.Pick{})), &got); err != nil {
			t.Fatal(err)
		}
		_, only, _ := strings.Cut(got.Replay, " --only ")
		if cells, err := run.Matrix.Cells(matrix.Choice{Only: []string{only}}); err != nil || len(cells) != 1 || cells[0].ID() != cell.ID {
			t.Errorf("%s chooses %d cells: %v", got.Replay, len(cells), err)
		}
	}
}

// Wherever the run is, a shell that is given the printed command shows the cell.
func TestPrintedCommandsWork(t *testing.T) {
	for i, c := range []struct {
		dir  string
		args []string
	}{
		{".cudarepro/runs/x", nil},
		{"other/runs/x", []string{"--store", "other"}},
		{"latest", []string{"./latest"}},
		{"-it's a $run", []string{"--", "-it's a $run"}},
		{strings.Repeat("deep/", 12) + "run", []string{strings.Repeat("deep/", 12) + "run"}},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			here, run := t.TempDir(), driversByToolkits("ptx-jit").record(t, newShelf(t).store)
			if err := os.CopyFS(filepath.Join(here, strings.Replace(c.dir, "runs/x", "runs/"+run.ID, 1)), os.DirFS(run.Dir)); err != nil {
				t.Fatal(err)
			}
			text := testlab.Must(t, testlab.Cudarepro(t, here, []string{"CUDAREPRO_STORE="}, append([]string{"report"}, c.args...)...))
			command, _, _ := strings.Cut(text[strings.Index(text, "cudarepro show"):], "\n\n")
			shell := exec.Command("sh", "-c", command)
			shell.Dir, shell.Env = here, []string{"PATH=" + testlab.Bin(t)}
			mustSay(t, testlab.Must(t, shell), "Failed with ptx-too-new.", "error 222")
		})
	}
}

func TestBadChoicesAreRefused(t *testing.T) {
	store := newShelf(t).store
	sample{matrix: "axes: {a: [1, 2], b: [1, 2]}\nexclude: [{a: 2, b: 1}]\nscenarios: [cublas-init]"}.record(t, store)
	for args, want := range map[string]string{
		"report --rows c":          `--rows: there is no axis "c"; choose from a, b, scenario`,
		"report --rows a --cols a": "--cols: a is named twice",
		"report --only c=1":        `there is no axis "c"`,
		"report --only a=3":        `no a matches "3"; there is 1, 2`,
		"report --only a=2,b=1":    "no cell has all of these",
		"report --format yaml":     `--format "yaml" is not one of`,
		"report -o no/such/r.html": "there is no directory no/such",
		"report yesterday":         `no run "yesterday"`,
		"show a=1,b=1 -o r.html":   "implies the format html",
		"show a=1,b=1 --trial 0":   "--trial counts from 1",
		"show a=1,b=1 --control":   "has no control 1",
		"show a=1":                 "fits 2 cells",
	} {
		r := testlab.Run(t, testlab.Cudarepro(t, t.TempDir(), []string{"CUDAREPRO_STORE=" + store.Dir()}, strings.Fields(args)...))
		if r.Exit != 2 || r.Stdout != "" || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: exit %d, %q, %q; want exit 2 and %q", args, r.Exit, r.Stdout, r.Stderr, want)
		}
	}
}

func TestReportExitsByTheCellsOnlyWhenAsked(t *testing.T) {
	store := newShelf(t).store
	everyOutcome.record(t, store)
	for args, want := range map[string]int{
		"": 0, "--check": 1, "--check --only case=good,known,meant,skipped": 0, "--check --only case=good,broken": 3,
		"--fail-on-skip --only case=good,skipped": 3,
	} {
		r := testlab.Run(t, testlab.Cudarepro(t, store.Dir(), nil, strings.Fields("report --store . "+args)...))
		if r.Exit != want || !strings.Contains(r.Stdout, " cells: ") || strings.Contains(r.Stdout, "\x1b") {
			t.Errorf("report %s: exit %d, want %d\n%s%s", args, r.Exit, want, r.Stdout, r.Stderr)
		}
	}
}

func TestColourOnATerminalOnly(t *testing.T) {
	store := newShelf(t).store
	everyOutcome.record(t, store)
	for env, want := range map[string]bool{"TERM=xterm": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		cmd := exec.Command(testlab.Need(t, "script", "bsdutils"), "-qec", "cudarepro report --store .", os.DevNull)
		cmd.Dir, cmd.Env = store.Dir(), []string{"PATH=" + testlab.Bin(t), "SHELL=/bin/sh", env}
		if text := testlab.Must(t, cmd); strings.Contains(text, "\x1b[") != want || !strings.Contains(text, "FLAKY") {
			t.Errorf("with %s:\n%s", env, text)
		}
	}
}
