package motion

import (
	"github.com/accelnode/accelnode/host/task"
)

// A region is a part of a sheet that fits the scratch memory, while it is
// searched. Its woven rows and sums are made just before they are needed.
type region struct {
	*plan
	sheet sheet
	mem   []byte

	woven  int    // rows of old that are ready
	summed [4]int // rows of tiles that are ready or no longer needed, in each level
	// The row of blocks that is being searched, and how many rows of samples of
	// the next one have been fetched.
	row, fetched int
	columns      [span/4 + 2]column // after a margin of 1
	work         batch
}

func (p *plan) run(t *task.Tile) error {
	r := region{plan: p, mem: t.Scratch}
	r.work.init(p, t.Scratch[p.lists:])
	p.eachRegion(t, func(s sheet, top bool) {
		if top {
			for i := range s.cols + 2 {
				r.columns[i] = column{winner: p.zero}
			}
		}
		r.sheet = s
		r.searchAll()
	})
	return nil
}

func (r *region) searchAll() {
	s := &r.sheet
	r.woven, r.summed = 0, [4]int{}
	still := r.still(*s)
	for row := range s.rows {
		ready := row*r.block + 2*r.search + r.height
		r.weave(&r.mem[r.old+r.woven*r.pitch], s.old.row(r.woven), s.old.stride, r.extent(s.cols), ready-r.woven)
		r.woven = ready
		r.weave(&r.mem[r.new], s.new.row(row*r.block), s.new.stride, s.cols*r.block, r.height)

		r.row, r.fetched = row, 0
		r.work.new, r.work.old = &r.mem[r.new], &r.mem[r.old+row*r.block*r.pitch]
		size, summed := evenly(s.cols, r.batch), false
		for col := 0; col < s.cols; col += size {
			r.work.n = min(size, s.cols-col)
			if r.start(col, still) {
				if !summed {
					r.sum()
					summed = true
				}
				r.prune()
			}
			r.finish()
		}
	}
}

// sum makes the sums, ranges and cells that the bounds of the row of blocks need.
func (r *region) sum() {
	s, top := &r.sheet, r.row*r.block/4
	fine, coarse := &r.levels[r.fine()], &r.levels[len(r.levels)-1]
	sums := func(l *level, row int) *byte { return &r.mem[l.sums+row*sumsPitch] }
	for i := range r.levels {
		// Squares start at every tile of the window, and up to the end of the block.
		l := &r.levels[i]
		reach, from := r.side+(r.block-l.side)/4, max(top, r.summed[i])
		cols, rows := (s.cols-1)*r.block/4+reach, top+reach-from
		r.summed[i] = top + reach
		cells, n := &r.mem[l.cells], r.block/l.side
		switch {
		case i > 0:
			below := &r.levels[i-1]
			if l != coarse {
				foldSums(sums(l, from), sums(below, from), below.side/4, cols, rows, l.shift)
			}
			foldCells(cells, &r.mem[below.cells], s.cols*n, n, l.shift)
		case r.size == 1:
			sums8(sums(l, from), s.old.row(4*from), s.old.stride, r.extent(s.rows)-4*from, cols, rows, r.first, r.last)
			cells8(cells, s.new.row(4*top), s.new.stride, s.cols*n, n, r.first, r.last)
		default:
			sums16(sums(l, from), s.old.row(4*from), s.old.stride, r.extent(s.rows)-4*from, cols, rows, r.first, r.last)
			cells16(cells, s.new.row(4*top), s.new.stride, s.cols*n, n, r.first, r.last)
		}
		if l == coarse {
			r.ranges(&r.mem[r.rangesAt+from*rangePitch], sums(fine, from), cols, rows)
		}
	}
	r.work.fineCells, r.work.coarseCells = &r.mem[fine.cells], &r.mem[coarse.cells]
	r.work.sums, r.work.ranges = sums(fine, top), &r.mem[r.rangesAt+top*rangePitch]
}

// fetch asks the cache for a quarter of what the next row of blocks reads. It is
// called between steps, so that the waits are spread among the work.
func (r *region) fetch() {
	if s := &r.sheet; r.fetched < r.block && r.row+1 < s.rows {
		y, rows := (r.row+1)*r.block+r.fetched, r.block/4
		prefetch(s.new.row(y), s.new.stride, s.cols*r.block*r.size, rows)
		prefetch(s.old.row(y+2*r.search), s.old.stride, r.extent(s.cols)*r.size, rows)
		r.fetched += rows
	}
}
