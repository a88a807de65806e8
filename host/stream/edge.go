package stream

// A Rule says which value a read outside a stream takes.
type Rule uint8

// The edge rules, with what each puts before and after a b c.
const (
	Clamp    Rule = iota // a a | a b c | c c
	Mirror               // b a | a b c | c b
	Wrap                 // b c | a b c | a b
	Constant             // k k | a b c | k k
)

// An Edge is a rule and, for Constant, the bits of every lane outside.
type Edge struct {
	Rule  Rule
	Value uint64
}

// Fold returns the position within size samples that position p reads.
// Under Constant it returns p.
func (r Rule) Fold(p, size int) int {
	if p >= 0 && p < size {
		return p
	}
	switch r {
	case Clamp:
		return min(max(p, 0), size-1)
	case Mirror:
		p -= floorDiv(p, 2*size) * 2 * size
		return min(p, 2*size-1-p)
	case Wrap:
		return p - floorDiv(p, size)*size
	default:
		return p
	}
}

// Sources returns the positions within size samples that s reads. The second
// span is empty unless s wraps around, and both are if s reads only a constant.
func (r Rule) Sources(s Span, size int) (Span, Span) {
	all := Span{0, size}
	if r == Constant || s.Lo >= 0 && s.Hi <= size {
		return s.Intersect(all), Span{}
	}
	first, last := r.Fold(s.Lo, size), r.Fold(s.Hi-1, size)
	if r == Wrap {
		switch {
		case s.Len() >= size:
			return all, Span{}
		case first > last:
			return Span{0, last + 1}, Span{first, size}
		}
	}
	read := Span{min(first, last), max(first, last) + 1}
	if r == Mirror {
		// At even multiples of size the walk turns on the first sample, and at
		// odd ones on the last.
		from, to := floorDiv(s.Lo, size), floorDiv(s.Hi-1, size)
		if to-from > 1 || to > from && to%2 == 0 {
			read.Lo = 0
		}
		if to-from > 1 || to > from && to%2 != 0 {
			read.Hi = size
		}
	}
	return read, Span{}
}

// Hull sets dst to the least box of a stream of the given sizes that holds all
// that window reads, and returns it. dst may be window.
func (r Rule) Hull(dst, window Box, sizes []int) Box {
	for d, s := range window {
		a, b := r.Sources(s, sizes[d])
		dst[d] = a.Hull(b)
	}
	return dst
}
