//go:build linux

package kube_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/internal/testlab/double"
	"github.com/cudarepro/cudarepro/internal/testlab/kubelab"
	"github.com/cudarepro/cudarepro/internal/testlab/registry"
	"github.com/cudarepro/cudarepro/results"
)

// A lab is the cluster that the tests share. The nodes old and new have the label lab=main.
type lab struct {
	*kubelab.Cluster
	registry *registry.Registry
	image    string
	cache    string
	old, new *double.Double
	spaces   atomic.Int32
}

func newLab(t *testing.T) *lab {
	testlab.Bin(t)
	a100 := double.GPU{Model: "NVIDIA A100-SXM4-80GB", Capability: "8.0"}
	l := &lab{
		registry: registry.Start(t, registry.Options{}),
		cache:    t.TempDir(),
		old:      double.New(t, double.Machine{Driver: "570.86.15", GPUs: []double.GPU{a100, a100}}),
		new:      double.New(t, double.Machine{Driver: "580.95.05", GPUs: make([]double.GPU, 4)}),
	}
	nodes := []*kubelab.Node{kubelab.GPUNode(t, "old", l.old, kubelab.SystemLibs), kubelab.GPUNode(t, "new", l.new, kubelab.MountedLibs)}
	for _, n := range nodes {
		n.Labels["lab"] = "main"
	}
	l.Cluster = kubelab.Start(t, nodes...)
	l.Reach(t, l.registry.Host)
	l.image, _ = l.registry.Push(t, "base:1", registry.Image{Glibc: true})
	return l
}

// A user has a namespace, and there exactly the rights of the example's rbac.yaml.
type user struct {
	*lab
	t              *testing.T
	namespace, dir string
	env            []string
}

func (l *lab) user(t *testing.T, podSecurity string) *user {
	u := &user{lab: l, t: t, namespace: fmt.Sprint("user", l.spaces.Add(1)), dir: testlab.ShortDir(t)}
	l.Apply(t, strings.Replace(u.example("rbac.yaml"), "enforce: baseline", "enforce: "+podSecurity, 1))
	testlab.Await(t, "the default service account", func() bool {
		return l.Try("GET", u.path("serviceaccounts/default"), nil, nil) == nil
	})
	u.env = []string{"KUBECONFIG=" + l.As(t, u.namespace, u.namespace), "CUDAREPRO_CACHE=" + l.cache}
	return u
}

// example returns a file of examples/kubernetes, with the user's name for its namespace and objects.
func (u *user) example(name string) string {
	text, err := os.ReadFile(filepath.Join(testlab.Root(), "examples/kubernetes", name))
	if err != nil {
		u.t.Fatal(err)
	}
	return strings.NewReplacer("ame: cudarepro", "ame: "+u.namespace, "namespace: cudarepro", "namespace: "+u.namespace).Replace(string(text))
}

func (u *user) path(resource string) string {
	return "/api/v1/namespaces/" + u.namespace + "/" + resource
}

func (u *user) write(name, text string) {
	path := filepath.Join(u.dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		u.t.Fatal(err)
	}
}

// matrix writes the matrix file, with the lab's image, registry and main nodes unless it names others.
func (u *user) matrix(text string, target ...string) {
	if !strings.Contains(text, "image:") {
		text += "\nimage: {from: '" + u.image + "'}"
	}
	for key, value := range map[string]string{"registry: ": u.registry.Host, "node_selector: ": "{lab: main}"} {
		if !strings.Contains(strings.Join(target, ","), key) {
			target = append(target, key+value)
		}
	}
	u.write("cudarepro.yaml", text+"\ntargets: [{name: lab, kubernetes: {"+strings.Join(target, ", ")+"}}]\n")
}

// A process is a cudarepro that was started.
type process struct {
	*exec.Cmd
	u *user
	// mu guards output, which is both standard output and standard error.
	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (u *user) start(args ...string) *process {
	p := &process{Cmd: testlab.Cudarepro(u.t, u.dir, u.env, args...), u: u}
	p.Stdout, p.Stderr = p, p
	if err := p.Start(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() {
		_ = p.Process.Kill()
		if u.t.Failed() {
			u.t.Logf("cudarepro %s:\n%s", strings.Join(args, " "), p.text())
		}
	})
	return p
}

// exits waits for the process, which must end with that status and leave nothing in the cluster.
func (p *process) exits(status int) *process {
	p.u.t.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != status {
		p.u.t.Errorf("the exit status is %d, want %d", p.ProcessState.ExitCode(), status)
	}
	if line := regexp.MustCompile(`(?m)^[EWI]\d{4} .*`).FindString(p.text()); line != "" {
		p.u.t.Errorf("client-go printed: %s", line)
	}
	if jobs := p.u.jobs(); len(jobs) > 0 {
		p.u.t.Errorf("%d Jobs were left", len(jobs))
	}
	testlab.Await(p.u.t, "the pods to go", func() bool {
		for _, pod := range p.u.pods() {
			if pod.DeletionTimestamp == nil {
				return false
			}
		}
		return true
	})
	return p
}

func (u *user) jobs() []batchv1.Job {
	var list batchv1.JobList
	u.Do(u.t, "GET", "/apis/batch/v1/namespaces/"+u.namespace+"/jobs?labelSelector=cudarepro/job", "", &list)
	return list.Items
}

func (u *user) pods() []corev1.Pod {
	var list corev1.PodList
	u.Do(u.t, "GET", u.path("pods?labelSelector=cudarepro/job"), "", &list)
	return list.Items
}

// running waits for a pod that runs and is not being deleted.
func (u *user) running() (found corev1.Pod) {
	u.t.Helper()
	testlab.Await(u.t, "a running pod", func() bool {
		for _, found = range u.pods() {
			if found.Status.Phase == corev1.PodRunning && found.DeletionTimestamp == nil {
				return true
			}
		}
		return false
	})
	return found
}

func (u *user) latest() (*results.Run, error) {
	return results.OpenStore(filepath.Join(u.dir, ".cudarepro")).Open("latest")
}

// recorded waits until the first cell has that many trials.
func (u *user) recorded(trials int) {
	u.t.Helper()
	testlab.Await(u.t, fmt.Sprint(trials, " trials"), func() bool {
		run, err := u.latest()
		return err == nil && run.Cells[0].Trials >= trials
	})
}

// cell returns a cell of the latest run, which must have that status, and each of the words in its JSON.
func (u *user) cell(id string, status results.Status, words ...string) results.Cell {
	u.t.Helper()
	run, err := u.latest()
	if err != nil {
		u.t.Fatal(err)
	}
	for _, c := range run.Cells {
		if c.ID == id {
			text, _ := json.Marshal(c)
			if c.Status != status {
				u.t.Errorf("want %s: %s", status, text)
			}
			u.holds(string(text), words...)
			return c
		}
	}
	u.t.Fatalf("the run has no cell %s", id)
	return results.Cell{}
}

func (u *user) holds(text string, words ...string) {
	u.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			u.t.Errorf("%q is not in: %s", word, text)
		}
	}
}
