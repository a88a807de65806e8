// Command fold generates the AVX2 code of sums, minima and maxima.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

func main() {
	for _, t := range []struct {
		name            string
		size            int
		widen, min, max simd.Instruction
	}{
		{"U8", 1, VPMOVZXBQ, VPMINUB, VPMAXUB}, {"U16", 2, VPMOVZXWQ, VPMINUW, VPMAXUW}, {"U32", 4, VPMOVZXDQ, VPMINUD, VPMAXUD},
		{"I8", 1, VPMOVSXBQ, VPMINSB, VPMAXSB}, {"I16", 2, VPMOVSXWQ, VPMINSW, VPMAXSW}, {"I32", 4, VPMOVSXDQ, VPMINSD, VPMAXSD},
	} {
		stack("sum"+t.name, 4*t.size, t.widen, plain(VPADDQ), nil)
		stack("min"+t.name, simd.Vector, move, plain(t.min), nil)
		stack("max"+t.name, simd.Vector, move, plain(t.max), nil)
	}
	for i, name := range []string{"U64", "I64"} {
		stack("sum"+name, simd.Vector, move, checked(i == 1), nil)
		stack("min"+name, simd.Vector, move, long(i == 1, true), nil)
		stack("max"+name, simd.Vector, move, long(i == 1, false), nil)
	}
	stack("sumF32", 16, VCVTPS2PD, plain(VADDPD), &simd.Double)
	stack("sumF64", simd.Vector, move, plain(VADDPD), &simd.Double)
	stack("minF32", simd.Vector, move, least(VMINPS), &simd.Single)
	stack("minF64", simd.Vector, move, least(VMINPD), &simd.Double)
	stack("maxF32", simd.Vector, move, greatest(VMAXPS, VCMPPS), &simd.Single)
	stack("maxF64", simd.Vector, move, greatest(VMAXPD, VCMPPD), &simd.Double)
	Generate()
}

func move(operands ...Op) { VMOVDQU(operands[0], operands[1]) }

// A combiner combines v into result, and may change v. An overflow sets the top bit of a lane of flags.
type combiner func(v, result, flags reg.VecVirtual)

func plain(op simd.Instruction) combiner {
	return func(v, result, _ reg.VecVirtual) { op(v, result, result) }
}

// checked adds 64-bit integers.
func checked(signed bool) combiner {
	return func(v, result, flags reg.VecVirtual) {
		differ, over := YMM(), YMM()
		VPXOR(v, result, differ)
		VPADDQ(v, result, result)
		if signed { // the signs were the same, and that of the sum is not
			VPXOR(v, result, over)
			VPANDN(over, differ, over)
		} else { // both top bits were set, or one was and that of the sum is not
			VPANDN(v, differ, v)
			VPANDN(differ, result, over)
			VPOR(v, over, over)
		}
		VPOR(over, flags, flags)
	}
}

// long picks among 64-bit integers. Where their top bits differ, the signed comparison is wrong for unsigned ones.
func long(signed, least bool) combiner {
	return func(v, result, _ reg.VecVirtual) {
		take := YMM()
		if least {
			VPCMPGTQ(v, result, take)
		} else {
			VPCMPGTQ(result, v, take)
		}
		if !signed {
			VPXOR(v, take, take)
			VPXOR(result, take, take)
		}
		VBLENDVPD(take, v, result, result)
	}
}

// least tries both orders, since the instruction gives its last operand for
// zeros and NaNs. Joining the two keeps the sign of -0, and any NaN.
func least(op simd.Instruction) combiner {
	return func(v, result, _ reg.VecVirtual) {
		other := YMM()
		op(v, result, other)
		op(result, v, result)
		VORPS(other, result, result)
	}
}

// greatest is like least, but must lose the sign of -0 and still keep a NaN.
func greatest(op, compare simd.Instruction) combiner {
	return func(v, result, _ reg.VecVirtual) {
		const unordered = 3
		other, nan := YMM(), YMM()
		compare(Imm(unordered), v, result, nan)
		op(v, result, other)
		op(result, v, result)
		VANDPS(other, result, result)
		VORPS(nan, result, result)
	}
}

// stack emits the combining of rows with groups of four vectors of results.
// load makes a vector from so many bytes of samples.
func stack(name string, bytes int, load simd.Instruction, combine combiner, float *simd.Precision) {
	TEXT(name, NOSPLIT, "func(out, in *byte, groups, rows, pitch int) bool")
	out, in, pitch := simd.Param("out"), simd.Param("in"), simd.Param("pitch")
	flags := simd.Zeros(1)[0]
	var nan reg.VecVirtual
	if float != nil {
		nan = simd.Repeat(float.NaN)
	}
	simd.Loop("group", simd.Param("groups"), func() {
		results, row := [...]reg.VecVirtual{YMM(), YMM(), YMM(), YMM()}, simd.Copy(in)
		for i, r := range results {
			VMOVDQU(Mem{Base: out, Disp: i * simd.Vector}, r)
		}
		simd.Loop("row", simd.Param("rows"), func() {
			for i, r := range results {
				v := YMM()
				load(Mem{Base: row, Disp: i * bytes}, v)
				combine(v, r, flags)
			}
			ADDQ(pitch, row)
		})
		for i, r := range results {
			if float != nil {
				float.Canonicalise(r, nan)
			}
			VMOVDQU(r, Mem{Base: out, Disp: i * simd.Vector})
		}
		ADDQ(U32(len(results)*simd.Vector), out)
		ADDQ(U32(len(results)*bytes), in)
	})
	VTESTPD(flags, flags)
	SETNE(simd.Address(ReturnIndex(0)))
	VZEROUPPER()
	RET()
}
