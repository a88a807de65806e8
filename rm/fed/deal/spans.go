package deal

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// Spans is a set of units: spans in order, which neither touch nor overlap.
type Spans []stream.Span

// Add puts a span into the set.
func (set *Spans) Add(s stream.Span) {
	if s.Empty() {
		return
	}
	from, to := set.touching(s)
	for _, old := range (*set)[from:to] {
		s = s.Hull(old)
	}
	*set = slices.Replace(*set, from, to, s)
}

// Remove takes a span out of the set, and returns how many units that were.
func (set *Spans) Remove(s stream.Span) (n int) {
	from, to := set.touching(s)
	if from == to || s.Empty() {
		return 0
	}
	for _, old := range (*set)[from:to] {
		n += old.Intersect(s).Len()
	}
	rest := []stream.Span{{Lo: (*set)[from].Lo, Hi: s.Lo}, {Lo: s.Hi, Hi: (*set)[to-1].Hi}}
	*set = slices.Replace(*set, from, to, slices.DeleteFunc(rest, stream.Span.Empty)...)
	return n
}

// touching returns the indexes of the spans that overlap s or lie next to it.
func (set *Spans) touching(s stream.Span) (from, to int) {
	all := *set
	from, _ = slices.BinarySearchFunc(all, s.Lo, func(old stream.Span, lo int) int { return old.Hi - lo })
	for to = from; to < len(all) && all[to].Lo <= s.Hi; {
		to++
	}
	return from, to
}

// Len returns the number of units.
func (set *Spans) Len() (n int) {
	for _, s := range *set {
		n += s.Len()
	}
	return n
}
