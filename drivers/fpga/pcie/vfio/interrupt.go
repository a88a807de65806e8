package vfio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An Interrupt is a function's first message-signalled interrupt. One goroutine
// waits for it at a time.
type Interrupt struct {
	fd    int // an eventfd
	file  *os.File
	count [8]byte
}

// Interrupt turns on vector 0 of MSI, or else of MSI-X, until Close.
func (d *Device) Interrupt() (*Interrupt, error) {
	const msi, msiX, eventfdTriggers = 1, 2, 1<<2 | 1<<5
	for _, kind := range []uint32{msi, msiX} {
		info := struct {
			header
			kind, vectors uint32
		}{kind: kind}
		if err := ioctl(d.device, deviceGetIRQInfo, &info); err != nil {
			return nil, fmt.Errorf("ask for its interrupts: %w", err)
		} else if info.vectors == 0 {
			continue
		}
		fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
		if err != nil {
			return nil, err
		}
		i := &Interrupt{fd: fd, file: os.NewFile(uintptr(fd), "interrupt")}
		d.mu.Lock()
		d.events = append(d.events, i)
		d.mu.Unlock()
		if err := ioctl(d.device, deviceSetIRQs, &struct {
			header
			kind, first, count uint32
			fd                 int32
		}{header{flags: eventfdTriggers}, kind, 0, 1, int32(fd)}); err != nil {
			return nil, fmt.Errorf("turn on its interrupt: %w", err)
		}
		return i, nil
	}
	return nil, errors.New("it has neither MSI nor MSI-X")
}

// Wait returns how many interrupts came since the last call, once there is one.
// It fails if there is none at the deadline.
func (i *Interrupt) Wait() (int, error) {
	if _, err := i.file.Read(i.count[:]); err != nil {
		if _, late := unix.Read(i.fd, i.count[:]); late != nil { // past the deadline, Read does not look
			return 0, err
		}
	}
	return int(binary.NativeEndian.Uint64(i.count[:])), nil
}

// SetDeadline bounds the current and later calls of Wait. Any goroutine may call it.
func (i *Interrupt) SetDeadline(t time.Time) error { return i.file.SetReadDeadline(t) }
