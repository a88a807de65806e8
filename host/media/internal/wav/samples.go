package wav

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// verbatim reports whether samples are stored just as a stream holds them.
func (f format) verbatim() bool { return !f.bigEndian && f.width == f.elem().Size() }

// decode fills run with the samples at the start of stored, which it may change.
func (f format) decode(run, stored []byte) {
	switch {
	case f.encoding == muLaw:
		expand(stream.Lanes[int16](run), stored, fromMuLaw)
	case f.encoding == aLaw:
		expand(stream.Lanes[int16](run), stored, fromALaw)
	case f.width == 3:
		low, high := 0, 2
		if f.bigEndian {
			low, high = 2, 0
		}
		samples := stream.Lanes[int32](run)
		for i := range samples {
			b := stored[3*i:][:3]
			samples[i] = int32(int8(b[high]))<<16 | int32(b[1])<<8 | int32(b[low])
		}
	default:
		copy(run, stored)
		if f.bigEndian {
			for sample := range slices.Chunk(run, f.width) {
				slices.Reverse(sample)
			}
		}
	}
}

func expand(samples []int16, codes []byte, law func(byte) int16) {
	for i := range samples {
		samples[i] = law(codes[i])
	}
}

// fromMuLaw follows ITU-T G.711, scaled to 16 bits. A code is a sign, a
// 3-bit exponent and a 4-bit mantissa, all inverted.
func fromMuLaw(code byte) int16 {
	const bias = 0x84
	code = ^code
	level := (int16(code&15)<<3+bias)<<(code>>4&7) - bias
	if code >= 0x80 {
		return -level
	}
	return level
}

// fromALaw does the same for A-law, which inverts every other bit.
func fromALaw(code byte) int16 {
	code ^= 0x55
	level := int16(code&15)<<4 + 8
	if exponent := code >> 4 & 7; exponent > 0 {
		level = (level + 0x100) << (exponent - 1)
	}
	if code < 0x80 {
		return -level
	}
	return level
}

// append24 appends the low three bytes of each sample of run.
func append24(b, run []byte) []byte {
	for ; len(run) >= 4; run = run[4:] {
		b = append(b, run[0], run[1], run[2])
	}
	return b
}
