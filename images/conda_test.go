package images_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/cudarepro/cudarepro/images"
	"github.com/cudarepro/cudarepro/internal/testlab"
	"github.com/cudarepro/cudarepro/matrix"
)

func needMicromamba(t *testing.T) {
	testlab.Need(t, "micromamba", "micromamba (https://mamba.readthedocs.io)")
}

func TestToolkitAndCompatAreFetchedOnceAndMove(t *testing.T) {
	needMicromamba(t)
	l := newLab(t, images.InEngine)
	defer syscall.Umask(syscall.Umask(0o077))
	t.Setenv("CONDA_CHANNELS", "http://127.0.0.1:1/the-users-own")
	old, next := stack("host", "driver=compat-575", "toolkit=12.8", "torch=2.5"), stack("host", "driver=compat-575", "toolkit=13.0")
	req := images.Request{Stack: old, Uses: []string{"toolkit"}}
	l.want(fmt.Sprint(l.cache().Downloads(req)), "[{cuda-compat-impl 575 42000000 true} {cuda-cudart_linux-64 for toolkit 12.8 1000000 true}]")
	if _, err := os.Stat(l.dir); err == nil {
		t.Error("Downloads made the cache")
	}

	first := l.prepare(old, "toolkit")
	l.prepare(next, "toolkit")
	if work := strings.Join(l.work(), "; "); !regexp.MustCompile(`^cuda-compat-impl 575[^;]*; cuda-cudart\S* 12\.8[^;]*; cuda-cudart\S* 13\.0[^;]*$`).MatchString(work) {
		t.Errorf("fetched %s", work)
	}
	l.want(fmt.Sprint(first.Omitted, l.cache().Downloads(req)), "[torch] []")
	if bytes.Contains(first.Lock, []byte("/")) || !bytes.Contains(first.Lock, []byte(`"version":"12.8.`)) {
		t.Errorf("the lock holds a path or an address, or no version: %s", first.Lock)
	}
	const look = `for d in $(echo $LD_LIBRARY_PATH | tr : ' '); do for f in $d/libcuda.so.1 $d/libcudart.so.1?; do head -c4 $f 2>/dev/null | tail -c3; done; done`
	first.User, first.Env = "4321", []string{"PATH=/usr/bin:/bin"}
	l.want(l.sh(first, look), "ELFELF")

	// Another machine gets the packages and solutions, less a large library, and has no conda tool.
	moved := t.TempDir()
	l.check(os.Rename(l.dir+"/packages", moved+"/packages"))
	l.check(os.Rename(l.dir+"/solutions", moved+"/solutions"))
	large, _ := filepath.Glob(moved + "/packages/*/cuda-compat/libnvidia-nvvm.so.575*")
	l.check(os.Remove(large[0]))
	l.dir = moved
	path := os.Getenv("PATH")
	t.Setenv("PATH", t.TempDir())
	var elsewhere []*images.Prepared
	for _, mode := range []images.Mode{images.InEngine, images.InPlace} {
		p := l.preparer()
		p.Offline, p.Mode = true, mode
		got, err := p.Prepare(t.Context(), req)
		l.check(err)
		l.want(string(got.Lock), string(first.Lock))
		elsewhere = append(elsewhere, got)
		_, err = p.Prepare(t.Context(), images.Request{Stack: next, Uses: []string{"toolkit", "cublas"}})
		l.fails(err, "error", "toolkit 13.0 is not in the cache")
	}
	_, err := l.try(stack("host", "toolkit=12.4"), "toolkit")
	l.fails(err, "skip", "toolkit 12.4", "micromamba", "https://")
	t.Setenv("PATH", path)
	l.want(l.sh(elsewhere[0], look), "ELFELF")
	stored, err := os.Stat(l.cache().CompatLibrary(old.Components[0]))
	l.check(err)
	if linked, err := os.Stat(elsewhere[1].CompatDir + "/libcuda.so.1"); err != nil || !os.SameFile(stored, linked) {
		t.Errorf("the driver is stored twice (%v)", err)
	}
	l.want(fmt.Sprint(l.work()), "[]")
}

func TestLockedPackagesComeAgainIntoAnEmptyCache(t *testing.T) {
	needMicromamba(t)
	l := newLab(t, images.InPlace)
	first := l.prepare(stack("host", "toolkit=12.8"), "toolkit")
	l.dir = t.TempDir()
	req := images.Request{Stack: stack("host", "toolkit=12.8"), Uses: []string{"toolkit"}}
	req.Lock = regexp.MustCompile(`"sha256":"\w{8}`).ReplaceAll(first.Lock, []byte(`"sha256":"00000000`))
	_, err := l.preparer().Prepare(t.Context(), req)
	l.fails(err, "error", "should be 00000000")
	req.Lock = bytes.Replace(first.Lock, []byte(`"name":"`), []byte(`"name":"../`), 1)
	_, err = l.preparer().Prepare(t.Context(), req)
	l.fails(err, "error", "lock", "valid name")
	req.Lock = first.Lock
	again, err := l.preparer().Prepare(t.Context(), req)
	l.check(err)
	l.want(string(again.Lock)+files(again.LibDirs[0])[0], string(first.Lock)+"libcudart.so.12")
}

func TestALockThatWasExtendedHoldsOffline(t *testing.T) {
	needMicromamba(t)
	l := newLab(t, images.InPlace)
	req := images.Request{Stack: stack("host", "toolkit=12.8"), Uses: []string{"toolkit"}}
	req.Lock = l.prepare(req.Stack, req.Uses...).Lock
	req.Stack.Packages.Conda = []string{"zlib"}
	extended, err := l.preparer().Prepare(t.Context(), req)
	l.check(err)
	if !bytes.Contains(extended.Lock, []byte(`"zlib"`)) {
		t.Fatalf("the lock was not extended: %s", extended.Lock)
	}
	l.check(os.RemoveAll(l.dir + "/solutions"))
	offline := l.preparer()
	offline.Offline, req.Lock = true, extended.Lock
	again, err := offline.Prepare(t.Context(), req)
	l.check(err)
	l.want(string(again.Lock), string(extended.Lock))
}

func TestNoSolutionIsASkipAndNoNetworkAnError(t *testing.T) {
	needMicromamba(t)
	l := newLab(t, images.InPlace)
	_, err := l.try(stack("host", "toolkit=12.7"), "toolkit")
	l.fails(err, "skip", "conda-forge has no toolkit 12.7", "does not exist")
	_, err = l.try(stack("host", "toolkit=11.8", "torch=2.10"), "toolkit", "torch")
	l.fails(err, "skip", "torch 2.10 with toolkit 11.8", "requires cuda-version")
	l.want(fmt.Sprint(l.work()), "[]")
	p := l.preparer()
	p.Offline = true
	_, err = p.Prepare(t.Context(), images.Request{Stack: stack("host", "toolkit=12.7"), Uses: []string{"toolkit"}})
	l.fails(err, "skip", "conda-forge has no toolkit 12.7")

	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer down.Close()
	t.Setenv("CONDA_PKGS_DIRS", t.TempDir())
	t.Setenv("CONDARC", l.write("", "condarc", "mirrored_channels: {conda-forge: ["+down.URL+"/conda-forge]}\n")+"/condarc")
	_, err = l.try(stack("host", "toolkit=12.4"), "toolkit")
	l.fails(err, "error", "out of reach")
	if strings.Contains(fmt.Sprint(err), down.URL) {
		t.Errorf("the reason names the mirror: %v", err)
	}
}

func TestPythonEnvironmentWorksAtItsPrefix(t *testing.T) {
	needMicromamba(t)
	l := newLab(t, images.InEngine)
	s := stack("host", "python=3.11", "toolkit=12.8")
	s.Packages.Conda = []string{"pytest"}
	const script = `cd /tmp; pytest --version >/dev/null; python -c "
import ctypes, os, pytest, ssl, sys, sysconfig
print(sys.version_info[:2], os.path.exists(pytest.__cached__), ctypes.CDLL('libcudart.so.12')._name)
for path in sys.prefix, sysconfig.get_config_var('prefix'), ssl.get_default_verify_paths().openssl_cafile:
    print(path.startswith(os.environ['CONDA_PREFIX']))"`
	const want = "(3, 11) True libcudart.so.12\nTrue\nTrue\nTrue"
	p := l.prepare(s, "python", "toolkit")
	p.User = "4321"
	l.want(l.sh(p, script), want)
	l.want(strings.Join(files(p.Mounts[len(p.Mounts)-1].Source + "/cuda-libs")[:1], " "), "libcudart.so.12")

	// With fewer cells, and offline, the same packages serve. A space must not break a script's first line.
	l.check(os.Rename(l.dir, l.dir+" moved"))
	l.dir, l.mode = l.dir+" moved", images.InPlace
	for _, uses := range [][]string{{"python", "toolkit"}, {"python"}} {
		offline := l.preparer()
		offline.Offline = true
		p, err := offline.Prepare(t.Context(), images.Request{Stack: s, Uses: uses})
		l.check(err)
		l.want(l.sh(p, script), want)
	}
	_ = filepath.WalkDir(l.dir, func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".conda") || strings.HasSuffix(path, ".partial") {
			t.Errorf("%s was left", path)
		}
		return nil
	})
}

func TestHostImageShowsSoftwareOnly(t *testing.T) {
	l := newLab(t, images.InEngine)
	home, libs := l.write("", ".ssh/id", "secret", "bin/own", ""), l.write("", "libmine.so", "")
	t.Setenv("HOME", home)
	t.Setenv("LD_LIBRARY_PATH", strings.Join([]string{libs, home, "/", "/run", "/nowhere"}, ":"))
	t.Setenv("PATH", home+"/bin:"+os.Getenv("PATH"))
	p := l.prepare(stack(matrix.Host))
	l.want(l.sh(p, `echo $LD_LIBRARY_PATH; ls $LD_LIBRARY_PATH; awk 'BEGIN { print "alternatives" }'; id -u
		for hidden in `+home+` /etc/shadow /run/* /home/* /var/lib; do test ! -e $hidden || echo $hidden; done`),
		libs+"\nlibmine.so\nalternatives\n"+testlab.Must(t, exec.Command("id", "-u")))
	if _, err := os.Stat(l.dir); err == nil {
		t.Error("the host image made a cache")
	}
	l.mode = images.InPlace
	_, err := l.try(stack("127.0.0.1:1/app:1"))
	l.fails(err, "skip", "from: host")
}
