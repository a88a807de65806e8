package motion

import (
	"bytes"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// The most samples across and down a region, which is the part of a sheet that
// is prepared in one go. What is made of it about fills the second-level cache.
const regionCols, regionRows = 256, 320

// A geometry is the sizes of a call.
type geometry struct {
	block, search int
	size          int // bytes in a sample
}

// extent returns the samples of old that n blocks read, across or down.
func (g *geometry) extent(n int) int { return n*g.block + 2*g.search }

// eachRegion calls visit for the regions of a tile, going down and then across.
// It says whether the region is at the top of its sheet.
func (g *geometry) eachRegion(t *task.Tile, visit func(s sheet, top bool)) {
	eachSheet(t, func(s sheet) {
		cols, rows := evenly(s.cols, min(regionCols, span-2*g.search)/g.block), evenly(s.rows, regionRows/g.block)
		for col := 0; col < s.cols; col += cols {
			for row := 0; row < s.rows; row += rows {
				x, y := col*g.block*g.size, row*g.block
				visit(sheet{
					min(cols, s.cols-col), min(rows, s.rows-row),
					s.new.from(x, y), s.old.from(x, y), s.vectors.from(4*col, row), s.cost.from(4*col, row),
				}, row == 0)
			}
		}
	})
}

// still reports whether the zero vector must win throughout a sheet: it is the
// only candidate, or old has one value and so all tie.
func (g *geometry) still(s sheet) bool {
	if g.search == 0 {
		return true
	}
	old, n := s.old, g.extent(s.cols)*g.size
	for y := range g.extent(s.rows) {
		if !bytes.Equal(old.data[y*old.stride:][:n], old.data[:n]) {
			return false
		}
	}
	return bytes.Equal(old.data[:n-g.size], old.data[g.size:n])
}

// evenly returns the size of the fewest equal parts of n that are at most limit.
func evenly(n, limit int) int { return stream.CeilDiv(n, stream.CeilDiv(n, limit)) }

// from returns the part of p that starts x bytes into row y.
func (p plane) from(x, y int) plane { return plane{p.data[y*p.stride+x:], p.stride} }

func (p plane) row(y int) *byte { return &p.data[y*p.stride] }

// packVector returns a vector as it lies in memory.
func packVector(dx, dy int) uint32 { return uint32(dy)<<16 | uint32(uint16(dx)) }
