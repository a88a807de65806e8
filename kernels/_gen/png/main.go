// Command png generates the AVX2 code that applies PNG's filters to a row, and undoes them.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

type vector = reg.VecVirtual

// do returns the result of an instruction, in a new register.
func do(op simd.Instruction, a, b vector) vector {
	v := YMM()
	op(b, a, v)
	return v
}

func xor(o ...Op) { VPXOR(o[0], o[1], o[2]) }
func and(o ...Op) { VPAND(o[0], o[1], o[2]) }

func atMost(a, b vector) vector { return do(VPCMPEQB, do(VPMINUB, a, b), a) }

func distance(a, b vector) vector { return do(VPSUBB, do(VPMAXUB, a, b), do(VPMINUB, a, b)) }

func choose(mask, set, clear vector) vector {
	v := YMM()
	VPBLENDVB(mask, set, clear, v)
	return v
}

// paeth stays within bytes. The corner's distance is the sum of the other two if
// left and up lie on one side of it, and otherwise their difference.
func paeth(left, up, corner vector) vector {
	toLeft, toUp := distance(up, corner), distance(left, corner)
	apart := do(xor, atMost(left, corner), atMost(up, corner))
	toCorner := choose(apart, distance(toLeft, toUp), do(VPADDUSB, toLeft, toUp))
	return choose(atMost(toLeft, do(VPMINUB, toUp, toCorner)), left, choose(atMost(toUp, toCorner), up, corner))
}

// guess returns what a filter expects, by its number.
func guess(filter int, left, up, ones vector, corner func() vector) vector {
	switch filter {
	case 0:
		return simd.Zeros(1)[0]
	case 1:
		return left
	case 2:
		return up
	case 3:
		return do(VPSUBB, do(VPAVGB, left, up), do(and, do(xor, left, up), ones))
	}
	return paeth(left, up, corner())
}

const filters, eachByte = 5, 0x0101010101010101

func main() {
	filter()
	for i := range filters {
		unfilter(i)
	}
	Generate()
}

// unfilter emits the inverse of a filter. It takes one pixel at a time, as 8 bytes.
func unfilter(filter int) {
	TEXT(fmt.Sprint("unfilter", filter), NOSPLIT, "func(row, line, above *byte, pixel, bytes int)")
	row, line, above, pixel, bytes := simd.Param("row"), simd.Param("line"), simd.Param("above"), simd.Param("pixel"), simd.Param("bytes")
	x, left, corner, ones := simd.Copy(U32(0)), simd.Zeros(1)[0], simd.Zeros(1)[0], simd.Repeat(eachByte)
	Label("pixel")
	up, miss := YMM(), YMM()
	VMOVQ(Mem{Base: above, Index: x, Scale: 1}, up.AsX())
	VMOVQ(Mem{Base: line, Index: x, Scale: 1}, miss.AsX())
	VPADDB(guess(filter, left, up, ones, func() vector { return corner }), miss, left)
	VMOVQ(left.AsX(), Mem{Base: row, Index: x, Scale: 1})
	VMOVDQA(up, corner)
	ADDQ(pixel, x)
	CMPQ(x, bytes)
	JL(LabelRef("pixel"))
	VZEROUPPER()
	RET()
}

// filter emits all the filters, and the sums of the magnitudes that they leave.
func filter() {
	TEXT("filterVectors", NOSPLIT, "func(to, row, above *byte, costs *[5][4]uint64, pitch, back, vectors int)")
	to, row, above, pitch, back := simd.Param("to"), simd.Param("row"), simd.Param("above"), simd.Param("pitch"), simd.Param("back")
	NEGQ(back)
	costs := simd.Zeros(filters)
	load := func(m Mem) vector {
		v := YMM()
		VMOVDQU(m, v)
		return v
	}
	ones := simd.Repeat(eachByte)
	simd.Loop("vector", simd.Param("vectors"), func() {
		left, up, at := load(Mem{Base: row, Index: back, Scale: 1}), load(Mem{Base: above}), simd.Copy(to)
		for i := range filters {
			expected := guess(i, left, up, ones, func() vector { return load(Mem{Base: above, Index: back, Scale: 1}) })
			v := do(VPSUBB, load(Mem{Base: row}), expected)
			VMOVDQU(v, Mem{Base: at})
			ADDQ(pitch, at)
			VPABSB(v, v)
			VPSADBW(simd.Zeros(1)[0], v, v)
			VPADDQ(v, costs[i], costs[i])
		}
		for _, p := range []reg.Register{to, row, above} {
			ADDQ(Imm(simd.Vector), p)
		}
	})
	out := Mem{Base: simd.Param("costs")}
	for i, v := range costs {
		VMOVDQU(v, out.Offset(i*simd.Vector))
	}
	VZEROUPPER()
	RET()
}
