package phrase

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func compile(t testing.TB, sources ...string) []*Phrase {
	t.Helper()
	var phrases []*Phrase
	for _, source := range sources {
		p, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		phrases = append(phrases, p)
	}
	return phrases
}

func TestIn(t *testing.T) {
	for _, c := range []struct {
		phrase, text string
		want         bool
	}{
		{"CUDA error: no device", "got CUDA_ERROR_NO_DEVICE", true},
		{"CUDA error: no device", "got cudaErrorNoDevice", true},
		{"CUDA error: no device", "barracuda error: no device", false},
		{"no device", "no de vice", false},
		{"no device", "a line as long as a terminal: no de\nvice", true},
		{"no device", "│ a line as long as a terminal: no de │\n│ vice │", true},
		{"no device", "7: a line as long as a terminal: no de\n7: vice", true},
		{"no device", "no\ndevice", false},
		{"error 35", "error (35)", true},
		{"error 35", "error 35.", true},
		{"error 35", "error 350", false},
		{"error 35", "error 35.5", false},
		{"error 35", "error 35%", false},
		{"error 35", "error 35x", false},
		{"error 35", "error 35MiB", false},
		{"error 35", "error 35Aborted", true},
		{"error 35", "error 35time=10:00", true},
		{"error * 35", "error main.cu:35", false},
		{"error * 35", "error main.cu:9 35", true},
		{"error * 2", "error p2p.cu", false},
		{"error in * 101", "ERROR_INVALID_HANDLE 101", false},
		{"error in ... 101", "error inside the loop 101", false},
		{"lib ** not found", "libcublas.so not found", true},
		{"gemm * failed", "gemmEx failed", true},
		{"error 10", "a line as long as a terminal: error 10\n0 and so on", false},
		{"error (a|b|) end", "error b end", true},
		{"error (a|b|) end", "error end", true},
		{"error (a|b|) end", "error c end", false},
		{"error ((a|b) c|d) end", "error b c end", true},
		{"error ... end", "error and several words, end", true},
		{"error ... end", "error\nend", false},
		{"error ... end", "error " + strings.Repeat("word ", 100) + "end", false},
		{"error * end", "error /a/path.c:12 end", true},
		{"error * end", "error two words end", false},
		{"version # end", "version 1.2.3 end", true},
		{"version # end", "version x end", false},
		{"invalid device$", "invalid device.", true},
		{"invalid device$", "invalid devices", false},
		{"# apples", "12 apples", true},
		{"free -# GiB", "free: -2.5 GiB", true},
		{"free -# GiB", "free: 2.5 GiB", false},
	} {
		if got := compile(t, c.phrase)[0].In([]byte(c.text), 0, len(c.text)); got != c.want {
			t.Errorf("%q in %q: got %t", c.phrase, c.text, got)
		}
	}
}

func TestBadPhrases(t *testing.T) {
	for source, want := range map[string]string{"a (b": "not closed", "a) b": "outside", "a|b": "outside", " : ": "no words"} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
	if _, err := NewIndex(compile(t, "(long enough|Xid) ... 79")); err == nil {
		t.Error("a phrase that can start with three letters was indexed")
	}
}

func TestIndexMissesNothing(t *testing.T) {
	phrases := compile(t, "cuda error (2|35)", "cuda error", "(cuda|no cuda) device ... lost", "cuda error * device lost error device lost error cuda", "cuda #")
	index, err := NewIndex(phrases)
	if err != nil {
		t.Fatal(err)
	}
	words := []string{"cuda", "cuda ", "Error", "error ", "no ", "device ", "lost ", "22", "35", ": ", "_", "\n", "dev\nice "}
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 60).Draw(t, "words"), ""))
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		var got [][2]int
		visit := func(phrase, at int) { got = append(got, [2]int{phrase, at}) }
		index.Each(text, 0, cut, visit)
		index.Each(text, cut, len(text), visit)
		for at := range text {
			for i, p := range phrases {
				if p.In(text, at, at+1) && !slices.Contains(got, [2]int{i, at}) {
					t.Fatalf("%q at %d of %q was missed", p, at, text)
				}
			}
		}
	})
}
