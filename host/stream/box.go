package stream

import (
	"fmt"
	"strings"
)

// A Span is the positions from Lo up to, but not including, Hi.
type Span struct{ Lo, Hi int }

// Len returns the number of positions in s.
func (s Span) Len() int { return max(s.Hi-s.Lo, 0) }

// Empty reports whether s has no positions.
func (s Span) Empty() bool { return s.Hi <= s.Lo }

// Intersect returns the positions in both s and t.
func (s Span) Intersect(t Span) Span { return Span{max(s.Lo, t.Lo), min(s.Hi, t.Hi)} }

// Hull returns the least span that holds s and t.
func (s Span) Hull(t Span) Span {
	switch {
	case s.Empty():
		return t
	case t.Empty():
		return s
	}
	return Span{min(s.Lo, t.Lo), max(s.Hi, t.Hi)}
}

// Blocks returns the blocks of n positions that s touches, where block 0
// starts at position 0. s must not be negative. An open end stays open.
func (s Span) Blocks(n int) Span {
	switch {
	case n == 1 || s.Empty():
		return s
	case s.Hi == Open && n != Open:
		return Span{s.Lo / n, Open}
	}
	return Span{s.Lo / n, CeilDiv(s.Hi, n)}
}

// CeilDiv returns a/b rounded up, for a ≥ 0 and b > 0.
func CeilDiv(a, b int) int { return (a + b - 1) / b }

// A Box is a span of each dimension. Methods that change a box do so in place,
// so that callers on a hot path allocate nothing.
type Box []Span

// BoxOf returns the box of the given sizes that starts at the origin.
func BoxOf(sizes ...int) Box {
	b := make(Box, len(sizes))
	for d, n := range sizes {
		b[d].Hi = n
	}
	return b
}

// Empty reports whether b has no elements.
func (b Box) Empty() bool {
	for _, s := range b {
		if s.Empty() {
			return true
		}
	}
	return false
}

// Volume returns the number of elements in b.
func (b Box) Volume() int {
	n := 1
	for _, s := range b {
		n *= s.Len()
	}
	return n
}

// Contains reports whether b holds all of c, which is not empty.
func (b Box) Contains(c Box) bool {
	for d, s := range b {
		if c[d].Lo < s.Lo || c[d].Hi > s.Hi {
			return false
		}
	}
	return true
}

// Overlaps reports whether b and c share an element.
func (b Box) Overlaps(c Box) bool {
	for d, s := range b {
		if s.Intersect(c[d]).Empty() {
			return false
		}
	}
	return true
}

// Clip shrinks b to the part that lies in c.
func (b Box) Clip(c Box) {
	for d, s := range b {
		b[d] = s.Intersect(c[d])
	}
}

// Include grows b to the least box that holds c too.
func (b Box) Include(c Box) {
	switch {
	case c.Empty():
	case b.Empty():
		copy(b, c)
	default:
		for d, s := range b {
			b[d] = s.Hull(c[d])
		}
	}
}

// First sets at to the first position of b, and reports whether there is one.
// With Next it walks b, innermost dimension fastest:
//
//	for ok := b.First(at); ok; ok = b.Next(at) { ... }
func (b Box) First(at []int) bool {
	for d, s := range b {
		at[d] = s.Lo
	}
	return !b.Empty()
}

// Next moves at to the following position, and reports whether there is one.
func (b Box) Next(at []int) bool {
	for d, s := range b {
		if at[d]++; at[d] < s.Hi {
			return true
		}
		at[d] = s.Lo
	}
	return false
}

// String gives a form such as [0:1920 0:1080 5:].
func (b Box) String() string {
	spans := make([]string, len(b))
	for d, s := range b {
		spans[d] = fmt.Sprintf("%d:%d", s.Lo, s.Hi)
		if s.Hi == Open {
			spans[d] = fmt.Sprintf("%d:", s.Lo)
		}
	}
	return "[" + strings.Join(spans, " ") + "]"
}
