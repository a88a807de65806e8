// Command png generates the AVX2 code that tries PNG's filters on a row.
package main

import (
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

func main() {
	TEXT("filterVectors", NOSPLIT, "func(to, row, above *byte, costs *[5][4]uint64, pitch, back, vectors int)")
	to, row, above, pitch, back := simd.Param("to"), simd.Param("row"), simd.Param("above"), simd.Param("pitch"), simd.Param("back")
	NEGQ(back)
	costs := simd.Zeros(5)
	load := func(m Mem) vector {
		v := YMM()
		VMOVDQU(m, v)
		return v
	}
	ones := simd.Repeat(0x0101010101010101)
	simd.Loop("vector", simd.Param("vectors"), func() {
		left, up, at := load(Mem{Base: row, Index: back, Scale: 1}), load(Mem{Base: above}), simd.Copy(to)
		for i, predict := range []func() vector{
			func() vector { return simd.Zeros(1)[0] },
			func() vector { return left },
			func() vector { return up },
			func() vector { return do(VPSUBB, do(VPAVGB, left, up), do(and, do(xor, left, up), ones)) },
			func() vector { return paeth(left, up, load(Mem{Base: above, Index: back, Scale: 1})) },
		} {
			guess := predict()
			v := do(VPSUBB, load(Mem{Base: row}), guess)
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
	Generate()
}
