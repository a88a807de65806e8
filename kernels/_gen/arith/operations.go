package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func integers() {
	for _, c := range []struct {
		class
		add, sub, equal, greater instruction
	}{{"i16", VPADDW, VPSUBW, VPCMPEQW, VPCMPGTW}, {"i32", VPADDD, VPSUBD, VPCMPEQD, VPCMPGTD}, {"i64", VPADDQ, VPSUBQ, VPCMPEQQ, VPCMPGTQ}} {
		direct("add", c.class, binary(c.add))
		direct("sub", c.class, binary(c.sub))
		direct("and", c.class, func(a vector, b, _ Mem) vector { VPAND(b, a, a); return a })
		direct("or", c.class, func(a vector, b, _ Mem) vector { VPOR(b, a, a); return a })
		direct("xor", c.class, func(a vector, b, _ Mem) vector { VPXOR(b, a, a); return a })
		comparison("less", c.class, false, func(a vector, b, _ Mem) vector { c.greater(a, load(b), a); return a })
		comparison("atMost", c.class, true, binary(c.greater))
		comparison("equal", c.class, false, binary(c.equal))
		comparison("unequal", c.class, true, binary(c.equal))
		selection(c.class)
	}
	for _, c := range []struct {
		class
		mul, min, max, abs instruction
	}{{"i16", VPMULLW, VPMINSW, VPMAXSW, VPABSW}, {"i32", VPMULLD, VPMINSD, VPMAXSD, VPABSD}} {
		direct("mul", c.class, binary(c.mul))
		direct("min", c.class, binary(c.min))
		direct("max", c.class, binary(c.max))
		direct("abs", c.class, func(a vector, _, _ Mem) vector { c.abs(a, a); return a })
	}
	direct("shl", "i32", binary(VPSLLVD))
	direct("shr", "i32", binary(VPSRAVD))
	lanewise("shr", "i16", "i16", func(l loop) formula {
		count := XMM()
		VPMOVZXWQ(Mem{Base: l.b}, count)
		return func(a vector, _, _ Mem) vector { VPSRAW(count, a, a); return a }
	})
	division("divSmall", func(a, b vector) {
		VCVTDQ2PS(a, a)
		VCVTDQ2PS(b, b)
		VDIVPS(b, a, a)
		VROUNDPS(down, a, a)
		VCVTPS2DQ(a, a)
	})
	division("div", func(a, b vector) {
		highA, highB := YMM(), YMM()
		VEXTRACTI128(Imm(1), a, highA.AsX())
		VEXTRACTI128(Imm(1), b, highB.AsX())
		for _, half := range [][2]vector{{a, b}, {highA, highB}} {
			x, y := half[0], half[1]
			VCVTDQ2PD(x.AsX(), x)
			VCVTDQ2PD(y.AsX(), y)
			VDIVPD(y, x, x)
			VROUNDPD(down, x, x)
			VCVTPD2DQY(x, x.AsX())
		}
		VINSERTI128(Imm(1), highA.AsX(), a, a)
	})
}

// The immediates of rounding and of float comparisons.
const (
	down = U8(9)

	equal     = U8(0x00)
	unordered = U8(0x03)
	unequal   = U8(0x04)
	ordered   = U8(0x07)
	less      = U8(0x11)
	atMost    = U8(0x12)
	atLeast   = U8(0x1d)
)

// division divides in floats that hold the operands exactly. A quotient that is
// not whole is then never rounded to a whole number, so its floor is right.
func division(op string, divide func(a, b vector)) {
	lanewise(op, "i32", "i32", func(loop) formula {
		zero := splat("i32", 0)
		return func(a vector, b, _ Mem) vector {
			divide(a, load(b))
			byZero := YMM()
			VPCMPEQD(b, zero, byZero)
			VPANDN(a, byZero, a)
			return a
		}
	})
}

// comparison turns a mask, or its opposite, into 1 and 0.
func comparison(op string, c class, opposite bool, mask formula) {
	lanewise(op, c, c.truth(), func(loop) formula {
		one := splat(c, 1)
		return func(a vector, b, c Mem) vector {
			if a = mask(a, b, c); opposite {
				VPANDN(one, a, a)
			} else {
				VPAND(one, a, a)
			}
			return a
		}
	})
}

func floats() {
	for _, c := range []struct {
		class
		add, sub, mul, div, min, max, sqrt, compare instruction
		round                                       func(mode, from, to Op)
		nan                                         uint64
	}{
		{"f32", VADDPS, VSUBPS, VMULPS, VDIVPS, VMINPS, VMAXPS, VSQRTPS, VCMPPS, VROUNDPS, 0x7fc00000},
		{"f64", VADDPD, VSUBPD, VMULPD, VDIVPD, VMINPD, VMAXPD, VSQRTPD, VCMPPD, VROUNDPD, 0x7ff8 << 48},
	} {
		isNaN := func(a vector) vector {
			mask := YMM()
			c.compare(unordered, a, a, mask)
			return mask
		}
		// These instructions give b if either is NaN. All ones is a NaN too.
		extreme := func(i instruction) formula {
			return func(a vector, b, _ Mem) vector {
				mask := isNaN(a)
				i(b, a, a)
				VPOR(mask, a, a)
				return a
			}
		}
		test := func(op string, how U8) {
			comparison(op, c.class, false, func(a vector, b, _ Mem) vector { c.compare(how, b, a, a); return a })
		}
		direct("add", c.class, binary(c.add))
		direct("sub", c.class, binary(c.sub))
		direct("mul", c.class, binary(c.mul))
		direct("div", c.class, binary(c.div))
		direct("min", c.class, extreme(c.min))
		direct("max", c.class, extreme(c.max))
		direct("sqrt", c.class, func(a vector, _, _ Mem) vector { c.sqrt(a, a); return a })
		direct("floor", c.class, func(a vector, _, _ Mem) vector { c.round(down, a, a); return a })
		test("less", less)
		test("atMost", atMost)
		test("equal", equal)
		test("unequal", unequal)
		selection(c.class)
		lanewise("abs", c.class, c.class, func(loop) formula {
			magnitude := splat(c.class, 1<<(8*c.size()-1)-1)
			return func(a vector, _, _ Mem) vector { VPAND(magnitude, a, a); return a }
		})
		lanewise("oneNaN", c.class, c.class, func(loop) formula {
			nan := splat(c.class, c.nan)
			return func(a vector, _, _ Mem) vector { VPBLENDVB(isNaN(a), nan, a, a); return a }
		})
	}
}
