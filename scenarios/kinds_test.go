package scenarios

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestKindsAreComplete(t *testing.T) {
	var names, catalog []string
	for _, kind := range Kinds() {
		names = append(names, kind.Name)
	}
	for _, s := range Catalog() {
		catalog = append(catalog, s.Name)
		for _, kind := range s.Reproduces {
			if !slices.Contains(names, kind) {
				t.Errorf("%s reproduces %s, which is no kind", s.Name, kind)
			}
		}
	}
	manual := string(must(os.ReadFile("../docs/diagnose.md")))
	samples := sampleLogs(t)
	for _, f := range kindData() {
		if f.Summary == "" || len(f.Causes) == 0 || len(f.Fixes) == 0 {
			t.Fatalf("%s lacks a summary, a cause or a fix", f.Name)
		}
		for _, sentence := range slices.Concat(f.Causes, f.Fixes) {
			if !strings.HasSuffix(sentence, ".") || len(sentence) > 120 {
				t.Errorf("%s: not one short sentence: %s", f.Name, sentence)
			}
		}
		for _, name := range f.Scenarios {
			if !slices.Contains(catalog, name) {
				t.Errorf("%s: there is no scenario %s", f.Name, name)
			}
		}
		for _, name := range f.follows {
			if !slices.Contains(names, name) || slices.Contains(kindNamed(name).follows, f.Name) {
				t.Errorf("%s follows %s, which is no kind or follows it in turn", f.Name, name)
			}
		}
		for _, axis := range strings.FieldsFunc(strings.Join(f.axes, "|"), func(r rune) bool { return r == '|' }) {
			if len(versionData().compare[axis]) < 2 {
				t.Errorf("%s: versions.txt has nothing to compare on the axis %s", f.Name, axis)
			}
		}
		if len(f.wordings) > 0 && !slices.ContainsFunc(samples, func(s sampleLog) bool { return s.kind == f.Name }) {
			t.Errorf("%s has no sample log", f.Name)
		}
		if row := "| `" + f.Name + "` | " + f.Summary + " |"; !strings.Contains(manual, row) {
			t.Errorf("docs/diagnose.md lacks the row %s", row)
		}
	}
}

// Conditions are compiled only when a log needs them, so a bad one would otherwise be a user's to find.
func TestEveryConditionIsSound(t *testing.T) {
	book := rules()
	if len(book.advice()) == 0 {
		t.Error("there is no advice")
	}
	all := slices.Clone(book.rules)
	for _, g := range guessing().guesses() {
		all = append(all, rule{wording: g.wording, name: g.kind})
	}
	for _, r := range all {
		if r.conditions != nil {
			r.conditions()
		}
		if r.strength == sign && kindNamed(r.name).Summary != "" {
			t.Errorf("the sign %s has the name of a kind", r.name)
		}
		for _, name := range slices.Concat(r.with, r.without, r.until) {
			if !slices.ContainsFunc(book.rules, func(other rule) bool { return other.strength == sign && other.name == name }) {
				t.Errorf("%s: there is no sign %s", r.name, name)
			}
		}
	}
}

func TestBadKindFiles(t *testing.T) {
	terms := must(fs.ReadFile(kindFiles, "kinds/terms.txt"))
	for text, want := range map[string]string{
		"summary: s\n\nno colon":     `kinds/bad.kind:3: want "key: value"`,
		"unless: before any wording": `kinds/bad.kind:1: "unless" is neither`,
		"error: {nothing} failed":    `bad: there is no term "nothing"`,
		"error: it failed (badly":    "a parenthesis is not closed",
	} {
		fsys := fstest.MapFS{"kinds/bad.kind": {Data: []byte(text)}, "kinds/terms.txt": {Data: terms}}
		files, err := readKindFiles(fsys)
		if err == nil {
			_, err = newRulebook(fsys, files)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
