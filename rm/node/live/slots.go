package live

import (
	"context"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// A Feed gives a stream to a job, from its start, as the named reader.
type Feed struct {
	*Stream
	Reader string
}

// Next implements graph.Feed.
func (f Feed) Next(ctx context.Context, dst []stream.View) (n int, err error) {
	asked := outerSpan(dst[0])
	for at := asked.Lo; at < asked.Hi; at += n {
		part := stream.Span{Lo: at, Hi: min(at+f.window, asked.Hi)}
		for member, v := range dst {
			if n, err = f.Demand(ctx, f.Reader, member, during(v, part)); err != nil {
				return 0, err
			}
		}
		if f.Release(f.Reader, at+n); n < part.Len() {
			return at + n - asked.Lo, nil
		}
	}
	return asked.Len(), nil
}

// A Writer gives a job's output to a stream, with what is selected at the origin.
type Writer struct {
	To *Stream

	origins []stream.Box // the first box of each member
	length  int
	begun   bool
}

// Begin implements graph.Writer.
func (w *Writer) Begin(l stream.Layout) error {
	if !slices.EqualFunc(l.Members, w.To.layout.Members, func(got, want stream.Member) bool {
		e, room := got.Type.Elem, want.Type.Elem
		return e.WithMax(0) == room.WithMax(0) && e.Max <= room.Max && got.Type.SameShape(want.Type)
	}) {
		return wire.Errorf(wire.ErrUsage, "the output is %v, but its live stream is %v", l.Members, w.To.layout.Members)
	}
	w.begun = true
	return nil
}

// Begun reports whether the job got as far as its work.
func (w *Writer) Begun() bool { return w.begun }

// Write implements graph.Writer.
func (w *Writer) Write(ctx context.Context, piece []stream.View) error {
	piece = slices.Clone(piece)
	for member, v := range piece {
		if len(w.origins) == member {
			w.origins = append(w.origins, slices.Clone(v.Box))
		}
		piece[member].Box = slices.Clone(v.Box)
		for d, first := range w.origins[member] {
			piece[member].Box[d] = stream.Span{Lo: v.Box[d].Lo - first.Lo, Hi: v.Box[d].Hi - first.Lo}
		}
	}
	span := outerSpan(piece[0])
	step := span.Len()
	if len(piece) > 1 { // a reader may need every member of a frame before it makes room
		step = 1
	}
	for at := span.Lo; at < span.Hi; at += step {
		for member, v := range piece {
			if err := w.To.Write(ctx, member, during(v, stream.Span{Lo: at, Hi: at + step})); err != nil {
				return err
			}
		}
	}
	w.length = span.Hi
	return nil
}

// End ends the stream where the output did.
func (w *Writer) End() error { return w.To.End(w.length) }

func outerSpan(v stream.View) stream.Span { return v.Box[len(v.Box)-1] }

// during returns the part of v in a span of its outermost dimension.
func during(v stream.View, span stream.Span) stream.View {
	return v.Sub(append(slices.Clone(v.Box[:len(v.Box)-1]), span))
}
