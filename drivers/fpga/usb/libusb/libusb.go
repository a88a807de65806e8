// Package libusb binds the part of libusb-1.0 that the USB driver uses, without
// cgo. Numbers and layouts are those of libusb.h.
//
// Each Device has a libusb context of its own. So a chip that was plugged in
// again is found even where udev does not run, and waiting for one chip never
// completes the transfers of another. One goroutine uses a Device and its
// transfers at a time.
package libusb

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Library is the name under which the dynamic linker finds libusb.
const Library = "libusb-1.0.so.0"

// c holds the addresses of the functions.
var c struct {
	init, exit, list, freeList, busNumber, address uintptr
	open, close, autoDetach, claim, release        uintptr
	control, clearHalt, events                     uintptr
	alloc, submit, cancel, free                    uintptr
}

var load = sync.OnceValue(func() error {
	library, err := purego.Dlopen(Library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	for name, f := range map[string]*uintptr{
		"init": &c.init, "exit": &c.exit, "get_device_list": &c.list, "free_device_list": &c.freeList,
		"get_bus_number": &c.busNumber, "get_device_address": &c.address, "open": &c.open, "close": &c.close,
		"set_auto_detach_kernel_driver": &c.autoDetach, "claim_interface": &c.claim, "release_interface": &c.release,
		"control_transfer": &c.control, "clear_halt": &c.clearHalt,
		"handle_events_timeout": &c.events,
		"alloc_transfer":        &c.alloc, "submit_transfer": &c.submit, "cancel_transfer": &c.cancel, "free_transfer": &c.free,
	} {
		if *f, err = purego.Dlsym(library, "libusb_"+name); err != nil {
			return err
		}
	}
	return nil
})

// Load loads the library, once. It touches no device.
func Load() error { return load() }

//go:uintptrescapes
func call(f uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(f, args...)
	return result
}

// check converts a C int that is negative on failure.
func check(result uintptr) error {
	if code := int32(result); code < 0 {
		return Error(code)
	}
	return nil
}

// pointer converts the address of memory that C owns.
func pointer(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// A Device is an open USB device.
type Device struct {
	context, handle uintptr
	claimed         []int
	transfers       []*Transfer
	timeout         unix.Timeval
	waitArgs        []uintptr // kept, since a variadic call would allocate them
}

// Open opens the device with that address on that bus. To find it, libusb reads
// only what the kernel kept from enumeration.
func Open(bus, address int) (*Device, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	d := new(Device)
	if err := check(call(c.init, uintptr(unsafe.Pointer(&d.context)))); err != nil {
		return nil, fmt.Errorf("start libusb: %w", err)
	}
	if err := d.open(bus, address); err != nil {
		call(c.exit, d.context)
		return nil, err
	}
	d.waitArgs = []uintptr{d.context, uintptr(unsafe.Pointer(&d.timeout))}
	return d, nil
}

func (d *Device) open(bus, address int) error {
	var list uintptr
	n := call(c.list, d.context, uintptr(unsafe.Pointer(&list)))
	if err := check(n); err != nil {
		return err
	}
	defer call(c.freeList, list, 1)
	for _, device := range unsafe.Slice((*uintptr)(pointer(list)), n) {
		if int(uint8(call(c.busNumber, device))) == bus && int(uint8(call(c.address, device))) == address {
			return check(call(c.open, device, uintptr(unsafe.Pointer(&d.handle))))
		}
	}
	return ErrNoDevice
}

// Claim takes an interface from the kernel's driver until Close. It fails with
// ErrBusy if another program has claimed it.
func (d *Device) Claim(number int) error {
	if err := check(call(c.autoDetach, d.handle, 1)); err != nil {
		return err
	}
	if err := check(call(c.claim, d.handle, uintptr(number))); err != nil {
		return err
	}
	d.claimed = append(d.claimed, number)
	return nil
}

// Control makes a control transfer that must move all of data.
func (d *Device) Control(kind, request uint8, value, index uint16, data []byte, limit time.Duration) error {
	n := call(c.control, d.handle, uintptr(kind), uintptr(request), uintptr(value), uintptr(index),
		uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), uintptr(limit.Milliseconds()))
	err := check(n)
	if err == nil && int(int32(n)) != len(data) {
		return fmt.Errorf("the device moved %d bytes of %d", int32(n), len(data))
	}
	return err
}

// ClearHalt lets a stalled endpoint work again. None of its transfers may be in flight.
func (d *Device) ClearHalt(endpoint uint8) error {
	result := call(c.clearHalt, d.handle, uintptr(endpoint))
	if Error(result) == errOther { // as every failure on the wire is, such as a cable pulled a moment ago
		return ErrIO
	}
	return check(result)
}

// Wait lets transfers finish. It returns once one has, or after limit or a signal.
func (d *Device) Wait(limit time.Duration) error {
	d.timeout = unix.NsecToTimeval(max(limit, 0).Nanoseconds())
	if result := call(c.events, d.waitArgs...); Error(result) != errInterrupted {
		return check(result)
	}
	return nil
}

// Close cancels and frees the transfers, and returns the interfaces to the kernel.
func (d *Device) Close() error {
	if err := d.Cancel(d.transfers); err != nil {
		return err // and leak what the kernel may still write to
	}
	var errs []error
	for _, t := range d.transfers {
		call(c.free, t.args...)
		errs = append(errs, unix.Munmap(t.Buffer))
	}
	for _, number := range d.claimed {
		call(c.release, d.handle, uintptr(number)) // it fails if the device is gone, and closing releases it anyway
	}
	call(c.close, d.handle)
	call(c.exit, d.context)
	return errors.Join(errs...)
}

// An Error is a libusb error code.
type Error int32

// The codes that callers tell apart.
const (
	ErrIO          Error = -1
	ErrAccess      Error = -3
	ErrNoDevice    Error = -4
	ErrBusy        Error = -6
	ErrTimeout     Error = -7
	ErrOverflow    Error = -8
	ErrStall       Error = -9
	errInterrupted Error = -10
	ErrNoMemory    Error = -11
	errOther       Error = -99
)

func (e Error) Error() string {
	switch e {
	case ErrIO:
		return "a USB transfer failed; try another cable or port"
	case ErrAccess:
		return "permission denied"
	case ErrNoDevice:
		return "the device was unplugged"
	case ErrBusy:
		return "another program is using the device"
	case ErrTimeout:
		return "the device did not answer in time"
	case ErrOverflow:
		return "the device sent more than was asked for"
	case ErrStall:
		return "the device stalled the request"
	case ErrNoMemory:
		return "there is no memory for USB transfers; raise /sys/module/usbcore/parameters/usbfs_memory_mb"
	default:
		return fmt.Sprintf("libusb error %d", int32(e))
	}
}

// Is makes ErrAccess an fs.ErrPermission.
func (e Error) Is(target error) bool { return e == ErrAccess && target == fs.ErrPermission }
