package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// A lane is a type of sample, and how to compare its keys.
type lane struct {
	name     string
	min, max simd.Instruction
	float    bool
}

// flip turns floats into signed keys, or back.
func (l lane) flip(v reg.VecVirtual) reg.VecVirtual {
	if l.float {
		rest := YMM()
		VPSRAD(Imm(31), v, rest)
		VPSRLD(Imm(1), rest, rest)
		VPXOR(rest, v, v)
	}
	return v
}

// network emits a row of medians of n samples, for an odd n, by forgetful
// selection. Of any n/2+2 samples, neither the least nor the greatest is
// needed, so the network drops both and takes in one more. Up to 27 samples,
// that fits the registers.
func network(n int, l lane) {
	TEXT(fmt.Sprintf("network%d%s", n, l.name), NOSPLIT, "func(out, in *byte, offsets *int64, width int)")
	out, in, offsets := simd.Param("out"), simd.Param("in"), simd.Param("offsets")
	simd.Across(32, func(x reg.Register) {
		first := GP64()
		LEAQ(Mem{Base: in, Index: x, Scale: 1}, first)
		var held []reg.VecVirtual
		for i := range n {
			v := YMM()
			VMOVDQU(Mem{Base: first, Index: simd.Copy(Mem{Base: offsets, Disp: 8 * i}), Scale: 1}, v)
			if held = append(held, l.flip(v)); i > n/2 {
				held = l.dropExtremes(held)
			}
		}
		VMOVDQU(l.flip(held[0]), Mem{Base: out, Index: x, Scale: 1})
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
