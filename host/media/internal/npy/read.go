package npy

import (
	"context"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/internal/coding"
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
	r := &Reader{header: h, packed: packed{in.Disk, h.size, h.typ}}
	if h.fortran {
		r.transposed = &fortran{packed: r.packed, scratch: scratch, bandBytes: maxBand}
	}
	return r, nil
}

// Layout implements graph.Source.
func (h *header) Layout() stream.Layout {
	l := stream.Single(h.typ.WithElem(h.dtype.elem))
	if slices.Contains(tagged, h.dtype) {
		l.Tags = append(l.Tags, stream.DtypeTag+h.dtype.name)
	}
	if h.scalar {
		l.Tags = append(l.Tags, stream.SingleTag)
	}
	return l
}

// decode fills dst with the stream's elements, through read, which gives stored ones.
func (h *header) decode(dst stream.View, read func(stream.View) error) error {
	stored := dst
	if h.dtype.name == half {
		buf := borrow(dst.Box.Volume() * h.typ.Elem.Size())
		defer buffers.Put(buf)
		stored = packedView(*buf, dst.Box, h.typ.Elem)
	}
	if err := read(stored); err != nil {
		return err
	}
	if h.swapped {
		file.Each(stored, func(run []byte) { coding.Swap(run, h.dtype.word) })
	}
	switch h.dtype.name {
	case boolean:
		file.Each(dst, coding.Booleans)
	case half:
		file.Each(dst, func(run []byte) {
			coding.FromHalves(run, stored.Data)
			stored.Data = stored.Data[len(run)/2:]
		})
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// borrow returns n bytes with slack after them, which the caller puts back in buffers.
func borrow(n int) *[]byte {
	buf := buffers.Get().(*[]byte)
	*buf = slices.Grow((*buf)[:0], n+stream.Slack)[:n+stream.Slack]
	return buf
}

func packedView(data []byte, box stream.Box, e stream.Elem) stream.View {
	v := stream.View{Data: data, Box: box, Stride: make([]int, len(box))}
	stream.Pack(v.Stride, box, e.Size())
	return v
}

// A packed array lies in a file in C order.
type packed struct {
	disk  *file.Disk
	start int
	typ   stream.Type
}

func (p packed) size() int { return p.typ.Box().Volume() * p.typ.Elem.Size() }

func (p packed) stride() []int {
	stride := make([]int, len(p.typ.Dims))
	stream.Pack(stride, p.typ.Box(), p.typ.Elem.Size())
	return stride
}

func (p packed) read(ctx context.Context, dst stream.View) error {
	batch := p.disk.Batch(ctx)
	batch.AddView(dst, p.start, p.stride())
	return batch.Finish()
}

// A Reader reads any region of an array in a regular file.
type Reader struct {
	header
	packed     packed
	transposed *fortran // or nil
}

// Read implements graph.Reader.
func (r *Reader) Read(ctx context.Context, _ int, dst stream.View) error {
	return r.decode(dst, func(stored stream.View) error {
		if r.transposed != nil {
			return r.transposed.read(ctx, stored)
		}
		return r.packed.read(ctx, stored)
	})
}

// Close drops the copy of a Fortran array.
func (r *Reader) Close() {
	if r.transposed != nil {
		r.transposed.close()
	}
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
	err := f.decode(v, func(stored stream.View) error {
		got, err := f.pipe.Read(ctx, file.Runs(nil, stored))
		if slice := f.dataSize() / length; err == nil && got < n*slice {
			return f.truncated(f.done*slice + got)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	f.done += n
	return n, nil
}
