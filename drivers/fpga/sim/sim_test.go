package sim

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/board/boardtest"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
	"github.com/accelnode/accelnode/drivers/fpga/sim/verilate"
)

func TestMain(m *testing.M) {
	simtest.Share()
	goleak.VerifyTestMain(m)
}

var boardOf = map[image.Link]string{image.FIFO: "hx8k", image.UART: "hx8k", image.AXIS: "litefury"}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func echoImage(link image.Link) *image.Image {
	return must(image.Design(must(image.FindBoard(boardOf[link])), link, simtest.Echo()))
}

func connect(t *testing.T, link image.Link, o Options) *board.Client {
	t.Helper()
	o.Board, o.Link = boardOf[link], link
	bus := New(o)
	clients, err := board.Connect(t.Context(), bus, echoImage(link), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := bus.Close(); err != nil {
			t.Error(err)
		}
	})
	return clients[0]
}

func addresses(w board.Walk) []int {
	list := []int{w.Addr}
	for d, n := range w.Count {
		inner := list
		for i := 1; i < n; i++ {
			for _, addr := range inner {
				list = append(list, addr+i*w.Stride[d])
			}
		}
	}
	return list
}

// randomWalk returns a walk of those counts within the 2 KiB from base.
func randomWalk(r *rand.Rand, base int, count [4]int) board.Walk {
	w := board.Walk{Addr: base + 512 + r.IntN(1024), Count: count}
	for d := range w.Stride {
		w.Stride[d] = r.IntN(41) - 20
	}
	return w
}

// exercise gives random commands, with every kind of hazard between them, and
// compares each read with what running them one at a time would give.
func exercise(t *testing.T, c *board.Client, seed uint64, steps int) (starts, fed int) {
	t.Helper()
	const size = 4096
	r := rand.New(rand.NewPCG(seed, 0))
	base := c.Identity().Memory - size
	memory := make([]byte, size)
	var got, want [][]byte
	transfer := func(write bool, at int, rows board.Rows) {
		rows.Data = make([]byte, rows.Count*max(rows.Stride, rows.Len))
		for i := range rows.Data {
			rows.Data[i] = byte(r.Uint32())
		}
		expected := bytes.Clone(rows.Data)
		for y := range rows.Count {
			if row, onBoard := expected[y*rows.Stride:][:rows.Len], memory[at+y*rows.Len:]; write {
				copy(onBoard, row)
			} else {
				copy(row, onBoard)
			}
		}
		if got, want = append(got, rows.Data), append(want, expected); write {
			c.Write(base+at, rows)
		} else {
			c.Read(base+at, rows)
		}
	}
	transfer(true, 0, board.Rows{Len: size, Count: 1})
	var params board.Params
	for range steps {
		if kind := r.IntN(5); kind < 2 {
			rows := board.Rows{Len: 1 + r.IntN(200), Count: 1 + r.IntN(7)}
			rows.Stride = rows.Len + r.IntN(3)
			transfer(kind == 0, r.IntN(size-rows.Len*rows.Count), rows)
			continue
		}
		count, half := [4]int{1 + r.IntN(6), r.IntN(6), r.IntN(6), r.IntN(4)}, size/2*r.IntN(2)
		from, to := randomWalk(r, base+half, count), randomWalk(r, base+size/2-half, [4]int{count[2], count[0], count[3], count[1]})
		if starts == 0 || r.IntN(2) == 0 {
			params = board.Params{uint16(r.Uint32()), uint16(r.Uint32()), uint16(r.Uint32())}
			c.Start(params, from)
			starts++
		} else {
			c.Feed(from)
		}
		c.Drain(to)
		sources, targets := addresses(from), addresses(to)
		for i, addr := range sources {
			memory[targets[i]-base] = memory[addr-base] + byte(params[0])
		}
		memory[targets[len(targets)-1]-base] += byte(params[2])
		fed += len(sources)
	}
	transfer(false, 0, board.Rows{Len: size, Count: 1})
	if err := c.Flush(); err != nil {
		t.Fatal(err)
	}
	for i := range got {
		if !bytes.Equal(got[i], want[i]) {
			t.Fatalf("transfer %d of %d has the wrong bytes", i, len(got))
		}
	}
	return starts, fed
}

// counted counts the bytes that pass it.
type counted struct {
	io.ReadWriteCloser
	out, in chan int
}

func add(total chan int, n int) int {
	n += <-total
	total <- n
	return n
}

func (c counted) Write(b []byte) (int, error) {
	add(c.out, len(b))
	return c.ReadWriteCloser.Write(b)
}

func (c counted) Read(b []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(b)
	add(c.in, n)
	return n, err
}

func TestCommandsActInOrderOnEveryLink(t *testing.T) {
	for link, steps := range map[image.Link]int{image.FIFO: 2000, image.UART: 100, image.AXIS: 1000} {
		t.Run(string(link), func(t *testing.T) {
			seen := counted{out: make(chan int, 1), in: make(chan int, 1)}
			seen.out <- 0
			seen.in <- 0
			c := connect(t, link, Options{
				Wrap:   func(conn io.ReadWriteCloser) io.ReadWriteCloser { seen.ReadWriteCloser = conn; return seen },
				Traits: board.Traits{Granule: map[image.Link]int{image.AXIS: 64}[link], Patience: time.Minute},
			})
			if id, im := c.Identity(), echoImage(link); id.Core != "echo" || id.Memory != im.Memory || id.Build != im.SourceHash[:24] {
				t.Errorf("the identity is %+v", id)
			}
			starts, fed := exercise(t, c, 1, steps)
			out, in := add(seen.out, 0), add(seen.in, 0)
			n := must(c.Counters())
			// The reset is not counted, but its reply and the start of the status's are.
			const reset, command = 1040 + 12, 12
			if n.Starts != uint64(starts) || n.Busy != uint64(fed) || n.Cycles < n.BytesIn || n.BadFrames != 0 || c.Resyncs() != 0 ||
				n.BytesIn != uint64(out-reset+command) || n.BytesOut < uint64(in) || n.BytesOut > uint64(in+80) {
				t.Errorf("after %d starts, %d bytes fed, %d sent and %d received, the counters are %+v", starts, fed, out, in, n)
			}
		})
	}
}

func TestFullQueuesHoldCommandsBack(t *testing.T) {
	c := connect(t, image.FIFO, Options{})
	got := make([]byte, 300)
	c.Write(0, board.Bytes([]byte{7}))
	for i := range got {
		c.Start(board.Params{uint16(i), 1}, board.Walk{Count: [4]int{500}})
		c.Drain(board.Walk{Addr: 1 + i, Count: [4]int{500}})
	}
	c.Read(1, board.Bytes(got))
	if err := c.Flush(); err != nil {
		t.Fatal(err)
	}
	for i, b := range got {
		if b != byte(7+i) {
			t.Fatalf("walk %d gave %d", i, b)
		}
	}
}

func TestDamagedAndLostFramesAreMended(t *testing.T) {
	for link, steps := range map[image.Link]int{image.FIFO: 1500, image.UART: 150, image.AXIS: 500} {
		t.Run(string(link), func(t *testing.T) {
			c := connect(t, link, Options{Wrap: boardtest.Noisy(3, 6000), Traits: board.Traits{Patience: 30 * time.Millisecond}})
			starts, fed := exercise(t, c, 2, steps)
			if n := must(c.Counters()); n.Starts != uint64(starts) || n.Busy != uint64(fed) || n.BadFrames == 0 || c.Resyncs() == 0 {
				t.Errorf("after %d starts, %d bytes fed and %d recoveries, the counters are %+v", starts, fed, c.Resyncs(), n)
			}
		})
	}
}

func TestASilentBoardTimesOut(t *testing.T) {
	o := Options{Wrap: boardtest.SilentAfter(0), Traits: board.Traits{Patience: 10 * time.Millisecond, Timeout: 100 * time.Millisecond}}
	if _, err := board.Connect(t.Context(), New(o), echoImage(image.FIFO), nil); !errors.Is(err, board.ErrSilent) {
		t.Errorf("got %v", err)
	}
}

func TestAStalledCoreIsReported(t *testing.T) {
	c := connect(t, image.FIFO, Options{})
	c.Start(board.Params{}, board.Span(0, 10))
	c.Drain(board.Span(100, 11))
	if err := c.Flush(); !errors.Is(err, board.ErrStalled) {
		t.Errorf("got %v", err)
	}
}

func TestMarksFollowPackets(t *testing.T) {
	p := must(Start(t.Context(), echoImage(image.AXIS), ""))
	var packets []int
	stream := board.NewStream(marked{p, &packets, new(int)}, board.Traits{Patience: time.Minute, Timeout: time.Minute})
	must(board.Open(t.Context(), stream))
	if err := stream.Close(); err != nil {
		t.Error(err)
	}
	// The reset's reply, then the header and the payload of the status.
	if len(packets) != 3 || packets[0] != 8 || packets[1] != 16 || packets[2] != 16+68+4 {
		t.Errorf("packets end at %v", packets)
	}
}

type marked struct {
	*Process
	ends  *[]int
	total *int
}

func (m marked) Read(b []byte) (int, error) {
	n, end, err := m.Receive(b)
	if *m.total += n; end {
		*m.ends = append(*m.ends, *m.total)
	}
	return n, err
}

func TestWaveform(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds another simulator")
	}
	name := filepath.Join(t.TempDir(), "a.vcd")
	bus := New(Options{Waveform: name})
	for range 2 {
		must(board.Connect(t.Context(), bus, echoImage(image.FIFO), nil))
	}
	if err := bus.Close(); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{name, strings.TrimSuffix(name, ".vcd") + "-2.vcd"} {
		// The mark of a reset is on the bus at some time.
		if text := string(must(os.ReadFile(name))); !strings.Contains(text, "ft_rxf_n") || !strings.Contains(text, "\nb10100110 ") {
			t.Errorf("%s lacks the link's pins", name)
		}
	}
}

func TestFaultsOfTheBuildAreExplained(t *testing.T) {
	im := echoImage(image.FIFO)
	im.Core.Sources = []image.File{{Name: "mine.v", Text: []byte("module echo_core;\nwire = ;\nendmodule\n")}}
	if _, err := Start(t.Context(), im, ""); err == nil || !strings.Contains(err.Error(), "core/mine.v:2") || strings.Contains(err.Error(), "\n") {
		t.Errorf("with a syntax error: %v", err)
	}
	t.Setenv(verilate.CacheVariable, t.TempDir())
	t.Setenv("PATH", t.TempDir())
	if _, err := Start(t.Context(), echoImage(image.FIFO), ""); err == nil || !strings.Contains(err.Error(), "apt install verilator") {
		t.Errorf("without Verilator: %v", err)
	}
}
