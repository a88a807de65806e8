package plan

import (
	"slices"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
)

// absent reports whether all that some applications of a step write is known
// to be zero, so that it needs neither computing nor storing.
func (b *Builder) absent(s *Step, apps stream.Box) bool {
	return s.sparse && !s.Call.Present(apps, func(input int) bool { return b.inputPresent(s.In[input], apps) })
}

func (b *Builder) cellAbsent(s *Stage, cell int) bool {
	return s.Root.sparse && b.absent(s.Root, s.Box(b.Box(len(s.Cell)), cell))
}

// gaps reports whether a window reads any absent cell.
func (b *Builder) gaps(in *Input, window, hull stream.Box) bool {
	from := in.Stream.From
	return from.sparse && from.Stage != nil && b.cells(in, window, hull, func(int) {})
}

func (b *Builder) inputPresent(in *Input, apps stream.Box) bool {
	s, edge := in.Stream, in.Pattern.Edge
	window := in.Pattern.Map(b.Box(len(in.Pattern.Axes)), apps)
	if _, final := b.Lengths.Count(s.From); !final {
		if outer := window[len(window)-1]; outer.Lo < 0 || outer.Hi > b.Lengths.known(s) {
			return true // what it reads depends on an end that is not known yet
		}
	}
	hull := b.hull(in, window)
	return edge.Rule == stream.Constant && edge.Value != 0 && !slices.Equal(window, hull) ||
		!hull.Empty() && !b.absent(s.From, b.applications(s, hull))
}

// zeros returns a box of zeros that is one row repeated.
func (b *Builder) zeros(s *Stream, box stream.Box) drivers.Operand {
	row := b.Box(len(box))
	for d, span := range box {
		row[d] = stream.Span{Lo: span.Lo, Hi: span.Lo + 1}
	}
	row[0] = box[0]
	o := b.buffer(s, row)
	b.clear(s, o)
	repeated := drivers.Operand{Memory: o.Memory, Offset: o.Offset, Box: box, Stride: b.ints.take(len(box))}
	clear(repeated.Stride)
	repeated.Stride[0] = o.Stride[0]
	return repeated
}

// clear zeroes an operand, as the outside of an empty stream.
func (b *Builder) clear(s *Stream, o drivers.Operand) {
	op := b.emit(drivers.Fill, o)
	op.Edge, op.Sizes, op.Elem = stream.Edge{Rule: stream.Constant}, b.ints.take(len(o.Box)), s.Type.Elem
	clear(op.Sizes)
}
