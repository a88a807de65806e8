package wire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/accelnode/accelnode/host/stream"
)

// A Conn is one end of a connection.
type Conn struct {
	conn   net.Conn
	peer   string        // for errors
	node   bool          // this end is the node's, which enforces the limits
	stall  time.Duration // at the node's end
	shared *shared

	life context.Context
	fail context.CancelCauseFunc

	in    *bufio.Reader
	heard atomic.Bool
	out   *bufio.Writer
	turn  chan struct{} // held while a frame is written

	// room holds the client's calls that are under way. Both ends count them, so
	// that a client waits where the node would drop it.
	room *semaphore.Weighted

	mu       sync.Mutex
	calls    uint64
	pending  map[uint64]*pending
	handling map[uint64]context.CancelFunc
	running  sync.WaitGroup
}

// A header starts each frame, in little-endian binary. Then come its JSON, and
// any samples that are not in shared memory.
type header struct {
	Kind, Text uint32 // Text is the size of the JSON
	ID         uint64 // of the call
	// Send is the size of the frame's samples, and Receive that of its reply's.
	Send, Receive uint64
	Shared        uint64 // 1 more than their place in shared memory, or 0
}

const headerSize = 40

// The kinds of frame.
const (
	callFrame = iota + 1
	replyFrame
	errorFrame
	cancelFrame
	pingFrame // from the node
	pongFrame
)

// piece is the most that is read or written at once, between looks at the clock.
const piece = 256 << 10

func newConn(conn net.Conn, peer string) *Conn {
	c := &Conn{
		conn: conn, peer: peer, turn: make(chan struct{}, 1), room: semaphore.NewWeighted(maxHeld),
		pending: map[uint64]*pending{}, handling: map[uint64]context.CancelFunc{},
	}
	c.in, c.out = bufio.NewReaderSize(watched{c}, 16<<10), bufio.NewWriterSize(watched{c}, 16<<10)
	c.life, c.fail = context.WithCancelCause(context.Background())
	return c
}

// Serve reads from the connection, and passes calls to h, until it is closed or
// broken. It returns the cause once every handler has returned.
func (c *Conn) Serve(h Handler) error {
	context.AfterFunc(c.life, func() { _ = c.conn.Close() })
	if c.node {
		c.running.Go(c.watch)
	}
	for c.life.Err() == nil {
		if err := c.receive(h); err != nil {
			c.lose(err)
		}
	}
	_ = c.conn.Close()
	c.running.Wait()
	c.shared.close()
	return context.Cause(c.life)
}

// Close ends the connection. Calls under way fail with cause.
func (c *Conn) Close(cause error) { c.fail(cause) }

// lose ends the connection after an error in reading or writing.
func (c *Conn) lose(err error) {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.ECONNRESET):
		c.fail(Errorf(ErrLost, "%s closed the connection", c.peer))
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.fail(Errorf(ErrLost, "%s stalled: it answered nothing for %v", c.peer, c.stall))
	default:
		c.fail(Errorf(ErrLost, "the connection to %s broke: %v", c.peer, err))
	}
}

// watch drops a client that is silent while the node waits for it. One that is
// alive answers pings, however long its pipes block. It counts ticks, which
// unlike a clock stand still while the node is suspended.
func (c *Conn) watch() {
	const ticks = 4
	ticker := time.NewTicker(c.stall / ticks)
	defer ticker.Stop()
	for silent := 0; silent <= ticks; silent++ {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		awaited := len(c.pending) > 0
		c.mu.Unlock()
		if c.heard.Swap(false) || !awaited {
			silent = 0
		} else {
			c.running.Go(func() { c.signal(pingFrame, 0) })
		}
	}
	c.lose(os.ErrDeadlineExceeded)
}

// watched is the socket, with signs of life noted and a limit on each write.
type watched struct{ *Conn }

func (w watched) Read(b []byte) (int, error) {
	n, err := w.conn.Read(b)
	w.heard.Store(true)
	return n, err
}

func (w watched) Write(b []byte) (done int, err error) {
	for done < len(b) && err == nil {
		if w.node {
			_ = w.conn.SetWriteDeadline(time.Now().Add(w.stall)) // the write reports a closed connection
		}
		var n int
		n, err = w.conn.Write(b[done:min(done+piece, len(b))])
		if done += n; len(b) > piece { // a slow link is no stall
			w.heard.Store(true)
		}
	}
	return done, err
}

// signal sends a frame that is only a header.
func (c *Conn) signal(kind uint32, id uint64) {
	if c.takeTurn(c.life) == nil {
		_ = c.write(header{Kind: kind, ID: id}, nil, nil) // a failure has ended the connection
	}
}

// takeTurn waits for the right to call write once.
func (c *Conn) takeTurn(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.life.Done():
		return context.Cause(c.life)
	}
}

// write sends a frame, and gives up the turn. An error ends the connection.
func (c *Conn) write(h header, text []byte, samples []stream.View) error {
	defer func() { <-c.turn }()
	h.Text = uint32(len(text))
	start, _ := binary.Append(c.out.AvailableBuffer(), binary.LittleEndian, &h) // it has a fixed size
	// The writer keeps errors for Flush.
	_, _ = c.out.Write(start)
	_, _ = c.out.Write(text)
	for run := range Runs(samples...) {
		_, _ = c.out.Write(run)
	}
	if err := c.out.Flush(); err != nil {
		c.lose(err)
		return context.Cause(c.life)
	}
	return nil
}

// receive takes one frame. It never waits for a handler or for a write.
func (c *Conn) receive(handler Handler) error {
	start, err := c.read(headerSize)
	if err != nil {
		return err
	}
	var h header
	_, _ = binary.Decode(start, binary.LittleEndian, &h) // it has that size
	if h.Text > MaxMessage {
		return fmt.Errorf("it sent a message of %d bytes, and the limit is %d", h.Text, MaxMessage)
	}
	switch {
	case h.Kind == callFrame:
		return c.receiveCall(h, handler)
	case h.Kind == replyFrame || h.Kind == errorFrame:
		return c.receiveReply(h)
	case h.Kind == cancelFrame:
		c.mu.Lock()
		defer c.mu.Unlock()
		if cancel := c.handling[h.ID]; cancel != nil {
			cancel()
		}
	case h.Kind == pingFrame && !c.node:
		c.running.Go(func() { c.signal(pongFrame, 0) })
	case h.Kind != pongFrame:
		return errors.New("it does not speak the protocol")
	}
	return nil
}

func (c *Conn) read(n uint64) ([]byte, error) {
	b := make([]byte, n)
	_, err := io.ReadFull(c.in, b)
	return b, err
}

// An envelope is the first line of a call's JSON. Its arguments follow.
type envelope struct {
	Op   string   `json:"op"`
	Tags []string `json:"tags,omitempty"`
}

// weight returns how much of a connection's room a client's call takes.
func (h header) weight() int64 {
	return max(int64(h.Text)+int64(h.Send+h.Receive), maxHeld/MaxCalls)
}
