package spread

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/mem"
)

// chunkBytes is how much is read of a feed at a time, unless its frames are live.
const chunkBytes = 256 << 10

var errDropped = errors.New("that part of the input is no longer kept")

// A tape keeps the part of a stream that comes in order and may still be read. It is
// a graph.Reader of that part, and its cursors are feeds. It is safe for concurrent use.
type tape struct {
	layout stream.Layout
	bin    *mem.Bin
	// more brings in some more, or returns once changed is closed.
	more func(ctx context.Context, changed <-chan struct{}) error
	// Positions outside wanted are never given, and never read.
	wanted stream.Span

	slot    string
	feed    graph.Feed // if it is an input
	reading chan struct{}
	told    int // positions that the job's pump has taken note of

	mu      sync.RWMutex
	chunks  []chunk
	known   int // positions that have come
	ended   bool
	err     error // what comes after those
	changed chan struct{}
	// floor is the first position that is read by box, and dropped the first that is kept.
	floor, dropped int
	cursors        []*cursor
}

type chunk struct {
	views []stream.View
	block *mem.Block
}

func outer(b stream.Box) stream.Span { return b[len(b)-1] }

// withOuter returns a copy of a box with another outermost span.
func withOuter(b stream.Box, s stream.Span) stream.Box { return append(slices.Clone(b[:len(b)-1]), s) }

func newTape(layout stream.Layout, bin *mem.Bin, wanted stream.Span) *tape {
	return &tape{layout: layout, bin: bin, wanted: wanted, known: wanted.Lo, changed: make(chan struct{})}
}

// record returns a tape that reads a feed.
func record(slot string, feed graph.Feed, bin *mem.Bin) *tape {
	t := newTape(feed.Layout(), bin, stream.Span{Hi: stream.Open})
	t.slot, t.feed, t.reading = slot, feed, make(chan struct{}, 1)
	t.more = func(ctx context.Context, changed <-chan struct{}) error {
		return t.inTurn(ctx, changed, func() { t.pump(ctx) })
	}
	return t
}

// inTurn calls read once no one else reads the feed, unless the tape changes first.
func (t *tape) inTurn(ctx context.Context, changed <-chan struct{}, read func()) error {
	select {
	case t.reading <- struct{}{}:
		if _, _, now, _ := t.state(); now == changed {
			read()
		}
		<-t.reading
	case <-changed:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// pump reads a chunk of the feed.
func (t *tape) pump(ctx context.Context) {
	known, _, _, _ := t.state()
	first, each := t.layout.Members[0].Type, 0
	for _, m := range t.layout.Members {
		each += m.Type.Box()[:len(m.Type.Dims)-1].Volume() * m.Type.Elem.Size()
	}
	span := stream.Span{Lo: known, Hi: min(known+max(chunkBytes/each, 1), first.Outer().Size)}
	if len(first.Dims) > 2 && first.Outer().Size == stream.Open {
		span.Hi = known + 1 // a frame from a pipe must not wait for the next
	}
	var boxes []stream.Box
	for _, m := range t.layout.Members {
		boxes = append(boxes, withOuter(m.Type.Box(), span))
	}
	c, err := t.newChunk(boxes)
	if err != nil {
		t.end(known, err)
		return
	}
	t.take(ctx, c)
}

// take fills a chunk from the feed, and keeps it if it has a block.
func (t *tape) take(ctx context.Context, c chunk) {
	span, size := outer(c.views[0].Box), t.layout.Members[0].Type.Outer().Size
	n, err := t.feed.Next(ctx, c.views)
	if err == nil && n < span.Len() && size != stream.Open {
		err = fmt.Errorf("input %q ends after %d of %d frames: %w", t.slot, span.Lo+n, size, io.ErrUnexpectedEOF)
	}
	if err != nil {
		c.block.Free()
		t.end(span.Lo, err)
		return
	}
	t.change(func() {
		if t.known, t.ended = span.Lo+n, n < span.Len() || span.Hi == size; c.block != nil {
			t.keep(c)
		}
	})
}

func (t *tape) newChunk(boxes []stream.Box) (c chunk, err error) {
	const align = 64 // for the lanes of any element
	offsets := make([]int, len(boxes)+1)
	for i, box := range boxes {
		offsets[i+1] = offsets[i] + stream.CeilDiv(box.Volume()*t.layout.Members[i].Type.Elem.Size(), align)*align
	}
	if c.block, err = t.bin.Take(offsets[len(boxes)]); err != nil {
		return c, err
	}
	for i, box := range boxes {
		c.views = append(c.views, cut.View(t.layout.Members[i].Type.Elem, box, c.block.Bytes[offsets[i]:]))
	}
	return c, nil
}

func (t *tape) keep(c chunk) {
	c.block.Rest()
	t.chunks = append(t.chunks, c)
}

// Begin and Write make a tape a graph.Writer of whole positions.
func (t *tape) Begin(stream.Layout) error { return nil }

func (t *tape) Write(_ context.Context, piece []stream.View) error {
	c, err := t.newChunk([]stream.Box{piece[0].Box})
	if err == nil {
		stream.Copy(c.views[0], piece[0])
		t.change(func() {
			t.known = outer(piece[0].Box).Hi
			t.keep(c)
		})
	}
	return err
}

// end says that there are so many positions, and then perhaps an error.
func (t *tape) end(known int, err error) {
	t.change(func() { t.known, t.ended, t.err = known, err == nil, err })
}

// release says that no box before a position will be read.
func (t *tape) release(floor int) { t.change(func() { t.floor = max(t.floor, floor) }) }

// change edits the tape, frees what no one needs, and wakes those who wait for more.
func (t *tape) change(edit func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.known
	edit()
	need := t.floor
	for _, c := range t.cursors {
		need = min(need, c.at)
	}
	for len(t.chunks) > 0 && outer(t.chunks[0].views[0].Box).Hi <= need {
		t.dropped = outer(t.chunks[0].views[0].Box).Hi
		t.chunks[0].block.Free()
		t.chunks = t.chunks[1:]
	}
	if t.known != known || t.ended || t.err != nil {
		close(t.changed)
		t.changed = make(chan struct{})
	}
}

func (t *tape) state() (known int, ended bool, changed <-chan struct{}, err error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.known, t.ended, t.changed, t.err
}

// reach waits until n positions have come, or all of them, and returns how many have.
func (t *tape) reach(ctx context.Context, n int) (known int, ended bool, err error) {
	for {
		known, ended, changed, err := t.state()
		if known >= n || ended {
			return known, ended, nil
		}
		if err == nil {
			err = t.more(ctx, changed)
		}
		if err != nil {
			return known, false, err
		}
	}
}

func (t *tape) Layout() stream.Layout { return t.layout }

func (t *tape) Read(_ context.Context, member int, dst stream.View) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if span := outer(dst.Box); span.Lo < t.dropped || span.Hi > t.known {
		return errDropped
	}
	t.copy(member, dst)
	return nil
}

// copy fills what the tape has of a view. The caller holds the lock.
func (t *tape) copy(member int, dst stream.View) {
	span := outer(dst.Box)
	first, _ := slices.BinarySearchFunc(t.chunks, span.Lo+1, func(c chunk, at int) int { return outer(c.views[0].Box).Hi - at })
	for _, c := range t.chunks[first:] {
		if outer(c.views[0].Box).Lo >= span.Hi {
			break
		}
		stream.Copy(dst, c.views[member])
		c.block.Rest()
	}
}

// A cursor is a feed of a tape. It leaves the positions that the tape no longer had
// when it was made, and those that are not wanted, as they are.
type cursor struct {
	*tape
	at int // the tape's lock guards it
}

func (t *tape) cursor() graph.Feed {
	c := &cursor{tape: t}
	t.change(func() { t.cursors = append(t.cursors, c) })
	return struct{ graph.Feed }{c} // which hides Read
}

func (c *cursor) Next(ctx context.Context, dst []stream.View) (int, error) {
	span := outer(dst[0].Box)
	n, through := span.Len(), false
	c.mu.RLock()
	alone, changed := c.feed != nil && c.floor == stream.Open && c.known == span.Lo && !c.ended && c.err == nil, c.changed
	c.mu.RUnlock()
	if alone { // no one else will read it, so it needs no copy
		if err := c.inTurn(ctx, changed, func() {
			through = true
			c.take(ctx, chunk{views: dst})
		}); err != nil {
			return 0, err
		}
	}
	known, ended, err := c.reach(ctx, min(span.Hi, c.wanted.Hi))
	if err != nil {
		return 0, err
	}
	if ended && c.layout.Members[0].Type.Outer().Size == stream.Open {
		n = span.Intersect(stream.Span{Hi: known}).Len()
	}
	c.mu.RLock()
	for member := 0; member < len(dst) && !through; member++ {
		c.copy(member, dst[member])
	}
	c.mu.RUnlock()
	c.change(func() { c.at = span.Hi })
	return n, nil
}
