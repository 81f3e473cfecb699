package ssh_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/internal/testlab/double"
	"github.com/cudarepro/cudarepro/internal/testlab/remotelab"
	"github.com/cudarepro/cudarepro/results"
)

const trivial = "scenarios: [{name: s, run: 'true', needs: {gpus: 0}}]\ntargets: [{name: gpu, ssh: gpu, engine: none}]"

func TestALostHostCostsOnlyItsUnfinishedTrials(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		targets string
		fault   func(*remotelab.Host)
		logins  [2]int
	}{
		"it is called again":     {"[{name: a, ssh: a}]", (*remotelab.Host).Cut, [2]int{2, 0}},
		"it stalls":              {"[{name: a, ssh: a}]", (*remotelab.Host).Stall, [2]int{2, 0}},
		"its like takes over":    {"[{name: a, ssh: a}, {name: b, ssh: b}]", func(h *remotelab.Host) { h.Refuse.Store(true); h.Cut() }, [2]int{1, 1}},
		"it begins to shut down": {"[{name: a, ssh: a}]", nil, [2]int{2, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lab, hang, driver := remotelab.NewSSH(t), remotelab.NewHang(t), double.New(t, double.Machine{}).Env()
			a, b := lab.Host(t, "a", driver), lab.Host(t, "b", driver)
			p := remotelab.NewProject(t, lab.Laptop, hang.Scenarios()+"axes: {driver: [580]}\ntargets: "+c.targets, lab.Env())
			if name == "it stalls" {
				p.Env = append(p.Env, "CUDAREPRO_PATIENCE=10s")
			}
			run := p.Start("run", "--engine", "none", "--jobs", "1")
			hang.Await(p)
			ran := "123345"
			if c.fault != nil {
				c.fault(a)
			} else { // the trial dies first, and must not be taken for a crash
				worker := remotelab.Processes(a.Home + "/.cache/cudarepro/workers")
				terminate(hang.Processes())
				time.Sleep(100 * time.Millisecond)
				terminate(worker)
				ran = "123[45]*3[45]*"
			}
			o := run.Finish(0)
			o.Mentions("a was lost")
			if cell := o.Cell("driver=580/s", results.Pass); cell.Trials != 5 {
				t.Errorf("%d trials were counted, want 5", cell.Trials)
			}
			hang.Check(ran)
			if logins := [2]int{a.Logins(), b.Logins()}; logins != c.logins {
				t.Errorf("logins: %v, want %v", logins, c.logins)
			}
		})
	}
}

func terminate(ids []string) {
	for _, id := range ids {
		var pid int
		if _, err := fmt.Sscan(id, &pid); err == nil {
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
	}
}

func TestAHostThatStaysAwayLeavesErrorsThatResumeFills(t *testing.T) {
	t.Parallel()
	lab, hang := remotelab.NewSSH(t), remotelab.NewHang(t)
	a := lab.Host(t, "a", double.New(t, double.Machine{}).Env())
	lab.Host(t, "unlike", double.New(t, double.Machine{Driver: "570.86.15"}).Env())
	p := remotelab.NewProject(t, lab.Laptop, hang.Scenarios()+"axes: {driver: [580]}\ntargets: [{name: a, ssh: a}, {name: unlike, ssh: unlike}]", lab.Env())
	run := p.Start("run", "--engine", "none", "--jobs", "1")
	hang.Await(p)
	a.Refuse.Store(true)
	a.Cut()
	run.Finish(3).Cell("driver=580/s", results.Error, "a was lost")
	hang.Check("123")

	a.Refuse.Store(false)
	if cell := p.Run(0, "--resume", "--engine", "none", "--jobs", "1").Cell("driver=580/s", results.Pass); cell.Trials != 5 {
		t.Errorf("%d trials were counted, want 5", cell.Trials)
	}
	hang.Check("123345")
}

func TestAHostThatComesBackWithAnotherDriverGetsNoOldWork(t *testing.T) {
	t.Parallel()
	lab, hang := remotelab.NewSSH(t), remotelab.NewHang(t)
	a := lab.Host(t, "a", double.New(t, double.Machine{}).Env())
	p := remotelab.NewProject(t, lab.Laptop, hang.Scenarios()+"axes: {driver: [580]}\ntargets: [{name: a, ssh: a, engine: none}]", lab.Env())
	run := p.Start("run", "--jobs", "1")
	hang.Await(p)
	remotelab.Write(t, a.Home+"/.bashrc", "export "+double.New(t, double.Machine{Driver: "595.45.04"}).Env())
	a.Cut()
	run.Finish(3).Cell("driver=580/s", results.Error, "now has driver 595.45.04")
	hang.Check("123")
}

func TestAControllerThatEndsLeavesNoContainer(t *testing.T) {
	t.Parallel()
	lab, engine := remotelab.NewSSH(t), testlab.SharedEngine(t)
	host := lab.Host(t, "gpu", engine.Env())
	for signal, exit := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		mark := rand.Text()
		run := remotelab.NewProject(t, lab.Laptop, "scenarios: [{name: s, run: 'sleep 600; echo "+mark+"', needs: {gpus: 0}}]\n"+
			"targets: [{name: gpu, ssh: gpu}]", lab.Env()).Start("run")
		testlab.Await(t, "the trial", func() bool { return remotelab.Processes(mark) != nil })
		_ = run.Process.Signal(signal)
		run.Finish(exit)
		testlab.Await(t, "the worker and its container to end", func() bool {
			return remotelab.Processes(mark) == nil && remotelab.Processes(host.Home) == nil
		})
	}
}

func TestCopiesThatAreInterruptedConcurrentOrDamagedDoNoHarm(t *testing.T) {
	t.Parallel()
	lab := remotelab.NewSSH(t)
	host := lab.Host(t, "gpu")
	files := func() []string {
		names, _ := filepath.Glob(host.Home + "/.cache/cudarepro/workers/*/*")
		return names
	}
	host.CutAt.Store(1 << 20)
	p := remotelab.NewProject(t, lab.Laptop, trivial, lab.Env())
	p.Run(3).Cell("driver=host/s", results.Error, "copying cudarepro-supervisor")
	testlab.Await(t, "the part to be removed", func() bool { return files() == nil })

	for _, run := range []*remotelab.Running{p.Start("run"), p.Start("run"), p.Start("run")} {
		run.Finish(0)
	}
	if len(files()) != 3 {
		t.Fatalf("the host has %v, want the three programs", files())
	}
	if err := os.Truncate(files()[0], 1000); err != nil {
		t.Fatal(err)
	}
	p.Run(0)
}

func TestAHostThatCannotBeUsedSaysWhy(t *testing.T) {
	t.Parallel()
	profile := func(text string) func(*testing.T, *remotelab.Host) {
		return func(t *testing.T, h *remotelab.Host) { remotelab.Write(t, h.Home+"/.bashrc", text) }
	}
	uname := func(platform string) func(*testing.T, *remotelab.Host) {
		return func(t *testing.T, h *remotelab.Host) {
			remotelab.Write(t, h.Home+"/bin/uname", "#!/bin/sh\necho "+platform)
			remotelab.Write(t, h.Home+"/.bashrc", "PATH=~/bin:$PATH")
		}
	}
	for reason, spoil := range map[string]func(*testing.T, *remotelab.Host){
		"Host key verification failed": func(t *testing.T, h *remotelab.Host) { remotelab.Write(t, h.KnownHosts, "") },
		"has expired":                  profile("echo Your account has expired; exit 1"),
		"no answer in 5s":              profile("cat >/dev/null"),
		"Not a directory":              profile("export CUDAREPRO_CACHE=~/.bashrc/cache"),
		"does not answer":              profile("export DOCKER_HOST=unix://$HOME/none.sock"),
		"the host is Darwin arm64":     uname("Darwin arm64"),
		"for linux/arm64 is missing":   uname("Linux aarch64"),
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			lab := remotelab.NewSSH(t)
			spoil(t, lab.Host(t, "gpu"))
			p := remotelab.NewProject(t, lab.Laptop, strings.Replace(trivial, "none", "auto", 1), lab.Env())
			if strings.HasPrefix(reason, "no answer") {
				p.Env = append(p.Env, "CUDAREPRO_PATIENCE=5s")
			}
			p.Run(3).Cell("driver=host/s", results.Error, "gpu cannot be used", reason)
		})
	}
}
