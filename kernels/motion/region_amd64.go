package motion

import (
	"bytes"

	"github.com/accelnode/accelnode/host/stream"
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
	eachSheet(t, func(s sheet) {
		cols, rows := evenly(s.cols, p.cols), evenly(s.rows, p.rows)
		for col := 0; col < s.cols; col += cols {
			for row := 0; row < s.rows; row += rows {
				x, y := col*p.block*p.size, row*p.block
				r.sheet = sheet{
					min(cols, s.cols-col), min(rows, s.rows-row),
					s.new.from(x, y), s.old.from(x, y), s.vectors.from(4*col, row), s.cost.from(4*col, row),
				}
				if row == 0 {
					for i := range cols + 2 {
						r.columns[i] = column{winner: p.zero}
					}
				}
				r.searchAll()
			}
		}
	})
	return nil
}

// evenly returns the size of the fewest equal parts of n that are at most limit.
func evenly(n, limit int) int { return stream.CeilDiv(n, stream.CeilDiv(n, limit)) }

// from returns the part of p that starts x bytes into row y.
func (p plane) from(x, y int) plane { return plane{p.data[y*p.stride+x:], p.stride} }

func (p plane) row(y int) *byte { return &p.data[y*p.stride] }

// extent returns the samples of old that n blocks read, across or down.
func (p *plan) extent(n int) int { return n*p.block + 2*p.search }

func (r *region) searchAll() {
	s := &r.sheet
	r.woven, r.summed = 0, [4]int{}
	still := r.search == 0 || r.flat()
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

// flat reports whether old has one value throughout, so that all candidates tie.
func (r *region) flat() bool {
	old, n := r.sheet.old, r.extent(r.sheet.cols)*r.size
	for y := range r.extent(r.sheet.rows) {
		if !bytes.Equal(old.data[y*old.stride:][:n], old.data[:n]) {
			return false
		}
	}
	return bytes.Equal(old.data[:n-r.size], old.data[r.size:n])
}

// sum makes the sums, ranges and cells that the bounds of the row of blocks need.
func (r *region) sum() {
	s, top, last := &r.sheet, r.row*r.block/4, len(r.levels)-1
	fine, coarse := &r.levels[max(last-1, 0)], &r.levels[last]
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
			r.ranges(&r.mem[r.rangesAt+from*rangePitch], sums(l, from), sums(fine, from), cols, rows)
		}
	}
	r.work.fineCells, r.work.coarseCells = &r.mem[fine.cells], &r.mem[coarse.cells]
	r.work.sums, r.work.halves, r.work.ranges = sums(fine, top), sums(coarse, top), &r.mem[r.rangesAt+top*rangePitch]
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
