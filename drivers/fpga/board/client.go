package board

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga/image"
)

// The ways in which a board fails, besides those of its bus.
var (
	ErrSilent  = drivers.ErrSilent
	ErrStalled = errors.New("the core has stalled: it takes or gives fewer bytes than were queued for it")
)

// A Client commands one shell. Commands act as if each finished before the next
// began, but many are under way at once: a call only queues, and blocks when the
// credit is spent. The first error ends the client, and Wait or Flush returns it.
//
// A command that waits for a walk holds up those behind it. So queue a drain
// before anything that waits for its feed, and read a result some steps later.
type Client struct {
	ctx    context.Context
	link   Link
	traits Traits
	id     Identity
	err    error

	ring       [MaxCommands]command
	head, tail Mark // of the unanswered commands
	seq        uint8
	owed       int // bytes of those commands
	arrived    int // bytes of their replies
	queues     [2]queue

	heard, advanced time.Time // when a byte came last, and when a command was answered; zero restarts either
	resyncs         int
	control         command // a sync or a reset

	segments [][]byte
	status   [statusSize]byte
}

// A Mark is a place among the commands of a client.
type Mark int

// Open resets the shell at the end of a link and asks what it is. ctx bounds
// the client's whole life. A client holds nothing that needs closing.
func Open(ctx context.Context, link Link) (*Client, error) {
	c := &Client{ctx: ctx, link: link, traits: link.Traits()}
	c.traits.Patience = cmp.Or(c.traits.Patience, time.Second)
	c.traits.Timeout = cmp.Or(c.traits.Timeout, 10*time.Second)
	c.control.addr = rand.IntN(1 << 16) // unlike any token that an earlier client left on the way
	c.id.Credit = minCredit
	c.err = c.synchronise(opReset)
	c.advanced = time.Time{}
	if _, err := c.Counters(); err != nil {
		return nil, err
	}
	c.id = parseIdentity(&c.status)
	if c.id.Version != image.Protocol || c.id.Credit < minCredit || c.id.Credit > MaxCredit {
		return nil, fmt.Errorf("the board speaks protocol %d with a credit of %d, and this program protocol %d; load a newer image", c.id.Version, c.id.Credit, image.Protocol)
	}
	return c, nil
}

const minCredit = 256

// Identity returns what the shell said when it was opened.
func (c *Client) Identity() Identity { return c.id }

// Resyncs returns how often the client has had to recover.
func (c *Client) Resyncs() int { return c.resyncs }

// Write copies rows to board memory. They must not change until it is answered.
func (c *Client) Write(addr int, rows Rows) { c.transfer(opWrite, addr, rows) }

// Read copies board memory to rows, which hold nothing of use until it is answered.
func (c *Client) Read(addr int, rows Rows) { c.transfer(opRead, addr, rows) }

// Start gives the core new parameters and a start, and then feeds it.
func (c *Client) Start(params Params, w Walk) { c.walk(opFeed, w, &params) }

// Feed sends the bytes of a walk to the core.
func (c *Client) Feed(w Walk) { c.walk(opFeed, w, nil) }

// Drain stores the core's next bytes along a walk.
func (c *Client) Drain(w Walk) { c.walk(opDrain, w, nil) }

// Mark returns the place after the latest command.
func (c *Client) Mark() Mark { return c.tail }

// Wait returns when all commands before m are answered. Their walks may go on.
func (c *Client) Wait(m Mark) error {
	for c.err == nil && c.head < min(m, c.tail) {
		c.receive()
	}
	return c.err
}

// Flush returns when all commands are answered and all walks have finished.
func (c *Client) Flush() error {
	c.issue(command{op: opWrite, after: [2]int{c.queues[feeds].issued, c.queues[drains].issued}})
	return c.Wait(c.tail)
}

// Counters reads the shell's counters, once all commands are answered.
func (c *Client) Counters() (Counters, error) {
	c.issue(command{op: opStatus, payload: Bytes(c.status[:]), size: statusSize})
	if err := c.Wait(c.tail); err != nil {
		return Counters{}, err
	}
	return parseCounters(&c.status), nil
}

func (c *Client) transfer(o op, addr int, rows Rows) {
	size := rows.Len * rows.Count
	if !rows.valid() || addr < 0 || addr+size > c.id.Memory {
		c.fail(fmt.Errorf("%d rows of %d bytes at address %d do not fit their buffer, or the board's %d bytes", rows.Count, rows.Len, addr, c.id.Memory))
		return
	}
	if rows.Stride == rows.Len {
		rows = Bytes(rows.Data[:size])
	}
	for skip := 0; skip < size && c.err == nil; {
		n := min(size-skip, MaxPayload)
		if g := c.traits.Granule; o == opWrite {
			n = min(n, c.id.Credit/2-commandSize-crcSize) // so that one frame travels while another runs
		} else if g > 0 && rows.Len > g && rows.Len%g != 0 {
			n = min(n, rows.Len-skip%rows.Len)
		}
		e := extent{addr + skip, addr + skip + n}
		c.issue(command{op: o, addr: e.lo, after: c.order(e, o == opWrite), payload: rows, skip: skip, size: n})
		skip += n
	}
}

func (c *Client) walk(o op, w Walk, params *Params) {
	e, ok := w.extent()
	if !ok || e.lo < 0 || e.hi > c.id.Memory {
		c.fail(fmt.Errorf("a walk from address %d with counts %d and strides %d is empty, or leaves the board's %d bytes", w.Addr, w.Count, w.Stride, c.id.Memory))
		return
	}
	cmd, own := command{op: o, after: c.order(e, o == opDrain), size: walkSize}, int(o-opFeed)
	cmd.after[own] = c.queues[own].issued - queueSize + 1 // a queue keeps its own order, and needs only a free place
	w.encode(&cmd.walk, params)
	c.issue(cmd)
	c.queues[own].push(e)
}

// order returns the walks that must finish before a command reads or changes e.
// Before a change it also waits for reads of e, which may have to be repeated.
func (c *Client) order(e extent, changes bool) (after [2]int) {
	after[drains] = c.queues[drains].before(e)
	if !changes {
		return after
	}
	after[feeds] = c.queues[feeds].before(e)
	for m := c.tail; m > c.head; m-- {
		if r := c.at(m - 1); r.op == opRead && e.overlaps(extent{r.addr, r.addr + r.size}) {
			c.fail(c.Wait(m))
			break
		}
	}
	return after
}

func (c *Client) at(m Mark) *command { return &c.ring[m%MaxCommands] }

func (c *Client) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// issue sends a command as soon as there is credit for it.
func (c *Client) issue(cmd command) {
	for c.err == nil && (c.tail-c.head == MaxCommands || c.owed+cmd.sent() > c.id.Credit) {
		c.receive()
	}
	if c.err != nil {
		return
	}
	for q := range cmd.after {
		cmd.after[q] = max(cmd.after[q], c.queues[q].finished()) // near enough to compare modulo 256
	}
	slot := c.at(c.tail)
	*slot = cmd
	if cmd.op == opFeed || cmd.op == opDrain {
		slot.payload = Bytes(slot.walk[:])
	}
	c.tail++
	c.owed += cmd.sent()
	if err := c.send(slot); err != nil {
		c.recover(err)
	}
}

// send numbers a command, and gives the link its frame and the places for its reply.
func (c *Client) send(cmd *command) error {
	cmd.encode(c.seq)
	cmd.numbered = true
	c.seq++
	c.segments = append(c.segments[:0], cmd.reply[:], cmd.header[:])
	c.segments = append(cmd.payload.appendSegments(c.segments, cmd.skip, cmd.size), cmd.crc[:])
	s := c.segments
	if err := c.link.Expect(s[:1]); err != nil {
		return err
	}
	switch {
	case cmd.op.fetches():
		if err := c.link.Expect(s[2:]); err != nil {
			return err
		}
	case cmd.size > 0:
		le.PutUint32(cmd.crc[:], checksum(cmd.header[:commandFields], s[2:len(s)-1]))
		return c.link.Send(s[1:])
	}
	return c.link.Send(s[1:2])
}
