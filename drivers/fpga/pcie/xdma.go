package pcie

import (
	"errors"
	"fmt"
	"strings"
	"structs"
	"time"
	"unsafe"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/pcie/vfio"
)

// XDMA's registers, as in AMD's PG195 and the libxdma.h of Xilinx's driver. Each
// block opens with an identifier, and channel n of one lies n steps further on.
const (
	blockH2C     = 0x0000 // host to card
	blockC2H     = 0x1000
	blockIRQ     = 0x2000
	blockConfig  = 0x3000
	blockCommon  = 0x6000
	barSize      = 0x8000
	channelStep  = 0x100
	maxChannels  = 4
	idMask       = 0xFFFF0000
	idXDMA       = 0x1FC00000 // with the block's number in bits 19:16
	idChannel    = 0xF00
	idAXIStream  = 1 << 15
	regIRQEnable = blockIRQ + 0x10 // a bit for each H2C channel, and then each C2H
	regIRQVector = blockIRQ + 0xA0 // two words
	regHalt      = blockCommon + 0x10
	regCredited  = blockCommon + 0x20 // H2C channels from bit 0, and C2H from bit 16

	// Of an engine, which is one direction of a channel.
	regControl     = 0x04
	regStatus      = 0x40
	regStatusClear = 0x44 // reading clears it, so that the next event interrupts
	regCompleted   = 0x48
	regAlignment   = 0x4C
	regIRQMask     = 0x90
	regFirstLow    = 0x4080
	regFirstHigh   = 0x4084
	regAdjacent    = 0x4088
	regCredits     = 0x408C // a write adds

	// Bits of control and status. In control, those of events turn them on.
	bitRun, bitBusy = 1 << 0, 1 << 0
	bitCompleted    = 1 << 2
	errorsBoth      = 0x3<<3 | 0x1F<<9 | 0x1F<<19
	// Bit 5 reports a length that is no multiple of the stream's width, as most sent ones are.
	errorsC2H = errorsBoth | 1<<5
	errorsH2C = errorsBoth | 0x1F<<14

	descriptorMagic     = 0xAD4B << 16
	descriptorCompleted = 1 << 1 // interrupt after it
	descriptorEOP       = 1 << 4
	descriptorAdjacent  = 8 // the count's lowest bit
	writebackMagic      = 0x52B4 << 16

	// granule is what the length of a C2H descriptor must be a multiple of.
	granule = 64
	// fetchBlock is the most descriptors of one read. Aligned, they never cross a page.
	fetchBlock = 64
	// slots is the size of a ring. One stays free, as the credits have ten bits.
	slots = 1024
)

// stopLimit is how long an engine gets to finish its descriptor.
const stopLimit = time.Second

// registers is a vfio.Registers.
type registers interface {
	Read(offset int) uint32
	Write(offset int, value uint32)
}

type descriptor struct {
	_                         structs.HostLayout
	control, length           uint32
	source, destination, next uint64
}

// A ring is the memory that an engine shares with the host. Each slot has a
// descriptor, and a buffer for what cannot move in place: mostly frames' headers and CRCs.
type ring struct {
	descriptors [slots]descriptor
	buffers     [slots][granule]byte
	writebacks  [slots]uint64 // C2H only: the magic, and above it the bytes that came
}

// An engine runs round its ring for ever, as far as the host has given it credit.
// So work is queued by one register write, and it never stops between two lists.
type engine struct {
	regs    registers
	base    int
	errors  uint32
	ring    *ring
	address uint64 // of the ring, as the card sees it

	// Descriptors since the start: given to the card, and known to be finished.
	posted, done uint32
	credited     uint32
}

func (e *engine) String() string {
	return fmt.Sprintf("%s DMA engine %d", [...]string{"host-to-card", "card-to-host"}[e.base/blockC2H], e.base%blockC2H/channelStep)
}

func (e *engine) busy() int { return int(e.posted - e.done) }

func (e *engine) full() bool { return e.busy() == slots-1 }

// at returns the card's address of a part of the ring.
func (e *engine) at(part unsafe.Pointer) uint64 {
	return e.address + uint64(uintptr(part)-uintptr(unsafe.Pointer(e.ring)))
}

func (e *engine) bufferAt(slot uint32) uint64 { return e.at(unsafe.Pointer(&e.ring.buffers[slot])) }

// post fills the next slot. The card sees it after credit.
func (e *engine) post(flags uint32, length int, source, destination uint64) {
	next := e.at(unsafe.Pointer(&e.ring.descriptors[(e.posted+1)%slots]))
	e.ring.descriptors[e.posted%slots] = descriptor{control: descriptorMagic | flags, length: uint32(length), source: source, destination: destination, next: next}
	e.posted++
}

// credit hands the card what was posted, and returns how much that was.
func (e *engine) credit() int64 {
	n := e.posted - e.credited
	if n == 0 {
		return 0
	}
	// Each descriptor says how many lie after the next, so that the card fetches
	// them in one read. That read stays within this credit, and within a block.
	for next := e.credited + 1; next != e.posted; next++ {
		adjacent := min(e.posted-1-next, fetchBlock-1-next%fetchBlock)
		e.ring.descriptors[(next-1)%slots].control |= adjacent << descriptorAdjacent
	}
	e.credited = e.posted
	e.regs.Write(e.base+regCredits, n)
	return int64(n)
}

// start runs a stopped engine from its first slot. That clears its status and count.
func (e *engine) start() {
	e.posted, e.done, e.credited = 0, 0, 0
	e.regs.Write(e.base+regFirstLow, uint32(e.address))
	e.regs.Write(e.base+regFirstHigh, uint32(e.address>>32))
	e.regs.Write(e.base+regAdjacent, 0)
	e.regs.Write(e.base+regIRQMask, bitCompleted|e.errors)
	e.regs.Write(e.base+regControl, bitRun|bitCompleted|e.errors)
}

// halt takes back the credits. The engine still finishes the descriptor that it has begun.
func (e *engine) halt() { e.regs.Write(e.base+regControl, 0) }

var errGone = fmt.Errorf("%w: its registers read as all ones", board.ErrSilent)

// await waits until a halted engine is idle, and calls meanwhile, if set, until then.
func (e *engine) await(meanwhile func()) error {
	for began := time.Now(); ; time.Sleep(50 * time.Microsecond) {
		late := time.Since(began) > stopLimit
		switch status := e.regs.Read(e.base + regStatus); {
		case status == vfio.Gone:
			return errGone
		case status&bitBusy == 0:
			return nil
		case late:
			return fmt.Errorf("the %v does not stop", e)
		case meanwhile != nil:
			meanwhile()
		}
	}
}

// An engineError is the status of an engine that has stopped by itself.
type engineError uint32

func (status engineError) Error() string {
	var causes []string
	for _, c := range []struct {
		bits engineError
		text string
	}{
		{1 << 3, "a misaligned address"}, {1 << 4, "a damaged descriptor"}, {1 << 5, "a wrong length"},
		{0x1F << 9, "a failed read"}, {0x1F << 14, "a failed write"}, {0x1F << 19, "a failed fetch of a descriptor"},
	} {
		if status&c.bits != 0 {
			causes = append(causes, c.text)
		}
	}
	return fmt.Sprintf("%s (status %#x)", strings.Join(causes, " and "), uint32(status))
}

// rearm lets the engine's next event interrupt, and returns the error that stopped it, if any.
func (e *engine) rearm() error {
	switch status := e.regs.Read(e.base + regStatusClear); {
	case status == vfio.Gone:
		return errGone
	case status&e.errors != 0:
		return engineError(status)
	}
	return nil
}

func isBlock(regs registers, block int) bool {
	return regs.Read(block)&idMask == uint32(idXDMA|block<<4)
}

// countEngines returns how many channels a direction has, if the driver can use them.
func countEngines(regs registers, block int) (n int, err error) {
	const byteWise = 0x0101 // address alignment and length granularity
	for ; n < maxChannels; n++ {
		base := block + n*channelStep
		switch id := regs.Read(base); {
		case id&(idMask|idChannel) != uint32(idXDMA|block<<4|n<<8):
			return n, nil
		case id&idAXIStream == 0:
			return 0, errors.New("its XDMA is memory-mapped, so the card does not run an accelnode image; docs/boards.md says how to build one")
		case uint16(regs.Read(base+regAlignment)>>8) != byteWise:
			return 0, errors.New("its XDMA needs aligned transfers, so the card does not run an accelnode image")
		}
	}
	return n, nil
}
