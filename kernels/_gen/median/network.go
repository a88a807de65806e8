package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// A lane is a size of sample, and how to compare its keys.
type lane struct {
	name     string
	bits     int
	min, max simd.Instruction
}

// The least and the greatest of 64-bit keys take a comparison and a choice.
func min64(o ...Op) { choose64(o[0], o[1], o[0], o[1], o[2]) }
func max64(o ...Op) { choose64(o[1], o[0], o[0], o[1], o[2]) }

// choose64 sets to to a where x is less than y, and to b elsewhere.
func choose64(x, y, a, b, to Op) {
	less := YMM()
	VPCMPGTQ(x, y, less)
	VBLENDVPD(less, a, b, to)
}

// flip turns samples into signed keys, or back. The first vector at flips has
// the bits to flip in every lane, and the second those to flip as well in a
// negative one. No type has both.
func flip(v reg.VecVirtual, bits int, flips reg.Register) reg.VecVirtual {
	if VPXOR(Mem{Base: flips}, v, v); bits < 32 {
		return v
	}
	rest := YMM()
	if VPSRAD(Imm(31), v, rest); bits == 64 {
		VPSHUFD(Imm(0xf5), rest, rest)
	}
	VPAND(Mem{Base: flips, Disp: simd.Vector}, rest, rest)
	VPXOR(rest, v, v)
	return v
}

// network emits a row of medians of n samples, for an odd n, by forgetful
// selection. Of any n/2+2 samples, neither the least nor the greatest is
// needed, so the network drops both and takes in one more. Up to 27 samples,
// that fits the registers.
func network(n int, l lane) {
	TEXT(fmt.Sprintf("network%d%s", n, l.name), NOSPLIT, "func(out, in *byte, offsets *int64, width int, flips *byte)")
	out, in, offsets := simd.Param("out"), simd.Param("in"), simd.Param("offsets")
	key := func(v reg.VecVirtual) reg.VecVirtual { return v }
	if l.bits >= 32 { // shorter samples have instructions of their own
		flips := simd.Param("flips")
		key = func(v reg.VecVirtual) reg.VecVirtual { return flip(v, l.bits, flips) }
	}
	simd.Across(32, func(x reg.Register) {
		first := GP64()
		LEAQ(Mem{Base: in, Index: x, Scale: 1}, first)
		var held []reg.VecVirtual
		for i := range n {
			v := YMM()
			VMOVDQU(Mem{Base: first, Index: simd.Copy(Mem{Base: offsets, Disp: 8 * i}), Scale: 1}, v)
			if held = append(held, key(v)); i > n/2 {
				held = l.dropExtremes(held)
			}
		}
		VMOVDQU(key(held[0]), Mem{Base: out, Index: x, Scale: 1})
	})
}

// dropExtremes moves the least of v to its start and the greatest to its end,
// and returns the rest.
func (l lane) dropExtremes(v []reg.VecVirtual) []reg.VecVirtual {
	last := len(v) - 1
	order := func(i, j int) {
		low := YMM()
		l.min(v[i], v[j], low)
		l.max(v[i], v[j], v[j])
		v[i] = low
	}
	for i := range len(v) / 2 {
		order(i, last-i)
	}
	// Two tournaments, among the lesser and the greater of those pairs. Their
	// winners are not needed, only that the losers are kept.
	half := (len(v) + 1) / 2
	for _, least := range []bool{true, false} {
		for gap := 1; gap < half; gap *= 2 {
			for i := 0; i+gap < half; i += 2 * gap {
				switch final := 2*gap >= half; {
				case least && final:
					l.max(v[i], v[i+gap], v[i+gap])
				case least:
					order(i, i+gap)
				case final:
					l.min(v[last-i], v[last-i-gap], v[last-i-gap])
				default:
					order(last-i-gap, last-i)
				}
			}
		}
	}
	return v[1:last]
}
