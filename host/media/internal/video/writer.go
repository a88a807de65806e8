package video

import (
	"context"
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// A Writer writes Y4M, or raw frames.
type Writer struct {
	out     *file.Output
	picture Picture
	header  []byte // until it is written
	filled  int    // samples written of the current frame's first plane
	prefix  func(frame int) []byte
	lines   []byte
	bufs    [][]byte
}

// NewWriter returns a writer that has written nothing yet.
func NewWriter(out *file.Output, p Picture) (w *Writer, err error) {
	w = &Writer{out: out, picture: p}
	if !p.Raw {
		w.header, err = p.header()
	}
	return w, err
}

// NewFramed returns a writer of raw frames, each of which follows its prefix.
func NewFramed(out *file.Output, p Picture, prefix func(frame int) []byte) *Writer {
	p.Raw = true
	return &Writer{out: out, picture: p, prefix: prefix}
}

// Write appends a piece, as graph.Writer defines it.
func (w *Writer) Write(ctx context.Context, piece []stream.View) (err error) {
	p := &w.picture
	w.bufs, w.lines, w.header = append(w.bufs[:0], w.header), w.lines[:0], nil
	defer func() { clear(w.bufs) }()
	luma := piece[p.Members[0]]
	for t, frames := Frames(luma).Lo, Frames(luma); t < frames.Hi; t++ {
		if w.filled == 0 && w.prefix != nil {
			w.bufs = append(w.bufs, w.prefix(t))
		}
		if w.filled == 0 && !p.Raw {
			start := len(w.lines)
			if w.lines, err = appendLine(w.lines, element(piece, p.Params, t), element(piece, p.Checksum, t)); err != nil {
				return err
			}
			w.bufs = append(w.bufs, w.lines[start:])
		}
		for _, m := range p.Members {
			w.bufs = file.Runs(w.bufs, Frame(piece[m], t))
		}
		w.filled = (w.filled + luma.Box[:2].Volume()) % (p.Width * p.Height)
	}
	return w.out.Write(ctx, w.bufs...)
}

// Finish reports a video that no reader would accept.
func (w *Writer) Finish(context.Context) error {
	if w.bufs == nil {
		return ErrNoFrames
	}
	return nil
}

// Frames returns the frames that a view of a plane spans.
func Frames(v stream.View) stream.Span {
	if len(v.Box) == 2 {
		return stream.Span{Hi: 1}
	}
	return v.Box[2]
}

// Frame returns one of those frames, over x and y.
func Frame(v stream.View, t int) stream.View {
	if len(v.Box) == 2 {
		return v
	}
	return file.Slice(v, t)
}

// Cut returns some of the frames of a piece.
func Cut(piece []stream.View, frames stream.Span) []stream.View {
	cut := make([]stream.View, len(piece))
	for i, v := range piece {
		cut[i] = v.Sub(append(slices.Clone(v.Box[:len(v.Box)-1]), frames))
	}
	return cut
}

// element returns frame t of a member over t alone, or nil for member -1.
func element(piece []stream.View, member, t int) []byte {
	if member < 0 {
		return nil
	}
	v := piece[member]
	return v.Data[v.Offset(t):][:v.Stride[0]]
}
