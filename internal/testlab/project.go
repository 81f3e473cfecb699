package testlab

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Project is a directory in which a test runs cudarepro as a user would, with a cache and GPU locks of its own.
type Project struct {
	Dir string
	Env []string
	t   testing.TB
}

// NewProject makes a project whose cudarepro.yaml is matrix. env is added to its commands' environment.
func NewProject(t testing.TB, matrix string, env ...string) *Project {
	t.Helper()
	own := ShortDir(t)
	p := &Project{Dir: filepath.Join(own, "project"), t: t}
	p.Env = append([]string{"CUDAREPRO_CACHE=" + filepath.Join(own, "cache"), "CUDAREPRO_LOCKS=" + filepath.Join(own, "locks")}, env...)
	p.Write("cudarepro.yaml", matrix)
	return p
}

// Write writes an executable file.
func (p *Project) Write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		p.t.Fatal(err)
	}
}

// Copy copies a file into the project.
func (p *Project) Copy(from, name string) {
	p.t.Helper()
	text, err := os.ReadFile(from)
	if err != nil {
		p.t.Fatal(err)
	}
	p.Write(name, string(text))
}

// Command returns a command of cudarepro's.
func (p *Project) Command(args ...string) *exec.Cmd { return Cudarepro(p.t, p.Dir, p.Env, args...) }

// Run runs cudarepro, which has to end with that status.
func (p *Project) Run(status int, args ...string) Result {
	p.t.Helper()
	r := Run(p.t, p.Command(args...))
	if r.Exit != status {
		p.t.Fatalf("cudarepro %s: exit %d, want %d\n%s%s", strings.Join(args, " "), r.Exit, status, r.Stdout, r.Stderr)
	}
	return r
}

// A Cell is a cell as a script reads it from the JSON.
type Cell struct {
	ID, Scenario, Status, Kind, Reason string
	Axes, Observed                     map[string]string
	Kinds                              map[string]int
	Reproduced                         bool
	Trials, Failures                   int
	Warnings, Notes, Unexercised       []string
}

// Outcome is the cell in a few words, such as "pass", "reproduced out-of-memory" or "flaky crash 1/2".
func (c Cell) Outcome() string {
	switch {
	case c.Reproduced:
		return "reproduced " + c.Kind
	case c.Status == "flaky":
		return fmt.Sprintf("flaky %s %d/%d", c.Kind, c.Failures, c.Trials)
	}
	return strings.TrimSpace(c.Status + " " + c.Kind)
}

// Cells runs a command that writes a table, and returns its cells by id.
func (p *Project) Cells(status int, command string, args ...string) map[string]Cell {
	p.t.Helper()
	var table struct{ Cells []Cell }
	r := p.Run(status, append([]string{command, "--format", "json"}, args...)...)
	if err := json.Unmarshal([]byte(r.Stdout), &table); err != nil {
		p.t.Fatalf("%v in:\n%s", err, r.Stdout)
	}
	cells := map[string]Cell{}
	for _, c := range table.Cells {
		cells[c.ID] = c
	}
	return cells
}

// Log returns the log that shows a cell's outcome in the latest run.
func (p *Project) Log(cell string, args ...string) string {
	p.t.Helper()
	return p.Run(0, append([]string{"show", cell, "--log"}, args...)...).Stdout
}

// A Background is a command that has been started.
type Background struct {
	*exec.Cmd
	t      testing.TB
	stderr string // a file
}

// Start starts cudarepro, and kills it after the test.
func (p *Project) Start(args ...string) *Background {
	p.t.Helper()
	stderr, err := os.Create(filepath.Join(p.t.TempDir(), "stderr"))
	if err != nil {
		p.t.Fatal(err)
	}
	defer stderr.Close()
	b := &Background{p.Command(args...), p.t, stderr.Name()}
	b.Stderr = stderr
	if err := b.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _, _ = b.Process.Kill(), b.Wait() })
	return b
}

// Progress returns what the command has written to standard error so far.
func (b *Background) Progress() string {
	text, _ := os.ReadFile(b.stderr)
	return string(text)
}

// Await waits for the command's progress to hold a text.
func (b *Background) Await(text string) {
	b.t.Helper()
	if !Soon(func() bool { return strings.Contains(b.Progress(), text) }) {
		b.t.Fatalf("%q never came; there is only:\n%s", text, b.Progress())
	}
}

// Ends waits for the command, which has to end with that status.
func (b *Background) Ends(status int) {
	b.t.Helper()
	if _ = b.Wait(); b.ProcessState.ExitCode() != status {
		b.t.Fatalf("%s: %s, want exit status %d\n%s", b.Cmd, b.ProcessState, status, b.Progress())
	}
}

// Running counts this machine's processes, in any container, that have this argument.
func Running(argument string) (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), "\x00"+argument+"\x00") {
			n++
		}
	}
	return n
}
