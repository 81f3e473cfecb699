package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strconv"
	"time"

	"github.com/cudarepro/cudarepro/matrix"
	"github.com/cudarepro/cudarepro/results"
)

// diffCell is one side of a change.
type diffCell struct {
	ID         string         `json:"id"`
	Status     results.Status `json:"status"`
	Kind       string         `json:"kind,omitempty"`
	Reason     string         `json:"reason,omitempty"`
	Reproduced bool           `json:"reproduced"`
	Expected   bool           `json:"expected"`
	Trials     int            `json:"trials"`
	Failures   int            `json:"failures"`
}

func diffCellOf(c *results.Cell) *diffCell {
	if c == nil {
		return nil
	}
	return &diffCell{c.ID, c.Status, c.Kind, c.Reason, c.Reproduced, c.Expected, c.Trials, c.Failures}
}

func diffJSON(w io.Writer, c *results.Comparison) error {
	type side struct {
		Run      string    `json:"run"`
		Label    string    `json:"label,omitempty"`
		Started  time.Time `json:"started"`
		Finished bool      `json:"finished"`
		Slice    string    `json:"slice,omitempty"`
	}
	change := func(d *results.Difference) any {
		cell := cmp.Or(d.New, d.Old)
		return struct {
			*results.Difference
			Axes     matrix.Axes `json:"axes"`
			Scenario string      `json:"scenario"`
			Old      *diffCell   `json:"old"`
			New      *diffCell   `json:"new"`
		}{d, cell.Axes, cell.Scenario, diffCellOf(d.Old), diffCellOf(d.New)}
	}
	word, sentence, _ := diffVerdict(c)
	l := newListing(w)
	l.field("verdict", word)
	l.field("summary", sentence)
	l.field("old", side{c.Old.ID, c.Old.Label, c.Old.Started, c.Old.Finished, c.From})
	l.field("new", side{c.New.ID, c.New.Label, c.New.Started, c.New.Finished, c.To})
	l.field("compared", c.Compared)
	l.field("unchanged", c.Unchanged)
	listEach(l, "changes", c.Changes, change)
	listEach(l, "unsettled", c.Unsettled, change)
	listEach(l, "incomplete", c.Incomplete, func(cell **results.Cell) any { return diffCellOf(*cell) })
	listAll(l, "differences", c.Facts)
	listAll(l, "notes", c.Notes)
	return l.end()
}

func diffCSV(w io.Writer, c *results.Comparison) error {
	header := []string{"id", "change", "old_status", "old_kind", "old_failures", "old_trials", "new_status", "new_kind", "new_failures", "new_trials", "remark"}
	return csvRows(w, header, func(add func(...string)) {
		row := func(d results.Difference) {
			fields := []string{d.ID, string(d.Change)}
			for _, cell := range []*results.Cell{d.Old, d.New} {
				if cell == nil {
					fields = append(fields, "", "", "", "")
				} else {
					fields = append(fields, string(cell.Status), cell.Kind, strconv.Itoa(cell.Failures), strconv.Itoa(cell.Trials))
				}
			}
			add(append(fields, d.Why)...)
		}
		for _, all := range [][]results.Difference{c.Changes, c.Unsettled} {
			for _, d := range all {
				row(d)
			}
		}
	})
}

// diffJUnit writes a test case for the verdict and for each cell that differs. Only what broke is a failure.
func diffJUnit(w io.Writer, c *results.Comparison) error {
	type problem struct {
		Type    string `xml:"type,attr,omitempty"`
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testCase struct {
		Class   string   `xml:"classname,attr"`
		Name    string   `xml:"name,attr"`
		Failure *problem `xml:"failure"`
		Error   *problem `xml:"error"`
		Skipped *problem `xml:"skipped"`
		Out     string   `xml:"system-out,omitempty"`
	}
	var root struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   struct {
			Name     string     `xml:"name,attr"`
			Tests    int        `xml:"tests,attr"`
			Failures int        `xml:"failures,attr"`
			Errors   int        `xml:"errors,attr"`
			Skipped  int        `xml:"skipped,attr"`
			Cases    []testCase `xml:"testcase"`
		} `xml:"testsuite"`
	}
	suite := &root.Suite
	_, verdict, _ := diffVerdict(c)
	summary := testCase{Class: "cudarepro.diff", Name: "comparison", Out: verdict + "\n" + diffTally(c)}
	for _, note := range c.Notes {
		summary.Out += "\n" + Line(note)
	}
	if c.Compared == 0 {
		summary.Error, suite.Errors = &problem{Type: "incomplete", Message: "no cell was measured on both sides"}, 1
	}
	suite.Name, suite.Cases = "cudarepro diff", []testCase{summary}
	for _, all := range [][]results.Difference{c.Changes, c.Unsettled} {
		for _, d := range all {
			t := testCase{Class: "cudarepro.diff." + string(d.Change), Name: Line(d.ID)}
			p := &problem{Type: string(d.Change), Message: Line(diffResult(d.Old) + " -> " + diffResult(d.New)), Text: Line(d.Why)}
			switch d.Change {
			case results.Broke:
				t.Failure, p.Text = p, cmp.Or(p.Text, Line(d.New.Reason))
				suite.Failures++
			case results.Untested:
				t.Error = p
				suite.Errors++
			case results.Unsettled:
				t.Skipped = &problem{Message: p.Message + ": " + p.Text}
				suite.Skipped++
			default:
				t.Out = p.Message
			}
			suite.Cases = append(suite.Cases, t)
		}
	}
	for _, cell := range diffIncomplete(c) {
		suite.Cases = append(suite.Cases, testCase{Class: "cudarepro.diff.incomplete", Name: Line(cell.ID), Error: &problem{Type: "incomplete", Message: Line(diffGap(cell))}})
		suite.Errors++
	}
	suite.Tests = len(suite.Cases)
	p := &page{w: w}
	p.printf("%s", xml.Header)
	encoder := xml.NewEncoder(p)
	encoder.Indent("", " ")
	err := encoder.Encode(root)
	p.printf("\n")
	return cmp.Or(err, p.err)
}
