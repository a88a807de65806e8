package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// maxPiece is the most samples that a client takes in a call from its node.
const maxPiece = 1 << 40

// receiveCall reads the rest of a call, and starts its handler.
func (c *Conn) receiveCall(h header, handler Handler) error {
	limit := uint64(maxPiece)
	if c.node {
		limit = MaxSamples
	}
	switch {
	case h.Send > limit || h.Receive > limit-h.Send:
		return fmt.Errorf("a call has more than the limit of %d bytes of samples", limit)
	case h.Shared > 0 && (c.node || c.shared == nil || h.Shared > sharedBytes || h.Shared-1+h.Send+h.Receive > sharedBytes):
		return errors.New("a call names shared memory that it may not")
	case c.node && !c.room.TryAcquire(h.weight()):
		return fmt.Errorf("it has more than the limit of %d calls, or %d bytes of them, under way", MaxCalls, maxHeld)
	}
	text, err := c.read(uint64(h.Text))
	if err != nil {
		return err
	}
	r := &Request{}
	if h.Shared > 0 {
		place := c.shared.data[h.Shared-1:]
		r.In, r.Out = place[:h.Send], place[h.Send:][:h.Receive]
	} else if r.In, err = c.read(h.Send); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c.life)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.handling[h.ID] != nil {
		cancel()
		return errors.New("two of its calls have one number")
	}
	c.handling[h.ID] = cancel
	c.running.Go(func() {
		if h.Shared == 0 {
			r.Out = make([]byte, h.Receive)
		}
		var e envelope
		var reply json.RawMessage
		first, args, _ := bytes.Cut(text, []byte("\n"))
		err := json.Unmarshal(first, &e)
		if err == nil {
			r.Op, r.Tags, r.Args = e.Op, e.Tags, args
			reply, err = handler(ctx, r)
		}
		c.mu.Lock()
		delete(c.handling, h.ID)
		c.mu.Unlock()
		cancel()
		c.answer(h, r.Out, reply, err)
		if r.Answered != nil {
			r.Answered()
		}
	})
	return nil
}

// answer sends the reply to a call.
func (c *Conn) answer(call header, samples, reply []byte, err error) {
	h := header{Kind: replyFrame, ID: call.ID}
	if len(reply) > MaxMessage {
		err = fmt.Errorf("the reply is longer than the limit of %d bytes", MaxMessage)
	}
	if err != nil {
		h.Kind = errorFrame
		reply, _ = json.Marshal(Portable(err)) // text and numbers always encode
	}
	if err != nil || call.Shared > 0 {
		samples = nil
	}
	if c.takeTurn(c.life) != nil {
		return
	}
	// The room is free before the client has the reply, but not while replies pile up.
	if c.node {
		c.room.Release(call.weight())
	}
	_ = c.write(h, reply, Bytes(samples)) // a failure has ended the connection
}
