// Package xdma emulates a PCI Express function with AMD's XDMA engine in its
// AXI-Stream form, for QEMU's x-pci-proxy-dev. It follows PG195 and shares
// nothing with the driver.
//
// The model is strict: a register that does not exist, a bad descriptor or an
// address that the IOMMU does not map is reported as a fault. It fetches
// descriptors as early as the hardware may. A Card is safe for concurrent use.
package xdma

import (
	"fmt"
	"io"
	"sync"
)

// Pins is the logic behind one channel.
type Pins interface {
	// Write sends the bytes of one descriptor, and blocks while the logic takes
	// none. Close ends all calls.
	io.WriteCloser
	// Receive waits for bytes, and says whether tlast came with the final one.
	Receive(buffer []byte) (n int, last bool, err error)
}

// A Host is the machine that the card is plugged into.
type Host interface {
	// Access returns the memory at a bus address, up to the end of its page.
	Access(address uint64, write bool) ([]byte, error)
	// Interrupt delivers a message-signalled interrupt.
	Interrupt(address uint64, data uint32) error
}

// Stats counts what a card has done.
type Stats struct {
	// Descriptors counts those completed, and MostQueued is the most that one
	// engine had fetched at once.
	Descriptors, MostQueued int
	// Interrupts counts those sent, and Lost those withheld.
	Interrupts, Lost int
	// Errors counts the engine errors that FailRead has caused.
	Errors int
	// BothWays counts the descriptors that went to the card while the other
	// direction had some waiting.
	BothWays int
}

// A Card is one function.
type Card struct {
	host    Host
	report  func(error)
	mu      sync.Mutex
	changed sync.Cond
	running sync.WaitGroup
	closed  bool

	config  config
	engines []*engine // to the card, then to the host, as in the interrupt registers
	common
	stats Stats

	unsent, toLose int // interrupts
	failRead       bool
}

// New returns a card with a channel each way for each of the given pins, which
// it closes in the end. report gets each fault.
func New(host Host, channels []Pins, report func(error)) *Card {
	c := &Card{host: host, report: report, config: newConfig()}
	c.changed.L = &c.mu
	for _, toHost := range []bool{false, true} {
		for i, pins := range channels {
			c.engines = append(c.engines, &engine{card: c, toHost: toHost, channel: i, pins: pins})
		}
	}
	for _, e := range c.engines {
		if e.toHost {
			c.running.Go(e.receive)
		} else {
			c.running.Go(e.transmit)
		}
	}
	c.running.Go(c.signal)
	return c
}

// Close stops the card and its logic.
func (c *Card) Close() {
	c.change(func() { c.closed = true })
	for _, e := range c.engines[:len(c.engines)/2] {
		_ = e.pins.Close() // receive has reported any failure
	}
	c.running.Wait()
}

// Stats returns the counts so far.
func (c *Card) Stats() (s Stats) {
	c.change(func() { s = c.stats })
	return s
}

// FailRead makes the next read of data from the host end in a completer abort.
func (c *Card) FailRead() { c.change(func() { c.failRead = true }) }

// LoseInterrupts withholds the next n.
func (c *Card) LoseInterrupts(n int) { c.change(func() { c.toLose = n }) }

// change runs f under the lock, and then whatever follows from it.
func (c *Card) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.step()
}

// step lets the engines fetch, and raises an interrupt for each new request.
func (c *Card) step() {
	for _, e := range c.engines {
		e.fetch()
	}
	requests := c.pending() & c.channelEnable
	if requests&^c.requested != 0 {
		c.raise(requests &^ c.requested)
	}
	c.requested = requests
	c.changed.Broadcast()
}

// pending has a bit for each engine that has a cause to interrupt.
func (c *Card) pending() (bits uint32) {
	for i, e := range c.engines {
		if e.status&e.mask != 0 {
			bits |= 1 << i
		}
	}
	return bits
}

func (c *Card) raise(engines uint32) {
	for i := range c.engines {
		if vector := c.vectors[i/4] >> (i % 4 * 8) & 31; engines>>i&1 != 0 && vector != 0 {
			c.fault("an engine uses vector %d, but the function has only one", vector)
		}
	}
	if _, _, on := c.config.msi(); !on || !c.config.master() {
		return
	}
	if c.toLose > 0 {
		c.toLose--
		c.stats.Lost++
		return
	}
	c.unsent++
}

// signal sends interrupts. It holds no lock meanwhile, since QEMU may be waiting
// for a register.
func (c *Card) signal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.await(func() bool { return c.unsent > 0 }) {
		c.unsent--
		address, data, on := c.config.msi()
		if !on {
			continue
		}
		c.stats.Interrupts++
		c.mu.Unlock()
		err := c.host.Interrupt(address, data)
		c.mu.Lock()
		if _, _, on := c.config.msi(); err != nil && on && !c.closed {
			c.fault("interrupt: %v", err)
		}
	}
}

// await waits, under the lock, for a condition. It is false once the card is closed.
func (c *Card) await(condition func() bool) bool {
	for !c.closed && !condition() {
		c.changed.Wait()
	}
	return !c.closed
}

// reset is a reset of the function. It spares the logic behind the channels,
// which is the harder case for a driver.
func (c *Card) reset() {
	c.common = common{}
	for _, e := range c.engines {
		e.engineState = engineState{run: e.run + 1}
	}
}

func (c *Card) fault(format string, args ...any) {
	c.report(fmt.Errorf("XDMA: "+format, args...))
}

// dma copies between data and the host's memory.
func (c *Card) dma(address uint64, data []byte, write bool) error {
	for len(data) > 0 {
		page, err := c.host.Access(address, write)
		if err != nil {
			return err
		}
		n := min(len(page), len(data))
		if write {
			copy(page, data[:n])
		} else {
			copy(data[:n], page)
		}
		address, data = address+uint64(n), data[n:]
	}
	return nil
}
