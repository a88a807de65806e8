package xdma

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// QEMU's Intel IOMMU: its registers for the two root tables, and the bits of a
// table entry that hold an address.
const (
	rootRegister      = 0xFED90020
	interruptRegister = 0xFED900B8
	addressBits       = 1<<52 - 1<<12
)

// A VTd is a Host that is a QEMU guest with an Intel IOMMU. The proxy gives a
// device no help with either memory or interrupts, so this walks the guest's
// tables itself, and has QEMU's test protocol write to the interrupt controller.
type VTd struct {
	memory           []byte
	bus              uint64
	root, interrupts uint64
	qtest            *bufio.ReadWriter
}

// NewVTd returns the host of function 0 of device 0 on a bus. memory is all of
// the guest's. The guest's kernel must have set up the IOMMU.
func NewVTd(memory []byte, qtest io.ReadWriter, bus int) (*VTd, error) {
	v := &VTd{memory: memory, bus: uint64(bus), qtest: bufio.NewReadWriter(bufio.NewReader(qtest), bufio.NewWriter(qtest))}
	var err1, err2 error
	v.root, err1 = v.ask(fmt.Sprintf("readq %#x", rootRegister))
	v.interrupts, err2 = v.ask(fmt.Sprintf("readq %#x", interruptRegister))
	return v, errors.Join(err1, err2)
}

func (v *VTd) ask(command string) (value uint64, err error) {
	fmt.Fprintln(v.qtest, command)
	if err := v.qtest.Flush(); err != nil {
		return 0, err
	}
	line, err := v.qtest.ReadString('\n')
	if err == nil && line != "OK\n" {
		_, err = fmt.Sscanf(line, "OK %v", &value)
	}
	return value, err
}

// entry reads 64-bit word i of the table that another entry points to.
func (v *VTd) entry(table, i uint64) uint64 {
	if at := table&addressBits + 8*i; at < uint64(len(v.memory)) {
		return le.Uint64(v.memory[at:])
	}
	return 0
}

// domain returns the device's page table and its number of levels, which is 0
// unless its addresses are translated.
func (v *VTd) domain() (table uint64, levels int) {
	const present, translation = 1, 3 << 2
	root := v.entry(v.root, 2*v.bus)
	if table = v.entry(root, 0); root&present == 0 || table&(present|translation) != present {
		return 0, 0
	}
	return table, int(v.entry(root, 1)&7) + 2
}

// Bits of a page table's entry.
const readable, writable, largePage = 1, 2, 1 << 7

// Access implements Host.
func (v *VTd) Access(address uint64, write bool) ([]byte, error) {
	need, verb := uint64(readable), "reading"
	if write {
		need, verb = writable, "writing"
	}
	entry, levels := v.domain()
	for shift := 3 + 9*levels; levels > 0 && address>>(12+9*levels) == 0; shift -= 9 {
		if entry = v.entry(entry, address>>shift&511); entry&need == 0 {
			break
		}
		if shift == 12 || entry&largePage != 0 {
			if at := entry&addressBits + address&(1<<shift-1); at < uint64(len(v.memory)) {
				return v.memory[at : at|4095+1], nil
			}
			break
		}
	}
	return nil, fmt.Errorf("the IOMMU does not map %#x for %s", address, verb)
}

// Mapped returns how many bytes the device can reach.
func (v *VTd) Mapped() int { return v.mapped(v.domain()) }

func (v *VTd) mapped(table uint64, levels int) (bytes int) {
	for i := uint64(0); i < 512 && levels > 0; i++ {
		switch entry := v.entry(table, i); {
		case entry&(readable|writable) == 0:
		case levels == 1 || entry&largePage != 0:
			bytes += 1 << (3 + 9*levels)
		default:
			bytes += v.mapped(entry, levels-1)
		}
	}
	return bytes
}

// Interrupt implements Host, for one goroutine at a time.
func (v *VTd) Interrupt(address uint64, data uint32) error {
	const window, remappable, hasSubhandle = 0xFEE00000, 1 << 4, 1 << 3
	index := address>>5&0x7FFF | address&4<<13
	if address&hasSubhandle != 0 {
		index += uint64(data & 0xFFFF)
	}
	entry := v.entry(v.interrupts, 2*index)
	if address&^0xFFFFF != window || address&remappable == 0 || entry&1 == 0 {
		return fmt.Errorf("the IOMMU does not map message %#x to %#x", data, address)
	}
	// The entry gives the destination and its mode, and the vector and its delivery.
	_, err := v.ask(fmt.Sprintf("writel %#x %#x", window|entry>>40&0xFF<<12|entry&0xC, entry>>16&0xFF|entry>>5&7<<8))
	return err
}
