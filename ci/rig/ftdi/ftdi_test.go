package ftdi

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
)

// echo is a design that sends back what it gets.
type echo struct {
	*io.PipeReader
	*io.PipeWriter
}

func (e echo) Close() error { return e.PipeReader.Close() }

func (e echo) Receive(buffer []byte) (int, bool, error) {
	n, err := e.Read(buffer)
	return n, false, err
}

// A bench is a board, and a host that speaks to it without QEMU.
type bench struct {
	*Board
	faults []error
	loaded []byte
	read   chan []byte // finished transfers to the host
}

// newBench returns a board on which an image that starts with u makes a UART.
func newBench(t testing.TB) *bench {
	b := &bench{read: make(chan []byte, 16)}
	b.Board = NewBoard("A", "B", func(bits []byte) (*Logic, error) {
		b.loaded = bits
		r, w := io.Pipe()
		return &Logic{echo{r, w}, map[bool]int{true: 3_000_000}[bits[0] == 'u']}, nil
	}, func(err error) { b.faults = append(b.faults, err) })
	for _, c := range []*Chip{b.Loader, b.FIFO} {
		c.host, c.configuration = &host{b}, 1
	}
	t.Cleanup(b.Close)
	return b
}

func (b *bench) Write(message []byte) (int, error) {
	if message[0] == msgBulk && message[16]&toHost != 0 {
		b.read <- message[26:]
	}
	return len(message), nil
}

func (b *bench) request(c *Chip, request byte, value, index uint16) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c.control(setup{0x40, request, value, index, 0})
}

func (b *bench) send(c *Chip, endpoint byte, data ...byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c.bulk(endpoint, &transfer{size: len(data), data: data})
}

func (b *bench) receive(c *Chip, size int) []byte {
	b.mu.Lock()
	c.bulk(0x81, &transfer{size: size})
	b.mu.Unlock()
	return <-b.read
}

func (b *bench) mpsse(data ...byte) {
	b.request(b.Loader, reqBitMode, 0x0200, 1)
	b.send(b.Loader, 0x02, data...)
}

// load configures the FPGA, with so many bytes of clocks after the image, and returns CDONE.
func (b *bench) load(image string, after byte) bool {
	b.mpsse(0x80, 0, 0x93, 0x80, 0, 0x13)
	time.Sleep(clearing)
	commands := binary.LittleEndian.AppendUint16([]byte{0x11}, uint16(len(image)-1))
	b.send(b.Loader, 0x02, append(append(commands, image...), 0x8F, after-1, 0, 0x81, 0x87)...)
	return b.receive(b.Loader, packetSize)[2]&pinCDONE != 0
}

func TestLoadAndEcho(t *testing.T) {
	b, image := newBench(t), strings.Repeat("fifo", 300)
	if b.load(image, 6) {
		t.Error("CDONE rose after 48 clocks")
	}
	if !b.load(image, 7) || string(b.loaded) != image {
		t.Fatalf("CDONE is low, or the FPGA got %q", b.loaded)
	}
	b.request(b.FIFO, reqBitMode, 0x40FF, 1)
	b.send(b.FIFO, 0x02, []byte(image)...)
	var got []byte
	for len(got) < len(image) {
		for packet := range slices.Chunk(b.receive(b.FIFO, 2*packetSize), packetSize) {
			got = append(got, packet[2:]...)
		}
	}
	if string(got) != image {
		t.Errorf("got %q", got)
	}
	if idle := b.receive(b.FIFO, packetSize); !bytes.Equal(idle, []byte{0x02, 0x60}) {
		t.Errorf("an idle chip sent % x", idle)
	}
	b.JumperForFlash(true)
	if b.load(image, 7) || b.faults != nil {
		t.Errorf("CDONE rose with the jumpers set for flash, or there were faults: %v", b.faults)
	}
}

func TestMistakesAreFaults(t *testing.T) {
	for want, mistake := range map[string]func(b *bench){
		"EEPROM was written":   func(b *bench) { b.request(b.FIFO, reqWriteEEPROM, 1, 0) },
		"wrong request 0x0b":   func(b *bench) { b.request(b.Loader, reqBitMode, 0x40FF, 1) },
		"wrong request 0x09":   func(b *bench) { b.request(b.Loader, reqSetLatency, 1, 3) },
		"wrong request 0x55":   func(b *bench) { b.request(b.Loader, 0x55, 0, 1) },
		"does not have":        func(b *bench) { b.send(b.FIFO, 0x04, 1) },
		"would overflow":       func(b *bench) { b.receive(b.FIFO, 100) },
		"not in MPSSE mode":    func(b *bench) { b.send(b.Loader, 0x02, 0x81) },
		"before synchronous":   func(b *bench) { b.send(b.FIFO, 0x02, 1) },
		"sends at 9600 baud":   func(b *bench) { b.load("uart", 7); b.send(b.Loader, 0x04, 1) },
		"command 0x19":         func(b *bench) { b.mpsse(0x19) },
		"that the FPGA drives": func(b *bench) { b.mpsse(0x80, 0, 0xFF) },
		"30000000 Hz":          func(b *bench) { b.mpsse(0x80, 0, 3, 0x8A, 0x8E, 0) },
		"only the flash":       func(b *bench) { b.mpsse(0x80, 0, 0x93, 0x11, 0, 0, 0xC7) },
		"cleared its memory": func(b *bench) {
			b.mpsse(0x80, 0, 0x93, 0x80, 0, 0x13)
			b.fpga.ready = b.fpga.ready.Add(time.Hour) // however slow this machine is
			b.send(b.Loader, 0x02, 0x11, 0, 0, 0x7E)
		},
	} {
		b := newBench(t)
		mistake(b)
		if err := errors.Join(b.faults...); len(b.faults) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("want one fault with %q, got: %v", want, err)
		}
	}
}

func TestBaudRates(t *testing.T) {
	for value, want := range map[uint16]int{0: 12e6, 1: 8e6, 2: 6e6, 4: 3e6, 12: 1e6, 0xC068: 115246} {
		if got := baudRate(value, 2); got != want {
			t.Errorf("divisor %#x gives %d baud, want %d", value, got, want)
		}
	}
}

// FuzzMPSSE checks that commands mean the same wherever a transfer cuts them.
func FuzzMPSSE(f *testing.F) {
	f.Add([]byte{0x80, 0x10, 0x13, 0x11, 1, 0, 0x81, 0x81, 0x81, 0xAA}, 4)
	f.Fuzz(func(t *testing.T, commands []byte, cut int) {
		whole, parts := newBench(t), newBench(t)
		whole.flash, parts.flash = true, true // so that time plays no part
		whole.mpsse(commands...)
		parts.mpsse()
		for part := range slices.Chunk(commands, max(cut, 1)) {
			parts.send(parts.Loader, 0x02, part...)
		}
		if a, b := whole.Loader.ports[0].incoming, parts.Loader.ports[0].incoming; !bytes.Equal(a, b) {
			t.Errorf("the answers are % x whole, and % x in parts", a, b)
		}
	})
}
