// Command histogram generates the AVX2 code that finds the bins of values.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// The predicates of a comparison, and a mode of rounding.
const less, notAtMost, towardZero = 1, 6, 0x0b

// main emits what bins.find does, for at least 4 values. It computes the edges
// that find looks up. A comparison gives -1 where it holds.
func main() {
	TEXT("findAll", NOSPLIT, "func(found *int32, values *float64, width int, low, high, binWidth, scale, last float64)")
	spread := func(name string) reg.VecVirtual {
		v := YMM()
		VBROADCASTSD(simd.Address(Param(name)), v)
		return v
	}
	do := func(op simd.Instruction, a, b reg.VecVirtual) reg.VecVirtual {
		c := YMM()
		op(b, a, c)
		return c
	}
	is := func(predicate uint64) simd.Instruction {
		return func(o ...Op) { VCMPPD(Imm(predicate), o[0], o[1], o[2]) }
	}
	low, high, width, scale, last := spread("low"), spread("high"), spread("binWidth"), spread("scale"), spread("last")
	found, values, one := simd.Param("found"), simd.Param("values"), simd.Repeat(math.Float64bits(1))
	simd.Across(4, func(x reg.Register) {
		v := YMM()
		VMOVUPD(Mem{Base: values, Index: x, Scale: 8}, v)
		guess := do(VMINPD, do(VMULPD, do(VSUBPD, v, low), scale), last)
		VROUNDPD(Imm(towardZero), guess, guess)
		below := func(i reg.VecVirtual) reg.VecVirtual { return do(is(less), v, do(VADDPD, do(VMULPD, i, width), low)) }
		next := do(VADDPD, guess, one)
		bin := do(VSUBPD, do(VSUBPD, next, do(VANDPD, below(next), one)), do(VANDPD, below(guess), one))
		// A NaN converts to the least int32.
		bin = do(VORPD, do(VMINPD, bin, last), do(VORPD, do(is(less), v, low), do(is(notAtMost), v, high)))
		index := XMM()
		VCVTTPD2DQY(bin, index)
		VMOVDQU(index, Mem{Base: found, Index: x, Scale: 4})
	})
	Generate()
}
