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

func writeBlock() {
	TEXT("writeBlockAVX2", NOSPLIT, "func(out []byte, at int, held uint64, table, b *byte, from int) (end int, last uint64)")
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
	b, next := pointer("b"), load(Param("from"))
	const macroblock = 6 * 128
	PREFETCHT0(b.Offset(3 * macroblock))
	PREFETCHT0(b.Offset(3*macroblock + 64))
	marks := mark(b, scan)
	VZEROUPPER()
	ANDNQ(marks, next, marks) // from is 0 or 1
	out, at, held, table, order := load(Param("out").Base()), load(Param("at")), load(Param("held")), pointer("table"), GP64()
	LEAQ(zigzag, order)
	put := func(value, length reg.Register) {
		shift, index := GP64(), GP64()
		SHLXQ(length, held, held)
		ORQ(value, held)
		MOVQ(at, index)
		ADDQ(length, at)
		ANDQ(I8(-8), index)
		MOVQ(index, shift)
		SUBQ(at, shift)
		SHLXQ(shift, held, shift)
		SHRQ(Imm(3), index)
		BSWAPQ(shift)
		MOVQ(shift, Mem{Base: out, Index: index, Scale: 1})
	}
	value, length := GP64(), GP64()
	lookUp := func(code Mem) {
		MOVWQZX(code, value)
		MOVBQZX(code.Offset(2), length)
	}
	TESTQ(marks, marks)
	JZ(LabelRef("end"))

	Label("level")
	place, level, size := GP64(), GP64(), GP64()
	TZCNTQ(marks, place)
	MOVBQZX(Mem{Base: order, Index: place, Scale: 1}, level)
	MOVWQSX(b.Idx(level, 2), level)
	run := simd.Copy(place)
	SUBQ(next, run)
	LEAQ(Mem{Base: place, Disp: 1}, next)
	MOVQ(level, size)
	NEGQ(size)
	CMOVQMI(level, size)
	CMPQ(size, Imm(63))
	JHI(LabelRef("escape"))
	SHLQ(Imm(6), size)
	ADDQ(run, size)
	lookUp(table.Idx(size, 4))
	TESTQ(length, length)
	JZ(LabelRef("escape"))
	SHRQ(Imm(63), level)
	LEAQ(Mem{Base: level, Index: value, Scale: 2}, value)
	INCQ(length)
	Label("put")
	put(value, length)
	BLSRQ(marks, marks)
	JNZ(LabelRef("level"))

	Label("end")
	lookUp(table.Offset(64 * 64 * 4))
	put(value, length)
	Store(at, ReturnIndex(0))
	Store(held, ReturnIndex(1))
	RET()

	Label("escape")
	SHLQ(Imm(12), run)
	ANDQ(U32(0xfff), level)
	LEAQ(Mem{Base: run, Index: level, Scale: 1, Disp: 1 << 18}, value)
	MOVQ(U32(24), length)
	JMP(LabelRef("put"))
}
