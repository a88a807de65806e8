package table

import (
	"context"
	"strconv"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// IsList reports whether a layout is one dimension of i64, such as positions gives.
func IsList(l stream.Layout) bool {
	t := l.Members[0].Type
	return len(l.Members) == 1 && len(t.Dims) == 1 && t.Elem.WithMax(stream.I64.Max) == stream.I64
}

// A List writes whole numbers, one to a line.
type List struct {
	Out  *file.Output
	text []byte
}

// Write takes the next numbers.
func (l *List) Write(ctx context.Context, piece []stream.View) error {
	l.text = l.text[:0]
	for _, n := range stream.Row[int64](piece[0], piece[0].Box[0].Lo) {
		l.text = append(strconv.AppendInt(l.text, n, 10), '\n')
	}
	return l.Out.Write(ctx, l.text)
}

// Finish has nothing to add.
func (*List) Finish(context.Context) error { return nil }
