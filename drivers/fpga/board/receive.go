package board

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// receive waits for more of the replies, and retires the commands that they complete.
func (c *Client) receive() {
	n, err := c.listen(c.traits.Patience)
	c.arrived += n
	for err == nil && c.head < c.tail && c.arrived >= replySize {
		var whole bool
		if whole, err = c.retire(c.at(c.head)); !whole {
			break
		}
	}
	if err != nil {
		c.recover(err)
	}
}

// listen waits for bytes. Silence is a glitch, until the board is out of time.
func (c *Client) listen(patience time.Duration) (int, error) {
	const poll = 50 * time.Millisecond // how soon the end of the context is noticed
	for {
		if c.ctx.Err() != nil {
			return 0, context.Cause(c.ctx)
		}
		n, err := c.link.Wait(min(poll, patience))
		now := time.Now()
		if c.advanced.IsZero() {
			c.advanced = now
		}
		if n > 0 || c.heard.IsZero() {
			c.heard = now
		}
		switch {
		case n > 0 || err != nil:
			return n, err
		case now.Sub(c.advanced) > c.traits.Timeout:
			return 0, c.silent()
		case now.Sub(c.heard) > patience:
			return 0, ErrGlitch
		}
	}
}

func (c *Client) silent() error {
	return fmt.Errorf("%w: no command was finished in %v", ErrSilent, c.traits.Timeout)
}

// late reports whether the board has finished no command for too long.
func (c *Client) late() bool {
	if c.advanced.IsZero() {
		c.advanced = time.Now()
	}
	return time.Since(c.advanced) > c.traits.Timeout
}

// retire checks the reply to the oldest command, whose header has arrived, and
// reports whether it was whole and sound.
func (c *Client) retire(cmd *command) (bool, error) {
	r, sound := parseReply(&cmd.reply)
	switch {
	case sound && r.stalled:
		return false, ErrStalled
	case !sound || r.op != cmd.op || r.next != cmd.seq()+1 || r.addr != cmd.addr:
		return false, ErrGlitch
	}
	size := replySize
	if cmd.op.fetches() {
		if size += cmd.size + crcSize; c.arrived < size {
			return false, nil
		}
		c.segments = cmd.payload.appendSegments(c.segments[:0], cmd.skip, cmd.size)
		if checksum(cmd.reply[:replyFields], c.segments) != le.Uint32(cmd.crc[:]) {
			return false, ErrGlitch
		}
	}
	c.arrived -= size
	cmd.done = true
	c.advance()
	return true, nil
}

// advance drops the oldest commands for as long as they are done.
func (c *Client) advance() {
	for ; c.head < c.tail && c.at(c.head).done; c.head++ {
		c.owed -= c.at(c.head).sent()
		c.at(c.head).payload = Rows{}
		c.heard, c.advanced = time.Time{}, time.Time{} // the caller may pause before it waits again
	}
}

// recover mends a glitch. Any other error ends the client.
func (c *Client) recover(err error) {
	for errors.Is(err, ErrGlitch) {
		c.resyncs++
		if err = c.synchronise(opSync); err == nil {
			err = c.resend()
		}
	}
	if err != nil {
		c.fail(err)
		_ = c.link.Reset() // so that it lets go of the caller's rows; the first error says more
	}
}

// padding ends any frame that the board may be in the middle of.
var padding [commandSize + MaxPayload + crcSize]byte

// synchronise repeats a sync or a reset until the board answers the latest one.
// It marks the commands that the board has run and that have nothing to fetch.
func (c *Client) synchronise(o op) error {
	for patience := c.traits.Patience; ; patience = min(2*patience, c.traits.Timeout) {
		if c.late() {
			return c.silent()
		}
		r, err := c.exchange(o, patience)
		switch {
		case errors.Is(err, ErrGlitch):
			continue
		case err != nil:
			return err
		case r.stalled:
			return ErrStalled
		}
		missed, unanswered := int(c.seq-r.next), 0
		for m := c.tail - 1; m >= c.head; m-- {
			if cmd := c.at(m); !cmd.done && cmd.numbered {
				unanswered++
				cmd.done = unanswered > missed && !cmd.op.fetches()
				cmd.numbered = false
			}
		}
		if missed > unanswered {
			return errors.New("the board has lost its place among the commands; it may have been reset")
		}
		c.seq, c.arrived, c.heard = r.next, 0, time.Time{}
		c.advance()
		return nil
	}
}

// exchange sends one sync or reset, and skips all that comes before its reply.
func (c *Client) exchange(o op, patience time.Duration) (reply, error) {
	if err := c.link.Reset(); err != nil {
		return reply{}, err
	}
	cmd := &c.control
	cmd.op, cmd.addr, c.heard = o, (cmd.addr+1)%(1<<16), time.Time{}
	cmd.encode(0)
	c.segments = append(c.segments[:0], padding[:], cmd.header[:])
	if err := c.link.Send(c.segments); err != nil {
		return reply{}, err
	}
	for have := 0; !c.late(); {
		c.segments = append(c.segments[:0], cmd.reply[have:])
		if err := c.link.Expect(c.segments); err != nil {
			return reply{}, err
		}
		for have < replySize {
			n, err := c.listen(patience)
			if err != nil {
				return reply{}, err
			}
			have += n
		}
		if r, sound := parseReply(&cmd.reply); sound && r.op == o && r.addr == cmd.addr {
			return r, nil
		}
		from := 1
		for from < replySize && cmd.reply[from]&^stalledBit != replyMark+byte(o) {
			from++
		}
		have = copy(cmd.reply[:], cmd.reply[from:])
	}
	return reply{}, c.silent()
}

// resend sends the commands that are not done, under new numbers.
func (c *Client) resend() error {
	for m := c.head; m < c.tail; m++ {
		if cmd := c.at(m); !cmd.done {
			if err := c.send(cmd); err != nil {
				return err
			}
		}
	}
	return nil
}
