//go:build linux

package kube_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/internal/testlab/double"
	"github.com/cudarepro/cudarepro/internal/testlab/kubelab"
	"github.com/cudarepro/cudarepro/internal/testlab/registry"
	"github.com/cudarepro/cudarepro/results"
)

const trivial = `scenarios: [{name: s, run: ["true"], needs: {gpus: 0}}]`

// gated is a scenario of four trials, whose third waits for the file "open". Each prints its pod's name.
func (u *user) gated() string {
	return fmt.Sprintf(`
mounts: ["%s:/gate"]
scenarios:
  - name: s
    run: hostname; until [ $CUDAREPRO_TRIAL != 3 -o -e /gate/open ]; do sleep 0.2; done
    repeat: 4
    timeout: 10m
    needs: {gpus: 0}`, u.dir)
}

// ranIn checks that the journal has one record of each trial, and which pods those ran in; "" is any other pod.
func (u *user) ranIn(pods ...string) {
	u.t.Helper()
	run, err := u.latest()
	if err != nil {
		u.t.Fatal(err)
	}
	journals, _ := filepath.Glob(filepath.Join(run.Dir, "*.jsonl"))
	journal, err := os.ReadFile(journals[0])
	if n := strings.Count(string(journal), `"status"`); err != nil || n != len(pods) {
		u.t.Errorf("the journal has %d trials, want %d (%v)", n, len(pods), err)
	}
	trials, _ := run.Trials(run.Cells[0].ID)
	for _, trial := range trials {
		log, _ := run.Log(trial)
		got, want := strings.TrimSpace(string(log)), pods[trial.N-1]
		if trial.Status != results.Pass || want != "" && got != want || want == "" && got == pods[0] {
			u.t.Errorf("trial %d: %s in %q, want %q", trial.N, trial.Status, got, want)
		}
	}
}

func eviction(t *testing.T, l *lab) {
	u := l.user(t, "privileged")
	u.matrix(u.gated())
	p := u.start("run")
	u.recorded(2)
	first := u.running().Name
	l.Do(t, "POST", u.path("pods/"+first+"/eviction"), `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+first+`"}}`, nil)
	u.running()
	u.write("open", "")
	u.holds(p.exits(0).text(), "it was evicted")
	u.ranIn(first, first, "", "")
}

func repeatedLoss(t *testing.T, l *lab) {
	u := l.user(t, "privileged")
	u.matrix(u.gated())
	p := u.start("run")
	u.recorded(2)
	for range 3 {
		pod := u.running()
		testlab.Await(t, "the third trial", func() bool { return strings.Contains(u.log(pod), printed(pod)) })
		l.Do(t, "DELETE", u.path("pods/"+pod.Name), "", nil)
	}
	p.exits(3)
	run, _ := u.latest()
	trials, _ := run.Trials("driver=host/s")
	u.holds(fmt.Sprint(trials[0].Status, " ", trials[1].Status, " ", trials[2].Status, " ", trials[3].Status, " ", trials[2].Reason),
		"pass pass error pass the pod was lost: it was deleted (3 times in a row)")
}

// printed is how a pod's log shows that a trial has printed the pod's name.
func printed(pod corev1.Pod) string {
	return base64.StdEncoding.EncodeToString([]byte(pod.Name + "\n"))
}

func (u *user) log(pod corev1.Pod) (text string) {
	_ = u.Try("GET", u.path("pods/"+pod.Name+"/log"), nil, &text)
	return text
}

func lostNode(t *testing.T, l *lab) {
	u := l.user(t, "privileged")
	twins := map[string]*kubelab.Node{}
	for _, name := range []string{"castor", "pollux"} {
		twins[name] = kubelab.GPUNode(t, name, double.New(t, double.Machine{}), kubelab.MountedLibs)
		twins[name].Labels["lab"] = "twins"
	}
	l.Add(t, twins["castor"], twins["pollux"])
	u.matrix(u.gated(), "node_selector: {lab: twins}")
	p := u.start("run")
	u.recorded(2)
	first := u.running()

	// A second run may use only the node that is about to go.
	pinned := l.user(t, "privileged")
	pinned.matrix(pinned.gated(), "node_selector: {lab: twins}", "nodes: ["+first.Spec.NodeName+"]")
	q := pinned.start("run")
	pinned.recorded(2)

	twins[first.Spec.NodeName].Kill()
	u.write("open", "")
	p.exits(0)
	u.ranIn(first.Name, first.Name, "", "")
	q.exits(3)
	pinned.cell("driver=host,node="+first.Spec.NodeName+"/s", results.Error, "is not ready")
}

func interrupt(t *testing.T, l *lab) {
	u := l.user(t, "privileged")
	u.matrix(u.gated())
	p := u.start("run")
	u.recorded(2)
	first := u.running().Name
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	p.exits(130)
	u.write("open", "")
	u.start("run", "--resume").exits(0)
	u.ranIn(first, first, "", "")
}

func killedController(t *testing.T, l *lab) {
	u := l.user(t, "privileged")
	l.Apply(t, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: one, namespace: `+u.namespace+`}, spec: {hard: {requests.nvidia.com/gpu: 0}}}`)
	u.env = append(u.env, testlab.SharedEngine(t).Env()) // which clean also looks at
	u.matrix(u.gated() + "\n  - {name: queued, run: ['true']}")
	p := u.start("run")
	u.recorded(2)
	pod := u.running()
	testlab.Await(t, "both Jobs", func() bool { return len(u.jobs()) == 2 })
	if _ = u.start("clean", "cudarepro.yaml").Wait(); len(u.jobs()) != 2 {
		t.Error("clean took the Jobs of a live run")
	}
	for _, job := range u.jobs() {
		if started := strings.HasPrefix(pod.Name, job.Name); started != (job.Spec.ActiveDeadlineSeconds == nil) {
			t.Errorf("a Job has started: %t, and its deadline is %v", started, job.Spec.ActiveDeadlineSeconds)
		}
	}
	_, _ = p.Process.Kill(), p.Wait()
	testlab.Await(t, "the pod to end by itself", func() bool {
		l.Do(t, "GET", u.path("pods/"+pod.Name), "", &pod)
		return pod.Status.Phase != corev1.PodRunning
	})
	u.holds(u.start("clean", "cudarepro.yaml").exits(0).text(), "Jobs removed: 2")
}

func pullSecrets(t *testing.T, l *lab) {
	u, private := l.user(t, "baseline"), registry.Start(t, registry.Options{Password: "open sesame"})
	l.Reach(t, private.Host)
	u.env = append(u.env, "DOCKER_CONFIG="+u.secret(private))
	u.matrix(trivial, "registry: "+private.Host+"/ci")
	u.start("run").exits(3)
	u.cell("driver=host/s", results.Error, "cannot be pulled", "pull_secrets")
	u.matrix(trivial, "registry: "+private.Host+"/ci", "pull_secrets: [registry]")
	u.start("run").exits(0)
}

// refusals would outlast the test if any of them waited for the default start_timeout.
func refusals(t *testing.T, l *lab) {
	u := l.user(t, "baseline")
	stranger, _ := l.registry.Push(t, "stranger:1", registry.Image{Config: v1.Config{User: "nobody-at-all"}})
	closed := registry.Start(t, registry.Options{}) // which the nodes cannot reach
	for _, test := range []struct {
		more, target string
		status       results.Status
		reason       string
	}{
		{"image: {from: host}", "", results.Skip, "name a base image"},
		{"mounts: ['/data:/data']", "", results.Error, "hostPath"},
		{"", "runtime_class: absent", results.Error, `RuntimeClass \"absent\" not found`},
		{"", "namespace: kube-system", results.Error, `cannot create resource \"jobs\"`},
		{"", "context: absent", results.Error, "absent"},
		{"", "node_selector: {lab: absent}", results.Error, "labels of node_selector"},
		{"image: {from: '" + stranger + "'}", "", results.Error, "container cannot start"},
		{"", "start_timeout: 25s, registry: " + closed.Host, results.Error, "within 25s: its image cannot be pulled"},
	} {
		u.matrix(trivial+"\n"+test.more, strings.FieldsFunc(test.target, func(r rune) bool { return r == ',' })...)
		u.start("run").exits(3)
		u.cell("driver=host/s", test.status, test.reason)
	}
}

func everyRightIsNeeded(t *testing.T, l *lab) {
	for _, test := range []struct{ right, instead, reason string }{
		{"[nodes]", "[secrets]", `cannot list resource \"nodes\"`},
		{"[watch]", "[get]", `cannot watch resource \"pods\"`},
		{"[pods/attach]", "[pods/log]", `cannot create resource \"pods/attach\"`},
		{"create, patch", "create", `cannot patch resource \"jobs\"`},
		{"[create, get]", "[create]", ""}, // WebSockets are refused, as by an old server, and SPDY takes over
	} {
		u := l.user(t, "baseline")
		l.Apply(t, strings.Replace(u.example("rbac.yaml"), test.right, test.instead, 1))
		u.matrix(trivial)
		if p := u.start("run"); test.reason == "" {
			p.exits(0)
		} else {
			p.exits(3)
			u.cell("driver=host/s", results.Error, test.reason)
		}
	}
}

// hog adds a node with two GPUs, of which someone else's pod has some.
func (u *user) hog(node string, gpus int) {
	n := kubelab.GPUNode(u.t, node, double.New(u.t, double.Machine{GPUs: make([]double.GPU, 2)}), kubelab.MountedLibs)
	n.Labels["lab"] = node
	u.Add(u.t, n)
	u.Do(u.t, "POST", u.path("pods"), fmt.Sprintf(`{"metadata": {"name": "hog"}, "spec": {"nodeName": %q, "containers": [
		{"name": "c", "image": %q, "command": ["sleep", "1h"], "resources": {"limits": {"nvidia.com/gpu": %d}}}]}}`, node, u.image, gpus), nil)
}

func busyCluster(t *testing.T, l *lab) {
	u := l.user(t, "privileged")
	u.hog("busy", 1)
	u.matrix(`scenarios: [{name: s, run: ["true"], needs: {gpus: 2}}]`, "node_selector: {lab: busy}", "start_timeout: 15s")
	u.start("run").exits(3)
	u.cell("driver=host/s", results.Error, "not scheduled within 15s", "Insufficient nvidia.com/gpu")

	// The second stack waits longer than start_timeout, but behind the first.
	u.matrix(`
axes: {n: [1, 2]}
mounts: ["`+u.dir+`:/gate"]
scenarios: [{name: s, run: "until [ -e /gate/open ]; do sleep 0.2; done; cudarepro-probe cuda-available", timeout: 10m}]`,
		"node_selector: {lab: busy}", "start_timeout: 30s")
	p, seen := u.start("run"), map[string]bool{}
	testlab.Await(t, "the waiting Job to be made again", func() bool {
		for _, job := range u.jobs() {
			seen[job.Name] = true
		}
		return len(seen) > 2
	})
	u.write("open", "")
	p.exits(0)
}
