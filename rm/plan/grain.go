package plan

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// maxShrink is how many times smaller a tight budget may make each side of a grain.
const maxShrink = 32

// grain returns the box of applications that the root's task asks for. It
// shrinks with the limit on cells, and is one application if there is no hint.
func (s *Stage) grain(limit int) []int {
	size := slices.Repeat([]int{1}, len(s.Root.Demand))
	shrink := min(max(defaultSizes.Cell/limit, 1), maxShrink)
	for d, n := range s.Root.Call.Grain[:min(len(s.Root.Call.Grain), len(size))] {
		size[d] = min(floorPow2(n/shrink), s.Root.Demand[d].Len())
	}
	return size
}

// leader returns the only reader of a stage, if that has a grain or follows a
// leader itself. Such a reader takes deep windows, which cells cut from the
// outermost dimension would split into many pieces.
func (s *Stage) leader() (reader, bool) {
	readers := s.Root.readers()
	if len(readers) != 1 || len(s.Root.Out) != 1 || s.Root.Role == Feed || s.Root.loop != nil || readers[0].step.Stage == nil {
		return reader{}, false
	}
	r := readers[0]
	if r.step.Call.Grain != nil {
		return r, true
	}
	_, led := r.step.Stage.leader()
	return r, led
}

// follow gives a stage cells like the windows of its leader's, so that each of
// those reads its window in place.
func (s *Stage) follow() {
	r, ok := s.leader()
	if !ok {
		return
	}
	window := r.input.Stream.Applications(make(stream.Box, len(s.Root.Demand)), stream.BoxOf(extents(r.input.Pattern, r.step.Stage.Largest())...))
	cell := make([]int, len(window))
	for d, span := range window {
		if cell[d] = floorPow2(2*span.Len() - 1); cell[d] >= s.Root.Demand[d].Len() {
			cell[d] = stream.Open
		}
	}
	s.setCell(cell)
}

// alignedCells returns the most cells of an input that one cell of a stage with a
// grain reads along a dimension, where their borders coincide. Elsewhere it is open.
func alignedCells(reader *Step, in *Input, d int) int {
	from := in.Stream.From
	if reader.Stage == nil || reader.Call.Grain == nil || from.Role == Feed || in.Stream.Pattern.Axes[d].Extent != 1 {
		return stream.Open
	}
	a := in.Pattern.Axes[d]
	pitch := reader.Stage.Cell[a.Order]
	if a != stream.Tiled(a.Order, floorPow2(a.Extent), 0) || pitch > stream.Open/a.Extent || in.Pattern.Edge.Rule != stream.Constant {
		return stream.Open
	}
	return stream.CeilDiv(pitch*a.Extent, from.Stage.Cell[d])
}
