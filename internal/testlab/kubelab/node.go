//go:build linux

package kubelab

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/cudarepro/cudarepro/internal/testlab"
)

// A Node is a kubelet with its own containerd. Its runtime classes' handlers are "runc" and "nvidia".
type Node struct {
	Name   string
	Labels map[string]string
	// GPUs are the ids that the node offers as nvidia.com/gpu.
	GPUs []string
	// Grant says what a container gets with some of them.
	Grant func(gpus []string) Grant

	dir  string
	kill func()
}

// Kill ends the node and its pods at once, as a power cut would.
func (n *Node) Kill() { n.kill() }

//go:embed node.sh
var nodeScript string

const pauseImage = "kubelab.invalid/pause:1"

const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[debug]
level = "warn"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + pauseImage + `"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = %q, conf_dir = %q}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes]
runc = {runtime_type = "io.containerd.runc.v2"}
nvidia = {runtime_type = "io.containerd.runc.v2"}
`

const podNetwork = `{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "` + podRange + `", "routes": [{"dst": "0.0.0.0/0"}]}}]}`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: %s
healthzPort: 0
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
tlsCertFile: %q
tlsPrivateKeyFile: %q
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/flex
resolvConf: ""
clusterDNS: [` + apiService + `]
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
failSwapOn: false
enforceNodeAllocatable: []
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
nodeStatusUpdateFrequency: 2s
nodeLeaseDurationSeconds: 12
registryPullQPS: 0
`

// Add starts more nodes, and returns when they offer their GPUs. They leave the cluster with the test.
func (c *Cluster) Add(t testing.TB, nodes ...*Node) {
	t.Helper()
	for _, n := range nodes {
		c.startNode(t, n)
	}
	for _, n := range nodes {
		if len(n.GPUs) > 0 {
			servePlugin(t, n)
		}
	}
	// A node can get its not-ready taint just as it becomes ready, and then keeps it until the controller's next look.
	testlab.Await(t, "the nodes", func() bool {
		for end := time.Now().Add(3 * time.Second); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
			if slices.ContainsFunc(nodes, func(n *Node) bool { return !c.usable(n) }) {
				return false
			}
		}
		return true
	})
	for _, n := range nodes {
		patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"labels": n.Labels}})
		if len(n.Labels) > 0 {
			c.Do(t, "PATCH", "/api/v1/nodes/"+n.Name, string(patch), nil)
		}
	}
}

func (c *Cluster) startNode(t testing.TB, n *Node) {
	t.Helper()
	testlab.Need(t, "containerd", "Debian's containerd")
	plugins := filepath.Dir(testlab.Need(t, "/usr/lib/cni/ptp", "Debian's containernetworking-plugins"))
	number := int(c.nodes.Add(1))
	if number > maxNodes {
		t.Fatalf("the cluster has addresses for %d nodes", maxNodes)
	}
	address := fmt.Sprintf(nodeAddress, 1+number)
	c.net.ip(t, "address", "add", address, "dev", "lo")
	n.dir = c.path(strconv.Itoa(number))
	write(t, n.dir+"/node.sh", nodeScript)
	write(t, n.dir+"/containerd.toml", fmt.Sprintf(containerdConfig, plugins, n.dir+"/cni"))
	write(t, n.dir+"/cni/lab.conflist", fmt.Sprintf(podNetwork, 32*number))
	write(t, n.dir+"/kubelet.yaml", fmt.Sprintf(kubeletConfig, address, c.path("tls.crt"), c.path("tls.key")))
	if err := writePause(n.dir+"/pause.tar", testlab.BusyboxLayer(t)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", n.dir+"/node.sh", "join", n.Name,
		"--config="+n.dir+"/kubelet.yaml", "--kubeconfig="+c.path("inside.kubeconfig"), "--node-ip="+address)
	groups := makeCgroups(t, fmt.Sprintf("cudarepro-%s-%d", filepath.Base(c.dir), number))
	cmd.Env = []string{"NODE=" + n.dir, "CGROUPS=" + strings.Join(groups, " ")}
	t.Cleanup(func() { _ = c.Try("DELETE", "/api/v1/nodes/"+n.Name, nil, nil) })
	n.kill = c.spawn(t, n.Name, cmd, syscall.CLONE_NEWNS|syscall.CLONE_NEWUTS|syscall.CLONE_NEWIPC)
}

func (c *Cluster) usable(n *Node) bool {
	var node struct {
		Spec   struct{ Taints []struct{} } // a new node is tainted until it is ready
		Status struct{ Allocatable map[string]string }
	}
	if c.Try("GET", "/api/v1/nodes/"+n.Name, nil, &node) != nil {
		return false
	}
	gpus, _ := strconv.Atoi(node.Status.Allocatable[gpuResource])
	return len(node.Spec.Taints) == 0 && gpus == len(n.GPUs)
}

// writePause saves the image that holds a pod's namespaces open.
func writePause(path string, busybox []byte) error {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/bin/sleep", "1000d"}},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, static.NewLayer(busybox, types.DockerUncompressedLayer)); err != nil {
		return err
	}
	return tarball.WriteToFile(path, name.MustParseReference(pauseImage), image)
}
