package motion

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/accelnode/accelnode/host/stream"
)

// These thresholds affect only speed.
const (
	// dense is how many candidates of a tile cost as much as the whole of it.
	dense = 12
	// seedAbove is the most admitted tiles that do not repay evaluating the best first.
	seedAbove = 6
	// maxRest is the most blocks of a column that do without bounds in one go.
	maxRest = 15
)

// A batch is neighbouring blocks of one row. Each step of the search is a
// generated routine that runs over a batch, and reads its fields by name.
type batch struct {
	// These are as in the plan and the thresholds.
	table             *tile
	side, loss, scale int
	dense, seedAbove  int
	zero              uint32

	// Where the data of the row's first block starts.
	new, old               *byte // woven
	fineCells, coarseCells *byte
	sums, ranges           *byte

	n      int
	blocks [maxBatch]block
}

// A block is the state of one block's search. A step passes over the blocks
// whose counts leave it nothing to do.
type block struct {
	col  int
	best uint64 // the least key so far: cost<<32 | rank

	// The tiles that the coarse bounds admit: their indices, their fine bounds,
	// and the least of those in each.
	listed              int
	list, bounds, least *uint16
	admitted            int // how many of them may still hold a better key

	// What to evaluate next: whole tiles by index, and single candidates by
	// rank. They lie in the rooms, or else in the plan.
	whole, single int
	tiles         *uint16
	ranks         *uint32
	tileRoom      *uint16
	rankRoom      *[4]uint32
}

// A column is what a block learns from those above it.
type column struct {
	winner uint32 // the rank of the last best candidate
	// Where bounds skipped nothing, the next few blocks rest from them. The
	// period of rest grows while they keep failing.
	rest, period uint8
}

// init readies b for a plan, with its lists in mem.
func (b *batch) init(p *plan, mem []byte) {
	b.table, b.side, b.loss, b.scale, b.zero = &p.table[0], p.side, p.loss, p.scale, p.zero
	b.dense, b.seedAbove = dense, seedAbove
	for i := range p.batch {
		k, n, mem := &b.blocks[i], p.slots(), mem[i*p.listBytes():]
		words := stream.Lanes[uint16](mem)
		k.bounds, k.list, k.least, k.tileRoom = &words[0], &words[16*n], &words[17*n], &words[18*n]
		k.rankRoom = (*[4]uint32)(stream.Lanes[uint32](mem[2*19*n:]))
	}
}

// start evaluates the zero vector and the winners of the row above, for the
// batch that starts at col. It reports whether any block needs bounds.
func (r *region) start(col int, still bool) (bounded bool) {
	blocks := r.work.blocks[:r.work.n]
	for i := range blocks {
		b, above := &blocks[i], r.columns[col+i:][:3]
		*b.rankRoom = [...]uint32{r.zero, above[0].winner, above[1].winner, above[2].winner}
		b.col, b.best, b.listed, b.admitted = col+i, math.MaxInt64, 0, 0
		b.tiles, b.ranks, b.single = b.tileRoom, &b.rankRoom[0], 4
	}
	r.points(&r.work)
	r.fetch()
	for i := range blocks {
		switch b, c := &blocks[i], &r.columns[1+col+i]; {
		case still || b.best < moved:
		case r.levels != nil && c.rest == 0:
			b.listed, bounded = len(r.table), true
		default:
			c.rest = max(c.rest, 1) - 1
			b.tiles, b.whole = unsafe.SliceData(r.allTiles), len(r.allTiles)
			b.ranks, b.single = unsafe.SliceData(r.allRanks), len(r.allRanks)
		}
	}
	return bounded
}

// prune leaves each block only the candidates that its bounds admit.
func (r *region) prune() {
	work, blocks := &r.work, r.work.blocks[:r.work.n]
	r.coarse(work)
	r.fetch()
	list(work)
	if r.block == 4 {
		for i := range blocks {
			if b := &blocks[i]; b.listed > 0 {
				b.tiles, b.whole = b.list, b.listed
			}
		}
		return
	}
	r.refine(work)
	r.fetch()
	survey(work)
	r.tiles(work)
	pick(work)
	sift(work)

	// Work is counted in single candidates.
	all := dense*len(r.allTiles) + len(r.allRanks)
	for i := range blocks {
		switch b, c := &blocks[i], &r.columns[1+blocks[i].col]; {
		case b.listed == 0:
		case dense*b.whole+b.single+b.listed > all:
			c.period = min(4*c.period+3, maxRest)
			c.rest = c.period
		default:
			c.period = 0
		}
	}
}

// finish evaluates what is left of the batch, and stores its vectors and costs.
func (r *region) finish() {
	r.fetch()
	r.tiles(&r.work)
	r.points(&r.work)
	vectors, cost := stream.Lanes[uint32](r.sheet.vectors.from(0, r.row).data), stream.Lanes[uint32](r.sheet.cost.from(0, r.row).data)
	pitch, unit, search := uint32(r.pitch), bits.TrailingZeros(uint(r.unit))&7, r.search
	for i := range r.work.blocks[:r.work.n] {
		b := &r.work.blocks[i]
		r.columns[1+b.col].winner = uint32(b.best)
		offset := uint32(b.best) &^ moved
		vectors[b.col] = packVector(int(offset%pitch>>unit)-search, int(offset/pitch)-search)
		cost[b.col] = uint32(b.best >> 32)
	}
}
