package video

import (
	"context"
	"errors"
	"io"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// A Feed reads a video from a pipe, which need never end.
type Feed struct {
	pipe   *file.Pipe
	format Format
	layout stream.Layout
	size   int // of a frame's samples
	sums   bool
	keep   bool

	frames int
	ended  bool
	note   string
	bufs   [][]byte
}

// ReadHeader consumes the header of a Y4M stream.
func ReadHeader(ctx context.Context, pipe *file.Pipe) (Format, error) {
	head, err := pipe.PeekLine(ctx, maxHeader)
	if err != nil {
		return Format{}, err
	}
	format, n, err := parseHeader(head)
	pipe.Skip(n)
	return format, err
}

// NewFeed reads frames from a pipe that is past any header. With keep, a
// damaged video ends at its last whole frame.
func NewFeed(ctx context.Context, pipe *file.Pipe, format Format, keep bool) (*Feed, error) {
	f := &Feed{pipe: pipe, format: format, size: format.FrameSize(), keep: keep}
	first, err := f.peek(ctx)
	if errors.Is(err, io.EOF) {
		err = ErrNoFrames
	}
	if err != nil {
		return nil, err
	}
	f.sums = first.summed
	f.layout = format.Layout(stream.Open, f.sums)
	return f, nil
}

// Layout implements graph.Source.
func (f *Feed) Layout() stream.Layout { return f.layout }

// Note says what was dropped from a damaged video, if anything.
func (f *Feed) Note() string { return f.note }

// Next implements graph.Feed.
func (f *Feed) Next(ctx context.Context, dst []stream.View) (int, error) {
	frames, before := dst[0].Box[2], f.frames
	for t := frames.Lo; t < frames.Hi && !f.ended; t++ {
		err := f.frame(ctx, dst, t)
		if err == nil {
			f.frames++
			continue
		}
		f.ended = true
		if f.keep {
			f.note, err = salvage(err)
		}
		if !errors.Is(err, io.EOF) {
			return f.frames - before, err
		}
	}
	return f.frames - before, nil
}

// peek returns the next FRAME line, or io.EOF at a clean end.
func (f *Feed) peek(ctx context.Context) (line, error) {
	limit := maxLine
	if f.format.Raw {
		limit = 1
	}
	b, err := f.pipe.PeekLine(ctx, limit)
	switch {
	case err != nil:
		return line{}, err
	case len(b) == 0:
		return line{}, io.EOF
	case f.format.Raw:
		return line{}, nil
	}
	return parseLine(b, f.frames)
}

func (f *Feed) frame(ctx context.Context, dst []stream.View, t int) error {
	l, err := f.peek(ctx)
	if err == nil {
		err = l.check(f.frames, f.sums)
	}
	if err != nil {
		return err
	}
	f.pipe.Skip(l.size)
	planes := dst[:f.format.Planes]
	f.bufs = f.bufs[:0]
	for _, v := range planes {
		f.bufs = file.Runs(f.bufs, file.Slice(v, t))
	}
	n, err := f.pipe.Read(ctx, f.bufs)
	clear(f.bufs)
	if err != nil {
		return err
	}
	if n < f.size {
		return f.format.truncated(f.frames, n, f.size)
	}
	for p, v := range planes {
		if err := f.format.checkDepth(file.Slice(v, t), p, f.frames); err != nil {
			return err
		}
	}
	for m := len(planes); m < len(dst); m++ {
		l.store(f.layout.Members[m].Name, dst[m], t)
	}
	return nil
}
