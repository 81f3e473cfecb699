package scenarios

import (
	"fmt"
	"io/fs"
	"strings"
)

// A kindFile is kinds/NAME.kind, whose format kinds/README.md describes.
// It is not YAML because every run reads all of them, and a YAML parser would take longer than the rest of the start.
type kindFile struct {
	Kind
	// axes names what is worth varying to tell the causes apart.
	axes []string
	// follows names the kinds that can cause this one.
	follows  []string
	wordings []wording
}

// A strength says how much a wording proves.
type strength int

const (
	// A sign is no finding, but a fact about the log that other wordings depend on.
	sign strength = iota
	// A guess is a kind's key terms in a log's last errors, and counts only where there is no finding at all.
	guess
	// A clue counts only as the cause of another finding.
	clue
	// A hint counts only where nothing stronger was found.
	hint
	// A warning explains the kinds that follow it, but comes after errors that have nothing to do with it.
	warning
	failure
)

func strengthOf(key string) (_ strength, ok bool) {
	for s, name := range [...]string{guess: "guess", clue: "clue", hint: "hint", warning: "warning", failure: "error"} {
		if key == name && name != "" {
			return strength(s), true
		}
	}
	return 0, false
}

// A wording is a phrase that shows a kind, with its conditions.
type wording struct {
	strength strength
	phrase   string
	// The message must hold every phrase of when, and none of unless.
	when, unless []string
	// The log must show every sign of with, and none of without.
	with, without []string
	// Each sign of until takes back what the log has shown of the wording so far.
	until []string
}

func readKindFiles(fsys fs.FS) ([]kindFile, error) {
	paths, err := fs.Glob(fsys, "kinds/*.kind")
	if err != nil {
		return nil, err
	}
	files := make([]kindFile, len(paths))
	for i, path := range paths {
		files[i].Name = strings.TrimSuffix(strings.TrimPrefix(path, "kinds/"), ".kind")
		if err := readFields(fsys, path, files[i].set); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// readFields calls set with each "key: value" line of a file.
func readFields(fsys fs.FS, path string, set func(key, value string) error) error {
	data, err := fs.ReadFile(fsys, path)
	if err != nil {
		return err
	}
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, value, ok := strings.Cut(line, ": ")
		if !ok || key == "" {
			return fmt.Errorf(`%s:%d: want "key: value"`, path, number)
		}
		if err := set(key, value); err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	return nil
}

func (f *kindFile) set(key, value string) error {
	switch key {
	case "summary":
		f.Summary = value
	case "cause":
		f.Causes = append(f.Causes, value)
	case "fix":
		f.Fixes = append(f.Fixes, value)
	case "scenarios":
		f.Scenarios = strings.Fields(value)
	case "axes":
		f.axes = strings.Fields(value)
	case "follows":
		f.follows = append(f.follows, strings.Fields(value)...)
	default:
		if s, ok := strengthOf(key); ok {
			f.wordings = append(f.wordings, wording{strength: s, phrase: value})
		} else if len(f.wordings) == 0 || !f.wordings[len(f.wordings)-1].restrict(key, value) {
			return fmt.Errorf("%q is neither a key nor the condition of a wording", key)
		}
	}
	return nil
}

func (w *wording) restrict(key, value string) bool {
	switch key {
	case "when":
		w.when = append(w.when, value)
	case "unless":
		w.unless = append(w.unless, value)
	case "with":
		w.with = append(w.with, value)
	case "without":
		w.without = append(w.without, value)
	case "until":
		w.until = append(w.until, value)
	default:
		return false
	}
	return true
}
