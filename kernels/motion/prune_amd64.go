package motion

import (
	"math"
	"math/bits"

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
	open     bool   // whether a better key may remain

	list           []uint16 // indices of the tiles that the coarse bounds admit
	listed         int
	least          []uint16 // a bound for each tile, and later for each place in the list
	bounds         *[16]uint16
	seed, admitted int // from refine
	// What is left to evaluate: whole tiles, and single candidates.
	tiles         []uint16
	ranks         []uint32
	whole, single int
}

// carve places the block's lists in mem, with room for the given number of tiles.
func (b *block) carve(mem []byte, slots int) {
	words := stream.Lanes[uint16](mem)
	b.bounds = (*[16]uint16)(words)
	b.list, b.least, b.tiles = words[16*slots:][:slots], words[17*slots:][:slots], words[18*slots:][:slots]
	b.ranks = stream.Lanes[uint32](mem[38*slots:])[:dense*slots]
}

// A backoff spares a column of blocks the bounds while they skip nothing. Each
// failure in a row doubles the rest.
type backoff struct{ rest, period uint8 }

// start evaluates the zero vector and the winners of the row above, and finishes
// the blocks that need no bounds. It reports whether any are left.
func (r *region) start(batch []block, col, row int, still bool) (left bool) {
	for i := range batch {
		b := &batch[i]
		b.col = col + i
		x, above := b.col*r.block*r.unit, r.above[b.col:][:3]
		b.new, b.old = &r.mem[r.new+x], &r.mem[r.old+row*r.block*r.pitch+x]
		*(*[4]uint32)(b.ranks) = [...]uint32{r.zero, above[0], above[1], above[2]}
	}
	for i := range batch {
		b := &batch[i]
		b.best = r.points(b.new, b.old, &b.ranks[0], 1, &r.zero, math.MaxInt64)
	}
	for i := range batch {
		b := &batch[i]
		b.open = false
		switch noise := &r.noise[b.col]; {
		case still || b.best == 0:
		case r.levels == nil || noise.rest > 0:
			noise.rest--
			r.fetch(b.col, row)
			r.evaluate(b, r.allTiles, r.allRanks)
		default:
			b.open, left = true, true
		}
	}
	return left
}

// evaluate evaluates whole tiles, and single candidates in fours.
func (r *region) evaluate(b *block, tiles []uint16, ranks []uint32) {
	if len(tiles) > 0 {
		b.best = r.tiles(b.new, b.old, &r.table[0].rank, &tiles[0], len(tiles), b.best)
	}
	if len(ranks) > 0 {
		b.best = r.points(b.new, b.old, &ranks[0], (len(ranks)+3)/4, &r.zero, b.best)
	}
}

// locate returns a block's cells and the sums of its window, in a level.
func (r *region) locate(l *level, b *block, row int) (cells, sums *byte) {
	x := b.col * r.block
	return &r.mem[l.cells+4*x>>bits.TrailingZeros(uint(l.side))], &r.mem[l.sums+row*r.block/4*sumsPitch+8*x]
}

// prune finishes the blocks that start left open. Each step runs over the whole
// batch, so that the processor works on one block while it waits for another.
func (r *region) prune(batch []block, row int) {
	fine, coarse := &r.levels[max(len(r.levels)-2, 0)], &r.levels[len(r.levels)-1]
	each := func(step func(b *block)) {
		for i := range batch {
			if b := &batch[i]; b.open {
				step(b)
			}
		}
	}
	each(func(b *block) {
		cells, _ := r.locate(coarse, b, row)
		r.coarse(&b.least[0], cells, &r.mem[r.ranges+row*r.block/4*rangePitch+b.col*r.block/2], r.side)
	})
	each(func(b *block) { b.listed = pick(&b.list[0], &b.least[0], len(r.table), r.limit(b.best)) })
	if r.refine == nil {
		each(func(b *block) { r.evaluate(b, b.list[:b.listed], nil) })
		return
	}
	each(func(b *block) {
		r.fetch(b.col, row)
		if b.open = b.listed > 0; b.open {
			cells, sums := r.locate(fine, b, row)
			coarseCells, coarseSums := r.locate(coarse, b, row)
			r.refine(b.bounds, &b.list[0], b.listed, &r.table[0].rank, cells, sums, coarseCells, coarseSums)
		}
	})
	each(func(b *block) { b.seed, b.admitted = survey(&b.least[0], b.bounds, b.listed, r.limit(b.best)) })
	each(func(b *block) {
		if b.open = b.admitted > 0; b.admitted >= reseedFrom {
			b.least[b.seed] = math.MaxUint16
			r.evaluate(b, b.list[b.seed:][:1], nil)
		}
	})
	each(func(b *block) { b.admitted = pick(&b.tiles[0], &b.least[0], b.listed, r.limit(b.best)) })
	each(func(b *block) {
		if b.open = b.admitted > 0; b.open {
			b.whole, b.single = sift(&b.ranks[0], b.bounds, &b.list[0], &b.tiles[0], b.admitted, &r.table[0].rank, r.limit(b.best), dense)
		}
	})
	each(func(b *block) {
		r.evaluate(b, b.tiles[:b.whole], b.ranks[:b.single])
		if noise := &r.noise[b.col]; dense*b.whole+b.single+b.listed+b.admitted > dense*len(r.allTiles)+len(r.allRanks) {
			noise.period = min(4*noise.period+3, maxRest)
			noise.rest = noise.period
		} else {
			noise.period = 0
		}
	})
}
