package xdma

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
)

// echo is logic that sends back each descriptor's bytes as a packet.
type echo struct {
	*io.PipeReader
	*io.PipeWriter
}

func (e echo) Close() error { return e.PipeReader.Close() }

func (e echo) Receive(buffer []byte) (int, bool, error) {
	n, err := e.Read(buffer)
	return n, true, err
}

// A bench is a card, and a host that speaks to it without QEMU. Its IOMMU maps
// pages 1 and 2 to themselves, and page 3 for reading only.
type bench struct {
	*Card
	*VTd
	faults     []error
	interrupts chan uint32
}

func (b *bench) Interrupt(_ uint64, data uint32) error {
	b.interrupts <- data
	return nil
}

func newBench(t *testing.T) *bench {
	b := &bench{VTd: &VTd{memory: make([]byte, 0x9000), root: 0x4000}, interrupts: make(chan uint32, 16)}
	for at, entry := range map[int]uint64{
		0x4000: 0x5001, 0x5000: 0x6001, 0x5008: 1, 0x6000: 0x7003, 0x7000: 0x8003, 0x8008: 0x1003, 0x8010: 0x2003, 0x8018: 0x3001,
	} {
		le.PutUint64(b.memory[at:], entry)
	}
	r, w := io.Pipe()
	b.Card = New(b, []Pins{echo{r, w}}, func(err error) { b.faults = append(b.faults, err) })
	b.change(func() {
		b.config.write(cfgCommand, 2, 6)
		b.config.write(cfgMSI+2, 2, 1)
	})
	t.Cleanup(b.Close)
	return b
}

func (b *bench) write(at, value uint32) { b.change(func() { b.access(at, true, value) }) }

func (b *bench) read(at uint32) (value uint32) {
	b.change(func() { value = b.access(at, false, 0) })
	return value
}

// start runs an engine, 0 or 0x1000, on a list of one descriptor.
func (b *bench) start(engine, at uint32, d descriptor) {
	b.change(func() {
		le.AppendUint64(le.AppendUint64(le.AppendUint32(le.AppendUint32(b.memory[:at], d.control), d.length), d.source), d.destination)
	})
	b.write(0x4080+engine, at)
	b.write(0x0004+engine, run|statusBits)
}

const only = magic<<16 | stop | completed

func TestEcho(t *testing.T) {
	b := newBench(t)
	copy(b.memory[0x1FFE:], "hello") // across a page
	b.write(0x1090, sawCompleted)
	b.write(0x2014, 2)
	b.start(0x1000, 0x1020, descriptor{only, 64, 0x1100, 0x2800, 0})
	b.start(0, 0x1000, descriptor{only | endOfPacket, 5, 0x1FFE, 0, 0})
	<-b.interrupts
	if status, again := b.read(0x1044), b.read(0x1044); status != sawStop|sawCompleted || again != 0 || b.read(0x1048) != 1 {
		t.Errorf("the status is %#x, and then %#x", status, again)
	}
	if got, back := b.memory[0x2800:0x2806], b.memory[0x1100:0x1108]; string(got) != "hello\x00" || !bytes.Equal(back, []byte{1, 0, 0xB4, 0x52, 5, 0, 0, 0}) {
		t.Errorf("got %q, with writeback % x", got, back)
	}
	if b.faults != nil || b.Mapped() != 3<<12 {
		t.Errorf("%d bytes are mapped; faults: %v", b.Mapped(), b.faults)
	}
}

func TestNothingIsFetchedWithoutCredit(t *testing.T) {
	b := newBench(t)
	b.write(0x6024, 1)
	if b.start(0, 0x1000, descriptor{}); b.faults != nil {
		t.Fatal(b.faults)
	}
	if b.write(0x408C, 1); b.read(0x40) != badMagic {
		t.Errorf("the status is %#x", b.read(0x40))
	}
}

func TestMistakesAreFaults(t *testing.T) {
	good := descriptor{only, 64, 0x2000, 0x2000, 0}
	for want, mistake := range map[string]func(b *bench){
		"does not exist":     func(b *bench) { b.read(0x0050) },
		"register 0x0048":    func(b *bench) { b.write(0x0048, 0) },
		"register 0x0104":    func(b *bench) { b.write(0x0104, 1) },
		"register 0x408c":    func(b *bench) { b.write(0x408C, 1) },
		"first word":         func(b *bench) { b.start(0, 0x1000, descriptor{stop, 64, 0x2000, 0, 0}) },
		"length is 65":       func(b *bench) { b.start(0x1000, 0x1000, descriptor{only, 65, 0x2000, 0x2000, 0}) },
		"not aligned":        func(b *bench) { b.start(0, 0x1010, good) },
		"2 adjacent ones cr": func(b *bench) { b.write(0x4088, 2); b.start(0, 0x1FE0, good) },
		"has Stop":           func(b *bench) { b.write(0x4088, 1); b.start(0, 0x1000, good) },
		"0x0 for reading":    func(b *bench) { b.start(0x1000, 0x1000, descriptor{magic << 16, 64, 0x2000, 0x2000, 0}) },
		"0x4000 for reading": func(b *bench) { b.start(0, 0x1000, descriptor{only, 64, 0x3FF0, 0, 0}) },
		"0x3000 for writing": func(b *bench) {
			b.start(0x1000, 0x1020, descriptor{only, 64, 0x2000, 0x3000, 0})
			b.start(0, 0x1000, good)
		},
		"while it was busy": func(b *bench) { b.start(0x1000, 0x1000, good); b.write(0x5080, 0x1020) },
		"bus mastering off": func(b *bench) { b.change(func() { b.config.write(cfgCommand, 2, 2) }); b.start(0, 0x1000, good) },
	} {
		b := newBench(t)
		mistake(b)
		b.mu.Lock()
		b.await(func() bool { return b.faults != nil })
		if err := errors.Join(b.faults...); len(b.faults) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("want one fault with %q, got: %v", want, err)
		}
		b.mu.Unlock()
	}
}
