package board

import (
	"context"
	"errors"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/image"
)

// A nod is a link that agrees to everything at once. The tests of package sim
// have the real shell; these are of what the client does by itself.
type nod struct {
	status   [statusSize]byte
	expected Segments
	replies  []byte
	seq      uint8
	owed     int // bytes sent since the last Wait
	mostOwed int
	mute     bool
	garble   []byte // is XORed into the replies
}

func newNod(m *image.Manifest) *nod {
	n := &nod{status: [statusSize]byte{image.Protocol, 13, 0xFF, 0x03}}
	for i, b := range m.Build() {
		n.status[identitySize-1-i] = b
	}
	return n
}

func (n *nod) Traits() Traits {
	return Traits{Patience: time.Millisecond, Timeout: map[bool]time.Duration{false: time.Minute, true: 20 * time.Millisecond}[n.mute]}
}

var zeros [MaxPayload]byte

func (n *nod) Send(segments [][]byte) error {
	h := segments[0]
	if len(h) == len(padding) {
		h = segments[1]
	} else {
		for _, s := range segments {
			n.owed += len(s)
		}
		n.mostOwed = max(n.mostOwed, n.owed)
		n.seq++
	}
	o, at := op(h[0]&7), len(n.replies)
	n.replies = append(n.replies, replyMark+byte(o), n.seq, h[4], h[5])
	sum := crc32.ChecksumIEEE(n.replies[at:])
	n.replies = le.AppendUint32(n.replies, sum)
	if o.fetches() {
		payload := zeros[:le.Uint16(h[6:])]
		if o == opStatus {
			payload = n.status[:]
		}
		n.replies = le.AppendUint32(append(n.replies, payload...), crc32.Update(sum, crc32.IEEETable, payload))
	}
	for ; at < len(n.replies) && len(n.garble) > 0; at, n.garble = at+1, n.garble[1:] {
		n.replies[at] ^= n.garble[0]
	}
	return nil
}

func (n *nod) Expect(segments [][]byte) error {
	n.expected.Push(segments)
	return nil
}

func (n *nod) Wait(time.Duration) (int, error) {
	if n.mute {
		return 0, nil
	}
	stored := n.expected.Fill(n.replies)
	n.replies, n.owed = n.replies[:copy(n.replies, n.replies[stored:])], 0
	return stored, nil
}

func (n *nod) Reset() error {
	n.expected.Clear()
	n.owed = 0
	return nil
}

func open(t testing.TB, n *nod) *Client {
	c, err := Open(t.Context(), n)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// step is the commands of one tile.
func step(c *Client, buffer []byte) {
	c.Write(0, Rows{Data: buffer, Len: 48, Stride: 64, Count: 32})
	c.Drain(Span(4096, 8))
	c.Start(Params{1}, Walk{Count: [4]int{32, 48}, Stride: [4]int{48, 1}})
	c.Read(4096, Bytes(buffer[2048:2056]))
}

func TestCommandsKeepWithinTheCreditAndAllocateNothing(t *testing.T) {
	n := newNod(&image.Manifest{})
	c, buffer := open(t, n), make([]byte, 4096)
	if allocations := testing.AllocsPerRun(200, func() { step(c, buffer) }); allocations != 0 {
		t.Errorf("%g allocations for each tile", allocations)
	}
	if err := c.Flush(); err != nil || n.mostOwed > c.Identity().Credit || n.mostOwed <= c.Identity().Credit/2 {
		t.Errorf("%d bytes were unanswered at most; the error is %v", n.mostOwed, err)
	}
}

// A read whose reply is lost is sent again, and must then find the same bytes.
func TestNothingChangesMemoryUnderAnUnansweredRead(t *testing.T) {
	for i, change := range []func(*Client){
		func(c *Client) { c.Write(107, Bytes(make([]byte, 8))) },
		func(c *Client) { c.Drain(Span(93, 8)) },
	} {
		c := open(t, newNod(&image.Manifest{}))
		c.Read(100, Bytes(make([]byte, 8)))
		read := c.Mark()
		if c.Write(108, Bytes(make([]byte, 8))); c.head >= read {
			t.Error("a write beside the read waited for it")
		}
		if change(c); c.head < read {
			t.Errorf("command %d was sent before the read was answered", i)
		}
	}
}

func TestCommandsOutsideMemoryAreRefused(t *testing.T) {
	for i, command := range []func(*Client){
		func(c *Client) { c.Write(8190, Bytes(make([]byte, 3))) },
		func(c *Client) { c.Read(-1, Bytes(make([]byte, 3))) },
		func(c *Client) { c.Read(0, Rows{Data: make([]byte, 9), Len: 2, Stride: 4, Count: 3}) },
		func(c *Client) { c.Feed(Span(8192, 1)) },
		func(c *Client) { c.Feed(Span(0, 0)) },
		func(c *Client) { c.Drain(Walk{Addr: 3, Count: [4]int{5}, Stride: [4]int{-1}}) },
		func(c *Client) { c.Drain(Walk{Count: [4]int{1<<16 + 1}}) },
	} {
		n := newNod(&image.Manifest{})
		c := open(t, n)
		command(c)
		if err := c.Flush(); err == nil || n.seq != 1 {
			t.Errorf("command %d: %v, with %d sent", i, err, n.seq-1)
		}
	}
}

func TestSilenceEndsByTimeoutOrContext(t *testing.T) {
	n := newNod(&image.Manifest{})
	ctx, cancel := context.WithCancel(t.Context())
	c, err := Open(ctx, n)
	if cancel(); err != nil {
		t.Fatal(err)
	}
	n.mute = true
	if err := c.Flush(); !errors.Is(err, context.Canceled) || n.expected.Len() != 0 {
		t.Errorf("after the context ended: %v, and the link holds %d bytes", err, n.expected.Len())
	}
	if _, err := Open(t.Context(), n); !errors.Is(err, ErrSilent) {
		t.Errorf("got %v", err)
	}
}

// A nodBus has a board that runs one image, whatever is loaded.
type nodBus struct {
	runs  *image.Image
	loads int
}

func (b *nodBus) Describe() Description {
	return Description{Name: "nod", Board: image.DefaultBoard, Link: image.FIFO}
}

func (b *nodBus) Load(context.Context, *image.Image) error {
	b.loads++
	return nil
}

func (b *nodBus) Open(context.Context, []byte) ([]Link, error) {
	return []Link{newNod(&b.runs.Manifest)}, nil
}

func (b *nodBus) Close() error { return nil }

func TestAWrongImageIsRefusedBeforeItIsLoaded(t *testing.T) {
	shipped := func() *image.Image {
		im, err := image.Shipped(image.DefaultBoard, image.FIFO, "search")
		if err != nil {
			t.Fatal(err)
		}
		return im
	}
	for _, c := range []struct {
		spoil func(*image.Image)
		want  string
		loads int
	}{
		{func(*image.Image) {}, "", 1},
		{func(im *image.Image) { im.Board = "other" }, "is for the board other", 0},
		{func(im *image.Image) { im.Link = image.UART }, "is for the link uart", 0},
		{func(im *image.Image) { im.Bits[1000] ^= 1 }, "does not have the hash", 0},
		{func(im *image.Image) { im.Bits, im.ImageHash = nil, "" }, "has no bitstream", 0},
		{func(im *image.Image) { im.SourceHash = strings.Repeat("0", 64) }, `it runs core "search" of build`, 1},
	} {
		bus, im := &nodBus{runs: shipped()}, shipped()
		c.spoil(im)
		_, err := Connect(t.Context(), bus, im, nil)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) || bus.loads != c.loads {
			t.Errorf("got %v after %d loads, want %q", err, bus.loads, c.want)
		}
	}
}

// FuzzReplies damages replies in any way. A read must still bring the right bytes.
func FuzzReplies(f *testing.F) {
	f.Add([]byte{0, 0, 1})
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00damage that goes on into the replies to the syncs"))
	f.Fuzz(func(t *testing.T, garble []byte) {
		n := newNod(&image.Manifest{})
		c, got := open(t, n), []byte("sixteen letters.")
		n.garble = garble[:min(len(garble), 80)]
		c.Read(0, Bytes(got))
		if err := c.Flush(); err != nil || string(got) != string(zeros[:16]) {
			t.Errorf("read %q; the error is %v", got, err)
		}
	})
}

func BenchmarkTile(b *testing.B) {
	c, buffer := open(b, newNod(&image.Manifest{})), make([]byte, 4096)
	for b.Loop() {
		step(c, buffer)
	}
}
