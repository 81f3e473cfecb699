package slurm_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/internal/testlab/double"
	"github.com/cudarepro/cudarepro/internal/testlab/remotelab"
	"github.com/cudarepro/cudarepro/results"
)

const quick = "scenarios: [{name: s, run: 'true', timeout: 5s, needs: {gpus: 0}}]\n"

func TestALostJobCostsOnlyItsUnfinishedTrials(t *testing.T) {
	t.Parallel()
	for said, fault := range map[string]func(*remotelab.Cluster){
		"CANCELLED": func(c *remotelab.Cluster) { c.Do("scancel", "--name=cudarepro") },
		"PREEMPTION": func(c *remotelab.Cluster) {
			c.Do("scancel", c.Occupy("n1", 1, "--partition=urgent", "--cpus-per-task=4"))
		},
	} {
		t.Run(said, func(t *testing.T) {
			t.Parallel()
			c, hang := remotelab.NewCluster(t, double.Machine{}), remotelab.NewHang(t)
			p := c.Project(hang.Scenarios() + "targets: [{name: hpc, slurm: {gres: 'gpu:1'}}]")
			run := p.Start("run", "--jobs", "1")
			hang.Await(p)
			fault(c)
			o := run.Finish(0)
			o.Mentions("hpc was lost", said)
			if cell := o.Cell("driver=host/s", results.Pass); cell.Trials != 5 {
				t.Errorf("%d trials were counted, want 5", cell.Trials)
			}
			hang.Check("123345")
		})
	}
}

func TestANodeThatGoesDownIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	c, hang := remotelab.NewCluster(t, double.Machine{}), remotelab.NewHang(t)
	p := c.Project(hang.Scenarios() + "targets: [{name: hpc, slurm: {nodes: all}}]")
	run := p.Start("run", "--jobs", "1")
	hang.Await(p)
	c.Do("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=smoke")
	run.Finish(3).Cell("driver=host,node=n1/s", results.Error, "down: smoke")
	hang.Check("123")
}

func TestABusyNodeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, double.Machine{}, double.Machine{})
	other := c.Occupy("n2", 1)
	p := c.Project(quick + "targets: [{name: hpc, slurm: {nodes: all, gres: 'gpu:1'}}]")
	run, began := p.Start("run"), time.Now()
	run.Await("hpc/n2: job ")
	run.Await("node=n1/s: pass")
	testlab.Await(t, "n1 to be given back", func() bool { return len(c.Jobs("completed")) == 1 })
	time.Sleep(6*time.Second - time.Since(began)) // longer than the trial's timeout
	c.Do("scancel", other)
	o := run.Finish(0)
	o.Mentions("waits in the queue (Resources)", "started after")
	o.Cell("driver=host,node=n2/s", results.Pass)

	c.Occupy("n2", 1)
	p.Write("cudarepro.yaml", quick+"targets: [{name: hpc, slurm: {nodes: [n2], gres: 'gpu:1', start_timeout: 2s}}]")
	p.Run(3).Cell("driver=host,node=n2/s", results.Error, "did not start in 2s")
	if c.Active() != 0 || len(c.Jobs("all")) != 3 {
		t.Errorf("the jobs %v, of which %d are active; want 3 and 0", c.Jobs("all"), c.Active())
	}
}

func TestAControllerThatEndsLeavesNoJob(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, double.Machine{}, double.Machine{})
	c.Occupy("n2", 1)
	for signal, exit := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1, syscall.SIGSTOP: 0} {
		hang, nodes, env := remotelab.NewHang(t), "all", "CUDAREPRO_PATIENCE="
		if signal == syscall.SIGSTOP { // a frozen controller may yet come for a job that is queued
			nodes, env = "[n1]", env+"10s"
		}
		p := c.Project(hang.Scenarios()+"targets: [{name: hpc, slurm: {gres: 'gpu:1', nodes: "+nodes+"}}]", env)
		run := p.Start("run", "--jobs", "1")
		hang.Await(p)
		_ = run.Process.Signal(signal)
		if signal != syscall.SIGSTOP {
			run.Finish(exit)
		}
		if signal == syscall.SIGINT && len(c.Jobs("pending")) > 0 {
			t.Error("a job is still queued after Ctrl-C")
		}
		testlab.Await(t, "the jobs to end after "+signal.String(), func() bool { return c.Active() == 0 })
		hang.Check("123")
	}
}

func TestATargetThatCannotBeUsedSaysWhy(t *testing.T) {
	t.Parallel()
	c := remotelab.NewCluster(t, double.Machine{})
	for target, reason := range map[string]string{
		"slurm: {dir: " + c.Private + "/unshared}": "see that the nodes share",
		"slurm: {gres: 'gpu:2'}":                   "Requested node configuration is not available",
		"slurm: {}, engine: pyxis":                 "this cluster has no pyxis",
		"slurm: {}, engine: apptainer":             "apptainer is not on the node's PATH",
	} {
		before := len(c.Jobs("all"))
		c.Project(quick+"targets: [{name: hpc, "+target+"}]", "PATH=/usr/bin:/bin").Run(3).Cell("driver=host/s", results.Error, reason)
		if jobs := len(c.Jobs("all")) - before; jobs > 1 {
			t.Errorf("%s: %d jobs were submitted", target, jobs)
		}
	}
	c.Project(quick+"targets: [{name: hpc, slurm: {}}]", "PATH=/nowhere").Run(3).Cell("driver=host/s", results.Error, "login nodes")
}
