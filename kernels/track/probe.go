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

const (
	// batchSize is the blocks that are searched side by side, so that none waits for its own last result.
	batchSize = 32
	// mostTried is the most seeds, and the steps of the first size.
	mostTried = 11 + 4*rounds
)

// A column has a vector for each block of a batch.
type column [batchSize]vector

// A probe is the search for the vectors of a batch of blocks. The assembly knows its layout.
type probe struct {
	best       column
	score, sad [batchSize]uint32
	tried      [mostTried]column // so far, and so not again

	near    [8]column // what the bend is measured from
	centres [2]column // the other seeds
	// The windows of the zero vector start at newAt and oldAt.
	newAt, oldAt         [batchSize]int
	new, old             []byte
	newStride, oldStride int
	blocks, tries        int
	limit, smoothness    int
	// phase is the share of a vector, in 256ths, by which the window of new moves back.
	phase int

	// Where each block's two results go.
	vectors    [batchSize]*vector
	others     [batchSize]*uint16
	vectorised bool
}

// try adds a step to each block's vector, clears some low bits of both parts, and limits
// them. It keeps those that score less than the best, and reports whether any was untried.
func (p *probe) try(from *column, step vector, low int16) bool {
	if p.tries++; p.vectorised {
		return tryVector(p, from, step, low)
	}
	return tryPlain(p, from, step, low)
}

// A searcher computes a tile, in plain Go or with vector code.
type searcher func(c *task.Call, t *task.Tile, vectorised bool)

// reference defines a task by its searcher.
func (s searcher) reference(c *task.Call, t *task.Tile) error {
	s(c, t, false)
	return nil
}

// open readies a probe for the first two inputs of a tile.
func (p *probe) open(c *task.Call, t *task.Tile, vectorised bool) {
	p.new, p.newStride, p.old, p.oldStride = t.In[0].Data, t.In[0].Stride[1], t.In[1].Data, t.In[1].Stride[1]
	p.limit, p.smoothness, p.vectorised = int(c.Out[0].Elem.Max), c.Int("smoothness"), vectorised
}

// search finds the vectors of the batch. It tries zero after the seeds, which it rounds to the
// first size. From the best it steps by that for as long as it helps, then once by each half
// of it down to last.
func (p *probe) search(seeds []*column, first, last int16) {
	if p.blocks == 0 {
		return
	}
	for i := range p.score {
		p.score[i] = math.MaxUint32
	}
	p.tries = 0
	for _, seed := range seeds {
		p.try(seed, vector{first / 2, first / 2}, first-1)
	}
	p.try(&p.best, vector{}, -1)
	for range rounds {
		if !p.step(first) {
			break
		}
	}
	for size := first / 2; size >= last; size /= 2 {
		p.tries = 0
		p.step(size)
	}
}

// step tries a move to each side of the best, and then above and below the new best.
func (p *probe) step(size int16) (untried bool) {
	for _, move := range [...]vector{{size, 0}, {0, size}} {
		from := p.best
		untried = p.try(&from, move.times(-1), 0) || untried
		untried = p.try(&from, move, 0) || untried
	}
	return untried
}

// back returns the whole pixels by which a phase moves a window against one component of a vector.
func back(v, phase int) int { return (512 - phase*v) >> 10 }

func abs(n int) int { return max(n, -n) }

func tryPlain(p *probe, from *column, step vector, low int16) (untried bool) {
	limit := int16(p.limit)
blocks:
	for i, v := range from[:p.blocks] {
		v = vector{min(max((v.x+step.x)&^low, -limit), limit), min(max((v.y+step.y)&^low, -limit), limit)}
		p.tried[p.tries-1][i] = v
		for j := range p.tries - 1 {
			if p.tried[j][i] == v {
				continue blocks
			}
		}
		dx, dy, bend := int(v.x), int(v.y), 0
		for j := range p.near {
			bend += min(abs(dx-int(p.near[j][i].x)), mostBend) + min(abs(dy-int(p.near[j][i].y)), mostBend)
		}
		sad := p.difference(i, dx, dy)
		if score := uint32((sad + sadFloor) * (unbent + p.smoothness*bend)); score < p.score[i] {
			p.score[i], p.sad[i], p.best[i] = score, uint32(sad), v
		}
		untried = true
	}
	return untried
}

// difference returns the SAD of a block at a vector. Between samples, old is bilinear.
func (p *probe) difference(block, dx, dy int) (sad int) {
	x, y, right, down := back(dx, p.phase), back(dy, p.phase), dx&3, dy&3
	for row := y; row < y+window; row++ {
		old := p.old[p.oldAt[block]+(row+dy>>2)*p.oldStride+x+dx>>2:]
		top, bottom := old[:window+1], old[p.oldStride:][:window+1]
		for i, a := range p.new[p.newAt[block]+row*p.newStride+x:][:window] {
			above := int(top[i])*(pixel-right) + int(top[i+1])*right
			below := int(bottom[i])*(pixel-right) + int(bottom[i+1])*right
			sad += abs(int(a) - (above*(pixel-down)+below*down+8)>>4)
		}
	}
	return sad
}
