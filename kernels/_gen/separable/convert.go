package main

import (
	"fmt"
	"slices"
	"strings"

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
	max simd.Instruction
}

var single, double = precision{simd.Single, VMAXPS}, precision{simd.Double, VMAXPD}

const ordered = 7

// rowsAhead is how early a conversion asks for the rows of a view.
const rowsAhead = 4

func conversions() {
	convert("widenFixed", 32, 2, 1, func(to, from Mem, _ constants) {
		for i := range 2 {
			VMOVDQU(toFixed(from.Offset(i*vector/2)), to.Offset(i*vector))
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
	integers("U8", 1, VPMOVZXBD, VPACKUSDW, unsigned)
	integers("U16", 2, VPMOVZXWD, VPACKUSDW, unsigned)
	integers("I16", 2, VPMOVSXWD, VPACKSSDW, single.limit)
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

func toFixed(from Mem) reg.VecVirtual {
	v := YMM()
	VPMOVZXBW(from, v)
	VPSLLW(Imm(fraction), v, v)
	return v
}

func toSingle(extend simd.Instruction) func(Mem) reg.VecVirtual {
	return func(from Mem) reg.VecVirtual {
		v := YMM()
		extend(from, v)
		VCVTDQ2PS(v, v)
		return v
	}
}

// convert emits a routine over rows, which are at least n values wide. The last
// step of a row ends with it, and so may overlap the one before. A second body
// takes 2n values, for as long as those are left.
func convert(name string, n, toSize, fromSize int, bodies ...step) {
	TEXT(name, NOSPLIT, "func(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)")
	k := constants{YMM(), YMM(), YMM()}
	VPBROADCASTQ(param("zero"), k.zero)
	VPBROADCASTQ(param("least"), k.least)
	VPBROADCASTQ(param("greatest"), k.greatest)
	to, from, last, x := simd.Param("to"), simd.Param("from"), simd.Param("width"), GP64()
	// A block's rows are too short for the processor to see the next ones coming.
	view, pitch, size, ahead := to, "toRow", toSize, GP64()
	if strings.HasPrefix(name, "widen") {
		view, pitch, size = from, "fromRow", fromSize
	}
	at := func(body step, x reg.Register) {
		PREFETCHT0(Mem{Base: ahead, Index: x, Scale: uint8(size)})
		body(Mem{Base: to, Index: x, Scale: uint8(toSize)}, Mem{Base: from, Index: x, Scale: uint8(fromSize)}, k)
	}
	SUBQ(Imm(uint64(n)), last)
	simd.Loop("row", simd.Param("rows"), func() {
		IMUL3Q(Imm(rowsAhead), simd.Param(pitch), ahead)
		ADDQ(view, ahead)
		XORQ(x, x)
		for i, body := range slices.Backward(bodies) {
			again, after, end := fmt.Sprint("step", i), fmt.Sprint("after", i), GP64()
			LEAQ(Mem{Base: last, Disp: -i * (n - 1)}, end)
			CMPQ(x, end)
			JGE(LabelRef(after))
			Label(again)
			at(body, x)
			ADDQ(Imm(uint64(n<<i)), x)
			CMPQ(x, end)
			JL(LabelRef(again))
			Label(after)
		}
		at(bodies[0], last)
		ADDQ(param("toRow"), to)
		ADDQ(param("fromRow"), from)
	})
	VZEROUPPER()
	RET()
}

// integers emits the conversions between single precision and a short integer.
func integers(name string, size int, extend, pack simd.Instruction, limit func(Mem, constants) reg.VecVirtual) {
	widen := func(to, from Mem, k constants) {
		v := toSingle(extend)(from)
		VSUBPS(k.zero, v, v)
		VMOVDQU(v, to)
	}
	convert("widen"+name, 8, 4, size, widen, func(to, from Mem, k constants) {
		widen(to, from, k)
		widen(to.Offset(vector), from.Offset(8*size), k)
	})
	round := func(from Mem, k constants) reg.VecVirtual {
		v := limit(from, k)
		VCVTPS2DQ(v, v)
		return v
	}
	convert("narrow"+name, 8, size, 4, func(to, from Mem, k constants) {
		v, words := round(from, k), XMM()
		VEXTRACTI128(Imm(1), v, words)
		if pack(words, v.AsX(), words); size == 2 {
			VMOVDQU(words, to)
			return
		}
		VPACKUSWB(words, words, words)
		VMOVQ(words, to)
	}, func(to, from Mem, k constants) {
		v, bytes := round(from, k), XMM()
		pack(round(from.Offset(vector), k), v, v)
		if VPERMQ(Imm(0xd8), v, v); size == 2 {
			VMOVDQU(v, to)
			return
		}
		VEXTRACTI128(Imm(1), v, bytes)
		VPACKUSWB(bytes, v.AsX(), bytes)
		VMOVDQU(bytes, to)
	})
}

// unsigned is limit for a type that starts at 0. It leaves NaN and negative
// values, which rounding and packing turn into that.
func unsigned(from Mem, k constants) reg.VecVirtual {
	v := YMM()
	VADDPS(from, k.zero, v)
	VMINPS(v, k.greatest, v)
	return v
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
