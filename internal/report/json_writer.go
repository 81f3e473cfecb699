package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// writeJSON writes a document whole, with indents.
func writeJSON(w io.Writer, document any) error {
	p := page{w: w}
	p.indented("", document)
	p.printf("\n")
	return p.err
}

// value writes v as JSON on one line.
func (p *page) value(v any) { p.encode(v, "", "") }

// indented writes v as JSON, with prefix before each line but the first.
func (p *page) indented(prefix string, v any) { p.encode(v, prefix, "  ") }

// encode writes v as JSON that is safe on a terminal, with no line break after it.
func (p *page) encode(v any, prefix, indent string) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	p.err = cmp.Or(p.err, encoder.Encode(v))
	text := bytes.TrimSuffix(b.Bytes(), []byte("\n"))
	for {
		i := bytes.IndexFunc(text, func(r rune) bool { return r > '~' && hidden(r) })
		if i < 0 {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		fmt.Fprintf(p, `%s\u%04x`, text[:i], r)
		text = text[i+size:]
	}
	_, _ = p.Write(text) // the page keeps the error
}

// A listing is a JSON object that is written a field at a time, and its lists an item a line,
// so that a large one is never held whole.
type listing struct{ page }

func newListing(w io.Writer) *listing {
	l := &listing{page{w: w}}
	l.printf("{\n \"format\": 1")
	return l
}

func (l *listing) field(name string, v any) {
	l.printf(",\n %q: ", name)
	l.value(v)
}

func (l *listing) end() error {
	l.printf("\n}\n")
	return l.err
}

func listEach[T any](l *listing, name string, items []T, as func(*T) any) {
	l.printf(",\n %q: [", name)
	for i := range items {
		if i > 0 {
			l.printf(",")
		}
		l.printf("\n  ")
		l.value(as(&items[i]))
	}
	if len(items) > 0 {
		l.printf("\n ")
	}
	l.printf("]")
}

func listAll[T any](l *listing, name string, items []T) {
	listEach(l, name, items, func(item *T) any { return item })
}
