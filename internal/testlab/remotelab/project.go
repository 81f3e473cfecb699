// Package remotelab gives tests real targets on loopback: OpenSSH's server, Slurm, and Podman's API service.
// Their daemons run as root in namespaces of their own, and leave the machine's /etc, /run and network alone.
package remotelab

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/results"
)

// A Project is one whose commands a test disturbs while they run, and whose tables it then reads.
type Project struct {
	*testlab.Project
	t testing.TB
}

// NewProject makes a project below parent.
func NewProject(t testing.TB, parent, matrix string, env ...string) *Project {
	t.Helper()
	p := &Project{testlab.NewProject(t, "", env...), t}
	var err error
	p.Dir, err = os.MkdirTemp(parent, "project")
	must(t, err)
	p.Write("cudarepro.yaml", matrix)
	return p
}

// A Running is a cudarepro that has not been waited for.
type Running struct {
	*testlab.Background
	output string // a file
	t      testing.TB
}

// Start starts a command that writes JSON.
func (p *Project) Start(command string, args ...string) *Running {
	p.t.Helper()
	output := filepath.Join(p.t.TempDir(), "output.json")
	return &Running{p.Project.Start(append([]string{command, "--format", "json", "-o", output}, args...)...), output, p.t}
}

// Run runs 'cudarepro run', which has to end with that status.
func (p *Project) Run(exit int, args ...string) Outcome {
	p.t.Helper()
	return p.Start("run", args...).Finish(exit)
}

// Recorded waits until the latest run has stored a record with a text.
func (p *Project) Recorded(text string) {
	p.t.Helper()
	testlab.Await(p.t, "a record with "+text, func() bool { return FilesWith(text, p.Dir+"/.cudarepro") != nil })
}

// An Outcome is what a command printed, with the cells of its table by id.
type Outcome struct {
	Printed string
	Cells   map[string]results.Cell
	t       testing.TB
}

// Finish waits for the command, which has to end with that status.
func (r *Running) Finish(exit int) Outcome {
	r.t.Helper()
	hung := time.AfterFunc(5*time.Minute, func() { _ = r.Process.Kill() })
	defer hung.Stop()
	_ = r.Wait() // the status says it
	output, _ := os.ReadFile(r.output)
	return outcome(r.t, testlab.Result{Stdout: string(output), Stderr: r.Progress(), Exit: r.ProcessState.ExitCode()}, exit)
}

// RunAsNobody is Run for a user who is not root, and who is given the project and a home.
func (p *Project) RunAsNobody(home string, exit int, args ...string) Outcome {
	p.t.Helper()
	cmd := p.Command(append([]string{"run", "--format", "json"}, args...)...)
	cmd.Path = filepath.Join(Public(p.t, testlab.Bin(p.t)), "cudarepro")
	cmd.Env = append(cmd.Env, "HOME="+home, "APPTAINER_CONFIGDIR="+home+"/.apptainer", "XDG_CACHE_HOME=", "CUDAREPRO_CACHE=", "CUDAREPRO_LOCKS="+home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	must(p.t, os.MkdirAll(home, 0o755))
	must(p.t, errors.Join(os.Chown(p.Dir, nobody, nobody), os.Chown(home, nobody, nobody)))
	return outcome(p.t, testlab.Run(p.t, cmd), exit)
}

const nobody = 65534

// Public returns a copy of a directory that every user can reach.
func Public(t testing.TB, dir string) string {
	t.Helper()
	public := testlab.ShortDir(t)
	testlab.Must(t, exec.Command("sh", "-c", `cp -al "$0/." "$1" || cp -a --remove-destination "$0/." "$1"`, dir, public))
	return public
}

func outcome(t testing.TB, r testlab.Result, exit int) Outcome {
	t.Helper()
	o := Outcome{r.Stderr + r.Stdout, map[string]results.Cell{}, t}
	var table struct{ Cells []results.Cell }
	_ = json.Unmarshal([]byte(r.Stdout), &table) // not every command writes a table
	for _, cell := range table.Cells {
		o.Cells[cell.ID], r.Stderr = cell, r.Stderr+cell.ID+": "+cell.Reason+"\n"
	}
	if r.Exit != exit {
		t.Fatalf("exit status %d, want %d:\n%s", r.Exit, exit, r.Stderr)
	}
	return o
}

// Cell returns a cell, which has to have that status, and each of the texts in its kind or reason.
func (o Outcome) Cell(id string, status results.Status, texts ...string) results.Cell {
	o.t.Helper()
	cell, ok := o.Cells[id]
	if !ok {
		o.t.Fatalf("there is no cell %s:\n%s", id, o.Printed)
	}
	for _, text := range append(texts, "") {
		if cell.Status != status || !strings.Contains(cell.Kind+": "+cell.Reason, text) {
			o.t.Fatalf("%s is %s (%s: %s), want %s with %q", id, cell.Status, cell.Kind, cell.Reason, status, texts)
		}
	}
	return cell
}

// Mentions checks that the command printed each of the texts.
func (o Outcome) Mentions(texts ...string) {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.Printed, text) {
			o.t.Errorf("%q is missing from:\n%s", text, o.Printed)
		}
	}
}
