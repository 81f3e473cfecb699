package report

import (
	"io"
	"time"

	"github.com/docker/go-units"

	"github.com/cudarepro/cudarepro/images"
	"github.com/cudarepro/cudarepro/internal/prefetch"
	"github.com/cudarepro/cudarepro/internal/prose"
)

// Inventory writes entries of the cache in dir, as a table or as JSON. The total under the table starts with lead.
func Inventory(w io.Writer, format, dir, lead string, entries []images.Entry, o Options) error {
	var cached, inEngine int64
	s := sheet{header: []string{"kind", "name", "size", "last used"}}
	for _, e := range entries {
		if e.Kind == "pulled" || e.Kind == "build" {
			inEngine += e.Size
		} else {
			cached += e.Size
		}
		s.rows = append(s.rows, []string{e.Kind, Line(e.Name), units.HumanSizeWithPrecision(float64(e.Size), 3), e.Used.Format(time.DateOnly)})
	}
	if format == "json" {
		return inventoryJSON(w, map[string]any{"cache": dir, "size": cached, "entries": append([]images.Entry{}, entries...)})
	}
	out := &page{w: w, Options: o}
	if len(entries) == 0 {
		out.printf("%s: nothing in %s\n", lead, Line(dir))
		return out.err
	}
	if err := s.fit(o.width()).terminal(out); err != nil {
		return err
	}
	out.printf("\n%s: %s in %s", lead, units.HumanSizeWithPrecision(float64(cached), 3), Line(dir))
	if inEngine > 0 {
		out.printf(", and up to %s in the engine", units.HumanSizeWithPrecision(float64(inEngine), 3))
	}
	out.printf("\n")
	return out.err
}

// Fetched writes what became of each stack of 'images fetch', as a table or as JSON.
func Fetched(w io.Writer, format, dir string, outcomes []prefetch.Outcome, o Options) error {
	if format == "json" {
		return inventoryJSON(w, map[string]any{"cache": dir, "stacks": outcomes})
	}
	out, ready := &page{w: w, Options: o}, 0
	for _, s := range outcomes {
		out.printf("%-5s  %s\n", s.Status, Line(s.Stack))
		if s.Status == prefetch.Ready {
			ready++
			continue
		}
		out.hang("       ", Line(s.Reason))
		out.printf("%s", Text(s.Log))
	}
	out.printf("\n%d of %s ready in %s\n", ready, prose.Count(len(outcomes), "stack"), Line(dir))
	return out.err
}

func inventoryJSON(w io.Writer, document map[string]any) error {
	document["format"] = 1
	return writeJSON(w, document)
}
