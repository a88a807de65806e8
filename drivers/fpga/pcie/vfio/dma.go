package vfio

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Access says what a function may do with memory.
type Access uint32

// The kinds of access, which may be combined.
const (
	Read  Access = 1 << 0
	Write Access = 1 << 1
)

// ErrLocked marks a mapping that the limit on locked memory refused.
var ErrLocked = errors.New("the limit on locked memory is too low; accelnode doctor says how to raise it")

// A span is the addresses from first to last, both included.
type span struct{ first, last uint64 }

// hugePage aligns reservations, so that the IOMMU can use large pages.
const hugePage = 2 << 20

// validAddresses lists the addresses that the IOMMU translates. On x86 they have a
// hole below 4 GiB, where writes are interrupts.
func (d *Device) validAddresses() ([]span, error) {
	const rangesID = 1
	type capability struct {
		id, _    uint16 // and version
		next     uint32
		count, _ uint32 // of the spans that follow, if id is rangesID
	}
	var info struct {
		header
		_        uint64 // page sizes
		first, _ uint32
		_        [512]uint64 // room for the capabilities
	}
	if err := ioctl(d.container, iommuGetInfo, &info); err != nil {
		return nil, err
	}
	for at := info.first; at != 0; {
		c := (*capability)(unsafe.Add(unsafe.Pointer(&info), at))
		if c.id == rangesID {
			return unsafe.Slice((*span)(unsafe.Add(unsafe.Pointer(c), unsafe.Sizeof(*c))), c.count), nil
		}
		at = c.next
	}
	return nil, errors.New("the kernel does not list them; it must be 5.4 or later")
}

// Reserve sets aside size bytes of the function's addresses for Map, as low as
// possible. Address 0 is never used, so that a cleared descriptor faults.
func (d *Device) Reserve(size int) (uint64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, s := range d.free {
		first := (max(s.first, 1) + hugePage - 1) &^ (hugePage - 1)
		if end := first + uint64(size); end-1 <= s.last {
			d.free[i].first = end
			return first, nil
		}
	}
	return 0, fmt.Errorf("the IOMMU has no room for %d bytes; set a smaller memory budget", size)
}

// Map lets the function reach memory at a reserved address. The memory starts on
// a page, outside Go's heap. All pages that it touches stay in RAM until Close.
func (d *Device) Map(memory []byte, address uint64, access Access) error {
	err := ioctl(d.container, iommuMapDMA, &struct {
		header
		virtual, address, size uint64
	}{header{flags: uint32(access)}, uint64(uintptr(unsafe.Pointer(&memory[0]))), address, wholePages(len(memory))})
	if errors.Is(err, unix.ENOMEM) {
		err = ErrLocked
	}
	if err != nil {
		return fmt.Errorf("map %d bytes for DMA: %w", len(memory), err)
	}
	return nil
}

func wholePages(size int) uint64 {
	return uint64((size + os.Getpagesize() - 1) &^ (os.Getpagesize() - 1))
}

// Alloc returns cleared memory that the function can reach until Close, and its address there.
func (d *Device) Alloc(size int, access Access) ([]byte, uint64, error) {
	// Shared, so that a fork never gives this process a copy that the function does not see.
	memory, err := d.mmap(-1, 0, size, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, 0, err
	}
	address, err := d.Reserve(size)
	if err != nil {
		return nil, 0, err
	}
	return memory, address, d.Map(memory, address, access)
}
