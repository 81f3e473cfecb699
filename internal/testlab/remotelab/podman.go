//go:build linux

package remotelab

import (
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cudarepro/cudarepro/internal/testlab"
)

// Podman starts Podman's API service, with its own storage, and returns it as an engine. Its network is
// its own too, so that its bridge is not the machine's, and reaches only the registries, which are on loopback.
func Podman(t testing.TB, registries ...string) *testlab.Engine {
	t.Helper()
	return startPodman(t, 0, registries)
}

// RootlessPodman is Podman for the user of Project.RunAsNobody.
func RootlessPodman(t testing.TB, registries ...string) *testlab.Engine {
	t.Helper()
	testlab.Need(t, "newuidmap", "Debian's uidmap")
	return startPodman(t, nobody, registries)
}

//go:embed podman.sh
var podmanScript string

func startPodman(t testing.TB, user int, registries []string) *testlab.Engine {
	t.Helper()
	testlab.Need(t, "podman", "Debian's podman")
	dir := testlab.ShortDir(t)
	insecure := ""
	for _, host := range registries {
		insecure += fmt.Sprintf("[[registry]]\nlocation = %q\ninsecure = true\n", host)
	}
	Write(t, dir+"/registries.conf", insecure)
	e := &testlab.Engine{Host: "unix://" + dir + "/p.sock"}
	d := startDaemon(t, dir+"/log", strings.TrimSpace(podmanScript), []string{"HOME=" + dir, fmt.Sprint("user=", user)}, "--net")
	testlab.Await(t, "Podman's service", func() bool { return e.Docker("version").Run() == nil })
	for _, host := range registries {
		forward(t, d.Process.Pid, host)
	}
	return e
}

// forward makes an address of this machine's loopback reachable in a process's network namespace.
func forward(t testing.TB, pid int, address string) {
	t.Helper()
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	must(t, err)
	defer namespace.Close()
	var listener net.Listener
	listening := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			listener, err = net.Listen("tcp", address)
		}
		listening <- err
	}()
	must(t, <-listening)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})}}
	server.Start()
	t.Cleanup(server.Close)
}
