package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/cudarepro/cudarepro/matrix"
)

// A Plan is what a run would do. Nothing in it was measured.
type Plan struct {
	Matrix *matrix.Matrix
	// Machine describes the machine that the predictions are for.
	Machine string
	// Cells has each stack's cells together.
	Cells     []PlanCell
	Downloads []PlanDownload
}

// A PlanCell is a cell with its prediction: "pass", a kind, PlanSkip or PlanUnknown.
type PlanCell struct {
	matrix.Cell
	Predicted, Because string
}

// The predictions that are no outcome of the rules.
const (
	PlanSkip    = "skip"
	PlanUnknown = "unknown"
)

// A PlanDownload is something that a run would fetch.
type PlanDownload struct {
	Name string `json:"name"`
	// Size is in bytes, and 0 where it is not known.
	Size      int64 `json:"size,omitempty"`
	Estimated bool  `json:"estimated,omitempty"`
}

// Write renders the plan as table, json, markdown, csv or github.
func (p *Plan) Write(w io.Writer, format string, o Options) error {
	switch format {
	case "table":
		return p.terminal(&page{Options: o, w: w})
	case "markdown":
		return p.markdown(&page{Options: o, w: w})
	case "json":
		return p.json(&page{w: w})
	case "csv":
		return p.csv(w)
	case "github":
		return p.github(w)
	}
	return fmt.Errorf("a plan has no format %q", format)
}

// stacks returns the cells of each stack.
func (p *Plan) stacks() [][]PlanCell {
	var stacks [][]PlanCell
	start := 0
	for i := range p.Cells {
		if i+1 == len(p.Cells) || p.Cells[i+1].Stack != p.Cells[i].Stack {
			stacks, start = append(stacks, p.Cells[start:i+1]), i+1
		}
	}
	return stacks
}

// axes returns the names of the cells' axes, in the matrix's order.
func (p *Plan) axes() []string {
	var names []string
	for _, axis := range p.Matrix.Axes {
		names = append(names, axis.Name)
	}
	for _, cell := range p.Cells[:min(1, len(p.Cells))] {
		for _, name := range cell.Stack.Axes.Names() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// json writes one cell on each line, so that a large plan is never held as text.
func (p *Plan) json(out *page) error {
	put := func(before string, v any) {
		out.printf("%s", before)
		out.value(v)
	}
	put("{\n  \"format\": 1,\n  \"machine\": ", p.Machine)
	put(",\n  \"stacks\": ", len(p.stacks()))
	put(",\n  \"downloads\": ", append([]PlanDownload{}, p.Downloads...))
	out.printf(",\n  \"cells\": [")
	separator := "\n    "
	for _, c := range p.Cells {
		put(separator, struct {
			ID         string      `json:"id"`
			Axes       matrix.Axes `json:"axes"`
			Scenario   string      `json:"scenario"`
			Trials     int         `json:"trials"`
			Controls   int         `json:"controls,omitempty"`
			Predicted  string      `json:"predicted"`
			Because    string      `json:"because"`
			Image      string      `json:"image"`
			Components []string    `json:"components,omitempty"`
		}{
			c.ID(), c.Stack.Axes, c.Scenario.Name, c.Scenario.Repeat, c.Scenario.Controls(), c.Predicted, c.Because,
			planImage(c.Stack), planComponents(c.Stack),
		})
		separator = ",\n    "
	}
	out.printf("\n  ]\n}\n")
	return out.err
}

func planImage(s *matrix.Stack) string {
	if s.Image.Build != nil {
		return s.Image.Build.Dockerfile
	}
	return s.Image.From
}

func planComponents(s *matrix.Stack) (axes []string) {
	for _, c := range s.Components {
		axes = append(axes, c.Axis)
	}
	return axes
}

func (p *Plan) csv(w io.Writer) error {
	axes := p.axes()
	header := slices.Concat([]string{"id"}, axes, []string{"scenario", "trials", "controls", "predicted", "because"})
	return csvRows(w, header, func(add func(...string)) {
		for _, c := range p.Cells {
			row := append(header[:0], c.ID())
			for _, axis := range axes {
				row = append(row, c.Stack.Axes[axis])
			}
			add(append(row, c.Scenario.Name, strconv.Itoa(c.Scenario.Repeat), strconv.Itoa(c.Scenario.Controls()), c.Predicted, c.Because)...)
		}
	})
}

// planJobs is the most jobs that GitHub Actions makes of one matrix.
const planJobs = 256

// github writes, on one line, a job for each stack: its axes, and under "only" the value of --only that runs its cells.
func (p *Plan) github(w io.Writer) error {
	stacks, axes := p.stacks(), p.axes()
	if len(stacks) > planJobs {
		return fmt.Errorf("GitHub Actions takes at most %d jobs in a matrix, and there are %d stacks; use --cover pairs or --only, or run shards", planJobs, len(stacks))
	}
	if slices.Contains(axes, "only") {
		return fmt.Errorf("--format github gives each job the key %q, which is also an axis here; rename the axis", "only")
	}
	jobs := make([]map[string]string, len(stacks))
	for i, cells := range stacks {
		jobs[i] = map[string]string{}
		var only []string
		for _, axis := range axes {
			if value, has := cells[0].Stack.Axes[axis]; has {
				jobs[i][axis], only = value, append(only, axis+"=="+value)
			}
		}
		if len(cells) < len(p.Matrix.Scenarios) {
			for _, c := range cells {
				only = append(only, "scenario=="+c.Scenario.Name)
			}
		}
		jobs[i]["only"] = strings.Join(only, ",")
	}
	out := page{w: w}
	out.value(map[string]any{"include": jobs})
	out.printf("\n")
	return out.err
}
