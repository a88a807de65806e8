// Command compare generates the AVX2 code of PSNR and SSIM.
//
// A block is 4×4 samples, so a row of it is one 32-bit lane of bytes, or one
// 64-bit lane of words. Its moments have the same size.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const (
	blocksSignature  = "func(moments *byte, pitch int, a, b *byte, aPitch, bPitch, n int) int64"
	windowsSignature = "func(above, below *byte, pitch, n int, dark, flat int64) int64"
)

// masks holds a vector of set bits, then one of zeros.
var masks Mem

func main() {
	masks = GLOBL("masks", RODATA|NOPTR)
	for i := range 8 {
		DATA(8*i, U64(uint64(1-i/4)*math.MaxUint64))
	}
	blocks8()
	windows8()
	blocks16()
	windows16()
	Generate()
}

// sumOver ends a function that adds up a number for each of n items of a size.
// For each vector of items, body returns the numbers, as lanes of that size or,
// with narrow, of 32 bits. Then the pointers move on.
func sumOver(size int, narrow bool, pointers []reg.Register, body func() reg.VecVirtual) {
	total, left, table := simd.Zeros(1)[0], simd.Param("n"), GP64()
	IMUL3Q(Imm(uint64(size)), left, left)
	LEAQ(masks, table)
	Label("vector")
	v, mask := body(), YMM()
	if narrow {
		VPMOVSXDQ(v.AsX(), v)
	}
	CMPQ(left, Imm(simd.Vector))
	JGE(LabelRef("whole"))
	SUBQ(left, table)
	VMOVDQU(Mem{Base: table, Disp: simd.Vector}, mask)
	VPAND(mask, v, v)
	Label("whole")
	if size == 4 {
		high := YMM()
		VEXTRACTI128(Imm(1), v, high.AsX())
		VPMOVSXDQ(high.AsX(), high)
		VPMOVSXDQ(v.AsX(), v)
		VPADDQ(high, v, v)
	}
	VPADDQ(v, total, total)
	for _, p := range pointers {
		ADDQ(Imm(simd.Vector), p)
	}
	SUBQ(Imm(simd.Vector), left)
	JG(LabelRef("vector"))

	rest, sum := XMM(), GP64()
	VEXTRACTI128(Imm(1), total, rest)
	VPADDQ(rest, total.AsX(), total.AsX())
	VPSRLDQ(Imm(8), total.AsX(), rest)
	VPADDQ(rest, total.AsX(), rest)
	VMOVQ(rest, sum)
	Store(sum, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// strided returns the first four rows or arrays at a pointer, and what must
// move for them to.
func strided(pointer, pitch string) ([4]Mem, []reg.Register) {
	first, step, second := simd.Param(pointer), simd.Param(pitch), GP64()
	LEAQ(Mem{Base: first, Index: step, Scale: 1}, second)
	return [4]Mem{{Base: first}, {Base: second}, {Base: first, Index: step, Scale: 2}, {Base: second, Index: step, Scale: 2}}, []reg.Register{first, second}
}

// op returns a new vector with the result of an instruction.
func op(instruction simd.Instruction, operands ...Op) reg.VecVirtual {
	v := YMM()
	instruction(append(operands, v)...)
	return v
}

func and(operands ...Op) { VPAND(operands[0], operands[1], operands[2]) }

func load(from Mem) reg.VecVirtual {
	v := YMM()
	VMOVDQU(from, v)
	return v
}

// accumulate adds v to a sum, which it starts if there is none.
func accumulate(add simd.Instruction, sum *reg.VecVirtual, v reg.VecVirtual) {
	if *sum == nil {
		*sum = v
		return
	}
	add(v, *sum, *sum)
}

// window adds the moments of four blocks of a size, from one array of each row.
func window(add simd.Instruction, size int, above, below Mem) reg.VecVirtual {
	v := load(above)
	for _, other := range []Mem{above.Offset(size), below, below.Offset(size)} {
		add(other, v, v)
	}
	return v
}

// ratio returns a×b / (c×d) of float32 lanes, scaled by one and rounded.
func ratio(terms [4]reg.VecVirtual, one reg.VecVirtual) reg.VecVirtual {
	v := op(VDIVPS, op(VMULPS, terms[2], terms[3]), op(VMULPS, terms[0], terms[1]))
	return op(VCVTPS2DQ, op(VMULPS, one, v))
}

func repeatOne() reg.VecVirtual { return simd.Repeat(uint64(math.Float32bits(1<<30)) * (1<<32 + 1)) }
