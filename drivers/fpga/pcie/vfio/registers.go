package vfio

import (
	"runtime"
	"sync/atomic"
)

// Registers is a mapped BAR. Each method makes exactly one 32-bit access, at an
// offset in bytes, and after all earlier writes to memory.
type Registers []uint32

// Gone is what every register reads as once a card has stopped answering.
const Gone = 0xFFFFFFFF

// Read reads a register.
func (r Registers) Read(offset int) uint32 { return atomic.LoadUint32(&r[offset/4]) }

// Write writes a register. It is never inlined, so that the compiler can neither
// drop the store nor merge it with another.
//
//go:noinline
func (r Registers) Write(offset int, value uint32) {
	if runtime.GOARCH == "amd64" {
		r[offset/4] = value // an atomic store is an exchange here, which also reads the register
	} else {
		atomic.StoreUint32(&r[offset/4], value)
	}
}
