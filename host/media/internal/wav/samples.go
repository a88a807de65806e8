package wav

import (
	"sync"

	"github.com/accelnode/accelnode/host/media/internal/coding"
	"github.com/accelnode/accelnode/host/stream"
)

// verbatim reports whether samples are stored just as a stream holds them.
func (f format) verbatim() bool { return !f.bigEndian && f.width == f.elem().Size() }

// decode fills run with the samples at the start of stored.
func (f format) decode(run, stored []byte) {
	switch {
	case f.encoding == muLaw:
		expand(stream.Lanes[int16](run), stored, muLevels())
	case f.encoding == aLaw:
		expand(stream.Lanes[int16](run), stored, aLevels())
	case f.width == 3:
		coding.From24(run, stored, f.bigEndian)
	default:
		copy(run, stored)
		if f.bigEndian {
			coding.Swap(run, f.width)
		}
	}
}

func expand(samples []int16, codes []byte, levels *[256]int16) {
	for i, code := range codes[:len(samples)] {
		samples[i] = levels[code]
	}
}

var muLevels, aLevels = tabulate(fromMuLaw), tabulate(fromALaw)

func tabulate(law func(byte) int16) func() *[256]int16 {
	return sync.OnceValue(func() *[256]int16 {
		var levels [256]int16
		for code := range levels {
			levels[code] = law(byte(code))
		}
		return &levels
	})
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
