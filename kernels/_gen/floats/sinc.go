package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// A value is two vectors of float64, whose long chains of operations overlap.
type value [2]reg.VecVirtual

// do emits a op b.
func do(op simd.Instruction, a, b value) value {
	c := value{YMM(), YMM()}
	for i := range c {
		op(b[i], a[i], c[i])
	}
	return c
}

// once adapts an instruction of one operand to do.
func once(op simd.Instruction, first ...Op) simd.Instruction {
	return func(o ...Op) { op(append(first[:len(first):len(first)], o[1:]...)...) }
}

func spread(from Mem) value {
	v := YMM()
	VBROADCASTSD(from, v)
	return value{v, v}
}

func number(x float64) value {
	v := simd.Repeat(math.Float64bits(x))
	return value{v, v}
}

func parameter(name string) value { return spread(simd.Address(Param(name))) }

// round is math.Round for x ≥ 0. It also gives the result as an integer, shifted left.
func round(x value, shift uint64) (n, shifted value) {
	const towardZero = 0x0b
	n = do(VADDPD, x, number(math.Nextafter(0.5, 0)))
	n = do(func(o ...Op) { VROUNDPD(Imm(towardZero), o[1], o[2]) }, n, n)
	shifted = do(VADDPD, n, number(0x1p52))
	return n, do(once(VPSLLQ, Imm(shift)), shifted, shifted)
}

func polynomial(x value, terms reg.Register, count int) value {
	sum := spread(Mem{Base: terms, Disp: 8 * (count - 1)})
	for i := count - 2; i >= 0; i-- {
		sum = do(VADDPD, do(VMULPD, sum, x), spread(Mem{Base: terms, Disp: 8 * i}))
	}
	return sum
}

// windowedSinc emits the operations of kernels/internal/floats/series.go, in their order.
func windowedSinc() {
	TEXT("windowedSinc", NOSPLIT, "func(x *float64, expTerms *[14]float64, sinTerms *[11]float64, steps int, cutoff, stretch, shape, square float64)")
	at, expTerms, sinTerms := simd.Param("x"), simd.Param("expTerms"), simd.Param("sinTerms")
	simd.Loop("step", simd.Param("steps"), func() {
		x := value{YMM(), YMM()}
		for i, v := range x {
			VMOVUPD(Mem{Base: at, Disp: i * simd.Vector}, v)
		}
		phase := do(VDIVPD, do(VMULPD, x, parameter("cutoff")), parameter("stretch"))
		height := do(VSUBPD, number(1), do(VDIVPD, do(VMULPD, x, x), parameter("square")))
		height = do(VMULPD, do(once(VSQRTPD), height, height), parameter("shape"))

		n, sign := round(phase, 63)
		angle := do(VXORPD, do(VMULPD, do(VSUBPD, phase, n), number(math.Pi)), sign)
		square := do(VXORPD, do(VMULPD, angle, angle), number(math.Copysign(0, -1)))
		sinc := do(VDIVPD, do(VMULPD, angle, polynomial(square, sinTerms, 11)), do(VMULPD, phase, number(math.Pi)))
		one, zero := number(1), do(VPCMPEQQ, phase, number(0))
		for i, v := range sinc {
			VBLENDVPD(zero[i], one[i], v, v)
		}

		const high = 0x1.62e42feep-1
		n, exponent := round(do(VDIVPD, height, number(math.Ln2)), 52)
		rest := do(VSUBPD, do(VSUBPD, height, do(VMULPD, n, number(high))), do(VMULPD, n, number(math.Ln2-high)))
		for i, v := range do(VMULPD, sinc, do(VPADDQ, polynomial(rest, expTerms, 14), exponent)) {
			VMOVUPD(v, Mem{Base: at, Disp: i * simd.Vector})
		}
		ADDQ(Imm(2*simd.Vector), at)
	})
	VZEROUPPER()
	RET()
}
