package graph

import (
	"context"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// Trim returns a source of only some outermost positions of a Reader or a Feed,
// which it counts from 0. The span may run past the end.
func Trim(source Source, keep stream.Span) (Source, error) {
	t := trimmed{source.Layout(), keep}
	t.layout.Members = slices.Clone(t.layout.Members)
	for i, m := range t.layout.Members {
		t.layout.Members[i].Type = m.Type.WithElem(m.Type.Elem)
		if outer := &t.layout.Members[i].Type.Dims[len(m.Type.Dims)-1]; outer.Size <= keep.Lo {
			return nil, t.endsEarly(outer.Size)
		} else if outer.Size != stream.Open {
			outer.Size = min(outer.Size, keep.Hi) - keep.Lo
		}
	}
	switch source := source.(type) {
	case Reader:
		return trimmedReader{t, source}, nil
	case Feed:
		return &trimmedFeed{trimmed: t, whole: source}, nil
	}
	return nil, fmt.Errorf("only an input that is read here can be trimmed; give it as a file")
}

type trimmed struct {
	layout stream.Layout
	keep   stream.Span
}

func (t trimmed) Layout() stream.Layout { return t.layout }

func (t trimmed) endsEarly(length int) error {
	return fmt.Errorf("the input ends after %d frames, so it has no frame %d", length, t.keep.Lo)
}

// moved returns v with another span of its outermost dimension.
func moved(v stream.View, lo, n int) stream.View {
	v.Box = slices.Clone(v.Box)
	v.Box[len(v.Box)-1] = stream.Span{Lo: lo, Hi: lo + n}
	return v
}

type trimmedReader struct {
	trimmed
	whole Reader
}

func (r trimmedReader) Read(ctx context.Context, member int, dst stream.View) error {
	outer := dst.Box[len(dst.Box)-1]
	return r.whole.Read(ctx, member, moved(dst, r.keep.Lo+outer.Lo, outer.Len()))
}

type trimmedFeed struct {
	trimmed
	whole Feed
	at    int // in the whole
}

// Next reads what it skips into dst too.
func (f *trimmedFeed) Next(ctx context.Context, dst []stream.View) (int, error) {
	room := dst[0].Box[len(dst[0].Box)-1].Len()
	for f.at < f.keep.Lo {
		want := min(room, f.keep.Lo-f.at)
		if n, err := f.take(ctx, dst, want); err != nil {
			return 0, err
		} else if n < want {
			return 0, f.endsEarly(f.at)
		}
	}
	if f.at == f.keep.Hi {
		return 0, nil
	}
	n, err := f.take(ctx, dst, min(room, f.keep.Hi-f.at))
	if err == nil && f.at == f.keep.Lo {
		err = f.endsEarly(f.at)
	}
	return n, err
}

func (f *trimmedFeed) take(ctx context.Context, dst []stream.View, n int) (int, error) {
	views := make([]stream.View, len(dst))
	for i, v := range dst {
		views[i] = moved(v, f.at, n)
	}
	n, err := f.whole.Next(ctx, views)
	f.at += n
	return n, err
}
