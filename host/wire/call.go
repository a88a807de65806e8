package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/stream"
)

// grace is how long a frame may go on once its call has been given up.
const grace = 5 * time.Second

// A pending call holds its room and its shared memory until the reply comes,
// even if the caller has left.
type pending struct {
	header
	place stream.Span
	views []stream.View // to receive

	mu   sync.Mutex
	left bool // the caller has, so the views are not to be touched

	done  chan struct{}
	reply json.RawMessage
	err   error
}

func (c *Conn) call(ctx context.Context, op string, args json.RawMessage, x Extras) (json.RawMessage, error) {
	text, err := json.Marshal(envelope{op, x.Tags})
	if err != nil {
		return nil, err
	}
	text = slices.Concat(text, []byte("\n"), args)
	send, receive := PackedSize(x.Send), PackedSize(x.Receive)
	if len(text) > MaxMessage || !c.node && send+receive > MaxSamples {
		return nil, Errorf(ErrUsage, "this %s has %d bytes of arguments and %d of samples, and the limits are %d and %d", op, len(text), send+receive, MaxMessage, MaxSamples)
	}
	p := &pending{views: x.Receive, done: make(chan struct{})}
	p.header = header{Kind: callFrame, Text: uint32(len(text)), Send: uint64(send), Receive: uint64(receive)}
	if err := c.start(ctx, p, text, x.Send); err != nil {
		return nil, err
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		p.leave()
		go c.signal(cancelFrame, p.ID)
		return nil, context.Cause(ctx)
	case <-c.life.Done():
		p.leave()
		select {
		case <-p.done: // the reply came just before the end
		default:
			return nil, context.Cause(c.life)
		}
	}
	return p.reply, p.err
}

func (p *pending) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left = true
}

// start sends a call.
func (c *Conn) start(ctx context.Context, p *pending, text []byte, samples []stream.View) error {
	if c.node {
		p.place = c.shared.take(int(p.Send + p.Receive))
	} else if err := c.takeRoom(ctx, p.weight()); err != nil {
		return err
	}
	if !p.place.Empty() {
		c.shared.each(p.place.Lo, samples, func(run, place []byte) { copy(place, run) })
		p.Shared, samples = uint64(p.place.Lo+1), nil
	}
	if err := c.takeTurn(ctx); err != nil {
		c.release(p)
		return err
	}
	c.mu.Lock()
	c.calls++
	p.ID, c.pending[c.calls] = c.calls, p
	c.mu.Unlock()
	sent := make(chan struct{})
	defer close(sent)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-sent:
		case <-time.After(grace):
			c.fail(Errorf(ErrLost, "%s did not take the rest of a call that was given up", c.peer))
		}
	})()
	err := c.write(p.header, text, samples)
	if err != nil {
		p.leave()
	}
	return err
}

func (c *Conn) takeRoom(ctx context.Context, weight int64) error {
	if c.room.TryAcquire(weight) {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })()
	if c.room.Acquire(ctx, weight) != nil {
		return context.Cause(ctx)
	}
	return nil
}

func (c *Conn) release(p *pending) {
	if c.node {
		c.shared.release(p.place)
	} else {
		c.room.Release(p.weight())
	}
}

// receiveReply reads the rest of a reply, and wakes its caller.
func (c *Conn) receiveReply(h header) error {
	c.mu.Lock()
	p := c.pending[h.ID]
	c.mu.Unlock()
	if p == nil {
		return errors.New("it answered a call that was not made")
	}
	text, err := c.read(uint64(h.Text))
	switch {
	case err != nil:
	case h.Kind == errorFrame:
		e := &Error{}
		p.err, err = e, json.Unmarshal(text, e)
	default:
		p.reply, err = text, c.receiveSamples(p)
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	delete(c.pending, h.ID)
	c.mu.Unlock()
	c.release(p)
	close(p.done)
	return nil
}

// receiveSamples fills the views of a call. It never waits for the peer while it
// holds them, so a caller can always leave at once.
func (c *Conn) receiveSamples(p *pending) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	rest := int(p.Receive)
	if p.Shared > 0 {
		if !p.left {
			c.shared.each(p.place.Lo+int(p.Send), p.views, func(run, place []byte) { copy(run, place) })
		}
		return nil
	}
	if !p.left && rest > 0 {
		buf, have := make([]byte, min(rest, piece)), []byte(nil)
		for run := range Runs(p.views...) {
			for len(run) > 0 && !p.left {
				if len(have) == 0 {
					p.mu.Unlock()
					n, err := c.in.Read(buf[:min(rest, len(buf))])
					if p.mu.Lock(); err != nil {
						return err
					}
					have, rest = buf[:n], rest-n
					continue
				}
				n := copy(run, have)
				run, have = run[n:], have[n:]
			}
			if p.left {
				break
			}
		}
	}
	_, err := io.CopyN(io.Discard, c.in, int64(rest))
	return err
}
