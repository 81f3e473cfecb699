package remotelab

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Exists returns a condition.
func Exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}

// Processes returns the ids of the processes that have a text in their command line, whose words are joined by spaces.
func Processes(text string) (ids []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(strings.ReplaceAll(string(line), "\x00", " "), text) {
			ids = append(ids, filepath.Base(filepath.Dir(file)))
		}
	}
	return ids
}

// FilesWith returns the files below the directories that hold a text.
func FilesWith(text string, dirs ...string) (files []string) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Type().IsRegular() {
				if data, _ := os.ReadFile(file); bytes.Contains(data, []byte(text)) {
					files = append(files, file)
				}
			}
			return nil
		})
	}
	return files
}

// Write makes an executable file, and its directory.
func Write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
