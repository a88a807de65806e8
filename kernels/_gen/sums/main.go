// Command sums generates the AVX2 code of code_sums.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// lanes is how many float64 a vector holds.
const lanes = 4

func main() {
	whole := func(widen simd.Instruction) simd.Instruction {
		return func(operands ...Op) {
			narrow := XMM()
			widen(operands[0], narrow)
			VCVTDQ2PD(narrow, operands[1])
		}
	}
	add("U8", 1, whole(VPMOVZXBD))
	add("U16", 2, whole(VPMOVZXWD))
	add("I16", 2, whole(VPMOVSXWD))
	add("F32", 4, VCVTPS2PD)
	add("F64", 8, VMOVUPD)
	Generate()
}

// add emits sums += vector - code, where load widens four samples of some size.
// It reads past the ends of vector and code, but touches only length sums.
func add(name string, size int, load simd.Instruction) {
	TEXT("add"+name, NOSPLIT, "func(sums *float64, vector *byte, code *float64, length int)")
	sums, vector, code, left := Mem{Base: simd.Param("sums")}, simd.Param("vector"), simd.Param("code"), simd.Param("length")
	difference := YMM()
	Label("next")
	load(Mem{Base: vector}, difference)
	VSUBPD(Mem{Base: code}, difference, difference)
	SUBQ(Imm(lanes), left)
	JLT(LabelRef("tail"))
	VADDPD(sums, difference, difference)
	VMOVUPD(difference, sums)
	LEAQ(Mem{Base: vector, Disp: lanes * size}, vector)
	for _, pointer := range []reg.Register{sums.Base, code} {
		LEAQ(Mem{Base: pointer, Disp: simd.Vector}, pointer)
	}
	JNE(LabelRef("next"))
	JMP(LabelRef("done"))

	Label("tail") // the low bits of left are still those of the length
	pair := difference.AsX()
	TESTQ(U32(2), left)
	JEQ(LabelRef("one"))
	sum := XMM()
	VADDPD(sums, pair, sum)
	VMOVUPD(sum, sums)
	VEXTRACTF128(Imm(1), difference, pair)
	ADDQ(Imm(simd.Vector/2), sums.Base)
	Label("one")
	TESTQ(U32(1), left)
	JEQ(LabelRef("done"))
	VADDSD(sums, pair, pair)
	VMOVSD(pair, sums)
	Label("done")
	VZEROUPPER()
	RET()
}
