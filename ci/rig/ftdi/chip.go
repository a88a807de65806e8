// Package ftdi emulates FTDI's FT2232H and FT232H, and the iCE40 board that they
// are wired to, for QEMU's usb-redir device. It follows the vendors' documents
// and shares nothing with the driver.
//
// The models are strict: what real chips would ignore, garble or be harmed by
// is reported as a fault. Everything here is safe for concurrent use.
package ftdi

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"unicode/utf16"
)

const (
	vendor     = 0x0403
	packetSize = 512 // of a bulk endpoint at high speed
	toHost     = 0x80
)

// A part is a type of chip.
type part struct {
	name             string
	product, release uint16
	ports, buffer    int
}

var (
	ft2232h = part{"Dual RS232-HS", 0x6010, 0x0700, 2, 4096}
	ft232h  = part{"Single RS232-HS", 0x6014, 0x0900, 1, 1024}
)

// A Chip is one USB device.
type Chip struct {
	part
	serial string
	fifo   bool // its EEPROM selects the 245 FIFO
	mu     *sync.Mutex
	report func(error)
	ports  []*port

	host          *host
	plugged       bool
	configuration byte
	stats         Stats
}

// Stats counts what a chip has seen.
type Stats struct {
	// Requests counts all that the host has sent, of any kind.
	Requests int
	// MostIn and MostOut are the most bulk transfers that waited at once.
	MostIn, MostOut int
	// Cleared counts the stalls that the host has cleared.
	Cleared int
	// Overrun counts the bytes that a UART lost, as the host did not read in time.
	Overrun int
}

// NewAdapters returns an FT2232H and an FT232H that are wired to nothing.
func NewAdapters(dual, single string, report func(error)) []*Chip {
	mu := new(sync.Mutex)
	return []*Chip{newChip(ft2232h, dual, mu, report), newChip(ft232h, single, mu, report)}
}

func newChip(kind part, serial string, mu *sync.Mutex, report func(error)) *Chip {
	c := &Chip{part: kind, serial: serial, mu: mu, report: report, plugged: true}
	for i := range kind.ports {
		c.ports = append(c.ports, newPort(c, byte(i)))
	}
	return c
}

// Stats returns the counts so far.
func (c *Chip) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

// Stall halts a bulk endpoint until the host clears it.
func (c *Chip) Stall(address byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, e := c.endpoint(address)
	e.halted = true
	p.step()
}

func (c *Chip) fault(format string, args ...any) {
	c.report(fmt.Errorf("FTDI chip %s: %s", c.serial, fmt.Sprintf(format, args...)))
}

// plug connects or disconnects the chip, which then starts afresh.
func (c *Chip) plug(in bool) {
	c.plugged, c.configuration = in, 0
	for _, p := range c.ports {
		p.powerUp()
	}
	c.host.announce(c)
}

// endpoint finds a bulk endpoint, or returns nils.
func (c *Chip) endpoint(address byte) (*port, *endpoint) {
	for _, p := range c.ports {
		for _, e := range []*endpoint{&p.in, &p.out} {
			if e.address == address {
				return p, e
			}
		}
	}
	return nil, nil
}

// A setup is the request that opens a control transfer.
type setup struct {
	kind, request        byte
	value, index, length uint16
}

func (s setup) String() string {
	return fmt.Sprintf("request %#02x of type %#02x (value %#04x, index %#04x, length %d)", s.request, s.kind, s.value, s.index, s.length)
}

// control answers a request. If it is not ok, the chip stalls it.
func (c *Chip) control(s setup) (reply []byte, ok bool) {
	const (
		getStatus     = 0
		clearFeature  = 1
		getDescriptor = 6
		ofEndpoint    = 2
		ofVendor      = 0x40
	)
	_, e := c.endpoint(byte(s.index))
	switch {
	case s.kind&^toHost == ofVendor:
		reply, ok = c.vendorRequest(s)
	case s.kind == toHost && s.request == getDescriptor:
		reply = c.descriptor(byte(s.value>>8), byte(s.value))
		return reply[:min(len(reply), int(s.length))], reply != nil // asking is no fault
	case s.kind == toHost && s.request == getStatus:
		reply, ok = []byte{0, 0}, true
	case s.kind == ofEndpoint && s.request == clearFeature && s.value == 0 && e != nil:
		if e.halted {
			c.stats.Cleared++
		}
		e.halted, ok = false, true
	}
	if !ok || len(reply) != int(s.length) {
		c.fault("wrong %v", s)
		return nil, false
	}
	return reply, true
}

func (c *Chip) descriptor(kind, index byte) []byte {
	const device, configuration, text, iface, endpoint, qualifier = 1, 2, 3, 4, 5, 6
	le := binary.LittleEndian
	switch {
	case kind == device:
		d := []byte{18, device, 0, 2, 0, 0, 0, 64}
		d = le.AppendUint16(le.AppendUint16(le.AppendUint16(d, vendor), c.product), c.release)
		return append(d, 1, 2, 3, 1)
	case kind == qualifier:
		return []byte{10, qualifier, 0, 2, 0, 0, 0, 64, 1, 0}
	case kind == configuration && index == 0:
		d := []byte{9, configuration, byte(9 + 23*len(c.ports)), 0, byte(len(c.ports)), 1, 0, 0x80, 250}
		for _, p := range c.ports {
			d = append(d, 9, iface, p.number, 0, 2, 0xFF, 0xFF, 0xFF, 2)
			for _, address := range []byte{p.in.address, p.out.address} {
				d = append(le.AppendUint16(append(d, 7, endpoint, address, typeBulk), packetSize), 0)
			}
		}
		return d
	case kind == text && index <= 3:
		const english = "\u0409"
		units := utf16.Encode([]rune([]string{english, "FTDI", c.name, c.serial}[index]))
		return append([]byte{byte(2 + 2*len(units)), text}, pack(units)...)
	}
	return nil
}

// bulk queues a transfer.
func (c *Chip) bulk(address byte, t *transfer) {
	p, e := c.endpoint(address)
	if e == nil || c.configuration != 1 {
		c.fault("a transfer on endpoint %#02x, which it does not have", address)
		c.host.finish(t, address, statusStall)
		return
	}
	if e == &p.in && t.size%packetSize != 0 {
		c.fault("a read of %d bytes, which a whole packet would overflow", t.size)
		t.size = 0
	}
	e.queue = append(e.queue, t)
	c.stats.MostIn = max(c.stats.MostIn, len(p.in.queue))
	c.stats.MostOut = max(c.stats.MostOut, len(p.out.queue))
	p.step()
}

// cancel ends a transfer, if it still waits.
func (c *Chip) cancel(id uint64) {
	for _, p := range c.ports {
		for _, e := range []*endpoint{&p.in, &p.out} {
			if i := slices.IndexFunc(e.queue, func(t *transfer) bool { return t.id == id }); i >= 0 {
				c.host.finish(e.queue[i], e.address, statusCancelled)
				e.queue = slices.Delete(e.queue, i, i+1)
			}
		}
	}
}
