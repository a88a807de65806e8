package wav

import (
	"encoding/binary"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// verbatim reports whether samples are stored just as a stream holds them.
func (f format) verbatim() bool { return !f.bigEndian && f.width == f.elem().Size() }

// decode fills run with the samples at the start of stored.
func (f format) decode(run, stored []byte) {
	switch {
	case f.encoding == muLaw:
		expand(stream.Lanes[int16](run), stored, fromMuLaw)
	case f.encoding == aLaw:
		expand(stream.Lanes[int16](run), stored, fromALaw)
	case f.width == 3:
		from24(stream.Lanes[int32](run), stored, f.bigEndian)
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

// from24 reads samples of three bytes.
func from24(samples []int32, b []byte, bigEndian bool) {
	le, low, high := binary.LittleEndian, 0, 2
	if bigEndian {
		low, high = 2, 0
	}
	for ; !bigEndian && len(samples) >= 4 && len(b) >= 12; samples, b = samples[4:], b[12:] {
		first, last := le.Uint64(b), le.Uint64(b[4:])
		samples[0], samples[1], samples[2], samples[3] = int32(first<<8)>>8, int32(first>>16)>>8, int32(last>>8)>>8, int32(last>>32)>>8
	}
	for i := range samples {
		samples[i] = int32(int8(b[3*i+high]))<<16 | int32(b[3*i+1])<<8 | int32(b[3*i+low])
	}
}

// append24 appends the low three bytes of each sample of run. The element
// also holds 2²³, which would wrap around to the least sample.
func append24(b, run []byte) []byte {
	le, start, size := binary.LittleEndian, len(b), len(run)/4*3
	b = slices.Grow(b, size+1)[:start+size+1] // each sample's fourth byte is written, and then overwritten
	for to := b[start:]; len(run) >= 4 && len(to) >= 4; run, to = run[4:], to[3:] {
		le.PutUint32(to, uint32(min(int32(le.Uint32(run)), 1<<23-1)))
	}
	return b[:start+size]
}
