package motion

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
)

// A level is the sums of squares of one size.
type level struct {
	side  int // of a square, in samples
	shift int // low bits dropped after adding four squares of the level before
	// Offsets in scratch of the sums of old and the cells of new. The last of
	// several levels has no sums: only their ranges are kept.
	sums, cells int
}

// A tile is 4×4 candidates.
type tile struct {
	rank  uint32 // of its first candidate
	sums  uint32 // its offset in a plane of sums
	lanes *lanes
}

// lanes describes the candidates of a tile, which are numbered in raster order.
type lanes struct {
	keys    [16]uint32 // in column order: its number, or all ones if it is out of range
	ranks   [16]uint32 // what it adds to the tile's rank
	outside [16]uint16 // all ones if it is out of range
}

// A plan is all that a call's tiles share. It does not change once made.
type plan struct {
	*shape
	geometry

	side  int    // tiles across the candidates
	table []tile // in raster order
	zero  uint32 // the rank of the zero vector
	// Every candidate is in one of these tiles or has one of these ranks.
	allTiles []uint16
	allRanks []uint32

	levels      []level // from 4×4 up to the coarse cells; none if bounds do not pay
	first, last int     // low bits dropped from each sample, and from each 4×4 sum
	// A bound × 2^scale exceeds the cost that it bounds by at most loss.
	scale, loss int

	batch int // blocks in one
	// Offsets in scratch of the woven rows, the ranges and the first block's lists.
	old, new, rangesAt, lists int
	scratch                   int
}

const (
	// A batch is the usual row of a region, unless the lists of a large range would crowd the cache.
	maxBatch   = 16
	batchBytes = 160 << 10
)

func newPlan(s *shape, g geometry, depth int) *plan {
	p := &plan{shape: s, geometry: g}
	p.listCandidates()
	// Bounds pay from a range of 7, or of 5 where candidates cost twice as much.
	if p.search >= 7 || p.search >= 5 && p.size == 2 {
		p.chooseLevels(depth)
	}
	p.layOut()
	return p
}

// rank returns the rank of the candidate x columns and y rows into the window.
// Beside the bit moved, it is the candidate's offset in the woven rows.
func (p *plan) rank(x, y int) uint32 { return uint32(moved + y*p.pitch + x*p.unit) }

func (p *plan) listCandidates() {
	n := 2*p.search + 1
	p.side = stream.CeilDiv(n, 4)
	p.zero = p.rank(p.search, p.search) - moved

	// Only the last row and column of tiles are partly out of range.
	var kinds [2][2]*lanes
	for y, rows := range []int{4, n % 4} {
		for x, cols := range []int{4, n % 4} {
			kinds[y][x] = p.newLanes(cols, rows)
		}
	}
	for y := 0; y < n; y += 4 {
		for x := 0; x < n; x += 4 {
			cols, rows := min(4, n-x), min(4, n-y)
			if cols*rows > 4 {
				p.allTiles = append(p.allTiles, uint16(len(p.table)))
			} else {
				for i := range cols * rows {
					p.allRanks = append(p.allRanks, p.rank(x+i%cols, y+i/cols))
				}
			}
			p.table = append(p.table, tile{p.rank(x, y), uint32(y/4*sumsPitch + x*8), kinds[1-rows/4][1-cols/4]})
		}
	}
	p.allTiles = append(p.allTiles, 0)[:len(p.allTiles)] // tiles looks one ahead
	for len(p.allRanks)%4 != 0 {
		p.allRanks = append(p.allRanks, p.zero)
	}
}

// newLanes describes a tile of which cols×rows candidates are in range.
func (p *plan) newLanes(cols, rows int) *lanes {
	l := new(lanes)
	for i := range 16 {
		x, y := i%4, i/4
		l.keys[4*x+y], l.ranks[i] = uint32(i), p.rank(x, y)-p.rank(0, 0)
		if x >= cols || y >= rows {
			// The rank stays in range even if samples past the depth make it win.
			l.keys[4*x+y], l.ranks[i], l.outside[i] = math.MaxUint32, 0, math.MaxUint16
		}
	}
	return l
}

// chooseLevels keeps sums to 12 bits up to the fine cells, so that the 16 terms
// of a bound fit in a word. The coarse cells are exact sums of fine ones.
func (p *plan) chooseLevels(depth int) {
	drop := func(side, bits int) {
		squares := p.block / side * (p.block / side)
		p.loss += squares * (1<<bits - 1) << p.scale
		p.scale += bits
	}
	p.first, p.last = max(depth-12, 0), min(depth, 12)-8
	drop(1, p.first)
	drop(4, p.last)
	p.levels = []level{{side: 4}}
	for side := 8; side <= p.block/2; side *= 2 {
		l := level{side: side}
		if side < p.block/2 {
			l.shift = 2
		}
		drop(side, l.shift)
		p.levels = append(p.levels, l)
	}
}

// fine returns the level by which refine bounds.
func (p *plan) fine() int { return max(len(p.levels)-2, 0) }

// layOut sizes the regions and batches, and divides the scratch memory.
func (p *plan) layOut() {
	take := func(bytes int) int {
		at := p.scratch
		p.scratch += (bytes + 63) &^ 63
		return at
	}
	height := regionRows + 4*p.side
	p.old, p.new = take(height*p.pitch), take(p.height*p.pitch)
	for i := range p.levels {
		if i <= p.fine() {
			p.levels[i].sums = take(height / 4 * sumsPitch)
		}
		p.levels[i].cells = take(p.block / 4 * cellPitch)
	}
	p.rangesAt = take(height / 4 * rangePitch)
	p.batch = min(max(batchBytes/p.listBytes(), 1), maxBatch)
	p.lists = take(p.batch * p.listBytes())
}

// slots returns the room that a list of tiles needs, with its padding.
func (p *plan) slots() int { return (len(p.table) + 16 + 15) &^ 15 }

// listBytes returns the scratch memory of one block of a batch.
func (p *plan) listBytes() int { return p.slots() * (32 + 3*2 + 4*dense) }
