package pcie

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
)

func noise(r *rand.Rand, data []byte) []byte {
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

// rows cuts a packet's segments from memory, with gaps between them.
func rows(memory []byte, length, count int) (segments [][]byte) {
	for i := range count {
		segments = append(segments, memory[i*(length+3):][:length])
	}
	return segments
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// drain runs the card, some descriptors at a time, until want bytes are stored and sent are received.
func drain(t *testing.T, c *fakeCard, l *link, pace, want, sent int) {
	t.Helper()
	for tries := 0; want > 0 || len(c.received) < sent; tries++ {
		c.step(pace)
		n, err := l.Wait(0)
		if want -= n; err != nil || want < 0 || tries > 1e5 {
			t.Fatalf("%d bytes are missing after %d tries: %v", want, tries, err)
		}
	}
}

func TestRowsMoveBothWays(t *testing.T) {
	for name, lockable := range map[string]int{"mapped": 1 << 30, "half locked": window, "nothing locked": 0} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			c, host := newCard(t), mmap(t, 2*window)
			l := c.open(host)
			c.lockable = lockable
			// Both areas cross from one window into the next, or lie beside that.
			source, target := noise(r, host[window-1<<15:window+1<<15]), host[window+1<<15:window+1<<17]
			for range 40 {
				var sent []byte
				clear(target)
				c.received, c.replies = nil, nil
				want, at, expected := make([]byte, len(target)), 0, 0
				for range 1 + r.IntN(30) {
					length := []int{1, 7, 63, 64, 65, 128, 200, 1024}[r.IntN(8)]
					count := 1 + r.IntN(min(1024/length, 400))
					out := slices.Concat([][]byte{noise(r, make([]byte, 12))}, rows(source[r.IntN(60000):], length, count), [][]byte{{1, 2, 3, 4}})
					sent = append(sent, slices.Concat(out...)...)
					must(t, l.Send(out))

					reply := rows(want[at:], length, count)
					for _, row := range reply {
						noise(r, row)
					}
					c.replies = append(c.replies, make([]byte, 8), append(slices.Concat(reply...), 1, 2, 3, 4))
					must(t, l.Expect([][]byte{make([]byte, 8)}))
					must(t, l.Expect(append(rows(target[at:], length, count), make([]byte, 4))))
					at, expected = at+count*(length+3), expected+12+count*length
				}
				drain(t, c, l, 1+r.IntN(500), expected, len(sent))
				if !bytes.Equal(c.received, sent) || !bytes.Equal(target, want) {
					t.Fatal("the bytes differ, or a gap between rows was written")
				}
			}
			if got := l.meter.Traffic(); got.Dry != 0 || got.Faults != 0 || (got.InPlace == 0) != (lockable == 0) {
				t.Errorf("%+v", got)
			}
		})
	}
}

func TestNoCopyAndNoAllocation(t *testing.T) {
	c, host := newCard(t), mmap(t, window)
	l := c.open(host)
	header, out, in := [][]byte{make([]byte, 8)}, append(rows(host, 21, 40), make([]byte, 4)), append(rows(host[4096:], 128, 8), make([]byte, 4))
	reply := make([]byte, 1028)
	const runs = 200
	allocations := testing.AllocsPerRun(runs-1, func() {
		c.received, c.replies = c.received[:0], append(c.replies, reply[:8], reply)
		_, _, _ = l.Expect(header), l.Expect(in), l.Send(out)
		c.step(50)
		if n, err := l.Wait(time.Minute); n != 1036 {
			t.Fatal(n, err)
		}
	})
	if got := l.meter.Traffic(); allocations != 0 || got.Copied != 0 || got.InPlace != runs*(21*40+1024) {
		t.Errorf("%v allocations, %+v", allocations, got)
	}
}

func TestDryQueuesAreCounted(t *testing.T) {
	for pace, dry := range map[int]bool{slots / 2: false, slots: true} {
		c, host := newCard(t), mmap(t, window)
		l := c.open(host)
		must(t, l.Send(rows(host, 1, 5000)))
		drain(t, c, l, pace, 0, 5000)
		if got := l.meter.Traffic().Dry; got > 0 != dry {
			t.Errorf("with %d descriptors between two looks, it ran dry %d times", pace, got)
		}
	}
}

func TestPacketsThatDoNotFitAreAStream(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	c, host := newCard(t), mmap(t, window)
	l := c.open(host)
	for range 200 {
		want := noise(r, make([]byte, 1+r.IntN(3000)))
		c.replies = slices.Collect(slices.Chunk(want, 1+r.IntN(200)))
		got := make([]byte, len(want))
		for part := range slices.Chunk(got, 1+r.IntN(100)) {
			must(t, l.Expect([][]byte{part}))
			drain(t, c, l, 1+r.IntN(3), len(part), 0)
		}
		if !bytes.Equal(got, want) {
			t.Fatal("the bytes differ")
		}
	}
	// Once the stray buffers are used up, rows arrive in place again.
	for tries := 0; l.meter.Traffic().InPlace == 0; tries++ {
		if tries > slots {
			t.Fatal("it still copies")
		}
		c.replies = append(c.replies, make([]byte, 64))
		must(t, l.Expect([][]byte{host[:64]}))
		drain(t, c, l, 1, 64, 0)
	}
}

func TestFaults(t *testing.T) {
	for text, cause := range map[string]func(*fakeCard){
		"host-to-card DMA engine 0: a failed read (status 0x400)":   func(c *fakeCard) { c.engines[0] = fakeEngine{status: 1 << 10} },
		"card-to-host DMA engine 0: a failed fetch of a descriptor": func(c *fakeCard) { c.engines[1] = fakeEngine{status: 1 << 19} },
		"a reply has the wrong length":                              func(c *fakeCard) { c.replies = [][]byte{make([]byte, 8)}; c.step(1) },
	} {
		c, host := newCard(t), mmap(t, window)
		l := c.open(host)
		must(t, l.Expect([][]byte{host[:128]}))
		must(t, l.Send(rows(host, 5, 2000)))
		cause(c)
		if _, err := l.Wait(time.Minute); !errors.Is(err, board.ErrGlitch) || !strings.Contains(err.Error(), text) {
			t.Fatalf("got %v, want %s", err, text)
		}
		must(t, l.Reset())
		got := make([]byte, 128)
		c.received, c.replies = nil, [][]byte{bytes.Repeat([]byte{9}, 128)}
		must(t, l.Expect([][]byte{got}))
		must(t, l.Send([][]byte{[]byte("again")}))
		drain(t, c, l, 5, 128, 5)
		if string(c.received) != "again" || got[127] != 9 || host[0] != 0 {
			t.Errorf("after %s, what was queued before the reset still moved", text)
		}
	}
}

func TestAnEngineThatDoesNotStopLosesTheBus(t *testing.T) {
	t.Parallel()
	c := newCard(t)
	l := c.open(nil)
	c.engines[0].stuck = true
	if err := l.Reset(); err == nil || errors.Is(err, board.ErrGlitch) || c.master {
		t.Errorf("%v, with bus mastering %v", err, c.master)
	}
	if c.engines[1].credits == 0 {
		t.Error("nothing took the shell's replies meanwhile")
	}
}

func TestACardThatIsGone(t *testing.T) {
	c := newCard(t)
	l := c.open(nil)
	c.gone = true
	if _, err := l.Wait(time.Minute); !errors.Is(err, board.ErrSilent) || errors.Is(err, board.ErrGlitch) {
		t.Error(err)
	}
}

func TestALostInterruptOnlyDelays(t *testing.T) {
	c := newCard(t)
	l := c.open(nil)
	must(t, l.Expect([][]byte{make([]byte, 8)}))
	l.rx.regs = &lateReply{fakeCard: c}
	if n, err := l.Wait(time.Hour); n != 8 {
		t.Error(n, err)
	}
}

// lateReply answers, with no interrupt, once the link has gone to sleep twice.
type lateReply struct {
	*fakeCard
	looks int
}

func (c *lateReply) Read(offset int) uint32 {
	if c.looks++; c.looks == 3 {
		c.replies = [][]byte{make([]byte, 8)}
		c.step(1)
	}
	return c.fakeCard.Read(offset)
}

func TestOtherDesignsAreRefused(t *testing.T) {
	for text, change := range map[string]func(*fakeCard){
		"memory-mapped":                     func(c *fakeCard) { c.regs[0] &^= 1 << 15 },
		"aligned":                           func(c *fakeCard) { c.regs[0x104C/4] = 0x101040 },
		"1 channels to the card and 0 back": func(c *fakeCard) { c.regs[0x1000/4] = 0 },
	} {
		c := newCard(t)
		change(c)
		if _, err := startLinks(c, c, 1, &hostMap{}, new(board.Meter)); err == nil || !strings.Contains(err.Error(), text) || c.master {
			t.Errorf("got %v, want %s", err, text)
		}
	}
}

// BenchmarkSubmit queues a frame of 16 rows and the place for its reply. The
// card's registers are plain memory, so the two posted writes cost too little.
func BenchmarkSubmit(b *testing.B) {
	c, host := newCard(b), mmap(b, window)
	l := c.open(host)
	header, frame := [][]byte{make([]byte, 8)}, slices.Concat([][]byte{make([]byte, 12)}, rows(host, 64, 16), [][]byte{make([]byte, 4)})
	b.ReportAllocs()
	for b.Loop() {
		_, _ = l.Expect(header), l.Send(frame)
		if l.tx.busy() > slots-2*len(frame) {
			_ = l.Reset()
		}
	}
}
