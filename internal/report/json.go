package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/cudarepro/cudarepro/matrix"
	"github.com/cudarepro/cudarepro/results"
)

// jsonCell is a cell with what a reader would otherwise have to work out.
type jsonCell struct {
	results.Cell
	Outcome string `json:"outcome"`
	// Interval is the 95% interval of the failure rate, where the cell was repeated.
	Interval []float64 `json:"interval,omitempty"`
	// RulesOut is the failure rate that a repeated pass rules out.
	RulesOut  float64 `json:"rules_out,omitempty"`
	Simulated bool    `json:"simulated,omitempty"`
}

func newJSONCell(c *results.Cell) jsonCell {
	j := jsonCell{Cell: *c, Outcome: looks[outcomeOf(c)].Name, Simulated: cellSimulated(c)}
	if j.Observed == nil {
		j.Observed = map[string]string{}
	}
	if j.Axes == nil {
		j.Axes = matrix.Axes{}
	}
	if c.Measured() && c.Trials > 1 {
		lo, hi := results.Interval(c.Failures, c.Trials)
		j.Interval = []float64{lo, hi}
		if c.Failures == 0 {
			j.RulesOut = results.RulesOut(c.Trials)
		}
	}
	return j
}

type jsonRun struct {
	ID       string    `json:"id"`
	Label    string    `json:"label,omitempty"`
	Started  time.Time `json:"started"`
	Version  string    `json:"version"`
	Finished bool      `json:"finished"`
	Notes    []string  `json:"notes,omitempty"`
}

func newJSONRun(run *results.Run) jsonRun {
	return jsonRun{run.ID, run.Label, run.Started, run.Version, run.Finished, run.Notes}
}

type jsonField struct {
	name  string
	value any
}

// json writes one cell at a time, so that a large table is never held twice.
func (v *view) json() error {
	runs := []jsonRun{}
	for _, run := range v.Runs {
		runs = append(runs, newJSONRun(run))
	}
	summary := map[string]int{}
	for o := outcomeSkip; o < outcomeCount; o++ {
		summary[looks[o].Name] = v.tally[o]
	}
	advice := map[string]results.Advice{}
	for _, f := range v.failures {
		if a, ok := v.runs[f.example.Run].Advice[f.Kind]; ok {
			advice[f.Kind] = a
		}
	}
	fields := []jsonField{
		{"format", 1},
		{"runs", runs}, {"axes", append([]matrix.Axis{}, v.Axes...)}, {"scenarios", append([]string{}, v.Scenarios...)},
		{"outcomes", summary}, {"rules", append([]results.Rule{}, v.Rules()...)}, {"remarks", append([]string{}, v.Remarks()...)},
		{"advice", advice},
	}
	if v.comparison != nil {
		var text bytes.Buffer
		var more map[string]json.RawMessage
		if err := cmp.Or(Comparison(&text, "json", v.comparison, v.Options), json.Unmarshal(text.Bytes(), &more)); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(more)) {
			if name != "format" {
				fields = append(fields, jsonField{name, more[name]})
			}
		}
	}
	v.printf("{\n")
	for _, field := range fields {
		v.printf("  %q: ", field.name)
		v.indented("  ", field.value)
		v.printf(",\n")
	}
	v.printf(`  "cells": [`)
	for i := range v.Cells {
		if i > 0 {
			v.printf(",")
		}
		v.printf("\n    ")
		v.indented("    ", newJSONCell(&v.Cells[i]))
	}
	v.printf("\n  ]\n}\n")
	return nil
}
