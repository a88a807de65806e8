package ftdi

import (
	"io"
	"sync"
)

// Pins is a running design, as the chip beside it sees it.
type Pins interface {
	// Write blocks while the design takes no bytes. Close ends all calls.
	io.WriteCloser
	// Receive waits for bytes, or for a pulse on SIWU#.
	Receive(buffer []byte) (n int, wake bool, err error)
}

// Logic is what an image makes of the FPGA.
type Logic struct {
	Pins Pins
	// Baud is the rate of its UART, or 0 if it uses the FT232H's FIFO.
	Baud int
}

// A Board is the iCE40-HX8K breakout board with an FT232H module on its header.
type Board struct {
	// Loader is the board's FT2232H. Port A configures the FPGA and port B is a UART.
	Loader *Chip
	// FIFO is the FT232H.
	FIFO *Chip

	mu        sync.Mutex
	configure func(bits []byte) (*Logic, error)
	fpga      ice40
	flash     bool
	running   sync.WaitGroup
}

// NewBoard returns a board whose chips have the given serial numbers. configure
// gets the bytes that reach the FPGA, and report gets each fault.
func NewBoard(loader, fifo string, configure func(bits []byte) (*Logic, error), report func(error)) *Board {
	b := &Board{configure: configure}
	b.Loader, b.FIFO = newChip(ft2232h, loader, &b.mu, report), newChip(ft232h, fifo, &b.mu, report)
	b.FIFO.fifo, b.fpga.board = true, b
	b.Loader.ports[0].mpsse = &mpsse{port: b.Loader.ports[0], fpga: &b.fpga}
	return b
}

// Plug puts both cables in, or pulls them. Without power the FPGA forgets its image.
func (b *Board) Plug(in bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fpga.clear()
	b.Loader.plug(in)
	b.FIFO.plug(in)
}

// JumperForFlash sets whether the jumpers keep the host from the FPGA's memory.
func (b *Board) JumperForFlash(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flash = on
}

// Close ends the running design.
func (b *Board) Close() {
	b.Plug(false)
	b.running.Wait()
}

// start runs an image, and says whether it could.
func (b *Board) start(bits []byte) bool {
	l, err := b.configure(bits)
	if err != nil {
		b.Loader.fault("the FPGA was loaded with %d bytes: %v", len(bits), err)
		return false
	}
	p := b.FIFO.ports[0]
	if l.Baud != 0 {
		p = b.Loader.ports[1]
	}
	p.logic = l
	b.running.Go(func() { p.transmit(l) })
	b.running.Go(func() { p.receive(l) })
	return true
}

func (b *Board) stop() {
	for _, p := range []*port{b.Loader.ports[1], b.FIFO.ports[0]} {
		if l := p.logic; l != nil {
			p.logic = nil
			p.changed.Broadcast()
			b.running.Go(func() { _ = l.Pins.Close() }) // receive has reported any failure
		}
	}
}
