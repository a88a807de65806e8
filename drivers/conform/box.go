package conform

import (
	"math"
	"math/rand/v2"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// samplesTouched returns the samples that one application touches or steps
// over, which stands for both its cost and its memory.
func samplesTouched(c *task.Call) int {
	total := 0
	for _, p := range patterns(c) {
		n := 1
		for _, a := range p.Axes {
			n *= max(a.Extent, a.Most(1), a.Most(2)-a.Most(1))
		}
		total += n
	}
	return total
}

// randomBox returns a box of at most limit applications. Small sizes are as
// likely as large ones, since both have their own paths through a kernel.
func randomBox(r *rand.Rand, c *task.Call, limit int) stream.Box {
	sizes := make([]int, len(c.Space))
	for _, d := range r.Perm(len(sizes)) {
		most := min(c.Space[d], limit)
		if d > 1 {
			most = min(most, 4)
		}
		sizes[d] = min(int(math.Pow(float64(most+1), 1.2*r.Float64())), most)
		limit /= sizes[d]
	}
	return anywhere(r, c, sizes)
}

// anywhere returns a box of the given sizes at a random place in a call's space.
func anywhere(r *rand.Rand, c *task.Call, sizes []int) stream.Box {
	box := make(stream.Box, len(sizes))
	for d, n := range sizes {
		lo := r.IntN(min(c.Space[d]-n, 1<<20) + 1)
		box[d] = stream.Span{Lo: lo, Hi: lo + n}
	}
	return box
}

// smallSizes returns the sizes of a box that is a few applications along each
// dimension, and wider along the first, as far as a small budget allows.
func smallSizes(c *task.Call) []int {
	const samples, bytes = 1 << 15, 20 << 10
	sizes := make([]int, len(c.Space))
	for d := range sizes {
		sizes[d] = 1
	}
	grow := func(d, n int) {
		was := sizes[d]
		sizes[d] = min(n, c.Space[d])
		box := stream.BoxOf(sizes...)
		if box.Volume()*samplesTouched(c) > samples || planTrial(c, box, Random, 0, style{ragged: true}).Bytes > bytes {
			sizes[d] = was
		}
	}
	for d := range sizes {
		grow(d, 2)
	}
	for _, n := range []int{3, 5, 9, 19, 37, 75, 151} {
		grow(0, n)
	}
	return sizes
}

// cut divides a box into tiles of at most the given sizes.
func cut(box stream.Box, sizes []int) []stream.Box {
	grid, at := make(stream.Box, len(box)), make([]int, len(box))
	for d, s := range box {
		grid[d].Hi = stream.CeilDiv(s.Len(), sizes[d])
	}
	var tiles []stream.Box
	for ok := grid.First(at); ok; ok = grid.Next(at) {
		tile := make(stream.Box, len(box))
		for d, s := range box {
			lo := s.Lo + at[d]*sizes[d]
			tile[d] = stream.Span{Lo: lo, Hi: min(lo+sizes[d], s.Hi)}
		}
		tiles = append(tiles, tile)
	}
	return tiles
}
