// Package live holds a stream that some programs write while others demand it.
//
// Boxes are written in any order, and each element once. A demand waits until
// its box is written. The stream keeps a window of its outermost dimension, which
// moves on as its slowest reader releases positions, and a write beyond the
// window waits for that. A Stream is safe for concurrent use.
package live

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// mostBytes is more than any machine has, and far from overflow.
const mostBytes = 1 << 48

// A Stream is a live stream.
type Stream struct {
	layout stream.Layout
	window int

	mu      sync.Mutex
	changed chan struct{} // closed and replaced at each change
	rings   []ring        // by member
	floor   int           // the start of the window
	written int           // the end of the furthest write
	length  int
	readers map[string]int // what each has released
	err     error
}

// Size returns the bytes that New would take, or why it cannot make such a stream.
func Size(l stream.Layout, window int) (bytes int, err error) {
	if err := wire.CheckLayout(l); err != nil {
		return 0, err
	}
	length := l.Members[0].Type.Outer().Size
	for _, m := range l.Members {
		sizes := ringSizes(m.Type, window)
		if window < 0 || slices.Contains(sizes, stream.Open) || m.Type.Outer().Size != length {
			return 0, wire.Errorf(wire.ErrUsage, "a live stream needs one length, bounded inner dimensions, and a window if it is open; this is %v with a window of %d", m.Type, window)
		}
		elems := 1
		for _, n := range sizes {
			if n > (mostBytes-bytes)/m.Type.Elem.Size()/elems {
				return 0, wire.Errorf(wire.ErrUsage, "a window of %d of %v is too large to hold", window, m.Type)
			}
			elems *= n
		}
		bytes += elems*m.Type.Elem.Size() + elems/8
	}
	return bytes, nil
}

// New returns a stream with nothing written. Size must have accepted its arguments.
// A window of 0 holds all of it.
func New(l stream.Layout, window int) *Stream {
	s := &Stream{layout: l, changed: make(chan struct{}), readers: map[string]int{}, length: l.Members[0].Type.Outer().Size}
	for _, m := range l.Members {
		sizes := ringSizes(m.Type, window)
		s.rings, s.window = append(s.rings, newRing(m.Type.Elem, sizes)), sizes[len(sizes)-1]
	}
	return s
}

func ringSizes(t stream.Type, window int) []int {
	sizes := t.Sizes()
	if window > 0 {
		sizes[len(sizes)-1] = min(window, t.Outer().Size)
	}
	return sizes
}

// Layout returns the layout that the stream was made with.
func (s *Stream) Layout() stream.Layout { return s.layout }

// Window returns how many outermost positions it holds.
func (s *Stream) Window() int { return s.window }

// outer returns the outermost span of a box of a member.
func (s *Stream) outer(member int, box stream.Box) (stream.Span, error) {
	if t := s.layout.Members[member].Type; len(box) != len(t.Dims) || box.Empty() || !t.Box().Contains(box) {
		return stream.Span{}, wire.Errorf(wire.ErrUsage, "%v is not a part of %v", box, t)
	}
	return box[len(box)-1], nil
}

// Write writes a box. It skips what every reader has released. After an error,
// the start of a box that reached beyond the window may have been written.
func (s *Stream) Write(ctx context.Context, member int, v stream.View) error {
	rest, err := s.outer(member, v.Box)
	s.mu.Lock()
	defer s.mu.Unlock()
	for err == nil && !rest.Empty() {
		part := rest.Intersect(stream.Span{Lo: s.floor, Hi: s.floor + s.window})
		switch {
		case s.err != nil:
			err = s.err
		case rest.Hi > s.length:
			err = wire.Errorf(wire.ErrUsage, "%v lies past the end of the stream, at %d", v.Box, s.length)
		case rest.Hi <= s.floor:
			return nil
		case part.Empty():
			err = s.wait(ctx)
		case !s.rings[member].put(v, part):
			err = wire.Errorf(wire.ErrUsage, "part of %v is written already, and an element is written once", v.Box)
		default:
			rest.Lo, s.written = part.Hi, max(s.written, part.Hi)
			s.announce()
		}
	}
	return err
}

// Demand fills a box once it is written, and returns how many of its outermost
// positions there are, which is fewer than asked only at the end. From now on,
// the stream keeps what the reader has not released.
func (s *Stream) Demand(ctx context.Context, reader string, member int, v stream.View) (int, error) {
	asked, err := s.outer(member, v.Box)
	s.mu.Lock()
	defer s.mu.Unlock()
	for err == nil {
		part, from := asked.Intersect(stream.Span{Hi: s.length}), s.join(reader)
		switch {
		case s.err != nil:
			err = s.err
		case part.Empty():
			return 0, nil
		case part.Lo < from:
			err = wire.Errorf(wire.ErrUsage, "positions before %d of the stream are released, so %v is gone", from, v.Box)
		case part.Hi > from+s.window:
			err = wire.Errorf(wire.ErrUsage, "%v lies beyond the window of %d positions from %d; release earlier ones first", v.Box, s.window, from)
		case part.Hi <= s.floor+s.window && s.rings[member].get(v, part):
			return part.Len(), nil
		default:
			err = s.wait(ctx)
		}
	}
	return 0, err
}

// join returns what a reader has released. A new one starts at the window.
func (s *Stream) join(reader string) int {
	if _, known := s.readers[reader]; !known {
		s.readers[reader] = s.floor
	}
	return s.readers[reader]
}

// Release says that a reader will demand nothing before a position.
func (s *Stream) Release(reader string, at int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers[reader] = max(s.join(reader), min(at, stream.Open))
	s.advance()
}

// Leave says that a reader will demand nothing more.
func (s *Stream) Leave(reader string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.readers, reader)
	s.advance()
}

func (s *Stream) advance() {
	if len(s.readers) == 0 {
		return
	}
	if floor := slices.Min(slices.Collect(maps.Values(s.readers))); floor > s.floor {
		for _, r := range s.rings {
			r.erase(stream.Span{Lo: s.floor, Hi: min(floor, s.floor+s.window)})
		}
		s.floor = floor
		s.announce()
	}
}

// End gives an open stream its length.
func (s *Stream) End(length int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.length != stream.Open && length != s.length:
		return wire.Errorf(wire.ErrUsage, "the stream ends at %d, so it cannot end at %d", s.length, length)
	case length < s.written || length >= stream.Open:
		return wire.Errorf(wire.ErrUsage, "the stream is written up to %d, so it cannot end at %d", s.written, length)
	}
	s.length = length
	s.announce()
	return nil
}

// Close frees the stream. Every write and demand fails with the first cause.
func (s *Stream) Close(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err, s.rings = cause, nil
		s.announce()
	}
}

// Closed reports whether the stream has been freed.
func (s *Stream) Closed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err != nil
}

func (s *Stream) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Stream) wait(ctx context.Context) error {
	changed := s.changed
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
