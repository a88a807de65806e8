package cl

import (
	"time"
	"unsafe"
)

// A Queue is a cl_command_queue that runs commands in order and times them.
type Queue uintptr

// An Event is a cl_event.
type Event uintptr

// NewQueue returns a queue on the context's device.
func (c Context) NewQueue() (Queue, error) {
	const profiling = 1 << 1
	q, err := createCommandQueue.create(c.id, c.id, uintptr(c.device), profiling)
	return Queue(q), err
}

// A Rect is rows of bytes in a buffer and in host memory. The pitches are at
// least the width, and are unused for a single row.
type Rect struct {
	Offset, Pitch int // in the buffer
	Host          []byte
	HostPitch     int
	Width, Rows   int
}

// Write starts to copy r to the buffer. r.Host is not on the Go heap.
func (q Queue) Write(b Buffer, r Rect) (Event, error) {
	return q.transfer(enqueueWriteBuffer, enqueueWriteBufferRect, b, r)
}

// Read starts to copy r from the buffer. r.Host is not on the Go heap.
func (q Queue) Read(b Buffer, r Rect) (Event, error) {
	return q.transfer(enqueueReadBuffer, enqueueReadBufferRect, b, r)
}

func (q Queue) transfer(linear, rectangular function, b Buffer, r Rect) (e Event, err error) {
	host := uintptr(unsafe.Pointer(&r.Host[0]))
	if r.Rows == 1 || r.Pitch == r.Width && r.HostPitch == r.Width {
		err = linear.call(uintptr(q), uintptr(b), 0, uintptr(r.Offset), uintptr(r.Width*r.Rows), host, 0, 0, uintptr(unsafe.Pointer(&e)))
		return e, err
	}
	origin, hostOrigin, region := [3]int{r.Offset}, [3]int{}, [3]int{r.Width, r.Rows, 1}
	err = rectangular.call(uintptr(q), uintptr(b), 0,
		uintptr(unsafe.Pointer(&origin)), uintptr(unsafe.Pointer(&hostOrigin)), uintptr(unsafe.Pointer(&region)),
		uintptr(r.Pitch), 0, uintptr(r.HostPitch), 0, host, 0, 0, uintptr(unsafe.Pointer(&e)))
	return e, err
}

// WriteLongs copies longs to the start of the buffer, and waits for that.
func (q Queue) WriteLongs(b Buffer, longs []int) error {
	const blocking = 1
	return enqueueWriteBuffer.call(uintptr(q), uintptr(b), blocking, 0, uintptr(len(longs)*wordSize), uintptr(unsafe.Pointer(&longs[0])), 0, 0, 0)
}

// Clear starts to zero a buffer whose size is a multiple of 16.
func (q Queue) Clear(b Buffer, size int) (e Event, err error) {
	var zero [16]byte
	err = enqueueFillBuffer.call(uintptr(q), uintptr(b), uintptr(unsafe.Pointer(&zero)), uintptr(len(zero)), 0, uintptr(size), 0, 0, uintptr(unsafe.Pointer(&e)))
	return e, err
}

// Launch starts a kernel over the given work-items, in groups of the given size.
func (q Queue) Launch(k Kernel, items, group [3]int) (e Event, err error) {
	err = enqueueNDRangeKernel.call(uintptr(q), uintptr(k), 3, 0, uintptr(unsafe.Pointer(&items)), uintptr(unsafe.Pointer(&group)), 0, 0, uintptr(unsafe.Pointer(&e)))
	return e, err
}

// Flush sends the queued commands to the device.
func (q Queue) Flush() error { return flush.call(uintptr(q)) }

// Finish waits for the queued commands.
func (q Queue) Finish() error { return finish.call(uintptr(q)) }

// Done reports whether the command has ended, and how it failed if it did.
func (e Event) Done() (bool, error) {
	const executionStatus = 0x11D3
	var status statusError
	if err := getEventInfo.call(uintptr(e), executionStatus, 4, uintptr(unsafe.Pointer(&status)), 0); err != nil {
		return true, err
	}
	if status < 0 {
		return true, status
	}
	return status == 0, nil
}

// Duration returns how long a finished command ran.
func (e Event) Duration() (time.Duration, error) {
	const commandStart, commandEnd = 0x1282, 0x1283
	var at [2]time.Duration
	for i, name := range [...]uintptr{commandStart, commandEnd} {
		if err := getEventProfilingInfo.call(uintptr(e), name, wordSize, uintptr(unsafe.Pointer(&at[i])), 0); err != nil {
			return 0, err
		}
	}
	return max(at[1]-at[0], 0), nil
}

// Release frees the event.
func (e Event) Release() { _ = releaseEvent.call(uintptr(e)) }
