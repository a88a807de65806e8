package stream

import "fmt"

// maxReach limits the numbers in a pattern so that positions never overflow.
const maxReach = 1 << 30

// A Ratio is Num/Den, where Den is positive.
type Ratio struct{ Num, Den int }

// Whole returns the ratio n/1.
func Whole(n int) Ratio { return Ratio{n, 1} }

// Times returns ⌊i × r⌋ for i ≥ 0.
func (r Ratio) Times(i int) int {
	if r.Den == 1 {
		return i * r.Num
	}
	return i/r.Den*r.Num + floorDiv(i%r.Den*r.Num, r.Den)
}

func floorDiv(a, b int) int {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}

// An Axis says how the applications of a task walk one dimension of a stream.
// Sample k of application i is at Origin + ⌊i × Block⌋ + k × Step.
type Axis struct {
	Origin int
	Extent int   // samples that one application touches
	Step   int   // between those samples; 0 replicates one, and a negative step reverses
	Block  Ratio // between applications; with 0, all touch the same samples
	// Order is the dimension of the applications that supplies i. Exchanging
	// the orders of two axes transposes.
	Order int
}

// Fixed returns an axis on which every application touches all of s.
func Fixed(s Span) Axis { return Axis{Origin: s.Lo, Extent: s.Len(), Step: 1, Block: Whole(0)} }

// Last returns an axis on which every application touches the last sample of
// the outermost dimension, even an open one. Its pattern must clamp.
func Last() Axis { return Fixed(Span{MaxElems, MaxElems + 1}) }

// Tiled returns an axis on which the applications along dimension order touch
// consecutive blocks of n samples, each with margin more on both sides.
func Tiled(order, n, margin int) Axis {
	return Axis{Origin: -margin, Extent: n + 2*margin, Step: 1, Block: Whole(n), Order: order}
}

// At returns the position of sample k of application i.
func (a Axis) At(i, k int) int { return a.Origin + a.Block.Times(i) + k*a.Step }

// Neighbourhood returns the positions that one application stands on.
func (a Axis) Neighbourhood() int {
	if a.Step == 0 {
		return 1
	}
	return a.Extent * max(a.Step, -a.Step)
}

// Overlap returns the positions that neighbouring applications share. It is
// negative when they leave gaps.
func (a Axis) Overlap() float64 {
	return float64(a.Neighbourhood()) - float64(max(a.Block.Num, -a.Block.Num))/float64(a.Block.Den)
}

// Map returns the least span that holds every sample of the applications in
// apps, which is not empty. If apps is open, the block step must not be negative.
func (a Axis) Map(apps Span) Span {
	reach := (a.Extent - 1) * a.Step
	first := a.Origin + a.Block.Times(apps.Lo)
	if apps.Hi == Open && a.Block.Num != 0 {
		return Span{first + min(reach, 0), Open}
	}
	last := a.Origin + a.Block.Times(apps.Hi-1)
	return Span{min(first, last) + min(reach, 0), max(first, last) + max(reach, 0) + 1}
}

// Most returns the greatest length that Map gives for any n consecutive applications.
func (a Axis) Most(n int) int {
	travel := -Ratio{min(a.Block.Num, -a.Block.Num), a.Block.Den}.Times(n - 1)
	return travel + (a.Extent-1)*max(a.Step, -a.Step) + 1
}

// Count returns how many applications start within size samples, for a
// positive block step.
func (a Axis) Count(size int) int {
	if size == Open {
		return Open
	}
	return -Ratio{-a.Block.Den, a.Block.Num}.Times(size)
}

// A Pattern is the access pattern of one port: an axis for each dimension of
// its stream, and for an input, what lies outside the stream.
type Pattern struct {
	Axes []Axis
	Edge Edge
}

// Pointwise returns the pattern in which each application touches the one
// element at its own position.
func Pointwise(rank int) Pattern {
	p := Pattern{Axes: make([]Axis, rank)}
	for d := range p.Axes {
		p.Axes[d] = Tiled(d, 1, 0)
	}
	return p
}

// All returns the pattern in which each application touches all of a bounded stream.
func All(t Type) Pattern {
	var p Pattern
	for _, s := range t.Box() {
		p.Axes = append(p.Axes, Fixed(s))
	}
	return p
}

// Map sets dst to the box that the applications in apps touch, before the edge
// rule applies, and returns it.
func (p Pattern) Map(dst, apps Box) Box {
	for d := range p.Axes {
		a := &p.Axes[d]
		dst[d] = a.Map(apps[a.Order])
	}
	return dst
}

// Check reports whether applications that number space along each of their
// dimensions can walk a stream of type t by p.
func (p Pattern) Check(t Type, space []int) error {
	if len(p.Axes) != len(t.Dims) {
		return fmt.Errorf("its pattern has %d dimensions, but the stream is %v", len(p.Axes), t)
	}
	if p.Edge.Rule > Constant {
		return fmt.Errorf("unknown edge rule %d", p.Edge.Rule)
	}
	for d, a := range p.Axes {
		dim := t.Dims[d]
		switch {
		case a.Extent < 1 || a.Block.Den < 1 || a.Order < 0 || a.Order >= len(space):
			return fmt.Errorf("along %s, the extent and the block step's divisor must be positive, and the order below %d: %+v", dim.Name, len(space), a)
		case max(a.Step, -a.Step, a.Block.Num, -a.Block.Num, a.Block.Den) > maxReach,
			max(a.Origin, -a.Origin) > MaxElems, a.Extent > MaxElems/max(a.Step, -a.Step, 1),
			space[a.Order] != Open && space[a.Order]/a.Block.Den > MaxElems/max(a.Block.Num, -a.Block.Num, 1):
			return fmt.Errorf("along %s, the pattern reaches too far: %+v", dim.Name, a)
		case a.Block.Num < 0 && space[a.Order] == Open:
			return fmt.Errorf("it cannot step backward along %s without end; give the input as a file", dim.Name)
		case p.Edge.Rule == Wrap && dim.Size == Open && a.Map(Span{0, 1}).Lo < 0:
			return fmt.Errorf("it cannot wrap around %s, whose end is unknown; use another edge rule, or give the input as a file", dim.Name)
		}
	}
	return nil
}
