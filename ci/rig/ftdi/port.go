package ftdi

import (
	"slices"
	"sync"
	"time"
)

// idleGap is the least time between packets that hold only status. Chips send
// one for each latency period, which would be all that an emulated processor did.
const idleGap = 50 * time.Millisecond

// An endpoint is one direction of a port.
type endpoint struct {
	address byte
	halted  bool
	queue   []*transfer
}

// A port is one channel of a chip: two endpoints, and a buffer behind each.
type port struct {
	chip    *Chip
	number  byte
	in, out endpoint
	mpsse   *mpsse // if its pins lead to the FPGA's configuration port
	logic   *Logic // if they lead to a running design
	changed sync.Cond

	mode, flow byte
	baud       int
	format     uint16
	latency    time.Duration

	outgoing, incoming []byte    // from and to the host
	flush              bool      // send what is there without waiting for the latency timer
	overrun            bool      // not yet reported
	lastPacket         time.Time // the latency timer runs from here
	timer              *time.Timer
}

func newPort(c *Chip, number byte) *port {
	p := &port{chip: c, number: number}
	p.in.address, p.out.address = toHost|(2*number+1), 2*number+2
	p.changed.L = c.mu
	p.timer = time.AfterFunc(time.Hour, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		p.step()
	})
	p.powerUp()
	return p
}

func (p *port) powerUp() {
	p.in.queue, p.out.queue = nil, nil
	p.reset()
}

// reset is what a reset of the bus does.
func (p *port) reset() {
	p.in.halted, p.out.halted = false, false
	p.mode, p.flow, p.baud, p.format, p.latency = modeReset, 0, 9600, format8N1, 16*time.Millisecond
	p.outgoing, p.incoming, p.flush, p.overrun = nil, nil, false, false
	p.step()
}

// status returns the two bytes that open each packet to the host.
func (p *port) status() []byte {
	const highSpeed, overrun, transmitterEmpty = 0x02, 0x02, 0x60
	status := []byte{highSpeed, 0}
	if len(p.outgoing) == 0 {
		status[1] |= transmitterEmpty
	}
	if p.overrun {
		status[1] |= overrun
	}
	return status
}

// step does all that can be done now.
func (p *port) step() {
	for _, e := range []*endpoint{&p.in, &p.out} {
		for e.halted && len(e.queue) > 0 {
			p.finish(e, statusStall)
		}
	}
	for len(p.out.queue) > 0 && len(p.outgoing)+packetSize <= p.chip.buffer {
		t := p.out.queue[0]
		n := min(len(t.data), packetSize)
		p.accept(t.data[:n])
		if t.data = t.data[n:]; len(t.data) == 0 {
			p.finish(&p.out, statusOK)
		}
	}
	p.timer.Stop()
	for len(p.in.queue) > 0 {
		t, n := p.in.queue[0], min(len(p.incoming), packetSize-2)
		if t.size == 0 { // QEMU makes these of the gaps that cancelled transfers leave
			p.finish(&p.in, statusOK)
			continue
		}
		if !p.packetIsDue() {
			break
		}
		t.data = slices.Concat(t.data, p.status(), p.incoming[:n])
		p.incoming, p.overrun, p.lastPacket = p.incoming[n:], false, time.Now()
		short := n < packetSize-2
		if p.flush = p.flush && !short; short || len(t.data) == t.size {
			p.finish(&p.in, statusOK)
		}
	}
	p.changed.Broadcast()
}

// packetIsDue sets the timer if the answer is no.
func (p *port) packetIsDue() bool {
	gap := p.latency
	if len(p.incoming) == 0 && len(p.in.queue[0].data) == 0 {
		gap = max(gap, idleGap)
	}
	left := gap - time.Since(p.lastPacket)
	if p.flush || left <= 0 || len(p.incoming) >= packetSize-2 {
		return true
	}
	p.timer.Reset(left)
	return false
}

func (p *port) finish(e *endpoint, status byte) {
	p.chip.host.finish(e.queue[0], e.address, status)
	e.queue = e.queue[1:]
}

// accept takes a packet from the host.
func (p *port) accept(packet []byte) {
	switch {
	case p.mode == modeMPSSE:
		p.mpsse.run(packet)
	case p.mpsse != nil:
		p.chip.fault("serial data went to the FPGA's configuration pins, as the port is not in MPSSE mode")
	case p.chip.fifo && p.mode != modeSyncFIFO:
		p.chip.fault("data came before synchronous FIFO mode was set")
	case p.chip.fifo:
		p.outgoing = append(p.outgoing, packet...)
	case p.logic == nil: // a UART sends whether or not anything listens
	case p.format != format8N1 || 100*max(p.baud-p.logic.Baud, p.logic.Baud-p.baud) > 3*p.logic.Baud:
		p.chip.fault("the UART sends at %d baud in format %#04x, but the FPGA takes %d baud and 8N1", p.baud, p.format, p.logic.Baud)
	case p.flow != 0:
		p.chip.fault("flow control %#02x is on, but the FPGA drives no such line", p.flow)
	default:
		p.outgoing = append(p.outgoing, packet...)
	}
}

// transmit moves the host's bytes to a design, for as long as that runs.
func (p *port) transmit(l *Logic) {
	p.chip.mu.Lock()
	defer p.chip.mu.Unlock()
	for p.logic == l {
		if len(p.outgoing) == 0 {
			p.changed.Wait()
			continue
		}
		n := min(len(p.outgoing), packetSize)
		packet := p.outgoing[:n]
		p.outgoing = p.outgoing[n:]
		p.step()
		p.chip.mu.Unlock()
		_, err := l.Pins.Write(packet)
		p.chip.mu.Lock()
		if err != nil {
			return // receive reports it
		}
	}
}

// receive moves a design's bytes to the host. A FIFO makes the design wait for
// room, and a UART cannot.
func (p *port) receive(l *Logic) {
	buffer := make([]byte, packetSize)
	for running := true; running; {
		n, wake, err := l.Pins.Receive(buffer)
		p.chip.mu.Lock()
		for p.logic == l && p.chip.fifo && (p.mode != modeSyncFIFO || len(p.incoming)+n > p.chip.buffer) {
			p.changed.Wait()
		}
		switch running = p.logic == l && err == nil; {
		case running:
			kept := min(n, p.chip.buffer-len(p.incoming))
			p.chip.stats.Overrun += n - kept
			p.incoming = append(p.incoming, buffer[:kept]...)
			p.overrun, p.flush = p.overrun || kept < n, p.flush || wake
			p.step()
		case p.logic == l:
			p.chip.fault("the FPGA's logic failed: %v", err)
		}
		p.chip.mu.Unlock()
	}
}
