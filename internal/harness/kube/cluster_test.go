//go:build linux

package kube_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/cudarepro/cudarepro/internal/harness/conformance"
	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/internal/testlab/double"
	"github.com/cudarepro/cudarepro/internal/testlab/kubelab"
	"github.com/cudarepro/cudarepro/internal/testlab/registry"
	"github.com/cudarepro/cudarepro/internal/wire"
	"github.com/cudarepro/cudarepro/results"
)

// TestCluster runs the built cudarepro against a real cluster.
func TestCluster(t *testing.T) {
	l := newLab(t)
	tests := []struct {
		name string
		run  func(*testing.T, *lab)
	}{
		{"lost node", lostNode},
		{"busy cluster", busyCluster},
		{"refusals", refusals},
		{"conformance", conforms},
		{"rights", everyRightIsNeeded},
		{"routing", routing},
		{"fleet", fleet},
		{"pod", podIsConfined},
		{"command", commandSeesDirectory},
		{"setup", setupIsBuiltInEngine},
		{"pull secrets", pullSecrets},
		{"eviction", eviction},
		{"repeated loss", repeatedLoss},
		{"interrupt", interrupt},
		{"killed controller", killedController},
		{"cronjob", cronJob},
	}
	// They mostly wait for pods, so more run at once than -parallel would allow.
	var all errgroup.Group
	all.SetLimit(5)
	for _, test := range tests {
		all.Go(func() error {
			t.Run(test.name, func(t *testing.T) { test.run(t, l) })
			return nil
		})
	}
	_ = all.Wait()
}

func conforms(t *testing.T, l *lab) {
	u := l.user(t, "baseline")
	conformance.Run(t, conformance.Target{
		YAML: fmt.Sprintf(`image: {from: %q}
targets: [{name: lab, kubernetes: {registry: %q, node_selector: {kubernetes.io/hostname: old}}}]`, l.image, l.registry.Host),
		Env: u.env, Machine: l.old, Contained: true,
		Leftovers: func() int { return len(u.jobs()) + len(u.pods()) },
	})
}

func routing(t *testing.T, l *lab) {
	u := l.user(t, "baseline")
	u.matrix(fmt.Sprintf(`
axes: {driver: [550, 570, 580], toolkit: [13.0]}
components: {toolkit: {dir: %q}}
scenarios:
  - cuda-available
  - {name: three, run: "ls /dev/nvidia[0-9] | wc -l | grep -x 3 && cudarepro-probe cuda-available", needs: {gpus: 3}}`,
		double.Toolkit(t, "13.0")))
	u.start("run").exits(1)
	u.cell("driver=550,toolkit=13.0/cuda-available", results.Skip, "kernel driver 550")
	old := u.cell("driver=570,toolkit=13.0/cuda-available", results.Fail, `"kind":"driver-too-old"`, `"node":"old"`,
		`"driver":"570.86.15"`, `"gpu":"NVIDIA A100-SXM4-80GB"`, `"simulated":"true"`, `"engine":"kubernetes 1.34`, `"image":"`+l.image)
	if old.Observed["gpu_uuid"] != strings.Join(l.old.UUIDs(), ", ") {
		t.Errorf("the cell names the GPU %q", old.Observed["gpu_uuid"])
	}
	u.cell("driver=570,toolkit=13.0/three", results.Skip, "needs 3 GPUs")
	u.cell("driver=580,toolkit=13.0/cuda-available", results.Pass, `"node":"new"`, `"libcuda":"580.95.05"`, `"toolkit":"13.0"`)
	u.cell("driver=580,toolkit=13.0/three", results.Pass)

	u.matrix(fmt.Sprintf(`
axes: {driver: [compat-595], gpu: [A100], toolkit: [13.0]}
components: {toolkit: {dir: %q}, driver: {dir: %q}}
scenarios: [cuda-available]`, double.Toolkit(t, "13.0"), l.old.Compat(t, "595.45.04")))
	u.start("run").exits(0)
	u.cell("driver=compat-595,gpu=A100,toolkit=13.0/cuda-available", results.Pass, `"driver":"570.86.15"`, `"libcuda":"595.45.04"`)
}

func fleet(t *testing.T, l *lab) {
	u := l.user(t, "baseline")
	mismatched := double.New(t, double.Machine{Driver: "575.57.08", Libraries: "580.95.05", GPUs: make([]double.GPU, 2)})
	sick := kubelab.GPUNode(t, "sick", mismatched, kubelab.MountedLibs)
	sick.Labels["fleet"] = "yes"
	grant := sick.Grant
	sick.Grant = func(gpus []string) kubelab.Grant { // as a real kernel module shows its version to every container
		g := grant(gpus)
		g.Env[wire.DriverRootEnv], g.Mounts["/driver"] = "/driver", mismatched.Root
		return g
	}
	l.Add(t, sick)
	for _, node := range []string{"old", "new"} {
		l.Do(t, "PATCH", "/api/v1/nodes/"+node, `{"metadata": {"labels": {"fleet": "yes"}}}`, nil)
	}
	const matrix = "axes: {driver: [host]}\nscenarios: [cuda-available]"
	u.matrix(matrix, "nodes: all", "node_selector: {fleet: 'yes'}")
	u.start("run").exits(1)
	u.cell("driver=host,node=old/cuda-available", results.Pass, "570.86.15")
	u.cell("driver=host,node=new/cuda-available", results.Pass, "580.95.05")
	if c := u.cell("driver=host,node=sick/cuda-available", results.Fail, "mismatch"); c.Observed["gpu_uuid"] != "" {
		t.Errorf("the cell names the GPU %q, which nothing could read", c.Observed["gpu_uuid"])
	}

	l.Do(t, "PATCH", "/api/v1/nodes/sick", `{"metadata": {"labels": {"nvidia.com/cuda.driver-version.full": "550.54.15"}}}`, nil)
	u.matrix("axes: {driver: [550]}\nscenarios: [cuda-available]", "node_selector: {fleet: 'yes'}")
	u.start("run").exits(3)
	u.cell("driver=550/cuda-available", results.Error, "labelled with driver 550.54.15 but has 575.57.08")

	// Now it looks like a node that offers each card twice.
	l.Do(t, "PATCH", "/api/v1/nodes/sick", `{"metadata": {"labels": {"nvidia.com/gpu.count": "1"}}}`, nil)
	u.matrix("scenarios: [cublas-busy-gpu]", "nodes: [sick]", "node_selector: {fleet: 'yes'}")
	u.holds(u.start("run").exits(3).text(), "node sick shares its GPUs")
	u.cell("driver=host,node=sick/cublas-busy-gpu", results.Skip, "shared with others")

	l.Do(t, "PATCH", "/api/v1/nodes/sick", `{"spec": {"unschedulable": true}}`, nil)
	u.matrix(matrix, "nodes: [sick, absent]", "node_selector: {fleet: 'yes'}")
	u.start("run").exits(3)
	u.cell("driver=host,node=sick/cuda-available", results.Error, "cordoned")
	u.cell("driver=host,node=absent/cuda-available", results.Error, "no node absent")
	u.matrix(matrix, "nodes: all", "node_selector: {fleet: 'yes'}")
	u.holds(u.start("doctor").exits(3).text(), "lab/old", "570.86.15", "A100", "lab/new", "kubernetes 1.34", "node sick is cordoned")
}

func podIsConfined(t *testing.T, l *lab) {
	u := l.user(t, "restricted")
	l.Apply(t, u.example("no-network.yaml")+`
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}`)
	image, _ := l.registry.Push(t, "user:1", registry.Image{
		Config: v1.Config{User: "1234", Entrypoint: []string{"false"}, WorkingDir: "/missing", Volumes: map[string]struct{}{"/data": {}}},
	})
	u.env = append(u.env, "TOKEN=correct-horse-battery")
	u.matrix(`
axes: {word: [plain]}
image: {from: '`+image+`'}
pass_env: [TOKEN]
shm: 200m
scenarios:
  - name: inside
    needs: {gpus: 0}
    repeat: 2
    run: |
      set -ex
      test "$(id -u)" = 1234
      test "${#TOKEN}" = 21
      grep -q 'CapBnd:.0*$' /proc/self/status
      grep -q 'NoNewPrivs:.1' /proc/self/status
      grep -q 'Seccomp:.2' /proc/self/status
      grep -q ' / [a-z]* ro,' /proc/mounts
      grep -q ' /dev/shm .*size=204800k' /proc/mounts
      test ! -e /var/run/secrets -a ! -e /dev/nvidiactl -a "$NVIDIA_VISIBLE_DEVICES" = void
      test "$(grep -c ' /data ' /proc/mounts)" = 0
      test ! -e /tmp/left -a ! -e /dev/shm/left
      touch /tmp/left /dev/shm/left
      sleep 2`, "runtime_class: nvidia", "service_account: "+u.namespace, "tolerations: [{key: team, value: ml}]")
	p := u.start("run")
	var spec []byte
	testlab.Await(t, "the Job", func() bool {
		jobs := u.jobs()
		spec, _ = json.Marshal(jobs)
		return len(jobs) > 0
	})
	p.exits(0)
	u.holds(string(spec), `"runtimeClassName":"nvidia"`, `"serviceAccountName":"`+u.namespace, `{"key":"team","value":"ml"}`,
		`"cudarepro/network":"false"`, "@sha256:")
	if strings.Contains(string(spec), "horse") || strings.Contains(string(spec), "TOKEN") {
		t.Errorf("the Job holds a passed variable: %s", spec)
	}
	u.cell("word=plain/inside", results.Pass, `"trials":2`)
}

func commandSeesDirectory(t *testing.T, l *lab) {
	u := l.user(t, "baseline")
	u.matrix(`scenarios: [{name: writes, run: "test ! -e /mark && touch /mark", repeat: 2, needs: {gpus: 0, writable: true}}]`)
	u.write("src/check.sh", "test $(wc -c <big) = 3000000")
	u.write("big", strings.Repeat("abc", 1e6))
	u.start("run").exits(0)
	u.cell("driver=host/writes", results.Pass, `"trials":2`)
	u.start("run", "cudarepro.yaml", "--needs-gpus", "0", "--", "sh", "src/check.sh").exits(0)
	u.cell("driver=host/command", results.Pass)
}

func setupIsBuiltInEngine(t *testing.T, l *lab) {
	u, engine := l.user(t, "baseline"), testlab.SharedEngine(t)
	l.registry.RemoveFrom(t, engine)
	u.matrix(`
setup: {run: "echo built >/built"}
scenarios: [{name: reads, run: "grep built /built", needs: {gpus: 0}}]`)
	u.env = append(u.env, "DOCKER_HOST=unix://"+u.dir+"/none.sock")
	u.start("run").exits(3)
	u.cell("driver=host/reads", results.Error, "need an engine where cudarepro runs")
	u.env = append(u.env, engine.Env())
	u.start("run").exits(0)
	u.cell("driver=host/reads", results.Pass)
}

func cronJob(t *testing.T, l *lab) {
	u := l.user(t, "privileged")
	programs := map[string]string{}
	for _, name := range []string{"cudarepro", "cudarepro-supervisor", "cudarepro-probe"} {
		program, err := os.ReadFile(filepath.Join(testlab.Bin(t), name))
		if err != nil {
			t.Fatal(err)
		}
		programs["/bin/"+name] = string(program)
	}
	l.registry.Push(t, "cudarepro:latest", registry.Image{NoShell: true, Files: programs})
	if err := os.Chmod(u.dir, 0o777); err != nil {
		t.Fatal(err)
	}
	u.secret(l.registry)
	l.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: runs},
  spec: {capacity: {storage: 50Gi}, accessModes: [ReadWriteOnce], hostPath: {path: %q}}}`, u.dir))
	l.Apply(t, strings.NewReplacer(
		"registry.example.org", l.registry.Host,
		"nvidia/cuda:12.8.1-runtime-ubuntu22.04", l.image,
		", cublas-init]", "]",
		"nodes: all", "nodes: all\n          node_selector: {lab: main}",
		"restartPolicy: Never", "restartPolicy: Never\n          nodeSelector: {lab: main}\n          hostNetwork: true", // to the registry
		"/data/runs", "/data/.cudarepro",
	).Replace(u.example("cronjob.yaml")))

	// As 'kubectl create job --from' does, rather than wait for the night.
	batch := "/apis/batch/v1/namespaces/" + u.namespace
	var cron batchv1.CronJob
	l.Do(t, "GET", batch+"/cronjobs/"+u.namespace, "", &cron)
	job := batchv1.Job{Spec: cron.Spec.JobTemplate.Spec}
	job.Name = "tonight"
	body, _ := json.Marshal(job)
	l.Do(t, "POST", batch+"/jobs", string(body), nil)
	testlab.Await(t, "the Job to end", func() bool {
		l.Do(t, "GET", batch+"/jobs/tonight", "", &job)
		return job.Status.Succeeded+job.Status.Failed > 0
	})
	if job.Status.Succeeded != 1 {
		t.Errorf("the Job failed: %v", job.Status)
	}
	u.cell("driver=host,node=old/cuda-available", results.Pass)
	u.cell("driver=host,node=new/cuda-available", results.Pass)
}

// secret stores the registry's login as the pull secret "registry", and returns the directory that holds it too.
func (u *user) secret(r *registry.Registry) string {
	login := r.Login(u.t)
	config, err := os.ReadFile(filepath.Join(login, "config.json"))
	if err != nil {
		u.t.Fatal(err)
	}
	u.Do(u.t, "POST", u.path("secrets"), fmt.Sprintf(`{"metadata": {"name": "registry"},
		"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": %q}}`, config), nil)
	return login
}
