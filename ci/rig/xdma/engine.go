package xdma

import "fmt"

// Bits of an engine's control register. Each of statusBits lets the same bit of
// the status register be set.
const (
	run             = 1 << 0
	sawStop         = 1 << 1
	sawCompleted    = 1 << 2
	badMagic        = 1 << 4
	badLength       = 1 << 5
	idle            = 1 << 6
	readUnsupported = 1 << 9
	readAborted     = 1 << 10
	fetchFailed     = 1 << 19
	pollWriteback   = 1 << 26
	noWriteback     = 1 << 27

	statusBits  = 0x00FFFE7E
	errorBits   = statusBits &^ (sawStop | sawCompleted | idle)
	controlBits = run | statusBits | 1<<25 | pollWriteback | noWriteback
)

// Bits of a descriptor's first word.
const (
	stop        = 1 << 0
	completed   = 1 << 1
	endOfPacket = 1 << 4
	magic       = 0xAD4B
)

const (
	descriptorSize = 32
	mostFetched    = 512
	writebackMagic = 0x52B4
)

type descriptor struct {
	control, length           uint32
	source, destination, next uint64
}

// An engine is one direction of a channel.
type engine struct {
	card    *Card
	toHost  bool
	channel int
	pins    Pins
	engineState
}

// engineState is what a reset clears.
type engineState struct {
	control, status, mask, completed uint32
	first, pollAddress               [2]uint32
	firstAdjacent, credits           uint32

	run      int  // counts starts and resets
	fetching bool // from next, which has so many adjacent descriptors after it
	next     uint64
	adjacent uint32
	fetched  []descriptor
	moved    uint32 // bytes of the first of those
}

func wide(halves [2]uint32) uint64 { return uint64(halves[1])<<32 | uint64(halves[0]) }

// has says whether the engine's bit is set in a register of the common block.
func (e *engine) has(register uint32) bool {
	if e.toHost {
		register >>= 16
	}
	return register>>e.channel&1 != 0
}

func (e *engine) busyBit() uint32 {
	if e.fetching || len(e.fetched) > 0 {
		return 1
	}
	return 0
}

func (e *engine) fault(format string, args ...any) {
	name := map[bool]string{false: "H2C", true: "C2H"}[e.toHost]
	e.card.fault("%s %d: %s", name, e.channel, fmt.Sprintf(format, args...))
}

func (e *engine) controlChanged(old uint32) {
	switch {
	case e.control&^old&run != 0:
		if e.busyBit() != 0 {
			e.fault("it was started before it had stopped")
		}
		if !e.card.config.master() {
			e.fault("it was started with bus mastering off")
		}
		e.run++
		e.status, e.completed, e.fetched, e.moved = 0, 0, nil, 0
		e.fetching, e.next, e.adjacent = true, wide(e.first), e.firstAdjacent
	case old&^e.control&run != 0: // a descriptor that has begun is finished
		e.fetching, e.credits = false, 0
		if e.moved > 0 {
			e.fetched = e.fetched[:1]
		} else {
			e.fetched = nil
			e.log(idle)
		}
	}
}

func (e *engine) log(bits uint32) { e.status |= bits & e.control }

// fail stops the engine with an error.
func (e *engine) fail(bit uint32) {
	if e.control&bit == 0 {
		e.fault("error %#x goes unnoticed, since the control register does not enable it", bit)
	}
	e.log(bit)
	e.fetching, e.fetched, e.moved = false, nil, 0
	e.writeCount()
}

// refuse is fail for an error that is the driver's.
func (e *engine) refuse(bit uint32, format string, args ...any) {
	e.fault(format, args...)
	e.control |= bit
	e.fail(bit)
}

// fetch reads all the descriptors that the engine may.
func (e *engine) fetch() {
	c := e.card
	for e.fetching && c.config.master() && !e.has(c.halt) && len(e.fetched) < mostFetched {
		if e.has(c.creditMode) {
			if e.credits == 0 {
				return
			}
			e.credits--
		}
		d, bit, err := e.readDescriptor()
		if err != nil {
			e.refuse(bit, "descriptor at %#x: %v", e.next, err)
			return
		}
		e.fetched, e.fetching = append(e.fetched, d), d.control&stop == 0
		c.stats.MostQueued = max(c.stats.MostQueued, len(e.fetched))
		if e.adjacent > 0 {
			e.next, e.adjacent = e.next+descriptorSize, e.adjacent-1
		} else {
			e.next, e.adjacent = d.next, d.control>>8&63
		}
	}
}

// readDescriptor returns the next one, or an error and its bit of status.
func (e *engine) readDescriptor() (d descriptor, bit uint32, err error) {
	if e.next%descriptorSize != 0 || e.next%4096+uint64(e.adjacent+1)*descriptorSize > 4096 {
		return d, badMagic, fmt.Errorf("it is not aligned, or the %d adjacent ones cross a page", e.adjacent)
	}
	var raw [descriptorSize]byte
	if err := e.card.dma(e.next, raw[:], false); err != nil {
		return d, fetchFailed, err
	}
	d = descriptor{le.Uint32(raw[:]), le.Uint32(raw[4:]), le.Uint64(raw[8:]), le.Uint64(raw[16:]), le.Uint64(raw[24:])}
	switch {
	case d.control&^(63<<8|stop|completed|endOfPacket) != magic<<16:
		return d, badMagic, fmt.Errorf("its first word is %#08x", d.control)
	case d.control&stop != 0 && e.adjacent > 0:
		return d, badMagic, fmt.Errorf("it has Stop, but %d adjacent ones follow", e.adjacent)
	case d.length == 0 || d.length >= 1<<28 || e.toHost && d.length%64 != 0:
		return d, badLength, fmt.Errorf("its length is %d", d.length)
	}
	return d, 0, nil
}

// ready says whether the engine has a descriptor to work on.
func (e *engine) ready() bool { return len(e.fetched) > 0 && e.card.config.master() }

// transmit moves data from the host to the logic.
func (e *engine) transmit() {
	c := e.card
	c.mu.Lock()
	defer c.mu.Unlock()
	for ; c.await(e.ready); c.step() {
		if c.failRead {
			c.failRead = false
			c.stats.Errors++
			e.fail(readAborted)
			continue
		}
		d, run := e.fetched[0], e.run
		data := make([]byte, d.length)
		if err := c.dma(d.source, data, false); err != nil {
			e.refuse(readUnsupported, "read of %d bytes at %#x: %v", d.length, d.source, err)
			continue
		}
		if c.engines[len(c.engines)/2+e.channel].ready() {
			c.stats.BothWays++
		}
		if e.moved = d.length; d.length%16 != 0 {
			e.log(badLength) // by the letter of PG195, for any length that does not fill the last beat
		}
		c.mu.Unlock()
		_, err := e.pins.Write(data)
		c.mu.Lock()
		if err == nil && e.run == run && e.moved > 0 { // receive reports any error
			e.complete()
		}
	}
}

// receive moves data from the logic to the host.
func (e *engine) receive() {
	c, buffer := e.card, make([]byte, 4096)
	for open := true; open; {
		n, last, err := e.pins.Receive(buffer)
		c.mu.Lock()
		for data := buffer[:n]; len(data) > 0 && c.await(e.ready); c.step() {
			data = e.fill(data, last)
		}
		if err != nil && !c.closed {
			e.fault("the card's logic failed: %v", err)
		}
		open = err == nil && !c.closed
		c.mu.Unlock()
	}
}

// fill puts data in the first descriptor's buffer, and returns what does not fit.
func (e *engine) fill(data []byte, last bool) (rest []byte) {
	d := e.fetched[0]
	n := min(len(data), int(d.length-e.moved))
	at, rest := d.destination+uint64(e.moved), data[n:]
	if err := e.card.dma(at, data[:n], true); err != nil {
		e.refuse(readUnsupported, "write of %d bytes at %#x: %v", n, at, err)
		return rest
	}
	e.moved += uint32(n)
	word := uint32(writebackMagic << 16)
	if last && len(rest) == 0 {
		word |= 1
	} else if e.moved < d.length {
		return rest
	}
	if e.control&noWriteback == 0 {
		e.writeBack(d.source+4, e.moved) // first, since a driver may be watching the magic
		e.writeBack(d.source, word)
	}
	e.complete()
	return rest
}

// complete retires the first descriptor.
func (e *engine) complete() {
	d := e.fetched[0]
	e.fetched, e.moved = e.fetched[1:], 0
	e.completed++
	e.card.stats.Descriptors++
	if d.control&stop != 0 {
		e.log(sawStop)
	}
	if e.control&run == 0 {
		e.log(idle)
	}
	if d.control&completed != 0 && e.control&sawCompleted != 0 {
		e.log(sawCompleted)
		e.writeCount()
	}
}

func (e *engine) writeCount() {
	word := e.completed & 0xFFFFFF
	if e.status&errorBits != 0 {
		word |= 1 << 31
	}
	if e.control&pollWriteback != 0 {
		e.writeBack(wide(e.pollAddress), word)
	}
}

// writeBack stores one word in the host's memory.
func (e *engine) writeBack(address uint64, word uint32) {
	page, err := e.card.host.Access(address, true)
	if err != nil || address%4 != 0 {
		e.fault("writeback to %#x, which is not aligned or not mapped: %v", address, err)
		return
	}
	le.PutUint32(page, word)
}
