package plan

import (
	"slices"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
)

// A Builder lowers tiles to device operations. What it returns lives in memory
// that it reuses after Reset, so in the steady state it allocates nothing.
type Builder struct {
	Lengths *Lengths
	// Locate returns where a cell that is read lies.
	Locate func(Ref) drivers.Operand
	// Holder is a short cut: it may set o to a cell that is read and holds a whole box.
	Holder func(o *drivers.Operand, s *Stream, box stream.Box) bool
	Route  *Route
	// Loaded holds the device's number for the kernel of each step.
	Loaded []int
	// Uploaded and Downloaded count the bytes that streamed tiles move.
	Uploaded, Downloaded int

	ops      []drivers.Op
	scratch  int
	spans    slab[stream.Span]
	ints     slab[int]
	operands slab[drivers.Operand]
}

// A slab hands out slices that stay valid until it is reset.
type slab[T any] struct {
	items []T
	used  int
}

func (s *slab[T]) take(n int) []T {
	if s.used+n > len(s.items) {
		s.items, s.used = make([]T, 2*len(s.items)+n), 0
	}
	s.used += n
	return s.items[s.used-n : s.used : s.used]
}

// Reset frees all that the builder returned.
func (b *Builder) Reset() {
	b.ops, b.spans.used, b.ints.used, b.operands.used = b.ops[:0], 0, 0, 0
	b.Uploaded, b.Downloaded = 0, 0
}

// Free is like Reset, but gives the memory up.
func (b *Builder) Free() { *b = Builder{Lengths: b.Lengths, Locate: b.Locate, Holder: b.Holder} }

// Ops returns how many operations the builder holds.
func (b *Builder) Ops() int { return len(b.ops) }

// Room returns how many operations it has memory for.
func (b *Builder) Room() int { return cap(b.ops) }

// Box returns a box of the given rank, with any contents.
func (b *Builder) Box(rank int) stream.Box { return b.spans.take(rank) }

// Tiles visits the tiles that cover a box of applications.
func (b *Builder) Tiles(apps stream.Box, visit func(tile stream.Box)) {
	size := b.Route.Tile
	indexes, at := b.Box(len(apps)), b.ints.take(len(apps))
	for d, s := range apps {
		if indexes[d] = (stream.Span{Hi: 1}); s.Len() > size[d] {
			indexes[d].Hi = stream.CeilDiv(s.Len(), size[d])
		}
	}
	for ok := indexes.First(at); ok; ok = indexes.Next(at) {
		tile := b.Box(len(apps))
		for d, s := range apps {
			lo := s.Lo + at[d]*size[d]
			tile[d] = stream.Span{Lo: lo, Hi: min(lo+size[d], s.Hi)}
		}
		visit(tile)
	}
}

// Compute returns the operations that compute a tile of a stage into cells, one
// for each output of the root. An output whose cell has no box is discarded.
func (b *Builder) Compute(s *Stage, tile stream.Box, cells []drivers.Operand) []drivers.Op {
	start := len(b.ops)
	b.scratch = 0
	if !b.Route.Streamed {
		b.apply(s.Root, tile, cells)
		return b.ops[start:]
	}
	for i, made := range b.apply(s.Root, tile, nil) {
		if cells[i].Box != nil {
			b.emit(drivers.Copy, part(cells[i], made.Box), made)
			b.Downloaded += made.Box.Volume() * made.Stride[0]
		}
	}
	return b.ops[start:]
}

// Check returns the operations that compute a tile again and compare it with cells.
func (b *Builder) Check(s *Stage, tile stream.Box, cells []drivers.Operand, tolerance float64) []drivers.Op {
	start := len(b.ops)
	b.scratch = 0
	for i, want := range b.apply(s.Root, tile, nil) {
		if cells[i].Box == nil {
			continue
		}
		out, got := s.Root.Out[i], part(cells[i], want.Box)
		if b.Route.Streamed {
			fetched := b.buffer(out, got.Box)
			b.emit(drivers.Copy, fetched, got)
			got = fetched
		}
		op := b.emit(drivers.Compare, got, want)
		op.Elem, op.Tolerance = out.Type.Elem, tolerance
	}
	return b.ops[start:]
}

// Move returns the operation that copies bytes between two memories.
func (b *Builder) Move(to drivers.Memory, toOffset int, from drivers.Memory, fromOffset, bytes int) []drivers.Op {
	box, stride := b.Box(1), b.ints.take(1)
	box[0], stride[0] = stream.Span{Hi: bytes}, 1
	b.emit(drivers.Copy,
		drivers.Operand{Memory: to, Offset: toOffset, Box: box, Stride: stride},
		drivers.Operand{Memory: from, Offset: fromOffset, Box: box, Stride: stride})
	return b.ops[len(b.ops)-1:]
}

// apply runs a step, into cells where they are given and else into scratch. It
// returns the outputs.
func (b *Builder) apply(s *Step, apps stream.Box, cells []drivers.Operand) []drivers.Operand {
	operands := b.operands.take(len(s.In) + len(s.Out))
	for i, in := range s.In {
		b.window(&operands[i], in, apps)
	}
	out := operands[len(s.In):]
	for i, stream := range s.Out {
		box := stream.Pattern.Map(b.Box(len(stream.Pattern.Axes)), apps)
		if cells != nil && cells[i].Box != nil {
			out[i] = cells[i]
			narrow(&out[i], box)
		} else {
			out[i] = b.buffer(stream, box)
		}
	}
	b.ops = append(b.ops, drivers.Op{Kind: drivers.Run, Operands: operands, Kernel: b.Loaded[s.ID], Box: apps, Inputs: len(s.In), Work: b.scratch})
	if k := b.Route.kernel(s); k != nil {
		b.reserve(k.Kernel.Scratch)
	}
	return out
}

// window sets o to what apps read of an input. That is a view of the data where
// it lies in one piece, and otherwise a copy in scratch with the edges filled.
func (b *Builder) window(o *drivers.Operand, in *Input, apps stream.Box) {
	s := in.Stream
	box := in.Pattern.Map(b.Box(len(in.Pattern.Axes)), apps)
	inside := true
	for d, size := range b.Lengths.Sizes[s.ID] {
		inside = inside && box[d].Lo >= 0 && box[d].Hi <= size
	}
	if inside && s.From.Stage != nil && !s.From.sparse && !b.Route.Streamed && b.Holder(o, s, box) {
		narrow(o, box)
	} else {
		*o = b.assemble(in, box, inside)
	}
}

// assemble returns a window that no stored cell holds as it is.
func (b *Builder) assemble(in *Input, box stream.Box, inside bool) drivers.Operand {
	s, hull := in.Stream, b.hull(in, box)
	var window drivers.Operand
	add := func(piece drivers.Operand) {
		if window.Box == nil {
			if inside && piece.Box.Contains(box) {
				window = part(piece, box)
				return
			}
			if window = b.buffer(s, box); !b.Route.Streamed && b.gaps(in, box, hull) {
				b.clear(s, window)
			}
		}
		b.gather(in, window, hull, piece)
	}
	switch {
	case hull.Empty(), s.From.sparse && b.absent(s.From, b.applications(s, hull)):
	case s.From.Stage == nil:
		add(b.produce(s, hull))
	case b.Route.Streamed:
		add(b.upload(in, box, hull))
	default:
		b.cells(in, box, hull, func(cell int) { add(b.Locate(Ref{s, cell})) })
	}
	fills := !inside && (in.Pattern.Edge.Rule == stream.Constant || hull.Empty())
	if window.Box == nil {
		if !fills || in.Pattern.Edge.Value == 0 {
			return b.zeros(s, box)
		}
		if window = b.buffer(s, box); !hull.Empty() {
			b.clear(s, window)
		}
	}
	if fills {
		op := b.emit(drivers.Fill, window)
		op.Edge, op.Sizes, op.Elem = in.Pattern.Edge, b.sizes(s), s.Type.Elem
	}
	return window
}

// produce computes a box of a fused stream.
func (b *Builder) produce(s *Stream, box stream.Box) drivers.Operand {
	if s.From.isShift() {
		moved := &b.operands.take(1)[0]
		b.window(moved, s.From.In[0], box)
		moved.Box = box
		return *moved
	}
	return b.apply(s.From, b.applications(s, box), nil)[slices.Index(s.From.Out, s)]
}

// upload copies what a window reads from cells in host memory to scratch.
func (b *Builder) upload(in *Input, window, hull stream.Box) drivers.Operand {
	to := b.buffer(in.Stream, hull)
	if b.gaps(in, window, hull) {
		b.clear(in.Stream, to)
	}
	b.cells(in, window, hull, func(cell int) {
		from := b.within(b.Locate(Ref{in.Stream, cell}), hull)
		b.emit(drivers.Copy, part(to, from.Box), from)
		b.Uploaded += from.Box.Volume() * from.Stride[0]
	})
	return to
}

// gather copies what a window reads of one piece of its stream.
func (b *Builder) gather(in *Input, window drivers.Operand, hull stream.Box, piece drivers.Operand) {
	piece = b.within(piece, hull)
	box, folds := b.Box(len(hull)), false
	for d, s := range window.Box {
		if box[d] = piece.Box[d]; s != hull[d] && in.Pattern.Edge.Rule != stream.Constant {
			box[d], folds = s, true
		}
	}
	if op := b.emit(drivers.Copy, part(window, box), piece); folds {
		op.Kind, op.Edge, op.Sizes = drivers.Gather, in.Pattern.Edge, b.sizes(in.Stream)
	}
}

func (b *Builder) emit(kind drivers.OpKind, operands ...drivers.Operand) *drivers.Op {
	kept := b.operands.take(len(operands))
	copy(kept, operands)
	b.ops = append(b.ops, drivers.Op{Kind: kind, Operands: kept})
	return &b.ops[len(b.ops)-1]
}

// sizes copies a stream's sizes, since they change when a feed ends.
func (b *Builder) sizes(s *Stream) []int {
	sizes := b.ints.take(len(s.Type.Dims))
	copy(sizes, b.Lengths.Sizes[s.ID])
	return sizes
}

// part returns the operand of a box that lies within o.
func part(o drivers.Operand, box stream.Box) drivers.Operand {
	narrow(&o, box)
	return o
}

func narrow(o *drivers.Operand, box stream.Box) {
	for d, s := range box {
		o.Offset += (s.Lo - o.Box[d].Lo) * o.Stride[d]
	}
	o.Box = box
}

// within returns the part of o that lies in box.
func (b *Builder) within(o drivers.Operand, box stream.Box) drivers.Operand {
	both := b.Box(len(box))
	copy(both, box)
	both.Clip(o.Box)
	return part(o, both)
}

// buffer reserves scratch for a box of a stream.
func (b *Builder) buffer(s *Stream, box stream.Box) drivers.Operand {
	stride := b.ints.take(len(box))
	stride[0] = s.Type.Elem.Size()
	bytes := stream.Pack(stride[1:], box[1:], pitch(box[0].Len()*stride[0]))
	return drivers.Operand{Memory: drivers.Scratch, Offset: b.reserve(bytes), Box: box, Stride: stride}
}

func (b *Builder) reserve(bytes int) int {
	offset := b.scratch
	b.scratch += (bytes + Align - 1) &^ (Align - 1)
	return offset
}
