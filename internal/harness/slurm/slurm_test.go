package slurm_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/internal/testlab/double"
	"github.com/cudarepro/cudarepro/internal/testlab/remotelab"
	"github.com/cudarepro/cudarepro/results"
)

func toolkit(t *testing.T) string {
	t.Helper()
	return "components: {toolkit: {dir: " + double.Toolkit(t, "12.8") + "}}\n"
}

func TestOneCommandChecksEveryNode(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, twoGPUs, double.Machine{GPUs: []double.GPU{{}, {Fault: double.WrongResult}}}, twoGPUs, double.Machine{Driver: "570.86.15"})
	fleet := toolkit(t) + "scenarios: [cublas-init]\ntargets: [{name: hpc, slurm: {partition: gpu, nodes: all}}]\n"
	p := c.Project(fleet + "axes: {toolkit: [12.8]}")

	o := p.Run(1)
	o.Mentions("Node n2 is a suspect machine")
	o.Cell("node=n2,toolkit=12.8/cublas-init", results.Fail, "wrong-result")
	for _, i := range []int{0, 2, 3} {
		node := fmt.Sprint("n", i+1)
		if seen := o.Cell("node="+node+",toolkit=12.8/cublas-init", results.Pass).Observed; seen["node"] != node ||
			seen["driver"] != c.Nodes[i].Driver || seen["gpu_uuid"] != strings.Join(c.Nodes[i].UUIDs(), ", ") {
			t.Errorf("%s saw %v", node, seen)
		}
	}
	testlab.Await(t, "the jobs to end", func() bool { return c.Active() == 0 })
	if all, completed := c.Jobs("all"), c.Jobs("completed"); len(all) != 4 || len(completed) != 4 {
		t.Errorf("the jobs %v, of which %v completed; want one for each node", all, completed)
	}

	// Routing needs the drivers first, and the job that finds them also does the work.
	p.Write("cudarepro.yaml", fleet+"axes: {toolkit: [12.8], driver: [570]}")
	if o = p.Run(0); len(o.Cells) != 1 || len(c.Jobs("all")) != 8 {
		t.Errorf("%d cells after %d jobs, want 1 after 8", len(o.Cells), len(c.Jobs("all")))
	}
	o.Cell("driver=570,node=n4,toolkit=12.8/cublas-init", results.Pass)

	c.Do("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad card | ticket 7")
	p.Start("doctor").Finish(3).Mentions("hpc/n1", "580.95.05", "570.86.15", "H100", "bad card | ticket 7")
	p.Write("cudarepro.yaml", strings.Replace(fleet, "all", `["n[1-2]", n9]`, 1)+"axes: {toolkit: [12.8]}")
	o = p.Run(3)
	o.Cell("node=n1,toolkit=12.8/cublas-init", results.Pass)
	o.Cell("node=n2,toolkit=12.8/cublas-init", results.Error, "drained: bad card")
	o.Cell("node=n9,toolkit=12.8/cublas-init", results.Error, "no such node")
}

func TestTheTargetsKeysReachSbatch(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, twoGPUs, twoGPUs)
	project := func(slurm string) *remotelab.Project {
		return c.Project("scenarios: [{name: s, run: 'true', needs: {gpus: 0}}]\ntargets: [{name: hpc, slurm: {" + slurm + "}}]")
	}
	for slurm, complaint := range map[string]string{
		"partition: cpu":                "its partitions are gpu, urgent",
		"constraint: hopper":            "Invalid feature",
		"reservation: none":             `no reservation "none"`,
		"gres: 'tpu:1'":                 "Invalid generic resource",
		"args: [--nonsense]":            "unrecognized option",
		"args: [--array=1-9]":           "args cannot hold --array",
		"nodes: all, constraint: volta": "no node of the partition",
	} {
		project(slurm).Start("run").Finish(2).Mentions(complaint)
	}

	c.Do("scontrol", "create", "reservation", "Reservation=upgrade", "StartTime=now", "Duration=60", "Users=root", "Nodes=n2")
	o := project("partition: urgent, nodes: all, constraint: n1|n2, reservation: upgrade, gres: 'gpu:2', args: [--time, 9, --comment=a b]").Run(0)
	if o.Cell("driver=host,node=n2/s", results.Pass); len(o.Cells) != 1 {
		t.Errorf("%d cells, want only the reserved node's", len(o.Cells))
	}
	if got, want := c.Do("squeue", "--noheader", "--states=all", "--format=%P %f %v %b %l %k"), "urgent n1|n2 upgrade gres:gpu:2 9:00 a b"; got != want {
		t.Errorf("the job is %q, want %q", got, want)
	}
}

func TestTrialsUseOnlyTheGPUsThatSlurmGave(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, double.Machine{GPUs: make([]double.GPU, 4)})
	c.Occupy("n1", 2)
	p := c.Project(`
scenarios:
  - {name: first, run: [./gpu-user], files: [gpu-user]}
  - {name: masked, run: [./gpu-user], files: [gpu-user], env: {CUDA_VISIBLE_DEVICES: "0"}}
  - {name: second, run: [./gpu-user, -d, "1"], files: [gpu-user], needs: {gpus: 2}}
  - {name: third, run: [./gpu-user, -d, "2"], files: [gpu-user], needs: {gpus: 2}}
targets: [{name: hpc, slurm: {}}]`,
		"CUDA_VISIBLE_DEVICES=0", "SLURM_JOB_ID=9999", "SLURM_LABELIO=1") // as when cudarepro itself runs in a job
	p.Copy(double.Program(t), "gpu-user")
	o, given := p.Run(1), c.Nodes[0].UUIDs()[2:]
	o.Cell("driver=host/third", results.Fail, "invalid-device-ordinal")
	for _, name := range []string{"first", "masked", "second"} {
		cell := o.Cell("driver=host/"+name, results.Pass)
		if log := p.Log(cell.ID); !slices.ContainsFunc(given, func(uuid string) bool { return strings.Contains(log, "ran on "+uuid) }) || cell.Observed["node"] != "n1" {
			t.Errorf("%s on %s: %q, want one of %v", name, cell.Observed["node"], log, given)
		}
	}
}

func TestOnlyFilesThatTheNodesCannotSeeAreSent(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, double.Machine{})
	remotelab.Write(t, c.Dir+"/seen/bin/seen", "#!/bin/sh\n# on the shared disk")
	p := c.Project(`
axes: {seen: [1], unseen: [1]}
components: {seen: {dir: ` + c.Dir + `/seen}, unseen: {dir: unseen}}
scenarios: [{name: s, run: seen && unseen, needs: {gpus: 0}}]
targets: [{name: hpc, slurm: {}}]`)
	noise := make([]byte, 8<<20)
	_, _ = rand.Read(noise)
	p.Write("unseen/bin/unseen", "#!/bin/sh\n# on the login node")
	p.Write("unseen/noise", string(noise))
	p.Run(0)
	if parcels := c.Dir + "/shared/parcels"; remotelab.FilesWith("on the shared disk", parcels) != nil || remotelab.FilesWith("on the login node", parcels) == nil {
		t.Error("the wrong directories were sent")
	}
}

func TestGPUsAskedForInArgs(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, double.Machine{GPUs: make([]double.GPU, 3)})
	o := c.Project("scenarios: [cuda-available]\ntargets: [{name: hpc, slurm: {args: [--gpus=2, --ntasks=2, --cpus-per-task=2]}}]").Run(0)
	if got, want := o.Cell("driver=host/cuda-available", results.Pass).Observed["gpu_uuid"], strings.Join(c.Nodes[0].UUIDs()[:2], ", "); got != want {
		t.Errorf("the trial had %s, want %s", got, want)
	}
}

func TestSecretsStayOutOfSlurmsFiles(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, double.Machine{})
	passed, token, plain := strings.ToLower(rand.Text()[:12]), rand.Text(), "plain"+strings.ToLower(rand.Text()[:8])
	run := c.Project(fmt.Sprintf(`
pass_env: [WORD]
scenarios: [{name: s, run: "printf %%s $WORD | sha256sum | grep -q %x && cd %s && touch running && until [ -e seen ]; do sleep 0.1; done", needs: {gpus: 0}}]
targets: [{name: hpc, slurm: {}}]`, sha256.Sum256([]byte(passed)), c.Dir), "WORD="+passed, "OTHER_TOKEN="+token, "PLAIN="+plain).Start("run")
	testlab.Await(t, "the trial", remotelab.Exists(c.Dir+"/running"))
	if remotelab.FilesWith(plain, c.Dir+"/state") == nil {
		t.Error("Slurm has not stored the job's environment, so this test shows nothing")
	}
	if leaks := slices.Concat(remotelab.Processes(passed), remotelab.FilesWith(passed, c.Dir), remotelab.FilesWith(token, c.Dir)); leaks != nil {
		t.Errorf("a secret is in %v", leaks)
	}
	remotelab.Write(t, c.Dir+"/seen", "")
	run.Finish(0)
}

// BenchmarkRun is what a run of 100 trials costs on an idle cluster.
func BenchmarkRun(b *testing.B) {
	p := remotelab.NewCluster(b, double.Machine{}).Project(quick + "targets: [{name: hpc, slurm: {}}]")
	p.Run(0)
	for b.Loop() {
		p.Run(0, "--repeat", "100")
	}
}
