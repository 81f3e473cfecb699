// Package phrase finds wordings in a log, whatever their case, spacing and punctuation, and wherever a
// terminal wrapped them.
//
// Only a phrase's letters and digits must appear, so "CUDA error: no device" also finds CUDA_ERROR_NO_DEVICE
// and cudaErrorNoDevice. A phrase starts where a word starts, and its numbers match only whole numbers.
//
//	(a|b|)  one of these; the last one here is nothing
//	...     any words of the same line
//	*       any characters but spaces, as in a path
//	**      the same, also from within a word
//	#       a number
//	-#      a negative number
//	$       a word ends here
//
// Regular expressions could say the same, but take a hundred times as long to compile and to run.
package phrase

import (
	"errors"
	"fmt"
	"strings"
	"sync"
)

// A Phrase is a compiled wording. It is safe for concurrent use.
type Phrase struct {
	source string
	first  *node
	// pairs holds, for each first letter, the second letters. Find makes it when it is first needed.
	pairs *[64]letterSet
	once  sync.Once
}

type op uint8

const (
	opJoin op = iota
	opWords
	opChoice
	opGap
	opToken
	opNumber
	opMinus
	opWordEnd
)

// A node is one step of a phrase. The branches of a choice are linked by other, and all lead to its next.
type node struct {
	op          op
	midWord     bool      // a gap may start within a word
	starts      letterSet // what the rest of the phrase can start with
	words       string
	next, other *node
}

// A letterSet has a bit for each folded letter or digit.
type letterSet uint64

const anyLetter = ^letterSet(0)

// fold numbers the letters and digits from 1, whatever their case. Everything else is 0.
var fold = func() (t [256]uint8) {
	for i := range uint8(10) {
		t['0'+i] = 1 + i
	}
	for i := range uint8(26) {
		t['a'+i], t['A'+i] = 11+i, 11+i
	}
	return t
}()

// Compile reads a phrase.
func Compile(source string) (*Phrase, error) {
	p := parser{rest: source}
	p.nodes = make([]node, 0, 1+2*strings.Count(source, "|")+3*strings.Count(source, "("))
	first, _, err := p.sequence()
	if err == nil && p.rest != "" {
		err = fmt.Errorf("%q is outside any parentheses", p.rest[0])
	}
	if err == nil && first == nil {
		err = errors.New("it has no words")
	}
	if err != nil {
		return nil, fmt.Errorf("the phrase %q: %w", source, err)
	}
	first.settle()
	return &Phrase{source: source, first: first}, nil
}

func (p *Phrase) String() string { return p.source }

type parser struct {
	rest  string
	nodes []node // allocated together
}

func (p *parser) node(n node) *node {
	if len(p.nodes) == cap(p.nodes) {
		p.nodes = make([]node, 0, 4)
	}
	p.nodes = append(p.nodes, n)
	return &p.nodes[len(p.nodes)-1]
}

// sequence reads up to a bar, a closing parenthesis or the end.
func (p *parser) sequence() (first, last *node, err error) {
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
		var from, to *node
		size := 1
		switch c := p.rest[0]; {
		case c == '(':
			if from, to, err = p.choice(); err != nil {
				return nil, nil, err
			}
		case strings.HasPrefix(p.rest, "..."):
			from, size = p.node(node{op: opGap}), 3
		case strings.HasPrefix(p.rest, "**"):
			from, size = p.node(node{op: opToken, midWord: true}), 2
		case c == '*':
			from = p.node(node{op: opToken})
		case strings.HasPrefix(p.rest, "-#"):
			from = p.node(node{op: opMinus})
		case c == '#':
			from = p.node(node{op: opNumber})
		case c == '$':
			from = p.node(node{op: opWordEnd})
		case fold[c] != 0:
			size = wordsLength(p.rest)
			from = p.node(node{op: opWords, words: p.rest[:size]})
		}
		if p.rest = p.rest[size:]; from == nil {
			continue
		}
		if first == nil {
			first = from
		} else {
			last.next = from
		}
		if last = from; to != nil {
			last = to
		}
	}
	return first, last, nil
}

// wordsLength measures the plain words at the start of s, up to their last letter.
func wordsLength(s string) (size int) {
	for i := range len(s) {
		switch c := s[i]; {
		case fold[c] != 0:
			size = i + 1
		case c == '(' || c == '|' || c == ')' || c == '*' || c == '#' || c == '$' || c == '.' && strings.HasPrefix(s[i:], "..."):
			return size
		}
	}
	return size
}

// choice reads from an opening parenthesis, and stops at the closing one.
func (p *parser) choice() (first, join *node, err error) {
	join = p.node(node{op: opJoin})
	for link := &first; !strings.HasPrefix(p.rest, ")"); link = &(*link).other {
		if p.rest == "" {
			return nil, nil, errors.New("a parenthesis is not closed")
		}
		p.rest = p.rest[1:]
		from, to, err := p.sequence()
		if err != nil {
			return nil, nil, err
		}
		if from == nil {
			from = join
		} else {
			to.next = join
		}
		*link = p.node(node{op: opChoice, next: from})
	}
	return first, join, nil
}

// settle works out what each node can start with.
func (n *node) settle() letterSet {
	if n == nil {
		return anyLetter
	}
	if n.starts != 0 {
		return n.starts
	}
	switch n.starts = n.next.settle(); {
	case n.op == opWords:
		n.starts = 1 << fold[n.words[0]]
	case n.op == opGap || n.op == opToken || n.op == opNumber:
		n.starts = anyLetter
	case n.other != nil:
		n.starts |= n.other.settle()
	}
	return n.starts
}
