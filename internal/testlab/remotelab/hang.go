package remotelab

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/cudarepro/cudarepro/internal/testlab"
)

// A Hang is a scenario of five plain processes, of which the third hangs the first time.
type Hang struct {
	dir string
	t   testing.TB
}

// NewHang makes one.
func NewHang(t testing.TB) Hang { return Hang{testlab.ShortDir(t), t} }

// Scenarios returns the matrix file's `scenarios`. The one in it is called s.
func (h Hang) Scenarios() string {
	return fmt.Sprintf(`
scenarios:
  - name: s
    repeat: 5
    needs: {gpus: 0}
    run: cd %s; printf $CUDAREPRO_TRIAL >>ran; if [ $CUDAREPRO_TRIAL = 3 ] && mkdir hung; then while sleep 1; do :; done; fi
`, h.dir)
}

// Await waits until a run with one job at a time has stored two trials, and hangs in the third.
func (h Hang) Await(p *Project) {
	h.t.Helper()
	testlab.Await(h.t, "the third trial", Exists(h.dir+"/hung"))
	p.Recorded(`"n":2`)
}

// Processes returns the ids of its processes.
func (h Hang) Processes() []string { return Processes("cd " + h.dir) }

// Check matches the numbers of the trials that were started against a pattern, and sees that the one that hung is ended.
func (h Hang) Check(want string) {
	h.t.Helper()
	if ran, _ := os.ReadFile(h.dir + "/ran"); !regexp.MustCompile("^" + want + "$").Match(ran) {
		h.t.Errorf("the trials %s ran, want %s", ran, want)
	}
	testlab.Await(h.t, "the hung trial to be ended", func() bool { return h.Processes() == nil })
}
