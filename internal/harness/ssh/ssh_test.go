package ssh_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cudarepro/cudarepro/internal/harness/conformance"
	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/internal/testlab/double"
	"github.com/cudarepro/cudarepro/internal/testlab/remotelab"
	"github.com/cudarepro/cudarepro/results"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	lab, d := remotelab.NewSSH(t), double.New(t, double.Machine{GPUs: make([]double.GPU, 2)})
	host := lab.Host(t, "gpu", d.Env(), testlab.SharedEngine(t).Env())
	conformance.Run(t, conformance.Target{
		YAML: "targets: [{name: gpu, ssh: gpu}]", Env: []string{lab.Env()}, Machine: d, Contained: true, Offline: true,
		Leftovers: func() int { return len(remotelab.Processes(host.Home)) },
	})
}

func TestEachStackGoesToAHostWithItsDriver(t *testing.T) {
	t.Parallel()
	lab, private := remotelab.NewSSH(t), testlab.PrivateEngine(t)
	a100 := double.New(t, double.Machine{Driver: "570.86.15", GPUs: []double.GPU{{Model: "NVIDIA A100-SXM4-80GB", Capability: "8.0"}}})
	old := lab.Host(t, "old", private.Env(), a100.Env())
	lab.Host(t, "new", testlab.SharedEngine(t).Env(), double.New(t, double.Machine{}).Env())
	p := remotelab.NewProject(t, lab.Laptop, `
axes: {driver: [host, 570, 535], toolkit: [12.8, 13.0]}
components: {toolkit: {dir: "cuda-{{toolkit}}"}}
scenarios: [cublas-init]
targets: [{name: old, ssh: old}, {name: new, ssh: new}]`, lab.Env())
	for _, release := range []string{"12.8", "13.0"} {
		testlab.Must(t, exec.Command("cp", "-a", double.Toolkit(t, release), p.Dir+"/cuda-"+release))
	}

	o := p.Run(1)
	for id, driver := range map[string]string{
		"driver=host,target=old,toolkit=12.8": "570.86.15", "driver=570,toolkit=12.8": "570.86.15",
		"driver=host,target=new,toolkit=12.8": "580.95.05", "driver=host,target=new,toolkit=13.0": "580.95.05",
	} {
		seen := o.Cell(id+"/cublas-init", results.Pass).Observed
		if seen["driver"] != driver || !strings.HasPrefix(seen["engine"], "docker") || seen["simulated"] != "true" {
			t.Errorf("%s saw %v, want driver %s in a container", id, seen, driver)
		}
	}
	o.Cell("driver=host,target=old,toolkit=13.0/cublas-init", results.Fail, "driver-too-old")
	o.Cell("driver=570,toolkit=13.0/cublas-init", results.Fail, "driver-too-old")
	o.Cell("driver=535,toolkit=12.8/cublas-init", results.Skip, "535", "old has 570.86.15", "new has 580.95.05")
	if len(o.Cells) != 8 || old.Logins() != 1 {
		t.Errorf("%d cells after %d logins, want 8 after 1", len(o.Cells), old.Logins())
	}
	if left := testlab.Must(t, private.Docker("ps", "--all", "--quiet")); left != "" {
		t.Errorf("containers are left: %s", left)
	}

	p.Write("gpu.yaml", "axes: {gpu: [A100, H100]}\nscenarios: [cuda-available]\ntargets: [{name: old, ssh: old}, {name: new, ssh: new}]")
	for _, cell := range p.Run(0, "gpu.yaml").Cells {
		if cell.Status == results.Pass != strings.Contains(cell.Observed["gpu"], cell.Axes["gpu"]) {
			t.Errorf("%s is %s on %q", cell.ID, cell.Status, cell.Observed["gpu"])
		}
	}
	p.Start("doctor").Finish(0).Mentions("570.86.15", "580.95.05", "A100", "H100", "docker")
}

func TestAHostThatFailsAloneIsASuspect(t *testing.T) {
	t.Parallel()
	lab := remotelab.NewSSH(t)
	for name, fault := range map[string]double.Fault{"a": "", "b": double.Busy, "c": ""} {
		lab.Host(t, name, double.New(t, double.Machine{GPUs: []double.GPU{{Fault: fault}}}).Env())
	}
	remotelab.NewProject(t, lab.Laptop, `
axes: {toolkit: [12.8]}
components: {toolkit: {dir: `+double.Toolkit(t, "12.8")+`}}
scenarios: [cublas-init]
targets: [{name: a, ssh: a}, {name: b, ssh: b}, {name: c, ssh: c}]`, lab.Env()).Run(1, "--engine", "none").Mentions("Target b is a suspect machine")
}

func TestTheControllersFilesReachTheHostOnce(t *testing.T) {
	t.Parallel()
	lab, engine := remotelab.NewSSH(t), testlab.SharedEngine(t)
	host, base := lab.Host(t, "gpu", engine.Env()), "localhost/ssh-test:"+rand.Text()
	engine.Busybox(t, base)
	t.Cleanup(func() {
		for image := range strings.FieldsSeq(testlab.Must(t, engine.Docker("images", "--quiet", "--filter", "label=test="+base))) {
			_ = engine.Docker("rmi", "--force", image).Run()
		}
	})
	remotelab.Write(t, host.Home+"/data/name", "mounted")
	remotelab.Write(t, host.Home+"/.nv/name", "at home")
	p := remotelab.NewProject(t, lab.Laptop, "", lab.Env())
	noise := make([]byte, 3<<20)
	_, _ = rand.Read(noise)
	p.Write("tool/bin/tool", "#!/bin/sh\necho from a directory")
	p.Write("tool/noise", string(noise))
	p.Write("packed/bin/packed", "#!/bin/sh\necho from an archive")
	p.Write("image/Dockerfile", "FROM "+base+"\nLABEL test="+base+"\nCOPY . /context")
	p.Write("image/.dockerignore", "ignored")
	p.Write("image/ignored", "not for the host")
	p.Write("image/kept", "")
	p.Write("source", "for setup")
	testlab.Must(t, exec.Command("tar", "-C", p.Dir, "-czf", p.Dir+"/packed.tar.gz", "packed"))
	packed, _ := os.ReadFile(p.Dir + "/packed.tar.gz")
	p.Write("check.sh", `set -ex
[ "$(tool), $(packed), $(cat built), $(ls /context)" = "from a directory, from an archive, for setup, Dockerfile
kept" ]
[ "$(cat /data/name), $(cat ~/.nv/name)" = "mounted, at home" ]`)
	p.Write("cudarepro.yaml", fmt.Sprintf(`
axes: {tool: [1], packed: [1]}
image: {build: {context: image}}
components: {tool: {dir: tool}, packed: {archive: packed.tar.gz, sha256: %x}}
setup: {run: cp source built, files: [source]}
mounts: ["%s/data:/data"]
scenarios: [{name: check, run: sh check.sh, files: [check.sh], home: [.nv], needs: {gpus: 0}}]
targets: [{name: gpu, ssh: gpu}]`, sha256.Sum256(packed), host.Home))

	p.Run(0).Cell("packed=1,tool=1/check", results.Pass)
	if sent := remotelab.FilesWith("not for the host", host.Home+"/.cache/cudarepro/parcels"); sent != nil {
		t.Errorf("what .dockerignore names was sent: %v", sent)
	}
	before := host.Received.Load()
	p.Run(0)
	if again := host.Received.Load() - before; again > 100<<10 {
		t.Errorf("the second run sent %d bytes", again)
	}
	p.Write("tool/bin/tool", "#!/bin/sh\necho edited")
	p.Run(1).Cell("packed=1,tool=1/check", results.Fail)
}

func TestAPathThatOnlyTheHostHasIsUsedThere(t *testing.T) {
	t.Parallel()
	lab := remotelab.NewSSH(t)
	host := lab.Host(t, "gpu")
	remotelab.Write(t, host.Home+"/own/greet", "#!/bin/sh\necho hello")
	// The host has a tmpfs where the laptop has its directory.
	f, _ := os.OpenFile(host.Home+"/.bashrc", os.O_APPEND|os.O_WRONLY, 0)
	_, _ = fmt.Fprintf(f, "mkdir -p %[1]s/tool-1/bin; cp /bin/true %[1]s/tool-1/bin/tool\n", lab.Laptop)
	_ = f.Close()
	o := remotelab.NewProject(t, lab.Laptop, `
axes: {tool: [1, 2]}
components: {tool: {dir: "`+lab.Laptop+`/tool-{{tool}}"}}
scenarios: [{name: s, run: "tool && greet", needs: {gpus: 0}}]
targets: [{name: gpu, ssh: gpu, engine: none, env: {PATH: "~/own:$PATH", CUDAREPRO_CACHE: "~/it's here"}}]`, lab.Env()).Run(0)
	o.Cell("tool=1/s", results.Pass)
	o.Cell("tool=2/s", results.Skip, "there is no directory")
	if programs, _ := filepath.Glob(host.Home + "/it's here/workers/*/*"); len(programs) != 3 {
		t.Errorf("the target's own cache holds %v", programs)
	}
}

func TestPassedValuesReachNoDiskAndNoCommandLine(t *testing.T) {
	t.Parallel()
	lab, value := remotelab.NewSSH(t), rand.Text()
	host := lab.Host(t, "gpu")
	check := fmt.Sprintf(`printf %%s $WORD | sha256sum | grep -q %x`, sha256.Sum256([]byte(value)))
	p := remotelab.NewProject(t, lab.Laptop, fmt.Sprintf(`
pass_env: [WORD]
setup: {run: %[1]q}
scenarios: [{name: s, run: "%[1]s && echo $WORD && touch %[2]s/running && until [ -e %[2]s/seen ]; do sleep 0.1; done", needs: {gpus: 0}}]
targets: [{name: gpu, ssh: gpu, engine: none}]`, check, host.Home), lab.Env(), "WORD="+value)
	run := p.Start("run")
	testlab.Await(t, "the trial", remotelab.Exists(host.Home+"/running"))
	leaks := append(remotelab.Processes(value), remotelab.FilesWith(value, filepath.Dir(host.Home))...)
	remotelab.Write(t, host.Home+"/seen", "")
	run.Finish(0)
	if leaks = append(leaks, remotelab.FilesWith(value, filepath.Dir(host.Home), p.Dir)...); len(leaks) > 0 {
		t.Errorf("the value is in %v", leaks)
	}
}

// BenchmarkRun is what a run of 100 trials costs on a host that already has the programs.
func BenchmarkRun(b *testing.B) {
	lab := remotelab.NewSSH(b)
	lab.Host(b, "gpu")
	p := remotelab.NewProject(b, lab.Laptop, trivial, lab.Env())
	p.Run(0)
	for b.Loop() {
		p.Run(0, "--repeat", "100")
	}
}
