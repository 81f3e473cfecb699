package remotelab

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cudarepro/cudarepro/internal/shell"
	"github.com/cudarepro/cudarepro/internal/testlab"
)

// SSH is a user's ssh, with a key and a configuration.
type SSH struct {
	// Laptop is a directory that no host can see.
	Laptop string
	dir    string
}

// NewSSH makes the user's side.
func NewSSH(t testing.TB) *SSH {
	t.Helper()
	s := &SSH{Laptop: testlab.ShortDir(t), dir: testlab.ShortDir(t)}
	keygen(t, s.dir+"/id")
	// ssh finds its configuration by the account and not by $HOME, so a wrapper names it.
	Write(t, s.dir+"/bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", testlab.Need(t, "ssh", "Debian's openssh-client"), s.dir))
	Write(t, s.dir+"/config", fmt.Sprintf(`Include %[1]s/hosts/*
HostName 127.0.0.1
User root
IdentityFile %[1]s/id
IdentityAgent none
UserKnownHostsFile %[1]s/known/%%n
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking yes
BatchMode yes
KexAlgorithms curve25519-sha256
# What people set for their interactive logins.
RequestTTY force
RemoteCommand tmux new -A
`, s.dir))
	return s
}

// Env returns the variable that makes this the ssh on PATH.
func (s *SSH) Env() string { return "PATH=" + s.dir + "/bin:" + os.Getenv("PATH") }

func keygen(t testing.TB, file string) (public string) {
	t.Helper()
	testlab.Must(t, exec.Command(testlab.Need(t, "ssh-keygen", "Debian's openssh-client"), "-q", "-t", "ed25519", "-N", "", "-f", file))
	text, err := os.ReadFile(file + ".pub")
	must(t, err)
	return string(text)
}

// A Host is an sshd behind a line that a test can break.
type Host struct {
	// Home is root's home there. Its .bashrc prints a banner.
	Home string
	// KnownHosts is the file in which the user has the host's key.
	KnownHosts string
	// Received counts the bytes that have reached the host. Once that is CutAt, if set, the line is cut.
	Received, CutAt atomic.Int64
	// Refuse has the host hang up on new connections.
	Refuse atomic.Bool

	mu    sync.Mutex
	lines []*line
}

type line struct {
	net.Conn
	stalled, cut atomic.Bool
}

// Host starts a host of that name, whose logins have env in their environment.
func (s *SSH) Host(t testing.TB, name string, env ...string) *Host {
	t.Helper()
	dir := testlab.ShortDir(t)
	h := &Host{Home: dir + "/home", KnownHosts: filepath.Join(s.dir, "known", name)}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	Write(t, filepath.Join(s.dir, "hosts", name), fmt.Sprintf("Host %s\nHostKeyAlias %[1]s\nPort %d\n", name, listener.Addr().(*net.TCPAddr).Port))
	Write(t, h.KnownHosts, name+" "+keygen(t, dir+"/key"))
	Write(t, dir+"/passwd", "root:*:0:0::"+h.Home+":/bin/bash\nsshd:*:65534:65534::/run/sshd:/usr/sbin/nologin\n")
	Write(t, h.Home+"/.bashrc", fmt.Sprintf("export CUDAREPRO_LOCKS=%s %s\necho '{\"motd\": 1}'; printf 'Welcome to %s'\n", dir, shell.Quote(env...), name))
	Write(t, dir+"/config", fmt.Sprintf("HostKey %s/key\nAuthorizedKeysFile %s/id.pub\nStrictModes no\nPasswordAuthentication no\n", dir, s.dir))
	script := fmt.Sprintf(`mount -n -t tmpfs none /run && mkdir -m 755 /run/sshd && mount -n --bind %[1]s/passwd /etc/passwd &&
mount -n -t tmpfs none %[2]s && exec %[3]s -i -f %[1]s/config -E %[1]s/log`, dir, s.Laptop, testlab.Need(t, "sshd", "Debian's openssh-server"))

	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { h.serve(&line{Conn: conn}, script) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		h.Cut()
		serving.Wait()
		testlab.Soon(func() bool { return len(Processes(h.Home)) == 0 })
	})
	return h
}

// serve runs an sshd for one connection.
func (h *Host) serve(l *line, script string) {
	defer l.Close()
	if h.Refuse.Load() {
		return
	}
	h.mu.Lock()
	h.lines = append(h.lines, l)
	h.mu.Unlock()
	sshd := exec.Command("unshare", "--mount", "sh", "-c", script)
	in, _ := sshd.StdinPipe()
	out, _ := sshd.StdoutPipe()
	if sshd.Start() != nil {
		return
	}
	go func() {
		l.carry(l, out, func(int) {})
		_ = l.Close()
	}()
	l.carry(in, l, func(n int) {
		if limit := h.CutAt.Load(); h.Received.Add(int64(n)) >= limit && limit > 0 && h.CutAt.CompareAndSwap(limit, 0) {
			h.Cut()
		}
	})
	for l.stalled.Load() && !l.cut.Load() { // not even the client's end gets through
		time.Sleep(50 * time.Millisecond)
	}
	_ = in.Close()
	_ = sshd.Wait()
}

func (l *line) carry(to io.Writer, from io.Reader, count func(int)) {
	for buffer := make([]byte, 1<<16); ; {
		n, err := from.Read(buffer)
		if !l.stalled.Load() {
			_, _ = to.Write(buffer[:n]) // reading ends next
			count(n)
		}
		if err != nil {
			return
		}
	}
}

// Cut ends the open connections.
func (h *Host) Cut() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, l := range h.lines {
		l.cut.Store(true)
		_ = l.Close()
	}
}

// Stall drops whatever is sent on the open connections from now on, without a word to either end.
func (h *Host) Stall() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, l := range h.lines {
		l.stalled.Store(true)
	}
}

// Logins counts the connections so far.
func (h *Host) Logins() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.lines)
}
