package main

import (
	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// mark returns a bit for each level that is not 0, in the order of the scan.
func mark(b Mem, scan []int8) reg.GPVirtual {
	var quarters [4]vec // each has 16 levels in both halves
	for i := range quarters {
		low, high := YMM(), YMM()
		VBROADCASTI128(b.Offset(32*i), low)
		VBROADCASTI128(b.Offset(32*i+16), high)
		quarters[i] = op(VPACKSSWB, high, low)
	}
	var masks [2]reg.GPVirtual
	for half := range masks {
		all := zero()
		for i, quarter := range quarters {
			picks := make([]int8, 32)
			for j, at := range scan[32*half:][:32] {
				if picks[j] = -1; int(at)/16 == i {
					picks[j] = at % 16
				}
			}
			VPOR(op(VPSHUFB, constant(picks...), quarter), all, all)
		}
		masks[half] = GP64()
		VPMOVMSKB(op(VPCMPEQB, zero(), all), masks[half].As32())
	}
	SHLQ(Imm(32), masks[1])
	ORQ(masks[1], masks[0])
	NOTQ(masks[0])
	return masks[0]
}

// These mirror kernels/mpeg2.
const tabled, opening = 48, 64

func writeBlocks() {
	TEXT("writeBlocksAVX2", NOSPLIT, "func(out []byte, at int, held uint64, table *byte, levels []byte, pattern int, intra bool) (end int, last uint64)")
	var scan []int8
	for diagonal := range int8(15) {
		for i := max(diagonal-7, 0); i <= min(diagonal, 7); i++ {
			scan = append(scan, [...]int8{i*8 + diagonal - i, (diagonal-i)*8 + i}[diagonal%2])
		}
	}
	zigzag := GLOBL("zigzag", RODATA|NOPTR)
	for i, at := range scan {
		DATA(i, I8(at))
	}
	out, at, held, table, order := load(Param("out").Base()), load(Param("at")), load(Param("held")), pointer("table"), GP64()
	LEAQ(zigzag, order)
	code := GP64()
	put := func() {
		shift, index := GP64(), simd.Copy(at)
		SHLXQ(code, held, held)
		MOVBQZX(code.As8(), shift)
		ADDQ(shift, at)
		SHRQ(Imm(8), code)
		ORQ(code, held)
		ANDQ(I8(-8), index)
		MOVQ(index, shift)
		SUBQ(at, shift)
		SHLXQ(shift, held, shift)
		SHRQ(Imm(3), index)
		BSWAPQ(shift)
		MOVQ(shift, Mem{Base: out, Index: index, Scale: 1})
	}
	pattern := simd.Address(Param("pattern"))

	Label("block")
	b, next, left := Mem{Base: GP64()}, GP64(), simd.Copy(pattern)
	BSRQ(left, next)
	BTRQ(next, left)
	MOVQ(left, pattern)
	IMUL3Q(I32(-blockBytes), next, b.Base)
	ADDQ(simd.Address(Param("levels").Base()), b.Base)
	b.Disp = levelsBytes - blockBytes
	PREFETCHT0(b.Offset(3 * levelsBytes))
	PREFETCHT0(b.Offset(3*levelsBytes + 64))
	marks := mark(b, scan)
	MOVBQZX(simd.Address(Param("intra")), next)
	ANDNQ(marks, next, marks)
	Comment("A run counts from 1 in an intra block, and else from before the opening.")
	IMUL3Q(U32(1+opening), next, next)
	SUBQ(Imm(opening), next)
	TESTQ(marks, marks)
	JZ(LabelRef("end"))

	Label("level")
	place, level, index := GP64(), GP64(), GP64()
	TZCNTQ(marks, place)
	MOVBQZX(Mem{Base: order, Index: place, Scale: 1}, level)
	MOVWQSX(b.Idx(level, 2), level)
	MOVQ(place, code)
	SUBQ(next, code)
	LEAQ(Mem{Base: place, Disp: 1}, next)
	ADDQ(Imm(tabled), level)
	CMPQ(level, Imm(2*tabled))
	JCC(LabelRef("escape"))
	IMUL3Q(U32(2*tabled), code, index)
	ADDQ(level, index)
	MOVL(table.Idx(index, 4), code.As32())
	Label("put")
	put()
	BLSRQ(marks, marks)
	JNZ(LabelRef("level"))

	Label("end")
	MOVQ(table.Offset(2*opening*2*tabled*4), code)
	put()
	CMPQ(pattern, Imm(0))
	JNE(LabelRef("block"))
	Store(at, ReturnIndex(0))
	Store(held, ReturnIndex(1))
	finish()

	Label("escape")
	SUBQ(Imm(tabled), level)
	ANDQ(U32(0xfff), level)
	ORQ(Imm(opening), code) // which is the escape's own code, above the run
	SHLQ(Imm(12), code)
	ORQ(level, code)
	SHLQ(Imm(8), code)
	ORQ(Imm(24), code)
	JMP(LabelRef("put"))
}
