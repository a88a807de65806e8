// Package vfio drives a PCI function from user space through Linux's VFIO: its
// registers, its interrupts, and the memory that the IOMMU lets it reach.
// Numbers and layouts are those of linux/vfio.h.
//
// It opens only a function that is already bound to vfio-pci, and never binds
// or unbinds a driver. A Device is safe for concurrent use until Close.
package vfio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The requests, each _IO(';', 100 + n).
const (
	getAPIVersion = ';'<<8 + 100 + iota
	checkExtension
	setIOMMU
	groupGetStatus
	groupSetContainer
	_
	groupGetDeviceFD
	_
	deviceGetRegionInfo
	deviceGetIRQInfo
	deviceSetIRQs
	_
	iommuGetInfo
	iommuMapDMA
)

const (
	type1v2      = 3
	groupViable  = 1 << 0
	regionMmap   = 1 << 2
	configRegion = 7

	// In configuration space.
	configCommand = 4
	commandMemory = 1 << 1
	commandMaster = 1 << 2
)

// header opens every structure.
type header struct{ size, flags uint32 }

type regionInfo struct {
	header
	index, _       uint32
	length, offset uint64
}

// ioctl makes a request whose argument is a structure that opens with a header.
func ioctl[T any](f *os.File, request uintptr, arg *T) error {
	(*header)(unsafe.Pointer(arg)).size = uint32(unsafe.Sizeof(*arg))
	_, err := ioctlPointer(f, request, unsafe.Pointer(arg))
	return err
}

func ioctlPointer(f *os.File, request uintptr, arg unsafe.Pointer) (int, error) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), request, uintptr(arg))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// A Device is an open PCI function, alone in an address space of the IOMMU.
type Device struct {
	container, group, device *os.File
	config                   int64 // the offset of configuration space in device

	mu     sync.Mutex
	free   []span   // addresses that the IOMMU accepts and nothing has reserved
	mapped [][]byte // BARs and buffers
	events []*Interrupt
}

// Open takes a function, with bus mastering off. The kernel resets it if it can.
func Open(f Function) (*Device, error) {
	if err := f.Check(); err != nil {
		return nil, err
	}
	d := new(Device)
	if err := d.open(f); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Device) open(f Function) (err error) {
	if d.container, err = os.OpenFile(filepath.Join(f.root, "dev/vfio/vfio"), os.O_RDWR, 0); err != nil {
		return err
	}
	if version, err := unix.IoctlRetInt(int(d.container.Fd()), getAPIVersion); err != nil || version != 0 {
		return errors.New("this kernel's VFIO has an unknown version")
	}
	if has, _, _ := unix.Syscall(unix.SYS_IOCTL, d.container.Fd(), checkExtension, type1v2); int(has) <= 0 {
		return errors.New("VFIO has no IOMMU driver; run sudo modprobe vfio_iommu_type1")
	}
	if d.group, err = os.OpenFile(f.GroupFile(), os.O_RDWR, 0); errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("another program is using it: %w", err)
	} else if err != nil {
		return err
	}
	var status header
	if err := ioctl(d.group, groupGetStatus, &status); err != nil {
		return fmt.Errorf("ask for its IOMMU group's status: %w", err)
	} else if status.flags&groupViable == 0 {
		return fmt.Errorf("another function in IOMMU group %s has a driver; move the card to another slot", f.Group)
	}
	if err := unix.IoctlSetPointerInt(int(d.group.Fd()), groupSetContainer, int(d.container.Fd())); err != nil {
		return fmt.Errorf("join its IOMMU group: %w", err)
	}
	if err := unix.IoctlSetInt(int(d.container.Fd()), setIOMMU, type1v2); errors.Is(err, unix.EPERM) {
		return fmt.Errorf("set up the IOMMU: %w; turn on interrupt remapping in the firmware", err)
	} else if err != nil {
		return fmt.Errorf("set up the IOMMU: %w", err)
	}
	if d.free, err = d.validAddresses(); err != nil {
		return fmt.Errorf("ask for the IOMMU's addresses: %w", err)
	}
	fd, err := ioctlPointer(d.group, groupGetDeviceFD, unsafe.Pointer(&append([]byte(f.Address), 0)[0]))
	if err != nil {
		return fmt.Errorf("take it from its IOMMU group: %w", err)
	}
	d.device = os.NewFile(uintptr(fd), f.Address)
	config := regionInfo{index: configRegion}
	if err := ioctl(d.device, deviceGetRegionInfo, &config); err != nil {
		return fmt.Errorf("find its configuration space: %w", err)
	}
	d.config = int64(config.offset)
	return d.SetMaster(false)
}

// SetMaster allows or forbids DMA and interrupts. Once it has forbidden them, all
// that the function wrote has arrived: the answer to a read cannot pass a write.
func (d *Device) SetMaster(on bool) error {
	var word [2]byte
	if _, err := d.device.ReadAt(word[:], d.config+configCommand); err != nil {
		return err
	}
	command := binary.LittleEndian.Uint16(word[:])&^commandMaster | commandMemory
	if on {
		command |= commandMaster
	}
	binary.LittleEndian.PutUint16(word[:], command)
	if _, err := d.device.WriteAt(word[:], d.config+configCommand); err != nil {
		return err
	}
	_, err := d.device.ReadAt(word[:], d.config+configCommand)
	return err
}

// BAR maps the registers behind a base address register, from 0 to 5, until
// Close. It returns nil if that one is unused or cannot be mapped.
func (d *Device) BAR(index int) (Registers, error) {
	info := regionInfo{index: uint32(index)}
	if err := ioctl(d.device, deviceGetRegionInfo, &info); err != nil {
		return nil, fmt.Errorf("find BAR %d: %w", index, err)
	} else if info.length == 0 || info.flags&regionMmap == 0 {
		return nil, nil
	}
	memory, err := d.mmap(int(d.device.Fd()), int64(info.offset), int(info.length), unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map BAR %d: %w", index, err)
	}
	return unsafe.Slice((*uint32)(unsafe.Pointer(&memory[0])), len(memory)/4), nil
}

func (d *Device) mmap(fd int, offset int64, size, flags int) ([]byte, error) {
	memory, err := unix.Mmap(fd, offset, size, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.mapped = append(d.mapped, memory)
	}
	return memory, err
}

// Close stops the function's DMA, and then frees its registers, interrupts,
// mappings and buffers. The kernel resets it if it can.
func (d *Device) Close() error {
	var errs []error
	if d.device != nil {
		_ = d.SetMaster(false) // it fails for a card that is gone, and the IOMMU shuts that out below
	}
	for _, memory := range d.mapped {
		errs = append(errs, unix.Munmap(memory)) // a buffer's pages stay pinned until the container goes
	}
	for _, f := range slices.DeleteFunc([]*os.File{d.device, d.group, d.container}, func(f *os.File) bool { return f == nil }) {
		errs = append(errs, f.Close())
	}
	for _, e := range d.events {
		errs = append(errs, e.file.Close())
	}
	return errors.Join(errs...)
}
