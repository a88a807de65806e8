// Command sums generates the AVX2 code of code_sums.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// lanes is how many float64 a vector holds.
const lanes = 4

// main emits the adding of each member to the count, the distance and the sums of its code.
func main() {
	TEXT("addAll", NOSPLIT, "func(out, book, vectors, distances *float64, codes *int32, count, k, length int)")
	counts, book, vector, distance, member := simd.Param("out"), simd.Param("book"), simd.Param("vectors"), simd.Param("distances"), simd.Param("codes")
	k, length, totals, sums, one := simd.Param("k"), simd.Param("length"), GP64(), GP64(), simd.Repeat(math.Float64bits(1))
	LEAQ(Mem{Base: counts, Index: k, Scale: 8}, totals)
	LEAQ(Mem{Base: totals, Index: k, Scale: 8}, sums)
	addTo := func(at Mem, v Op) {
		sum := XMM()
		VADDSD(at, v, sum)
		VMOVSD(sum, at)
	}
	simd.Loop("member", simd.Param("count"), func() {
		code, v := GP64(), YMM()
		MOVLQSX(Mem{Base: member}, code)
		CMPQ(code, k)
		JCC(LabelRef("done"))
		addTo(Mem{Base: counts, Index: code, Scale: 8}, one.AsX())
		VBROADCASTSD(Mem{Base: distance}, v)
		addTo(Mem{Base: totals, Index: code, Scale: 8}, v.AsX())

		IMULQ(length, code)
		from, left, sum := simd.Copy(vector), simd.Copy(length), Mem{Base: sums, Index: code, Scale: 8}
		Label("next")
		VMOVUPD(Mem{Base: from}, v)
		VSUBPD(Mem{Base: book, Index: code, Scale: 8}, v, v)
		SUBQ(Imm(lanes), left)
		JLT(LabelRef("tail"))
		VADDPD(sum, v, v)
		VMOVUPD(v, sum)
		LEAQ(Mem{Base: from, Disp: simd.Vector}, from)
		LEAQ(Mem{Base: code, Disp: lanes}, code)
		JNE(LabelRef("next"))
		JMP(LabelRef("done"))

		Label("tail") // the low bits of left are still those of the length
		TESTQ(U32(2), left)
		JEQ(LabelRef("one"))
		pair := XMM()
		VADDPD(sum, v.AsX(), pair)
		VMOVUPD(pair, sum)
		VEXTRACTF128(Imm(1), v, v.AsX())
		ADDQ(Imm(2), code)
		Label("one")
		TESTQ(U32(1), left)
		JEQ(LabelRef("done"))
		addTo(sum, v.AsX())

		Label("done")
		LEAQ(Mem{Base: vector, Index: length, Scale: 8}, vector)
		ADDQ(Imm(8), distance)
		ADDQ(Imm(4), member)
	})
	VZEROUPPER()
	RET()
	Generate()
}
