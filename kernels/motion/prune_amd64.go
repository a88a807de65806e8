package motion

import (
	"math"
	"unsafe"

	"github.com/accelnode/accelnode/host/stream"
)

// These thresholds affect only speed.
const (
	// dense is how many candidates of a tile cost as much as the whole of it.
	dense = 10
	// reseedFrom is how many refined tiles repay evaluating the best one first.
	reseedFrom = 4
	// maxRest is the most blocks in a row that do without bounds.
	maxRest = 15
)

// A block is the state of one block's search.
type block struct {
	col      int
	new, old *byte  // the block and its window, in the woven rows
	best     uint64 // the least key so far: cost<<32 | rank
	// n counts the tiles that may still hold a better key. Until they are
	// listed, that is all of them.
	n      int
	single int // counts ranks

	list   []uint16 // indices of tiles
	least  []uint16 // the least bound of each tile
	bounds *[16]uint16
	ranks  *uint32 // candidates to evaluate singly
}

// carve places the block's lists in mem, with room for the given number of tiles.
func (b *block) carve(mem []byte, slots int) {
	words := stream.Lanes[uint16](mem)
	b.bounds = (*[16]uint16)(words)
	b.list, b.least = words[16*slots:][:slots], words[17*slots:][:slots]
	b.ranks = (*uint32)(unsafe.Pointer(&words[18*slots]))
}

// A backoff spares a column of blocks the bounds while they skip nothing. Each
// failure in a row doubles the rest.
type backoff struct{ rest, period uint8 }

// start evaluates the zero vectors, and finishes the blocks that need no
// bounds. It reports whether any are left.
func (r *region) start(batch []block, col, row int, still bool) (left bool) {
	for i := range batch {
		b := &batch[i]
		x := (col + i) * r.block * r.unit
		b.col, b.n, b.single = col+i, 0, 0
		b.new, b.old = &r.mem[r.new+x], &r.mem[r.old+row*r.block*r.pitch+x]
		b.best = r.points(b.new, b.old, &r.zero[0], 1, math.MaxInt64) &^ math.MaxUint32
	}
	for i := range batch {
		b := &batch[i]
		switch noise := &r.noise[b.col]; {
		case still || b.best == 0:
		case r.levels == nil:
			r.exhaust(b)
		case noise.rest > 0:
			noise.rest--
			r.exhaust(b)
		default:
			b.n, left = len(r.table), true
		}
	}
	return left
}

// exhaust evaluates every candidate.
func (r *region) exhaust(b *block) {
	r.evaluate(b, r.allTiles)
	if len(r.allRanks) > 0 {
		b.best = r.points(b.new, b.old, &r.allRanks[0], len(r.allRanks)/4, b.best)
	}
}

// evaluate evaluates whole tiles.
func (r *region) evaluate(b *block, list []uint16) {
	if len(list) > 0 {
		b.best = r.tiles(b.new, b.old, &r.table[0].rank, &list[0], len(list), b.best)
	}
}

// locate returns a block's cells and the sums of its window, in a level.
func (r *region) locate(l *level, b *block, row int) (cells, sums *byte) {
	x, y := b.col*r.block, row*r.block
	return &r.mem[l.cells+int(uint32(4*x)/uint32(l.side))], &r.mem[l.sums+y/4*sumsPitch+8*x]
}

// prune finishes the blocks that start left.
func (r *region) prune(batch []block, row int) {
	coarse := &r.levels[len(r.levels)-1]
	for i := range batch {
		if b := &batch[i]; b.n > 0 {
			cells, sums := r.locate(coarse, b, row)
			r.coarse(&b.least[0], cells, sums, r.side)
		}
	}
	for i := range batch {
		if b := &batch[i]; b.n > 0 {
			seed := argmin(&b.least[0], b.n)
			b.list[0], b.least[seed] = uint16(seed), math.MaxUint16
		}
	}
	for i := range batch {
		if b := &batch[i]; b.n > 0 {
			r.evaluate(b, b.list[:1])
		}
	}
	for i := range batch {
		if b := &batch[i]; b.n > 0 {
			r.shortlist(b)
		}
	}
	if r.refine == nil {
		return
	}
	fine := &r.levels[len(r.levels)-2]
	for i := range batch {
		if b := &batch[i]; b.n > 0 {
			cells, sums := r.locate(fine, b, row)
			coarseCells, coarseSums := r.locate(coarse, b, row)
			b.n = r.refine(b.bounds, &b.least[0], &b.list[0], b.n, &r.table[0].rank, cells, sums, coarseCells, coarseSums, r.limit(b.best))
		}
	}
	for i := range batch {
		if b := &batch[i]; b.n >= reseedFrom {
			seed := argmin(&b.least[0], b.n)
			b.least[seed] = math.MaxUint16
			r.evaluate(b, b.list[seed:seed+1])
		}
	}
	for i := range batch {
		if b := &batch[i]; b.n > 0 {
			b.n, b.single = sift(b.ranks, b.bounds, &b.least[0], &b.list[0], b.n, &r.table[0].rank, r.bar(b.best), dense)
		}
	}
	for i := range batch {
		b := &batch[i]
		r.evaluate(b, b.list[:b.n])
		if b.single > 0 {
			b.best = r.points(b.new, b.old, b.ranks, (b.single+3)/4, b.best)
		}
	}
}

// shortlist lists the tiles that the coarse bounds admit, and finishes the block
// if fine bounds would not pay.
func (r *region) shortlist(b *block) {
	all, limit, noise := len(r.table), r.limit(b.best), &r.noise[b.col]
	listed, under := pick(&b.list[0], &b.least[0], all, limit, limit/2)
	hopeless := r.refine == nil || 5*under >= 3*all
	if hopeless && listed >= len(r.allTiles)+len(r.allRanks)/dense {
		noise.rest, noise.period = noise.period, min(2*noise.period+1, maxRest)
		r.exhaust(b)
		b.n = 0
		return
	}
	noise.period, b.n = 0, listed
	if hopeless {
		r.evaluate(b, b.list[:listed])
		b.n = 0
	}
}
