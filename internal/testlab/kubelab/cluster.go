//go:build linux

// Package kubelab runs a real Kubernetes cluster for tests: etcd, the API server, the scheduler, the controller
// manager, and nodes with a kubelet, containerd and a device plugin. It needs root. All of it lives in namespaces
// of its own and ends with the test's process, so the machine's network and kernel settings stay as they are.
package kubelab

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/cudarepro/cudarepro/internal/testlab"
)

// A Cluster is a running cluster.
type Cluster struct {
	// Kubeconfig is the path of an administrator's configuration, whose context is "lab".
	Kubeconfig string

	dir, bin      string
	server, token string
	http          *http.Client
	net           *network
	nodes         atomic.Int32
}

// Start starts a cluster, and returns when its nodes offer their GPUs. The cluster ends with the test.
func Start(t testing.TB, nodes ...*Node) *Cluster {
	t.Helper()
	c := &Cluster{
		bin:   filepath.Join(testlab.Conda(t, "kubernetes", "kubernetes-server=1.34", "etcd"), "bin"),
		dir:   testlab.ShortDir(t),
		net:   newNetwork(t),
		token: rand.Text(),
	}
	c.net.ip(t, "address", "add", apiAddress, "dev", "lo")
	c.net.ip(t, "address", "add", apiService, "dev", "lo") // stands in for kube-proxy
	c.server = "https://" + c.net.publish(t, "127.0.0.1:443")
	c.makeKeys(t)
	c.Kubeconfig = c.kubeconfig(t, "admin", c.server, c.token, "")
	inside := c.kubeconfig(t, "inside", "https://127.0.0.1:443", c.token, "")

	c.program(t, "etcd", "--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--logger=zap", "--log-level=error")
	c.program(t, "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--secure-port=443",
		"--advertise-address="+apiAddress, "--service-cluster-ip-range="+serviceRange,
		"--tls-cert-file="+c.path("tls.crt"), "--tls-private-key-file="+c.path("tls.key"),
		"--token-auth-file="+c.path("tokens"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+c.path("accounts.key"), "--service-account-signing-key-file="+c.path("accounts.key"),
		"--kubelet-preferred-address-types=InternalIP", "--enable-priority-and-fairness=false")
	testlab.Await(t, "the API server", func() bool { return c.Try("GET", "/readyz", nil, nil) == nil })
	c.program(t, "kube-scheduler", "--kubeconfig="+inside, "--leader-elect=false", "--secure-port=0")
	c.program(t, "kube-controller-manager", "--kubeconfig="+inside, "--leader-elect=false", "--secure-port=0",
		"--root-ca-file="+c.path("tls.crt"), "--flex-volume-plugin-dir="+c.path("flex"), "--kube-api-qps=200",
		"--controllers=job,cronjob,garbagecollector,ttl-after-finished,serviceaccount,root-ca-cert-publisher,"+
			"nodelifecycle,taint-eviction-controller,podgc,resourcequota,persistentvolume-binder",
		"--node-monitor-grace-period=25s", "--node-monitor-period=2s")
	c.Add(t, nodes...)
	return c
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) makeKeys(t testing.TB) {
	t.Helper()
	crt, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", []net.IP{net.ParseIP(apiService)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	accounts, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		t.Fatal(err)
	}
	write(t, c.path("tls.crt"), string(crt))
	write(t, c.path("tls.key"), string(key))
	write(t, c.path("accounts.key"), string(accounts))
	write(t, c.path("tokens"), c.token+",admin,admin,system:masters\n")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(crt)
	c.http = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func (c *Cluster) kubeconfig(t testing.TB, name, server, token, namespace string) string {
	t.Helper()
	path := c.path(name + ".kubeconfig")
	write(t, path, fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: lab
clusters: [{name: lab, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: lab, user: {token: %q}}]
contexts: [{name: lab, context: {cluster: lab, user: lab, namespace: %q}}]
`, server, c.path("tls.crt"), token, namespace))
	return path
}

func (c *Cluster) program(t testing.TB, name string, args ...string) {
	t.Helper()
	c.spawn(t, name, exec.Command(filepath.Join(c.bin, name), args...), 0)
}

// spawn starts a command as process 1 of a namespace, so that its end is the end of all that it started.
// It returns a function that kills it.
func (c *Cluster) spawn(t testing.TB, name string, cmd *exec.Cmd, namespaces uintptr) (kill func()) {
	t.Helper()
	log, err := os.Create(c.path(name + ".log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.Dir = log, log, c.dir
	cmd.Env = append(cmd.Env, "PATH="+c.bin+":/usr/sbin:/usr/bin:/sbin:/bin:"+os.Getenv("PATH"), "GOGC=400")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | namespaces, Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if err := c.net.do(cmd.Start); err != nil {
		t.Fatalf("starting %s: %v", name, err)
	}
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(func() {
		kill()
		if text, _ := os.ReadFile(log.Name()); t.Failed() && testing.Verbose() {
			t.Logf("the end of %s's log:\n%s", name, text[max(0, len(text)-2000):])
		}
	})
	return kill
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
