// Package coding converts between the samples of files and those of streams.
// Vector code takes what it can of each run, and plain Go the rest. It keeps no state.
package coding

import (
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A routine is vector code that converts in steps, and returns how many it left undone.
// A step may touch up to overrun bytes past its own.
type routine func(to, from *byte, constant *[16]byte, steps int) (left int)

const overrun = 4

// vector holds the routines, where the processor has them.
var vector struct{ shuffle, least, from24, to24, fromHalf, toHalf routine }

// start converts what it can, in steps from and to so many bytes, and returns the rest of both runs.
func (r routine) start(to, from []byte, toBytes, fromBytes int, constant *[16]byte) (_, _ []byte) {
	steps := min((len(to)-overrun)/toBytes, (len(from)-overrun)/fromBytes)
	if r == nil || steps <= 0 {
		return to, from
	}
	steps -= r(&to[0], &from[0], constant, steps)
	return to[steps*toBytes:], from[steps*fromBytes:]
}

// Swap reverses the bytes of each word of a run. A word has 1, 2, 4, 8 or 16.
func Swap(run []byte, word int) {
	var order [16]byte
	for i := range order {
		order[i] = byte(i ^ (word - 1))
	}
	run, _ = vector.shuffle.start(run, run, 32, 32, &order)
	for sample := range slices.Chunk(run, word) {
		slices.Reverse(sample)
	}
}

var ones = [16]byte{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}

// Booleans turns each byte of a run that is not 0 into 1.
func Booleans(run []byte) {
	run, _ = vector.least.start(run, run, 32, 32, &ones)
	for i, b := range run {
		run[i] = min(b, 1)
	}
}

// These shuffle samples of three bytes to the tops of int32, and back from their bottoms.
var (
	fromLittle = [16]byte{0, 0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11}
	fromBig    = [16]byte{0, 2, 1, 0, 0, 5, 4, 3, 0, 8, 7, 6, 0, 11, 10, 9}
	toLittle   = [16]byte{0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14}
)

// From24 fills a run of int32 from samples of three bytes.
func From24(run, stored []byte, bigEndian bool) {
	order := &fromLittle
	if bigEndian {
		order = &fromBig
	}
	run, stored = vector.from24.start(run, stored, 32, 24, order)
	samples, low, high := stream.Lanes[int32](run), int(order[1]), int(order[3])
	for i := range samples {
		samples[i] = int32(int8(stored[3*i+high]))<<16 | int32(stored[3*i+1])<<8 | int32(stored[3*i+low])
	}
}

// Append24 appends each int32 of a run as three bytes, little-endian. The element
// of 24 bits also holds 2²³, which would wrap around to the least sample.
func Append24(b, run []byte) []byte {
	b, stored := grow(b, len(run)/4*3)
	stored, run = vector.to24.start(stored, run, 24, 32, &toLittle)
	for i, v := range stream.Lanes[int32](run) {
		v = min(v, 1<<23-1)
		stored[3*i], stored[3*i+1], stored[3*i+2] = byte(v), byte(v>>8), byte(v>>16)
	}
	return b
}

func grow(b []byte, n int) (all, added []byte) {
	all = slices.Grow(b, n)[:len(b)+n]
	return all, all[len(b):]
}

var quietBits = [16]byte{2: 0x40, 6: 0x40, 10: 0x40, 14: 0x40}

// FromHalves fills a run of float32 with the equals of some float16.
func FromHalves(run, stored []byte) {
	run, stored = vector.fromHalf.start(run, stored, 32, 16, &quietBits)
	floats, halves := stream.Lanes[uint32](run), stream.Lanes[uint16](stored)
	for i := range floats {
		floats[i] = widen(halves[i])
	}
}

// AppendHalves undoes FromHalves.
func AppendHalves(b, run []byte) []byte {
	b, stored := grow(b, len(run)/2)
	stored, run = vector.toHalf.start(stored, run, 16, 32, &quietBits)
	halves := stream.Lanes[uint16](stored)
	for i, f := range stream.Lanes[uint32](run) {
		halves[i] = narrow(f)
	}
	return b
}

// A float16 moved 13 bits up is a float32 whose exponent lacks this.
const rebias = (127 - 15) << 23

// widen returns the bits of the float32 that equals a float16.
func widen(h uint16) uint32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7FFF)
	switch {
	case rest >= 0x7C00: // infinite, or not a number
		return sign | rest<<13 | 0x7F800000
	case rest < 0x400: // subnormal
		return sign | math.Float32bits(float32(rest)*0x1p-24)
	}
	return sign | (rest<<13 + rebias)
}

// narrow undoes widen.
func narrow(f uint32) uint16 {
	sign, rest := uint16(f>>16&0x8000), f&0x7FFFFFFF
	switch {
	case rest >= 0x7F800000:
		return sign | uint16(rest>>13&0x7FFF)
	case rest < 0x400<<13+rebias:
		return sign | uint16(math.Float32frombits(rest)*0x1p24)
	}
	return sign | uint16((rest-rebias)>>13)
}
