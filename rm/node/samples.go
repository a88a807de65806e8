package node

import (
	"encoding/binary"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// checkRange refuses samples from a caller that pass the limit of their type.
// Kernels index tables by such samples with no check of their own.
func checkRange(name string, e stream.Elem, v stream.View) error {
	full := uint64(1)<<e.Bits - 1
	var below uint64 // the magnitude of the least sample
	if e.Kind == stream.Signed {
		below = e.Max
	}
	if e.Kind == stream.Float || e.Max >= full-below {
		return nil
	}
	exceeds := map[int]func([]byte, uint64, uint64) bool{8: exceeds[uint8], 16: exceeds[uint16], 32: exceeds[uint32], 64: exceeds[uint64]}[e.Bits]
	for run := range wire.Runs(v) {
		if exceeds(run, below, below+e.Max) {
			return wire.Errorf(wire.ErrUsage, "%s: a sample in %v does not fit its type, %v", name, v.Box, e)
		}
	}
	return nil
}

// exceeds reports whether any lane passes a limit once shift is added to it.
func exceeds[T uint8 | uint16 | uint32 | uint64](run []byte, shift, limit uint64) bool {
	// For a depth, such as 10 bits, eight bytes are tested at once.
	if words := len(run) / 8; shift == 0 && limit&(limit+1) == 0 {
		var all uint64
		for _, word := range stream.Lanes[uint64](run) {
			all |= word
		}
		run = append(binary.LittleEndian.AppendUint64(nil, all), run[8*words:]...)
	}
	for _, lane := range stream.Lanes[T](run) {
		if lane+T(shift) > T(limit) {
			return true
		}
	}
	return false
}
