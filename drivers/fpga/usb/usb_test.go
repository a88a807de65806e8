package usb

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/usb/libusb"
)

func says(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestOnlyTheNamedChipIsOpened(t *testing.T) {
	for _, name := range []string{"BOARD", "board", "1-2.1"} {
		t.Run(name, func(t *testing.T) {
			b := newBus(t, name, "")
			if must(t, b.Check()); fake.opened != 0 {
				t.Error("checking opened a chip")
			}
			if openPort(t, b); fake.opened != 3 {
				t.Errorf("device %d was opened", fake.opened)
			}
		})
	}
	for name, text := range map[string]string{
		"": "not plugged in", "BOAR": "not plugged in", "1-2": "not plugged in", "FIFO": "not plugged in", "OLD": "not plugged in",
		"ADAPTER": "name one by its port, such as 1-1 or 1-3", "SLOW": "not at USB high speed",
	} {
		b := newBus(t, name, "")
		plug(t, b.config.Root, "1-3", "6010", "0700", "ADAPTER", "480", 5)
		plug(t, b.config.Root, "1-4", "6010", "0700", "SLOW", "12", 5)
		plug(t, b.config.Root, "1-5", "6010", "0500", "OLD", "480", 5)
		plug(t, b.config.Root, "1-6", "6010", "0700", "", "480", 5)
		_, err := b.Open(t.Context(), nil)
		if says(t, err, text); fake.opened != 0 {
			t.Errorf("%q opened device %d", name, fake.opened)
		}
	}
}

func TestSetUp(t *testing.T) {
	claimA := [][3]int32{{0, 0, 1}, {9, 1, 1}}
	for fifo, want := range map[string][][3]int32{
		"":     append(claimA, [][3]int32{{0, 0, 2}, {9, 1, 2}, {11, 0, 2}, {3, 0, 0x202}, {4, 8, 2}, {2, 0, 2}, {0, 1, 2}, {0, 2, 2}}...),
		"FIFO": slices.Concat(claimA, claimA, [][3]int32{{0x90, 0, 0}, {11, 0, 1}, {0, 1, 1}, {0, 2, 1}, {11, 0x40FF, 1}}),
	} {
		t.Run(fifo, func(t *testing.T) {
			b := newBus(t, "BOARD", fifo)
			if openPort(t, b); !slices.Equal(fake.log[:fake.requests], want) {
				t.Errorf("the requests are %#x", fake.log[:fake.requests])
			}
			if got := b.Traffic().Transfers; got != int64(len(want)+reads) {
				t.Errorf("it counts %d transfers", got)
			}
		})
	}
	b := newBus(t, "BOARD", "FIFO")
	fake.eeprom = 0xFFFF
	_, err := b.Open(t.Context(), nil)
	says(t, err, "does not select 245 FIFO")
}

func TestBaudRates(t *testing.T) {
	// The divisors are 1, 1.5, 2, 3, 4, 12, 104.125 and 2.375; 0 means refused.
	for baud, want := range map[int]int{
		12e6: 0x20000, 8e6: 0x20001, 6e6: 0x20002, 4e6: 0x20003, 3e6: 0x20004, 1e6: 0x2000C, 115200: 0x2C068, 5052632: 0x30002,
		10e6: 0, 15e6: 0, 7e6: 0, 300: 0, 0: 0,
	} {
		if s, err := baudSetting(baud); int(s.high)<<16|int(s.value) != want || (err == nil) != (want != 0) {
			t.Errorf("%d baud: %#x, %v", baud, s, err)
		}
	}
}

// echo sends data in pieces, and expects it back in others.
func echo(t *testing.T, p *port, r *rand.Rand, size int) {
	t.Helper()
	want, got := make([]byte, size), make([]byte, size)
	for i := range want {
		want[i] = byte(r.Uint32())
	}
	for part := range slices.Chunk(want, 1+r.IntN(2000)) {
		must(t, p.Send(slices.Collect(slices.Chunk(part, 1+r.IntN(300)))))
	}
	for part := range slices.Chunk(got, 1+r.IntN(size)) {
		must(t, p.Expect(slices.Collect(slices.Chunk(part, 1+r.IntN(700)))))
		for left := len(part); left != 0; {
			n, err := p.Wait(time.Minute)
			if left -= n; n == 0 || left < 0 {
				t.Fatal(n, err)
			}
		}
	}
	if !bytes.Equal(got, want) {
		t.Fatal("the bytes differ")
	}
}

func TestStatusBytesAreRemoved(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	b := newBus(t, "BOARD", "FIFO")
	p := openPort(t, b)
	for range 10 {
		for _, fake.burst = range []int32{0, 37, 509, 510, 511, 1020, 5000} {
			fake.pace = 1 + r.Int32N(reads-1)
			echo(t, p, r, 1+r.IntN(100000))
		}
	}
	if n, err := p.Wait(time.Millisecond); n != 0 || err != nil || b.Traffic().Dry+b.Traffic().Late != 0 {
		t.Errorf("when idle: %d, %v, %+v", n, err, b.Traffic())
	}
}

func TestQueuesRunDryOnlyPastTheProtocolsLimits(t *testing.T) {
	b := newBus(t, "BOARD", "")
	p := openPort(t, b)
	fake.pace = -1 // the chip takes nothing yet
	for range board.MaxCommands {
		must(t, p.Send([][]byte{make([]byte, board.MaxCredit/board.MaxCommands)}))
		if _, err := p.Wait(0); err != nil || p.unsent.Len() > 0 {
			t.Fatalf("%d bytes are held back: %v", p.unsent.Len(), err)
		}
	}
	must(t, p.Reset())
	fake.pace = 0 // it finishes all that is in flight at once
	r := rand.New(rand.NewPCG(1, 2))
	if echo(t, p, r, 2*writes*writeSize); b.Traffic().Dry == 0 {
		t.Error("writes that ran out are not counted")
	}
	fake.burst = 10
	before := b.Traffic().Late
	must(t, p.Reset())
	must(t, errors.Join(p.Send([][]byte{make([]byte, 5000)}), p.Expect([][]byte{make([]byte, 5000)})))
	for left := 5000; left > 0; {
		n, err := p.Wait(time.Minute)
		must(t, err)
		left -= n
	}
	if b.Traffic().Late == before {
		t.Error("reads that ran out are not counted")
	}
}

func TestStallAndUnplug(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	b := newBus(t, "BOARD", "")
	p := openPort(t, b)
	fail := func() error {
		err := errors.Join(p.Expect([][]byte{make([]byte, 9)}), p.Send([][]byte{make([]byte, 9)}))
		if err == nil {
			_, err = p.Wait(time.Minute)
		}
		return err
	}
	for _, fake.stalled = range []int32{0x83, 0x04} {
		if err := fail(); !errors.Is(err, board.ErrGlitch) || !errors.Is(err, libusb.ErrStall) {
			t.Fatal(err)
		}
		must(t, p.Reset())
		echo(t, p, r, 5000)
	}
	fake.unplugged = 2
	if err := fail(); !errors.Is(err, board.ErrGlitch) {
		t.Fatal(err)
	} else if err := p.Reset(); !errors.Is(err, board.ErrSilent) {
		t.Fatalf("a reset just after the cable was pulled: %v", err)
	}
	fake.unplugged = 1
	if err := fail(); errors.Is(err, board.ErrGlitch) || !errors.Is(err, libusb.ErrNoDevice) || !errors.Is(err, board.ErrSilent) {
		t.Fatal(err)
	}
	must(t, b.Close())
	if _, err := b.Open(t.Context(), nil); !errors.Is(err, board.ErrSilent) {
		t.Fatalf("unplugged while opening: %v", err)
	}
	fake.unplugged = 0
	plug(t, b.config.Root, "1-2.1", "6010", "0700", "BOARD", "480", 5)
	if echo(t, openPort(t, b), r, 5000); fake.opened != 5 || b.Traffic().Faults != 3 {
		t.Errorf("device %d, %+v", fake.opened, b.Traffic())
	}
}

func TestLoad(t *testing.T) {
	im := &image.Image{Bits: append([]byte{0xFF, 0, 0, 0xFF, 0x7E, 0xAA, 0x99, 0x7E}, make([]byte, 70000-8)...)}
	b := newBus(t, "BOARD", "")
	must(t, b.Load(t.Context(), im))
	want := slices.Concat(
		[]byte{0x8B, 0x86, 0, 0, 0x80, 0, 0x93, 0x81, 0x87, 0x80, 0, 0x13, 0x81, 0x87},
		[]byte{0x11, 0xFF, 0xFF}, im.Bits[:65536], []byte{0x11, 0x6F, 0x11}, im.Bits[65536:],
		[]byte{0x8F, 6, 0, 0x80, 0, 0x03, 0x81, 0x87})
	if !bytes.Equal(fake.data[:fake.length], want) || fake.log[fake.requests-1] != [3]int32{11, 0, 1} {
		t.Errorf("the chip received other bytes, or stays in MPSSE mode: %#x", fake.log[:fake.requests])
	}
	fake.pins = [3]int32{}
	says(t, b.Load(t.Context(), im), "set the jumpers for SRAM")
	fake.pins = [3]int32{0xFF, 0xFF, 0xFF}
	if says(t, b.Load(t.Context(), im), "does not lead to an iCE40"); fake.length > 20 {
		t.Error("it sent the image all the same")
	}
	fake.requests = 0
	const writeEnable = 0x06 // of a flash chip
	if says(t, b.Load(t.Context(), &image.Image{Bits: append([]byte{writeEnable}, im.Bits...)}), "no iCE40 bitstream"); fake.requests > 0 {
		t.Error("it touched the chip all the same")
	}
}

// BenchmarkSubmit sends a frame of 16 rows in a transfer of its own. It includes
// the call into C, but not the work of libusb and the kernel.
func BenchmarkSubmit(b *testing.B) {
	p := openPort(b, newBus(b, "BOARD", "FIFO"))
	frame := slices.Collect(slices.Chunk(make([]byte, board.MaxPayload), 64))
	b.ReportAllocs()
	for b.Loop() {
		if p.unsent.Push(frame); p.write() != nil {
			b.Fatal("it failed")
		}
		if p.out.busy == writes {
			_, fake.length = p.device.Wait(0), 0
		}
	}
}
