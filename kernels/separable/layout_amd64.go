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
}

func newLayout(c *task.Call) layout {
	f := c.Derived.(*filter)
	l := layout{filter: f, tables: f.tables()}
	l.cut(c)
	sizes := make([]int, len(l.block))
	for d, n := range l.block {
		sizes[d] = c.Reads[0].Axes[d].Most(n)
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
		}
		if p.step == stream.Whole(1) {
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
	l.buffer, l.turned = roundUp(l.buffer+line, line), roundUp(l.turned+line, line)
	return l
}

// cut halves a block, each time along the dimension that repeats the least work.
func (l *layout) cut(c *task.Call) {
	axes := c.Reads[0].Axes
	window := func(margin int) float64 {
		n := float64(axes[0].Most(l.block[0]) + margin)
		for d := 1; d < len(axes); d++ {
			n *= float64(axes[d].Most(l.block[d]))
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
// wide row when they are transposed.
func (l *layout) together(inner int) int { return stream.CeilDiv(wide/vector, inner) * l.lanes() }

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
