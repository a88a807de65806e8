package npy

import (
	"context"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/coding"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/stream"
)

// A Writer writes one array in C order.
type Writer struct {
	out     *file.Output
	member  int
	typ     stream.Type
	dtype   dtype
	shape   []int
	header  []byte // until it is written
	written int    // elements
	bufs    [][]byte
	halves  []byte
}

// NewWriter returns a writer for the one member of l other than Params. If its
// length is unknown, a pipe gets nothing until the end: an unlinked file in the
// scratch folder holds the data meanwhile.
func NewWriter(out *file.Output, l stream.Layout, scratch string) (*Writer, error) {
	arrays := l.Members
	if len(arrays) > 1 {
		arrays = slices.DeleteFunc(slices.Clone(arrays), func(m stream.Member) bool { return m.Name == stream.Params })
	}
	if len(arrays) > 1 {
		return nil, usage.Errorf("an npy file holds one array, but this output has %d planes; write a .y4m file, or a plane at a time with convert -o y=PATH", len(arrays))
	}
	t := arrays[0].Type
	w := &Writer{out: out, member: l.Member(arrays[0].Name), typ: t, dtype: dtypeOf(l, t.Elem), shape: t.Sizes()}
	slices.Reverse(w.shape)
	if t.Elem.Lanes > w.dtype.elem.Lanes {
		w.shape = append(w.shape, t.Elem.Lanes)
	}
	if len(w.shape) > maxRank || slices.Contains(w.shape[1:], stream.Open) {
		return nil, usage.Errorf("an npy file has at most %d axes, all but the first of a known size, so it cannot hold %v", maxRank, t)
	}
	if w.shape[0] == 1 && slices.Contains(l.Tags, stream.SingleTag) {
		w.shape = w.shape[1:]
	}
	w.header = format(w.dtype, w.shape)
	if t.Outer().Size == stream.Open {
		return w, out.Seekable(scratch)
	}
	return w, nil
}

// Write appends a piece, as graph.Writer defines it.
func (w *Writer) Write(ctx context.Context, piece []stream.View) error {
	v := piece[w.member]
	if w.bufs, w.header = append(w.bufs[:0], w.header), nil; w.dtype.name != half {
		w.bufs = file.Runs(w.bufs, v)
	} else {
		w.halves = w.halves[:0]
		file.Each(v, func(run []byte) { w.halves = coding.AppendHalves(w.halves, run) })
		w.bufs = append(w.bufs, w.halves)
	}
	defer clear(w.bufs)
	w.written += v.Box.Volume()
	return w.out.Write(ctx, w.bufs...)
}

// Finish puts a length that was unknown into the header.
func (w *Writer) Finish(ctx context.Context) error {
	if err := w.out.Write(ctx, w.header); err != nil {
		return err
	}
	slice := w.typ.Box()[:len(w.typ.Dims)-1].Volume()
	length, promised := w.written/slice, w.typ.Outer().Size
	switch {
	case w.written%slice != 0 || promised != stream.Open && length != promised:
		return fmt.Errorf("%v ended after %d elements", w.typ, w.written)
	case promised == stream.Open:
		w.shape[0] = length
		return w.out.Patch(format(w.dtype, w.shape))
	}
	return nil
}
