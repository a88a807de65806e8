package libusb

import (
	"errors"
	"slices"
	"structs"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// cTransfer is struct libusb_transfer.
//
// Its callback stays null, because a call from C into Go allocates. Instead, status
// is set to inFlight before each submission, and libusb overwrites it during Wait.
type cTransfer struct {
	_                      structs.HostLayout
	handle                 uintptr
	_, endpoint, kind      uint8  // after flags
	_                      uint32 // timeout: none
	status, length, actual int32
	_, _, buffer           uintptr // after callback and user_data
}

const kindBulk = 2

// The values of enum libusb_transfer_status, after one that libusb never sets.
const (
	inFlight = iota - 1
	completed
	_ // an error of no particular kind
	timedOut
	cancelled
	stalled
	noDevice
	overflowed
)

// ErrCancelled is the result of a transfer that Cancel stopped.
var ErrCancelled = errors.New("the transfer was cancelled")

// A Transfer is a bulk transfer that can be submitted again and again without
// allocating on Go's heap. It lives until its Device is closed.
type Transfer struct {
	// Buffer lies outside Go's heap. It is the kernel's while the transfer is in flight.
	Buffer []byte
	c      *cTransfer
	args   []uintptr
}

// NewTransfer returns a transfer for an endpoint, with a buffer of size bytes.
func (d *Device) NewTransfer(endpoint uint8, size int) (*Transfer, error) {
	buffer, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	address := call(c.alloc, 0)
	if address == 0 {
		return nil, errors.Join(ErrNoMemory, unix.Munmap(buffer))
	}
	t := &Transfer{Buffer: buffer, c: (*cTransfer)(pointer(address)), args: []uintptr{address}}
	*t.c = cTransfer{handle: d.handle, endpoint: endpoint, kind: kindBulk, buffer: uintptr(unsafe.Pointer(&buffer[0]))}
	d.transfers = append(d.transfers, t)
	return t, nil
}

// Submit starts to move the first n bytes of the buffer, and does not wait.
func (t *Transfer) Submit(n int) error {
	t.c.status, t.c.length, t.c.actual = inFlight, int32(n), 0
	if err := check(call(c.submit, t.args...)); err != nil {
		t.c.status = cancelled
		return err
	}
	return nil
}

// InFlight reports whether the transfer was submitted, and no Wait has seen it finish.
func (t *Transfer) InFlight() bool { return t.c.status == inFlight }

// Result returns the bytes that a finished transfer moved. One that failed may
// have moved some too.
func (t *Transfer) Result() ([]byte, error) {
	moved := t.Buffer[:t.c.actual]
	switch t.c.status {
	case completed:
		return moved, nil
	case timedOut:
		return moved, ErrTimeout
	case cancelled:
		return moved, ErrCancelled
	case stalled:
		return moved, ErrStall
	case noDevice:
		return moved, ErrNoDevice
	case overflowed:
		return nil, ErrOverflow
	default:
		return moved, ErrIO
	}
}

// Cancel stops transfers, given oldest first, and waits until none is in flight.
func (d *Device) Cancel(transfers []*Transfer) error {
	// Newest first, or a later one could start once an earlier one is gone.
	for _, t := range slices.Backward(transfers) {
		if t.InFlight() {
			call(c.cancel, t.args...) // it fails only for one that is finishing anyway
		}
	}
	for began := time.Now(); slices.ContainsFunc(transfers, (*Transfer).InFlight); {
		if err := d.Wait(time.Second); err != nil {
			return err
		} else if time.Since(began) > time.Minute {
			return errors.New("the kernel did not give back a cancelled USB transfer")
		}
	}
	return nil
}
