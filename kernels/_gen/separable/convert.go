package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// fraction is the bits below the point in fixed point.
const fraction = 6

// A step converts some values. It may use the routine's constants.
type step func(to, from Mem, k constants)

// constants have the bits of a working value in every lane.
type constants struct{ zero, least, greatest reg.VecVirtual }

// A precision is the instructions for one working type.
type precision struct {
	simd.Precision
	max, mulSub simd.Instruction
}

var single, double = precision{simd.Single, VMAXPS, VFNMADD231PS}, precision{simd.Double, VMAXPD, VFNMADD231PD}

const ordered = 7

func conversions() {
	convert("widenFixed", 32, 2, 1, func(to, from Mem, _ constants) {
		for i := range 2 {
			v := YMM()
			VPMOVZXBW(from.Offset(i*vector/2), v)
			VPSLLW(Imm(fraction), v, v)
			VMOVDQU(v, to.Offset(i*vector))
		}
	})
	// zero is the power of two that a rounded product shifts by.
	convert("narrowFixed", 32, 1, 2, func(to, from Mem, k constants) {
		a, b := YMM(), YMM()
		VPMULHRSW(from, k.zero, a)
		VPMULHRSW(from.Offset(vector), k.zero, b)
		VPACKUSWB(b, a, a)
		VPERMQ(Imm(0xd8), a, a)
		VMOVDQU(a, to)
	})
	integers("U8", 1, VPMOVZXBD, func(v, high reg.Register, to Mem) {
		VPACKUSDW(high, v, v)
		VPACKUSWB(v, v, v)
		VMOVQ(v, to)
	})
	integers("U16", 2, VPMOVZXWD, func(v, high reg.Register, to Mem) {
		VPACKUSDW(high, v, v)
		VMOVDQU(v, to)
	})
	integers("I16", 2, VPMOVSXWD, func(v, high reg.Register, to Mem) {
		VPACKSSDW(high, v, v)
		VMOVDQU(v, to)
	})
	convert("widenI32", 4, 8, 4, func(to, from Mem, _ constants) {
		v := YMM()
		VCVTDQ2PD(from, v)
		VMOVDQU(v, to)
	})
	convert("narrowI32", 4, 4, 8, func(to, from Mem, k constants) {
		v := double.limit(from, k)
		VCVTPD2DQY(v, v.AsX())
		VMOVDQU(v.AsX(), to)
	})
	single.floats("F32")
	double.floats("F64")
}

// convert emits a routine over rows, which are at least n values wide. The last
// step of a row ends with it, and so may overlap the one before.
func convert(name string, n, toSize, fromSize int, body step) {
	TEXT(name, NOSPLIT, "func(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)")
	k := constants{YMM(), YMM(), YMM()}
	VPBROADCASTQ(param("zero"), k.zero)
	VPBROADCASTQ(param("least"), k.least)
	VPBROADCASTQ(param("greatest"), k.greatest)
	to, from, last, x := simd.Param("to"), simd.Param("from"), simd.Param("width"), GP64()
	at := func(x reg.Register) {
		body(Mem{Base: to, Index: x, Scale: uint8(toSize)}, Mem{Base: from, Index: x, Scale: uint8(fromSize)}, k)
	}
	SUBQ(Imm(uint64(n)), last)
	simd.Loop("row", simd.Param("rows"), func() {
		XORQ(x, x)
		Label("step")
		at(x)
		ADDQ(Imm(uint64(n)), x)
		CMPQ(x, last)
		JL(LabelRef("step"))
		at(last)
		ADDQ(param("toRow"), to)
		ADDQ(param("fromRow"), from)
	})
	VZEROUPPER()
	RET()
}

// integers emits the conversions between single precision and a short integer.
func integers(name string, size int, extend simd.Instruction, store func(low, high reg.Register, to Mem)) {
	convert("widen"+name, 8, 4, size, func(to, from Mem, k constants) {
		v := YMM()
		extend(from, v)
		VCVTDQ2PS(v, v)
		VSUBPS(k.zero, v, v)
		VMOVDQU(v, to)
	})
	convert("narrow"+name, 8, size, 4, func(to, from Mem, k constants) {
		v, high := single.limit(from, k), XMM()
		VCVTPS2DQ(v, v)
		VEXTRACTI128(Imm(1), v, high)
		store(v.AsX(), high, to)
	})
}

// limit loads values, adds zero, turns NaN into 0, and keeps the rest in range.
func (r precision) limit(from Mem, k constants) reg.VecVirtual {
	v, number := YMM(), YMM()
	r.Add(from, k.zero, v)
	r.Compare(Imm(ordered), v, v, number)
	VPAND(number, v, v)
	r.max(k.least, v, v)
	r.Min(k.greatest, v, v)
	return v
}

// floats emits the copies to and from the working type. In narrowing, zero is
// the NaN that stands for all.
func (r precision) floats(name string) {
	size := r.Size()
	convert("widen"+name, vector/size, size, size, func(to, from Mem, _ constants) {
		v := YMM()
		VMOVDQU(from, v)
		VMOVDQU(v, to)
	})
	convert("narrow"+name, vector/size, size, size, func(to, from Mem, k constants) {
		v := YMM()
		VMOVDQU(from, v)
		r.Canonicalise(v, k.zero)
		VMOVDQU(v, to)
	})
}
