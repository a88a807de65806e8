package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

const top = 1 << 63

// longs generates the operations on 64-bit integers that take several instructions.
func longs() {
	direct("mul", "i64", func(a vector, m, _ Mem) vector {
		b, cross, other := load(m), YMM(), YMM()
		VPSRLQ(Imm(32), a, cross)
		VPSRLQ(Imm(32), b, other)
		VPMULUDQ(b, cross, cross)
		VPMULUDQ(a, other, other)
		VPADDQ(other, cross, cross)
		VPSLLQ(Imm(32), cross, cross)
		VPMULUDQ(b, a, a)
		VPADDQ(cross, a, a)
		return a
	})
	direct("shl", "i64", binary(VPSLLVQ))
	direct("shr", "u64", binary(VPSRLVQ))
	direct("shr", "i64", func(a vector, b, _ Mem) vector {
		sign := signs(a)
		VPXOR(sign, a, a)
		VPSRLVQ(b, a, a)
		VPXOR(sign, a, a)
		return a
	})
	direct("abs", "i64", func(a vector, _, _ Mem) vector {
		sign := signs(a)
		VPXOR(sign, a, a)
		VPSUBQ(sign, a, a)
		return a
	})
	for _, c := range []class{"i64", "u64"} {
		extreme("min", c, func(greater, a, b vector) { VBLENDVPD(greater, b, a, a) })
		extreme("max", c, func(greater, a, b vector) { VBLENDVPD(greater, a, b, a) })
		toDoubles(c)
	}
	// A sum has passed an end if its sign is unlike those of both operands.
	saturating("addSat", VPADDQ, VPANDN)
	saturating("subSat", VPSUBQ, VPAND)
	saturatingProduct()
	smallDivision()
}

// signs returns all ones in each negative lane.
func signs(a vector) vector {
	v := YMM()
	VPXOR(a, a, v)
	VPCMPGTQ(a, v, v)
	return v
}

// extreme generates a choice by whether a is greater than b.
func extreme(op string, c class, choose func(greater, a, b vector)) {
	lanewise(op, c, c, func(loop) formula {
		bias := splat(c, top)
		return func(a vector, m, _ Mem) vector {
			b, greater := load(m), YMM()
			if c == "i64" {
				VPCMPGTQ(b, a, greater)
			} else {
				other := YMM()
				VPXOR(bias, a, greater)
				VPXOR(bias, b, other)
				VPCMPGTQ(other, greater, greater)
			}
			choose(greater, a, b)
			return a
		}
	})
}

// saturating generates a sum or a difference. passed takes the bits in which a
// differs from the result, and from b.
func saturating(op string, do instruction, passed func(changed, unlike, to Op)) {
	lanewise(op, "i64", "i64", func(loop) formula {
		most := splat("i64", math.MaxInt64)
		return func(a vector, b, _ Mem) vector {
			result, changed, unlike, end := YMM(), YMM(), YMM(), signs(a)
			do(b, a, result)
			VPXOR(result, a, changed)
			VPXOR(b, a, unlike)
			passed(changed, unlike, changed)
			VPXOR(most, end, end)
			VBLENDVPD(changed, end, result, result)
			return result
		}
	})
}

// saturatingProduct is scalar, since only that multiplication tells of an overflow.
func saturatingProduct() {
	l, most := begin("mulSat", "i64", "i64"), GP64()
	MOVQ(U64(math.MaxInt64), most)
	l.repeat(4, func() {
		for lane := range 4 {
			a, end := GP64(), GP64()
			MOVQ(l.at(l.a, "i64", lane), a)
			MOVQ(a, end)
			XORQ(l.at(l.b, "i64", lane), end)
			SARQ(Imm(63), end)
			XORQ(most, end)
			IMULQ(l.at(l.b, "i64", lane), a)
			CMOVQOS(end, a)
			MOVQ(a, l.at(l.out, "i64", lane))
		}
	})
}

// smallDivision divides as division does. The low bits of 1.5 × 2^52 plus a small
// whole number are that number, which converts both ways.
func smallDivision() {
	lanewise("divSmall", "i64", "i64", func(loop) formula {
		zero, magic := splat("i64", 0), splat("f64", math.Float64bits(0x1.8p52))
		return func(a vector, m, _ Mem) vector {
			b, byZero := load(m), YMM()
			VPCMPEQQ(b, zero, byZero)
			for _, v := range []vector{a, b} {
				VPADDQ(magic, v, v)
				VSUBPD(magic, v, v)
			}
			VDIVPD(b, a, a)
			VROUNDPD(down, a, a)
			VADDPD(magic, a, a)
			VPSUBQ(magic, a, a)
			VPANDN(a, byZero, a)
			return a
		}
	})
}

// toDoubles makes each half of an integer the low bits of a float. Only their sum is rounded.
func toDoubles(from class) {
	lanewise("convert", from, "f64", func(loop) formula {
		highBits, offset := math.Float64bits(0x1p84), 0x1p84+0x1p52
		if from == "i64" {
			highBits, offset = highBits|1<<31, offset+0x1p63
		}
		low, high, both := splat(from, math.Float64bits(0x1p52)), splat(from, highBits), splat(from, math.Float64bits(offset))
		return func(a vector, _, _ Mem) vector {
			upper := YMM()
			VPSRLQ(Imm(32), a, upper)
			VPXOR(high, upper, upper)
			VSUBPD(both, upper, upper)
			VPBLENDD(Imm(0xaa), low, a, a)
			VADDPD(upper, a, a)
			return a
		}
	})
}
