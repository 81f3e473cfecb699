package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/cudarepro/cudarepro/internal/prose"
	"github.com/cudarepro/cudarepro/matrix"
	"github.com/cudarepro/cudarepro/scenarios"
)

// fieldReports holds the subject of each field report, from the first.
var fieldReports = []string{
	`cuBLAS says "library not initialized"`,
	"work lands on the wrong GPU",
	"TensorFlow has no BLAS support",
	"a CPU generator meets a CUDA tensor",
	"CUDA is available with one set of modules and not with another",
}

// Catalog lists scenarios, one a row, as a table, json or markdown.
func Catalog(w io.Writer, format string, entries []scenarios.Entry, o Options) error {
	if format == "json" {
		return catalogJSON(w, entries)
	}
	if format == "markdown" {
		s := sheet{header: []string{"scenario", "report", "runs in", "GPUs", "shows", "reproduces", "control"}}
		for _, e := range entries {
			var kinds []string
			for _, kind := range e.Scenario.Reproduces {
				kinds = append(kinds, Code(kind))
			}
			s.rows = append(s.rows, []string{
				Code(e.Scenario.Name), reportNumbers(e), runsIn(e), gpuRange(e.Scenario.Needs),
				Markdown(e.Summary), strings.Join(kinds, ", "), Markdown(e.Fix),
			})
		}
		return s.markdown(w)
	}
	s := sheet{header: []string{"scenario", "runs in", "GPUs", "shows"}}
	for _, e := range entries {
		s.rows = append(s.rows, []string{Line(e.Scenario.Name), runsIn(e), gpuRange(e.Scenario.Needs), Line(e.Summary)})
	}
	p := &page{Options: o, w: w}
	if err := s.fit(o.width()).terminal(p); err != nil {
		return err
	}
	p.printf("\n")
	p.hang("", "'cudarepro scenarios NAME' says what one does, needs and proves.")
	return p.err
}

// CatalogEntry says what one scenario does, needs and proves.
func CatalogEntry(w io.Writer, format string, e scenarios.Entry, o Options) error {
	if format == "json" {
		return catalogJSON(w, []scenarios.Entry{e})
	}
	var reports []string
	for _, n := range e.Reports {
		reports = append(reports, fmt.Sprintf("%d (%s)", n, fieldReports[n-1]))
	}
	fields := [][2]string{
		{"Does", e.Does},
		{"Needs", scenarioNeeds(e)},
		{"Proves", e.Proves},
		{"Reproduces", strings.Join(e.Scenario.Reproduces, ", ")},
		{"Control", e.Fix},
		{"Axes", strings.Join(append([]string{"driver"}, e.Scenario.Catalog.Uses...), ", ")},
		{"Timeout", strconv.FormatFloat(e.Scenario.Timeout.Minutes(), 'g', 3, 64) + " min"},
		{"Report", strings.Join(reports, ", ")},
	}
	command := Command("cudarepro", "run", "--scenario", e.Scenario.Name)
	p := &page{Options: o, w: w}
	if format == "markdown" {
		p.printf("## %s\n\n%s\n\n", Code(e.Scenario.Name), Markdown(e.Summary))
		for _, field := range fields {
			if field[1] != "" {
				p.printf("- **%s:** %s\n", field[0], Markdown(field[1]))
			}
		}
		p.printf("- **Run:** %s\n", Code(command))
		return p.err
	}
	p.hang(p.paint(bold, Line(e.Scenario.Name))+": ", e.Summary)
	p.printf("\n")
	for _, field := range fields {
		if field[1] != "" {
			p.hang(fmt.Sprintf("%-12s", field[0]), field[1])
		}
	}
	p.printf("%-12s%s\n", "Run", command)
	return p.err
}

func reportNumbers(e scenarios.Entry) string {
	var numbers []string
	for _, n := range e.Reports {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return strings.Join(numbers, ", ")
}

func runsIn(e scenarios.Entry) string {
	switch {
	case len(e.Scripts) == 0:
		return "probe"
	case len(e.Scenario.Catalog.WithoutPython) > 0:
		return "both"
	}
	return "Python"
}

func gpuRange(n matrix.Needs) string {
	switch {
	case n.MaxGPUs == matrix.AllGPUs:
		return fmt.Sprintf("%d+", n.GPUs)
	case n.MaxGPUs > n.GPUs:
		return fmt.Sprintf("%d-%d", n.GPUs, n.MaxGPUs)
	}
	return strconv.Itoa(n.GPUs)
}

// scenarioNeeds says in sentences what a scenario asks of the machine and of the stack.
func scenarioNeeds(e scenarios.Entry) string {
	n := e.Scenario.Needs
	gpus := prose.Count(n.GPUs, "GPU")
	switch {
	case n.GPUs == 0:
		gpus = "No GPU; it takes every one that there is"
	case n.MaxGPUs == matrix.AllGPUs:
		gpus = "At least " + gpus + "; it takes every one that there is"
	case n.MaxGPUs > n.GPUs:
		gpus += fmt.Sprintf("; it takes %d if it can", n.MaxGPUs)
	}
	sharing := "It shares with no other trial."
	switch {
	case e.Scenario.Catalog.Idle:
		sharing = "It shares with no other trial, and is skipped where someone else's process is on the card."
	case n.Shared:
		sharing = "Other light trials may share a card with it."
	}
	software := "It needs no Python."
	if frameworks := scenarioFrameworks(e); runsIn(e) == "Python" {
		software = "It is skipped without Python 3.6 or later and " + frameworks + "."
	} else if frameworks != "" {
		software = "It tries " + frameworks + " where they are installed."
	}
	return gpus + ". " + sharing + " " + software
}

func scenarioFrameworks(e scenarios.Entry) string {
	titles := map[string]string{"torch": "PyTorch", "tensorflow": "TensorFlow", "jax": "JAX", "cupy": "CuPy"}
	var names []string
	for _, axis := range e.Scenario.Catalog.Uses {
		if title, ok := titles[axis]; ok {
			names = append(names, title)
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return cmp.Or(names...)
}

func catalogJSON(w io.Writer, entries []scenarios.Entry) error {
	type needs struct {
		GPUs    int  `json:"gpus"`
		MaxGPUs any  `json:"max_gpus"` // a number, or "all"
		Shared  bool `json:"shared"`
		Idle    bool `json:"idle"`
		Python  bool `json:"python"`
	}
	type entry struct {
		Name       string   `json:"name"`
		Summary    string   `json:"summary"`
		Does       string   `json:"does"`
		Proves     string   `json:"proves"`
		Needs      needs    `json:"needs"`
		Uses       []string `json:"uses"`
		Reproduces []string `json:"reproduces"`
		Fix        string   `json:"fix,omitempty"`
		Reports    []int    `json:"reports"`
		Timeout    float64  `json:"timeout_seconds"`
	}
	document := struct {
		Format    int     `json:"format"`
		Scenarios []entry `json:"scenarios"`
	}{Format: 1}
	for _, e := range entries {
		s := e.Scenario
		n := needs{s.Needs.GPUs, max(s.Needs.GPUs, s.Needs.MaxGPUs), s.Needs.Shared, s.Catalog.Idle, runsIn(e) == "Python"}
		if s.Needs.MaxGPUs == matrix.AllGPUs {
			n.MaxGPUs = "all"
		}
		document.Scenarios = append(document.Scenarios, entry{
			Name: s.Name, Summary: e.Summary, Does: e.Does, Proves: e.Proves, Needs: n, Uses: s.Catalog.Uses,
			Reproduces: append([]string{}, s.Reproduces...), Fix: e.Fix, Reports: e.Reports, Timeout: s.Timeout.Seconds(),
		})
	}
	return writeJSON(w, document)
}
