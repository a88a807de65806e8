package npy

import (
	"context"
	"math/bits"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// Open returns a Reader for a regular file and a Feed for a pipe. A pipe in
// Fortran order has no whole slice until it ends, so it is first copied to an
// unlinked file in the scratch folder.
func Open(ctx context.Context, in *file.Input, scratch string) (graph.Source, error) {
	h, err := readHeader(func(n int) ([]byte, error) { return in.Peek(ctx, n) })
	if err != nil {
		return nil, err
	}
	if in.Pipe != nil {
		in.Pipe.Skip(h.size)
		if !h.fortran {
			return &Feed{header: h, pipe: in.Pipe}, nil
		}
		if err := in.Spool(ctx, scratch, h.dataSize()); err != nil {
			return nil, err
		}
		h.size = 0
	}
	if got := in.Disk.Size - h.size; got < h.dataSize() {
		return nil, h.truncated(got)
	}
	r := &Reader{header: h, disk: in.Disk, stride: make([]int, len(h.typ.Dims))}
	stored := h.typ.Box()
	if h.fortran {
		slices.Reverse(stored)
	}
	stream.Pack(r.stride, stored, h.typ.Elem.Size())
	return r, nil
}

// Layout implements graph.Source.
func (h *header) Layout() stream.Layout { return stream.Single(h.typ) }

// decode turns stored elements into a stream's, in place.
func (h *header) decode(run []byte) {
	switch {
	case h.boolean:
		apply(run, func(b uint8) uint8 { return min(b, 1) })
	case !h.swapped:
	case h.typ.Elem.Bits == 16:
		apply(run, bits.ReverseBytes16)
	case h.typ.Elem.Bits == 32:
		apply(run, bits.ReverseBytes32)
	default:
		apply(run, bits.ReverseBytes64)
	}
}

func apply[T stream.Lane](run []byte, f func(T) T) {
	lanes := stream.Lanes[T](run)
	for i, v := range lanes {
		lanes[i] = f(v)
	}
}

// A Reader reads any region of an array in a regular file.
type Reader struct {
	header
	disk   *file.Disk
	stride []int // in the order of storage
}

// Read implements graph.Reader.
func (r *Reader) Read(ctx context.Context, _ int, dst stream.View) error {
	if r.fortran {
		return r.readTransposed(ctx, dst)
	}
	return r.readStored(ctx, dst)
}

func (r *Reader) readStored(ctx context.Context, dst stream.View) error {
	batch := r.disk.Batch(ctx)
	batch.AddView(dst, r.size, r.stride)
	err := batch.Finish()
	if r.boolean || r.swapped {
		file.Each(dst, r.decode)
	}
	return err
}

// maxTranspose bounds the memory that one read of a Fortran array borrows.
const maxTranspose = 256 << 10

func (r *Reader) readTransposed(ctx context.Context, dst stream.View) error {
	box := slices.Clone(dst.Box)
	if box.Volume()*dst.Stride[0] > maxTranspose {
		// Cut the dimension that is stored outermost, which keeps reads long.
		d := slices.IndexFunc(box, func(s stream.Span) bool { return s.Len() > 1 })
		whole := box[d]
		box[d].Hi = whole.Lo + whole.Len()/2
		if err := r.readTransposed(ctx, dst.Sub(box)); err != nil {
			return err
		}
		box[d] = stream.Span{Lo: box[d].Hi, Hi: whole.Hi}
		return r.readTransposed(ctx, dst.Sub(box))
	}
	slices.Reverse(box)
	stored := stream.NewView(r.typ.Elem, box)
	if err := r.readStored(ctx, stored); err != nil {
		return err
	}
	// With its box and strides reversed, stored has dst's coordinates.
	slices.Reverse(stored.Box)
	slices.Reverse(stored.Stride)
	switch r.typ.Elem.Bits {
	case 8:
		transpose[uint8](dst, stored)
	case 16:
		transpose[uint16](dst, stored)
	case 32:
		transpose[uint32](dst, stored)
	default:
		transpose[uint64](dst, stored)
	}
	return nil
}

// transpose copies src, whose rows are not contiguous, to dst.
func transpose[T stream.Lane](dst, src stream.View) {
	step := src.Stride[0] / dst.Stride[0]
	dst.Box.Rows(func(at []int) {
		row, from := stream.Row[T](dst, at...), stream.Lanes[T](src.Data[src.Offset(at...):])
		for i := range row {
			row[i] = from[i*step]
		}
	})
}

// A Feed reads an array from a pipe.
type Feed struct {
	header
	pipe *file.Pipe
	done int // outermost positions
}

// Next implements graph.Feed.
func (f *Feed) Next(ctx context.Context, dst []stream.View) (int, error) {
	v, length := dst[0], f.typ.Outer().Size
	v.Box = slices.Clone(v.Box)
	outer := &v.Box[len(v.Box)-1]
	n := min(outer.Len(), length-f.done)
	if outer.Hi = outer.Lo + n; n == 0 {
		return 0, nil
	}
	got, err := f.pipe.Read(ctx, file.Runs(nil, v))
	if err != nil {
		return 0, err
	}
	if slice := f.dataSize() / length; got < n*slice {
		return 0, f.truncated(f.done*slice + got)
	}
	file.Each(v, f.decode)
	f.done += n
	return n, nil
}
