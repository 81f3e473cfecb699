package report

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cudarepro/cudarepro/results"
)

// A commander writes commands that work as printed, from the directory in which they were printed.
type commander struct {
	store string
	refs  map[*results.Run]string
	// wider holds, for each run, the axis values that are the start of another.
	wider map[*results.Run]map[[2]string]bool
}

// ref returns a run's id where the default store holds it, and its path otherwise.
func (c *commander) ref(run *results.Run) string {
	if ref, ok := c.refs[run]; ok {
		return ref
	}
	ref := run.ID
	if stored, err := os.Stat(filepath.Join(c.store, "runs", run.ID)); run.Dir != "" {
		if own, _ := os.Stat(run.Dir); err != nil || !os.SameFile(stored, own) {
			ref = runPath(run.Dir)
		}
	}
	if c.refs == nil {
		c.refs = map[*results.Run]string{}
	}
	c.refs[run] = ref
	return ref
}

// runPath returns a short path to dir that cannot be taken for a label or a flag.
func runPath(dir string) string {
	if here, err := os.Getwd(); err == nil && filepath.IsAbs(dir) {
		if short, err := filepath.Rel(here, dir); err == nil && filepath.IsLocal(short) {
			dir = short
		}
	}
	if !strings.Contains(dir, "/") || strings.HasPrefix(dir, "-") {
		return "./" + dir
	}
	return dir
}

func (c *commander) show(run *results.Run, cellID string) string {
	return Command("cudarepro", "show", cellID, "--run", c.ref(run))
}

// showCommand returns the command that prints the evidence of one of a run's cells.
func showCommand(o Options, run *results.Run, cellID string) string {
	return (&commander{store: o.Store}).show(run, cellID)
}

// replay returns the command that runs one of a run's own cells again, on the same packages and images.
func (c *commander) replay(run *results.Run, cell *results.Cell) string {
	var only []string
	for _, name := range cell.Axes.Names() {
		only = append(only, name+c.operator(run, name, cell.Axes[name])+cell.Axes[name])
	}
	only = append(only, scenarioAxis+c.operator(run, scenarioAxis, cell.Scenario)+cell.Scenario)
	return Command("cudarepro", "run", "--locked", c.ref(run), "--only", strings.Join(only, ","))
}

// operator returns "==" where "=" would take other values too, as 12.8 takes 12.8.1.
func (c *commander) operator(run *results.Run, axis, value string) string {
	if c.wider == nil {
		c.wider = map[*results.Run]map[[2]string]bool{}
	}
	if c.wider[run] == nil {
		wider := map[[2]string]bool{}
		add := func(axis, value string) {
			for i := range len(value) {
				if value[i] == '.' || value[i] == '+' {
					wider[[2]string{axis, value[:i]}] = true
				}
			}
		}
		for _, cell := range run.Cells {
			for axis, value := range cell.Axes {
				add(axis, value)
			}
			add(scenarioAxis, cell.Scenario)
		}
		if run.Matrix != nil {
			for _, scenario := range run.Matrix.Scenarios {
				add(scenarioAxis, scenario.Name)
			}
			for _, axis := range run.Matrix.Axes {
				for _, value := range axis.Values {
					add(axis.Name, value)
				}
			}
		}
		c.wider[run] = wider
	}
	if c.wider[run][[2]string{axis, value}] || strings.Contains(value, "*") {
		return "=="
	}
	return "="
}

// command prints a command. One that is too long continues, for a shell too, before its last flag.
func (p *page) command(indent, line string) {
	if cut := strings.LastIndex(line, " --"); len(indent)+width(line) > p.width() && cut > 0 && !strings.Contains(line, "'") {
		p.printf("%s%s \\\n", indent, p.paint(cyan, line[:cut]))
		indent, line = indent+"  ", line[cut+1:]
	}
	p.printf("%s%s\n", indent, p.paint(cyan, line))
}
