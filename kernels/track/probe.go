// Package track declares the tasks that follow true motion to a quarter of a
// pixel: one level of a hierarchical search, and the motion at a time between
// two frames. A block takes its predictors from an input, never from its
// neighbours' results, so tiles are independent. It keeps no state.
package track

import (
	"math"
	"unsafe"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	window = 16 // the side of the square that a block is matched over
	pixel  = 4  // quarters
	rounds = 4  // the most steps of the first size, along each axis

	// A score is (SAD + sadFloor) × (unbent + smoothness × bend). As a product, it
	// holds vectors together more firmly the more noise there is.
	sadFloor = 256
	unbent   = 4096
	mostBend = 16 // what one component of one neighbour can add to the bend, in quarters
)

// Cost is the element of a sum of absolute differences over a window.
var Cost = stream.U16.WithMax(window * window * 255)

var smoothness = task.Param{
	Name: "smoothness", Default: task.Int(16), Max: 128,
	Doc: "How firmly a vector is held to those around it. With 0, only the match counts.",
}

// A vector is in quarters of a pixel.
type vector struct{ x, y int16 }

func (v vector) times(n int16) vector { return vector{v.x * n, v.y * n} }

// vectorsIn returns memory as vectors.
func vectorsIn(data []byte) []vector {
	return unsafe.Slice((*vector)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/4)
}

// vectorsOf returns a field from a position to the end of its row.
func vectorsOf(field stream.View, x, y, frame int) []vector {
	return vectorsIn(stream.Row[byte](field, x, y, frame))
}

// A probe is the search for one block's vector. The assembly knows its layout.
type probe struct {
	near [8]vector // what the bend is measured from
	list [16]vector
	// The windows of the zero vector start at newAt and oldAt.
	new, old             []byte
	newAt, oldAt         int
	newStride, oldStride int
	// phase is the share of a vector, in 256ths, by which the window of new moves back.
	phase             int
	limit, smoothness int

	score, sad uint32
	best       vector
	vectorised bool
}

// try keeps the first vector of p.list[:n] that has the least score, if that
// is below p.score. It limits each vector first, and may spoil the list.
func (p *probe) try(n int) {
	if p.vectorised {
		tryVector(p, n)
	} else {
		tryPlain(p, n)
	}
}

// A searcher computes a tile, in plain Go or with vector code.
type searcher func(c *task.Call, t *task.Tile, vectorised bool)

// reference defines a task by its searcher.
func (s searcher) reference(c *task.Call, t *task.Tile) error {
	s(c, t, false)
	return nil
}

// newProbe returns a probe of the first two inputs of a tile.
func newProbe(c *task.Call, t *task.Tile, vectorised bool) probe {
	return probe{
		new: t.In[0].Data, newStride: t.In[0].Stride[1], old: t.In[1].Data, oldStride: t.In[1].Stride[1],
		limit: int(c.Out[0].Elem.Max), smoothness: c.Int("smoothness"), vectorised: vectorised,
	}
}

// search tries the first n of the list, then steps from the best: by first for
// as long as that helps, then once by each half of it down to last.
func (p *probe) search(n int, first, last int16) {
	p.score = math.MaxUint32
	p.try(n)
	for range rounds {
		from := p.best
		if p.step(first); p.best == from {
			break
		}
	}
	for size := first / 2; size >= last; size /= 2 {
		p.step(size)
	}
}

// step tries a move to each side of the best, and then above and below the new best.
func (p *probe) step(size int16) {
	v := p.best
	p.list[0], p.list[1] = vector{v.x - size, v.y}, vector{v.x + size, v.y}
	p.try(2)
	v = p.best
	p.list[0], p.list[1] = vector{v.x, v.y - size}, vector{v.x, v.y + size}
	p.try(2)
}

// back returns the whole pixels by which a phase moves a window against one component of a vector.
func back(v, phase int) int { return (512 - phase*v) >> 10 }

func abs(n int) int { return max(n, -n) }

func tryPlain(p *probe, n int) {
	for _, v := range p.list[:n] {
		dx, dy := min(max(int(v.x), -p.limit), p.limit), min(max(int(v.y), -p.limit), p.limit)
		bend := 0
		for _, u := range p.near {
			bend += min(abs(dx-int(u.x)), mostBend) + min(abs(dy-int(u.y)), mostBend)
		}
		sad := p.difference(dx, dy)
		if score := uint32((sad + sadFloor) * (unbent + p.smoothness*bend)); score < p.score {
			p.score, p.sad, p.best = score, uint32(sad), vector{int16(dx), int16(dy)}
		}
	}
}

// difference returns the SAD of a vector. Between samples, old is bilinear.
func (p *probe) difference(dx, dy int) (sad int) {
	x, y, right, down := back(dx, p.phase), back(dy, p.phase), dx&3, dy&3
	for row := y; row < y+window; row++ {
		old := p.old[p.oldAt+(row+dy>>2)*p.oldStride+x+dx>>2:]
		top, bottom := old[:window+1], old[p.oldStride:][:window+1]
		for i, a := range p.new[p.newAt+row*p.newStride+x:][:window] {
			above := int(top[i])*(pixel-right) + int(top[i+1])*right
			below := int(bottom[i])*(pixel-right) + int(bottom[i+1])*right
			sad += abs(int(a) - (above*(pixel-down)+below*down+8)>>4)
		}
	}
	return sad
}
