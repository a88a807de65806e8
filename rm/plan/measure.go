package plan

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
)

// Align is the alignment of every cell and scratch buffer.
const Align = 64

// A footprint bounds the memory of a box of a stage's applications, wherever
// the box lies. It mirrors Builder.Tile. Floats keep absurd sizes from overflowing.
type footprint struct {
	touched float64 // bytes that kernels read and write
	rows    float64 // rows that those make up
	scratch float64
	cells   float64 // bytes of the stored cells that are read
}

// measure returns the footprint of a box of applications of the given size.
// With a route it counts scratch; its cells are right once all stages have grids.
func (s *Stage) measure(size []int, r *Route) footprint {
	var f footprint
	f.step(s.Root, size, r)
	return f
}

func (f *footprint) step(s *Step, size []int, r *Route) {
	if !s.isShift() {
		if k := r.kernel(s); k != nil {
			f.scratch += aligned(float64(k.Kernel.Scratch))
		}
		for _, out := range s.Out {
			box := extents(out.Pattern, size)
			f.touch(out, box)
			if s.Role == Compute {
				f.buffer(out, box)
			}
			if s.Stage != nil && r != nil && r.Streamed {
				f.buffer(out, box) // a check also fetches the result that it compares
			}
		}
	}
	for _, in := range s.In {
		f.input(s, in, extents(in.Pattern, size), r)
	}
}

// isShift reports whether the step is replaced by a view of its input.
func (s *Step) isShift() bool { return s.Stage == nil && s.Call.Task.Shift }

func (f *footprint) input(reader *Step, in *Input, window []int, r *Route) {
	s, from := in.Stream, in.Stream.From
	if !reader.isShift() {
		f.touch(s, window)
	}
	f.buffer(s, window)
	if from.Demand.Empty() {
		return // only a constant edge is read
	}
	wraps := in.Pattern.Edge.Rule == stream.Wrap
	hull, apps := make([]int, len(window)), make([]int, len(from.Demand))
	for d, a := range s.Pattern.Axes {
		if hull[d] = min(window[d], s.Type.Dims[d].Size); a.Block.Num != 0 {
			apps[a.Order] = min(straddle(hull[d], a.Extent, wraps), from.Demand[a.Order].Len())
		}
		if wraps && s.Type.Dims[d].Size != stream.Open {
			hull[d] = s.Type.Dims[d].Size
		}
	}
	if from.Stage == nil {
		f.step(from, apps, r)
		return
	}
	if r != nil && r.Streamed {
		f.buffer(s, hull)
	}
	if stage := from.Stage; stage.grid != nil {
		bytes := float64(s.cellBytes)
		for d, n := range apps {
			bytes *= float64(min(straddle(n, stage.Cell[d], wraps), stage.grid[d].Len(), alignedCells(reader, in, d)))
		}
		f.cells += bytes
	}
}

// straddle returns how many blocks of a size n positions can touch. If they
// wrap, they are two spans, and the last block of the stream may be short.
func straddle(n, block int, wraps bool) int {
	if wraps && n > 1 {
		return stream.CeilDiv(n-1, block) + 2
	}
	return stream.CeilDiv(n-1, block) + 1
}

func extents(p stream.Pattern, apps []int) []int {
	size := make([]int, len(p.Axes))
	for d, a := range p.Axes {
		size[d] = a.Most(apps[a.Order])
	}
	return size
}

func (f *footprint) touch(s *Stream, size []int) {
	rows := volume(size[1:])
	f.rows += rows
	f.touched += rows * float64(size[0]*s.Type.Elem.Size())
}

func (f *footprint) buffer(s *Stream, size []int) {
	f.scratch += aligned(float64(pitch(size[0]*s.Type.Elem.Size())) * volume(size[1:]))
}

// pitch returns the distance between rows in scratch. Long rows start aligned.
func pitch(row int) int {
	if row < 4*Align {
		return row
	}
	return (row + Align - 1) &^ (Align - 1)
}

// CellBytes returns the memory that the largest cell of a stored stream takes.
func (s *Stream) CellBytes() int { return s.cellBytes }

func volume(size []int) float64 {
	n := 1.0
	for _, length := range size {
		n *= float64(length)
	}
	return n
}

func aligned(bytes float64) float64 { return math.Ceil(bytes/Align) * Align }

// whole converts a count of bytes, which stops at a size that nothing has.
func whole(bytes float64) int { return int(min(bytes, stream.Open/1024)) }
