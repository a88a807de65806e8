package separable

import (
	"math/bits"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	line = 64
	// wide is the bytes from which rows are filtered as they lie, and start on a line.
	wide = 4 * vector
	// The window of a block takes about blockBytes, unless the taps need more.
	blockBytes    = 128 << 10
	maxBlockBytes = 4 << 20
	// stripBytes of taps stay in the first cache from one result to the next.
	stripBytes = 16 << 10
	// From longTaps on, transposing a row costs less than reading it out of line.
	longTaps = 24
	// From slideTaps on, even the narrowest strip is too much for the first cache.
	slideTaps = 128
	// A sample that is a tap of up to fewUses results is widened for each of them.
	// So is any, from hugeTaps on, since widened windows would then overlap too much.
	fewUses, hugeTaps = 4, 64
)

// A layout says how the vector code cuts a tile into blocks that stay in the
// cache, and how much scratch those take.
type layout struct {
	*filter
	*tables
	block []int // the most results along each dimension
	// The bytes of each of two buffers for a block, each of two for transposed
	// rows, and a table whose weights come with the tile.
	buffer, turned, spare int
	// direct, if there is one, does the pass along y straight from the input.
	direct combiner
	// padded has, for a pass that slides, its weights between slideRows-1 zeros.
	padded [maxRank][]float32
}

func newLayout(c *task.Call) layout {
	f := c.Derived.(*filter)
	l := layout{filter: f, tables: f.tables()}
	l.direct = l.directCombiner(c.In[0])
	l.cut(c)
	sizes := make([]int, len(l.block))
	for d := range l.block {
		sizes[d] = l.loaded(c, d)
	}
	sizes[0] = l.pitch(sizes[0])
	l.buffer = product(sizes) * l.size()
	for d, p := range slices.Backward(f.passes) {
		before := product(sizes)
		if sizes[d] = l.block[d]; d == 0 {
			sizes[d] = l.pitch(sizes[d])
		}
		l.buffer = max(l.buffer, product(sizes)*l.size())
		if p.taps == 0 {
			continue
		}
		if len(c.In) > 1 {
			l.spare = l.recordSize(p.taps)
		} else if p.step == stream.Whole(1) && p.taps >= slideTaps && l.precision == single && l.in.Kind != stream.Float {
			// Its zeros add nothing, since no sample is infinite.
			zeros := make([]float32, slideRows-1)
			l.padded[d] = slices.Concat(zeros, stream.Lanes[float32](l.records[d][recordHeader:]), zeros)
		}
		if p.step == stream.Whole(1) && !l.long(d) {
			continue
		}
		// The last block of a tile may be narrow even if the others are wide.
		for inner := min(product(sizes[:d]), wide/l.size()-1); inner > 0; inner-- {
			n := l.block[d]
			if product(sizes[d+1:]) == 1 {
				n = l.segment(&p, n, inner)
			}
			row := max(c.Reads[0].Axes[d].Most(n), n) * inner * l.size()
			l.turned = max(l.turned, l.together(inner)*row)
			// Rows are transposed a vector's worth at a time.
			l.buffer = max(l.buffer, max(before, product(sizes))*l.size()+l.lanes()*(row+2*line))
		}
	}
	l.buffer, l.turned = roundUp(max(l.buffer, stripBytes/2)+line, line), roundUp(l.turned+line, line)
	return l
}

// directCombiner returns the routine for a first pass that runs along y, and
// shrinks so much that a widened copy of its taps would not pay.
func (l *layout) directCombiner(in stream.Type) combiner {
	if len(l.passes) < 2 || in.Dims[0].Size*l.size() < wide || in.Elem.Kind != stream.Unsigned || l.zero != 0 || l.precision == double {
		return nil
	}
	switch p := l.passes[1]; {
	case p.step.Num <= p.step.Den || p.taps < hugeTaps && p.taps*p.step.Den > fewUses*p.step.Num || slices.ContainsFunc(l.passes[2:], func(p pass) bool { return p.taps > 0 }):
		return nil
	case l.precision == fixed:
		return combineFixedU8
	case in.Elem.Bits == 8:
		return combineSingleU8
	}
	return combineSingleU16
}

// loaded returns the most that a buffer first holds of a block along dimension d.
func (l *layout) loaded(c *task.Call, d int) int {
	if d == 1 && l.direct != nil {
		return l.block[d]
	}
	return c.Reads[0].Axes[d].Most(l.block[d])
}

// long reports whether a pass is best transposed even if it steps by 1.
func (l *layout) long(d int) bool { return d == 0 && len(l.passes) > 1 && l.passes[0].taps >= longTaps }

// cut halves a block, each time along the dimension that repeats the least work.
func (l *layout) cut(c *task.Call) {
	axes := c.Reads[0].Axes
	window := func(margin int) float64 {
		n := float64(l.loaded(c, 0) + margin)
		for d := 1; d < len(axes); d++ {
			n *= float64(l.loaded(c, d))
		}
		return n * float64(l.size())
	}
	results := func() float64 {
		n := 1.0
		for _, side := range l.block {
			n *= float64(side)
		}
		return n
	}
	l.block = slices.Repeat([]int{1}, len(axes))
	one := window(0)
	limit := max(blockBytes, min(32*one, maxBlockBytes), 2*one)
	for d, n := range c.Space {
		l.block[d] = min(n, 1<<16)
	}
	const rowCost = 32 // values that starting a row is worth
	half := func(n int) int { return 1 << (bits.Len(uint(n-1)) - 1) }
	for max(window(0), results()*float64(l.size())) > limit {
		best, least := -1, 0.0
		for d, n := range slices.Backward(l.block) {
			if n == 1 {
				continue
			}
			l.block[d] = half(n)
			if cost := window(rowCost) / results(); best < 0 || cost < least*0.999 {
				best, least = d, cost
			}
			l.block[d] = n
		}
		l.block[best] = half(l.block[best])
	}
}

func (l *layout) lanes() int { return vector / l.size() }

// pitch returns the values from one row of a buffer to the next. Wide rows start
// on a line, and keep clear of each other's sets in the cache.
func (l *layout) pitch(width int) int {
	bytes := width * l.size()
	if bytes < wide {
		return width
	}
	if bytes = roundUp(bytes, line); bytes%(8*line) == 0 {
		bytes += line
	}
	return bytes / l.size()
}

// together returns how many rows, whose samples have inner values each, make a
// wide row when they are transposed. Floats take twice that, to hide the delay of their sums.
func (l *layout) together(inner int) int {
	return stream.CeilDiv(min(l.size(), 4)*wide/2/vector, inner) * l.lanes()
}

// segment returns the length of the pieces that stand for rows when there is
// only one, of n results. They are whole periods, and so have the same weights.
func (l *layout) segment(p *pass, n, inner int) int {
	return min(n, roundUp(stream.CeilDiv(n, l.together(inner)), p.step.Den))
}

func roundUp(n, unit int) int { return stream.CeilDiv(n, unit) * unit }

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}
