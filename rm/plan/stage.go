package plan

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
)

// A Stage is a root step and the steps fused into it. Only the root's outputs
// are stored; the rest live in scratch for the length of a tile.
//
// Its applications are cut by a grid anchored at 0 and clipped to the root's
// demand. Cells are numbered in row-major order from 0.
type Stage struct {
	ID    int // index in Plan.Stages
	Root  *Step
	Steps []*Step // the root is last
	// Cell is the grid's pitch: a power of two, or open for no cut.
	Cell []int
	// Need is the most bytes of cells that one cell is made from and into.
	Need int

	grid stream.Box // the indexes of the cells that the demand touches
}

// Name names the stage by its steps.
func (s *Stage) Name() string {
	names := make([]string, len(s.Steps))
	for i, step := range s.Steps {
		names[i] = step.Name
	}
	return strings.Join(names, "+")
}

// Loop returns the name of the dimension along which the stage feeds back, if any.
func (s *Stage) Loop() string {
	if s.Root.loop == nil {
		return ""
	}
	return s.Root.loop.dim
}

// Stored returns the stored streams that the stage reads.
func (s *Stage) Stored() []*Stream {
	var stored []*Stream
	for _, step := range s.Steps {
		for _, in := range step.In {
			if in.Stream.From.Stage != nil && !slices.Contains(stored, in.Stream) {
				stored = append(stored, in.Stream)
			}
		}
	}
	return stored
}

// Delivered returns the bytes of one cell's outputs that sinks read.
func (s *Stage) Delivered() (bytes int) {
	for _, out := range s.Root.Out {
		if out.Delivered() {
			bytes += out.CellBytes()
		}
	}
	return bytes
}

// Delivered reports whether a sink reads the stream.
func (s *Stream) Delivered() bool {
	return slices.ContainsFunc(s.readers, func(r reader) bool { return r.step.Role >= Write })
}

// Endless reports whether the number of cells is not known in advance.
func (s *Stage) Endless() bool { return s.Root.Demand[len(s.Cell)-1].Hi == stream.Open }

// Largest returns the size of the largest cell.
func (s *Stage) Largest() []int {
	size := make([]int, len(s.Cell))
	for d, n := range s.Cell {
		size[d] = min(n, s.Root.Demand[d].Len())
	}
	return size
}

// Box sets dst to the applications of a cell, and returns it. It is empty past
// the last cell.
func (s *Stage) Box(dst stream.Box, cell int) stream.Box {
	for d, g := range s.grid {
		i := g.Lo + cell
		if n := g.Len(); d < len(dst)-1 {
			i = g.Lo
			if n > 1 {
				i, cell = g.Lo+cell%n, cell/n
			}
		}
		dst[d] = stream.Span{}
		if i < g.Hi {
			dst[d] = s.Root.Demand[d].Intersect(stream.Span{Lo: i * s.Cell[d], Hi: (i + 1) * s.Cell[d]})
		}
	}
	return dst
}

// indexes replaces a box of applications by the indexes of the cells it touches.
func (s *Stage) indexes(box stream.Box) stream.Box {
	for d, span := range box {
		shift := bits.TrailingZeros(uint(s.Cell[d]))
		box[d] = stream.Span{Lo: span.Lo >> shift, Hi: (span.Hi-1)>>shift + 1}
	}
	return box
}

// number returns the number of the cell at an index.
func (s *Stage) number(index []int) int {
	n := 0
	for d, g := range slices.Backward(s.grid) {
		n = n*g.Len() + index[d] - g.Lo
	}
	return n
}

// widen grows a box of applications to whole cells.
func (s *Stage) widen(apps stream.Box) {
	for d, i := range s.indexes(apps) {
		apps[d] = s.Root.Demand[d].Intersect(stream.Span{Lo: i.Lo * s.Cell[d], Hi: i.Hi * s.Cell[d]})
	}
}

// dropBefore takes from a box of applications what lies before a cell along the
// outermost dimension.
func (s *Stage) dropBefore(apps stream.Box, cell int) {
	d := len(apps) - 1
	apps[d].Lo = max(apps[d].Lo, (s.grid[d].Lo+cell/s.grid[:d].Volume())*min(s.Cell[d], s.Root.Demand[d].Hi))
}

// stairs returns how many boxes it takes to describe the cells from any one on.
func (s *Stage) stairs() int {
	for d, g := range s.grid {
		if g.Len() > 1 {
			return len(s.grid) - d
		}
	}
	return 1
}

// remaining sets dst to one of the boxes that together hold the cells from next
// on. Stair 0 has those that come later along the outermost dimension.
func (s *Stage) remaining(dst stream.Box, next, stair int) {
	last := s.stairs() - 1
	if s.Box(dst, next); dst.Empty() || stair > last {
		clear(dst)
		return
	}
	d := len(dst) - 1 - stair
	if stair < last {
		dst[d].Lo = dst[d].Hi
	}
	dst[d].Hi = s.Root.Demand[d].Hi
	copy(dst[:d], s.Root.Demand)
}

// Clock returns how far through the sources a cell lies. Sinks that advance by
// it stay together, so that what they share is soon freed.
func (s *Stage) Clock(cell int) float64 {
	outer := len(s.grid) - 1
	position := float64(s.grid[outer].Lo) + float64(cell)/float64(s.grid[:outer].Volume())
	return position * float64(s.Cell[outer]) / s.Root.rate
}
