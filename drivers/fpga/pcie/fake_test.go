package pcie

import (
	"encoding/binary"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/pcie/vfio"
)

// A fakeCard is an XDMA core with one channel, and the IOMMU in front of it. Its
// engines move only in step, so that a test decides what happens when.
type fakeCard struct {
	t       testing.TB
	regs    [barSize / 4]uint32
	engines [2]fakeEngine
	master  bool
	gone    bool

	next     uint64
	mappings []mapping
	lockable int // bytes that may still be mapped

	received []byte   // by the shell
	replies  [][]byte // packets that the shell has yet to send
}

type fakeEngine struct {
	running, stuck         bool
	at                     uint64
	credits, count, status uint32
}

type mapping struct {
	address uint64
	memory  []byte
}

func mmap(t testing.TB, size int) []byte {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	return memory
}

func newCard(t testing.TB) *fakeCard {
	c := &fakeCard{t: t, next: 1 << 32, lockable: 1 << 30}
	c.regs[0], c.regs[0x1000/4], c.regs[0x4C/4], c.regs[0x104C/4] = 0x1FC08006, 0x1FC18006, 0x010140, 0x010140
	return c
}

// open returns the card's link, with host as the job's memory.
func (c *fakeCard) open(host []byte) *link {
	h, err := newHostMap(c, host)
	if err != nil {
		c.t.Fatal(err)
	}
	links, err := startLinks(c, c, 1, h, new(board.Meter))
	if err != nil {
		c.t.Fatal(err)
	}
	return links[0]
}

func (c *fakeCard) Reserve(size int) (uint64, error) {
	c.next += uint64(size+2*window) &^ (window - 1)
	return c.next - uint64(size+window)&^(window-1), nil
}

func (c *fakeCard) Map(memory []byte, address uint64, _ vfio.Access) error {
	if c.lockable < len(memory) {
		return vfio.ErrLocked
	}
	c.lockable -= len(memory)
	c.mappings = append(c.mappings, mapping{address, memory})
	return nil
}

func (c *fakeCard) Alloc(size int, access vfio.Access) ([]byte, uint64, error) {
	memory := mmap(c.t, size)
	address, _ := c.Reserve(size)
	return memory, address, c.Map(memory, address, access)
}

func (c *fakeCard) SetMaster(on bool) error {
	c.master = on
	return nil
}

// memory returns what DMA reaches at an address. The job's windows lie side by side on both sides.
func (c *fakeCard) memory(address uint64, n int) []byte {
	find := func(address uint64) *byte {
		for _, m := range c.mappings {
			if offset := address - m.address; c.master && offset < uint64(len(m.memory)) {
				return &m.memory[offset]
			}
		}
		c.t.Fatalf("DMA to %#x, which is not mapped", address)
		return nil
	}
	find(address + uint64(n) - 1)
	return unsafe.Slice(find(address), n)
}

func (c *fakeCard) Read(offset int) uint32 {
	e := &c.engines[offset>>12&1]
	status := e.status
	if e.stuck || e.running {
		status |= 1
	}
	switch {
	case c.gone:
		return 0xFFFFFFFF
	case offset&^0x1000 == 0x40:
		return status
	case offset&^0x1000 == 0x44:
		e.status = 0
		return status
	case offset&^0x1000 == 0x48:
		return e.count
	}
	return c.regs[offset/4]
}

func (c *fakeCard) Write(offset int, value uint32) {
	c.regs[offset/4] = value
	switch e := &c.engines[offset>>12&1]; offset &^ 0x1000 {
	case 0x04:
		first := c.regs[(offset+0x407C)/4:]
		*e = fakeEngine{running: value&1 != 0, stuck: e.stuck, at: uint64(first[1])<<32 | uint64(first[0])}
	case 0x408C:
		if e.credits += value; e.credits > 1023 {
			c.t.Fatalf("%d credits", e.credits)
		}
	}
}

// fetch takes an engine's next descriptor, if it has credit.
func (c *fakeCard) fetch(e *fakeEngine) (length int, source, destination uint64, ok bool) {
	if !e.running || e.credits == 0 {
		return 0, 0, 0, false
	}
	le, d := binary.LittleEndian, c.memory(e.at, 32)
	if le.Uint32(d)&^0x3F12 != 0xAD4B0000 || le.Uint32(d[4:]) == 0 {
		c.t.Fatalf("descriptor %x", d)
	}
	if adjacent := uint64(d[1]); adjacent > 0 && (adjacent+2 > uint64(e.credits) || le.Uint64(d[24:])%4096+32*(adjacent+1) > 4096) {
		c.t.Fatalf("descriptor %x has the card fetch across a page, or past its %d credits", d, e.credits)
	}
	e.at, e.credits, e.count = le.Uint64(d[24:]), e.credits-1, e.count+1
	return int(le.Uint32(d[4:])), le.Uint64(d[8:]), le.Uint64(d[16:]), true
}

// step lets each engine finish up to n descriptors.
func (c *fakeCard) step(n int) {
	for range n {
		if length, source, _, ok := c.fetch(&c.engines[0]); ok {
			if c.received = append(c.received, c.memory(source, length)...); length%16 != 0 {
				c.engines[0].status |= c.regs[0x04/4] & (1 << 5) // PG195's invalid length, where control enables it
			}
		}
		if len(c.replies) == 0 {
			continue
		}
		if length, writeback, destination, ok := c.fetch(&c.engines[1]); ok {
			if length%64 != 0 {
				c.t.Fatalf("a C2H descriptor of %d bytes", length)
			}
			moved, word := copy(c.memory(destination, length), c.replies[0]), uint64(0x52B40000)
			if c.replies[0] = c.replies[0][moved:]; len(c.replies[0]) == 0 {
				c.replies, word = slices.Delete(c.replies, 0, 1), word|1
			}
			binary.LittleEndian.PutUint64(c.memory(writeback, 8), uint64(moved)<<32|word)
		}
	}
}
