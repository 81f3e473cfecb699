package phrase

import (
	"bytes"

	"github.com/cudarepro/cudarepro/internal/logtext"
)

const (
	// maxGap bounds the bytes that "..." or "*" stands for.
	maxGap = 320
	// maxSpace bounds the punctuation between two words: the padding of a box, at most.
	maxSpace = 160
)

// At reports whether the phrase starts at text[i], and where it ends.
func (p *Phrase) At(text []byte, i int) (end int, ok bool) {
	end = p.first.match(text, i)
	return end, end >= 0
}

// In reports whether the phrase starts anywhere in text[from:to].
func (p *Phrase) In(text []byte, from, to int) bool { return p.Find(text, from, to) >= 0 }

// Find returns the first place in text[from:to] where the phrase starts, or -1.
func (p *Phrase) Find(text []byte, from, to int) int {
	p.once.Do(p.findPairs)
	pairs := p.pairs
	for i := from; i < to && i+1 < len(text); i++ {
		if pairs[fold[text[i]]%64]>>(fold[text[i+1]]%64)&1 != 0 && wordStart(text, i) && p.first.match(text, i) >= 0 {
			return i
		}
	}
	return -1
}

func (p *Phrase) findPairs() {
	const noLetter = 1 // what follows the first letter may be a space or a line break
	p.pairs = new([64]letterSet)
	p.first.heads(make([]uint8, 0, 2), nil, func(head []uint8) {
		switch len(head) {
		case 0:
			for f := 1; f < len(p.pairs); f++ {
				p.pairs[f] = anyLetter
			}
		case 1:
			p.pairs[head[0]] = anyLetter
		default:
			p.pairs[head[0]] |= noLetter | 1<<head[1]
		}
	})
}

// match returns where the rest of the phrase ends if it follows text[:i], or else -1.
func (n *node) match(text []byte, i int) int {
	for ; n != nil && i >= 0; n = n.next {
		switch n.op {
		case opWords:
			i = matchWords(n.words, text, i)
		case opChoice:
			next := anyLetter
			if j := nextWord(text, i); j >= 0 {
				next = 1 << fold[text[j]]
			}
			for ; n != nil; n = n.other {
				if n.next.starts&next != 0 {
					if end := n.next.match(text, i); end >= 0 {
						return end
					}
				}
			}
			return -1
		case opGap, opToken:
			return n.matchGap(text, i)
		case opNumber:
			if i = nextWord(text, i); i < 0 || !isDigit(text[i]) {
				return -1
			}
			for i < len(text) && (isDigit(text[i]) || text[i] == '.' || wrapsNumber(text, i)) {
				i++
			}
		case opMinus:
			if j := nextWord(text, i); j < 0 || bytes.IndexByte(text[i:j], '-') < 0 {
				return -1
			}
		case opWordEnd:
			if i < len(text) && fold[text[i]] != 0 {
				return -1
			}
		}
	}
	return i
}

func matchWords(words string, text []byte, i int) int {
	between := true
	for k := range len(words) {
		want := fold[words[k]]
		if i < len(text) && text[i] == words[k] && !isDigit(words[k]) {
			i, between = i+1, want == 0
			continue
		}
		if want == 0 {
			between = true
			continue
		}
		if i < len(text) && fold[text[i]] == 0 {
			if between {
				i = nextWord(text, i)
			} else {
				i = restOfWord(text, i)
			}
		}
		if i < 0 || i >= len(text) || fold[text[i]] != want {
			return -1
		}
		if between && isDigit(text[i]) && i > 0 && isDigit(text[i-1]) {
			return -1
		}
		i, between = i+1, false
	}
	if isDigit(text[i-1]) && continuesNumber(text, i) {
		return -1
	}
	return i
}

// continuesNumber reports whether the digits before text[i] are only the start of a number, a size or a time.
func continuesNumber(text []byte, i int) bool {
	return i < len(text) && (isDigit(text[i]) || startsUnit(text, i) || wrapsNumber(text, i) && isDigit(text[i+1])) ||
		i+1 < len(text) && isDigit(text[i+1]) && (text[i] == '.' || text[i] == ':' || text[i] == '-' || text[i] == '/')
}

// startsUnit reports whether text[i], which follows a number, makes it a quantity, as in 2%, 2x, 2ms or 2GiB.
// A longer word starts the next line of a log that has lost its line breaks.
func startsUnit(text []byte, i int) bool {
	const longestUnit = 3
	if text[i] == '%' {
		return true
	}
	end := i
	for end < len(text) && end-i <= longestUnit && fold[text[end]] != 0 && !isDigit(text[end]) {
		end++
	}
	return end > i && end-i <= longestUnit && (end == len(text) || text[end] != '\n' || !logtext.Wrapped(text, end))
}

// wrapsNumber reports whether text[i] is a terminal's line break within a number.
func wrapsNumber(text []byte, i int) bool {
	return text[i] == '\n' && i+1 < len(text) && (isDigit(text[i+1]) || text[i+1] == '.') &&
		logtext.Wrapped(text, i) && logtext.RepeatedPrefix(text, i) == 0
}

// nextWord skips spaces and punctuation, and a line break if it is a terminal's. It returns -1 if no word follows.
func nextWord(text []byte, i int) int {
	for limit := min(len(text), i+maxSpace); i < limit; i++ {
		if c := text[i]; fold[c] != 0 {
			return i
		} else if c == '\n' || c == '\r' {
			if !logtext.MayContinue(text, i) {
				return -1
			}
			i += logtext.RepeatedPrefix(text, i)
		}
	}
	return -1
}

// restOfWord skips a line break in the middle of a word. It returns -1 if something else is there.
func restOfWord(text []byte, i int) int {
	// A copy from a window that was resized has spaces where the line broke.
	const paddedBreak = 16
	start, broken := i, false
	for limit := min(len(text), i+maxSpace); i < limit; i++ {
		switch c := text[i]; {
		case c == '\n' || c == '\r':
			broken = true
			i += logtext.RepeatedPrefix(text, i)
		case fold[c] == 0:
		case broken || i-start >= paddedBreak:
			return i
		default:
			return -1
		}
	}
	return -1
}

func (n *node) matchGap(text []byte, i int) int {
	if n.next == nil {
		return i
	}
	if !n.midWord && i < len(text) && fold[text[i]] != 0 && !wordStart(text, i) {
		return -1
	}
	begun, spaced := false, false
	for limit := min(len(text), i+maxGap); i < limit; i++ {
		c := text[i]
		if f := fold[c]; f != 0 {
			// A number within a path, such as the line of main.cu:35, belongs to the path.
			inPath := n.op == opToken && begun && !spaced && isDigit(c)
			if n.next.starts>>f&1 != 0 && !inPath && (!begun || wordStart(text, i)) {
				if end := n.next.match(text, i); end >= 0 {
					return end
				}
			}
			if begun = true; spaced && n.op == opToken {
				break
			}
		} else if c == ' ' {
			spaced = begun
		} else if (c == '\n' || c == '\r') && !logtext.Wrapped(text, i) {
			break
		}
	}
	return -1
}

// wordStart reports whether a word starts at text[i], which is a letter or a digit.
// Words also start within camelCase, after an acronym as in OSError, and after what is left of an escape sequence.
func wordStart(text []byte, i int) bool {
	if i == 0 || fold[text[i-1]] == 0 {
		return true
	}
	before, c := text[i-1], text[i]
	return isDigit(before) != isDigit(c) || before >= 'a' && c < 'a' ||
		c < 'a' && i+1 < len(text) && text[i+1]-'a' < 26 && !isDigit(c) ||
		i > 1 && (text[i-2] == '\\' || before == 'm' && isDigit(text[i-2]))
}

func isDigit(c byte) bool { return c-'0' < 10 }
