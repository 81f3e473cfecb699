package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cudarepro/cudarepro/internal/secret"
	"github.com/cudarepro/cudarepro/scenarios"
)

// A diagnosed is a finding with its kind's advice.
type diagnosed struct {
	Kind      string   `json:"kind"`
	Line      int      `json:"line"`
	Text      string   `json:"text"`
	Summary   string   `json:"summary"`
	Causes    []string `json:"causes"`
	Fixes     []string `json:"fixes"`
	Scenarios []string `json:"scenarios"`
}

const (
	diagnosisHarmless = "No known failure in this log."
	diagnosisCommand  = "To tell the causes apart, run on the machine that failed:"
)

// Diagnosis says which failure a log shows, and what to do next. Only JSON gives the advice of every finding.
func Diagnosis(w io.Writer, format string, d *scenarios.Diagnosis, o Options) error {
	kinds := scenarios.Kinds()
	secrets := secret.Filter{}.With(secret.Environment()...)
	findings := []diagnosed{}
	for _, f := range d.Findings {
		kind := scenarios.Kind{Summary: "A kind from the matrix file"}
		if i := slices.IndexFunc(kinds, func(k scenarios.Kind) bool { return k.Name == f.Kind }); i >= 0 {
			kind = kinds[i]
		}
		findings = append(findings, diagnosed{f.Kind, f.Line, secrets.String(f.Text), kind.Summary,
			append([]string{}, kind.Causes...), append([]string{}, kind.Fixes...), append([]string{}, kind.Scenarios...)})
	}
	p := &page{Options: o, w: w}
	switch format {
	case "json":
		return diagnosisJSON(w, findings, d)
	case "markdown":
		p.diagnosisMarkdown(findings, d)
	default:
		p.diagnosisTerminal(findings, d)
	}
	return p.err
}

func (p *page) diagnosisTerminal(findings []diagnosed, d *scenarios.Diagnosis) {
	if len(findings) == 0 {
		p.printf("%s\n", diagnosisHarmless)
	} else {
		root := findings[0]
		p.hang(p.paint(red, Line(root.Kind))+": ", root.Summary)
		p.hang(fmt.Sprintf("  line %d: ", root.Line), root.Text)
		p.diagnosisList("Likely causes", root.Causes)
		p.diagnosisList("Fixes", root.Fixes)
	}
	if len(findings) > 1 {
		p.heading("Also in the log")
		for _, f := range findings[1:] {
			lead := fmt.Sprintf("  %s, line %d: ", Line(f.Kind), f.Line)
			p.hang(lead, clip(f.Text, 160))
		}
	}
	if len(d.Versions) > 0 {
		p.heading("Versions in the log")
		p.hang("  ", mentionedVersions(d.Versions))
	}
	if len(d.Command) > 0 {
		p.heading(diagnosisCommand)
		p.printf("  %s\n", Command(d.Command...))
	}
}

func (p *page) diagnosisList(title string, items []string) {
	if len(items) > 0 {
		p.heading(title)
	}
	for i, item := range items {
		p.hang(fmt.Sprintf("  %d. ", i+1), item)
	}
}

func (p *page) diagnosisMarkdown(findings []diagnosed, d *scenarios.Diagnosis) {
	list := func(title string, items []string) {
		if len(items) > 0 {
			p.printf("\n### %s\n\n", title)
		}
		for i, item := range items {
			p.printf("%d. %s\n", i+1, Markdown(item))
		}
	}
	if len(findings) == 0 {
		p.printf("%s\n", diagnosisHarmless)
	} else {
		root := findings[0]
		p.printf("## %s\n\n%s. Line %d:\n\n%s", Code(root.Kind), Markdown(root.Summary), root.Line, Fenced("text", root.Text))
		list("Likely causes", root.Causes)
		list("Fixes", root.Fixes)
	}
	if len(findings) > 1 {
		p.printf("\n### Also in the log\n\n")
		for _, f := range findings[1:] {
			p.printf("- %s, line %d: %s\n", Code(f.Kind), f.Line, Code(clip(f.Text, 160)))
		}
	}
	if len(d.Versions) > 0 {
		p.printf("\n### Versions in the log\n\n%s\n", Markdown(mentionedVersions(d.Versions)))
	}
	if len(d.Command) > 0 {
		p.printf("\n%s\n\n%s", diagnosisCommand, Fenced("sh", Command(d.Command...)))
	}
}

// mentionedVersions returns "driver 535.54.03, cudnn 8.0.5 and 8.1.0".
func mentionedVersions(versions []scenarios.Mention) string {
	var parts []string
	for i, v := range versions {
		switch {
		case i > 0 && versions[i-1].Name == v.Name:
			parts[len(parts)-1] += " and " + v.Version
		case v.Name == "driver_cuda":
			parts = append(parts, "driver's CUDA "+v.Version)
		default:
			parts = append(parts, v.Name+" "+v.Version)
		}
	}
	return strings.Join(parts, ", ")
}

func diagnosisJSON(w io.Writer, findings []diagnosed, d *scenarios.Diagnosis) error {
	document := struct {
		Format   int                 `json:"format"`
		Findings []diagnosed         `json:"findings"`
		Versions map[string][]string `json:"versions"`
		Command  string              `json:"command,omitempty"`
	}{1, findings, map[string][]string{}, Command(d.Command...)}
	for _, v := range d.Versions {
		document.Versions[v.Name] = append(document.Versions[v.Name], v.Version)
	}
	return writeJSON(w, document)
}
