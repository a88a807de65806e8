package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// measure emits the roughness of a row of blocks. A lane holds a pair of columns.
func measure(size int) {
	TEXT(fmt.Sprint("measure", 8*size), NOSPLIT, "func(out, frame, neighbour *byte, framePitch, neighbourPitch, blocks int)")
	out, starts := simd.Param("out"), [2]reg.Register{simd.Param("frame"), simd.Param("neighbour")}
	pitches := [2]reg.Register{simd.Param("framePitch"), simd.Param("neighbourPitch")}
	plus, minus, sign := simd.Repeat(0x0001000100010001), simd.Repeat(0xffff0001ffff0001), simd.Repeat(0x8000800080008000)

	// squares reads two rows, and returns the signed detail and the sum of each 2x2.
	// 16-bit samples are made signed, which changes only the block's sum.
	squares := func(at, pitch reg.Register) (detail, sum vector) {
		var rows [2]vector
		for y := range rows {
			if rows[y] = YMM(); size == 1 {
				VPMOVZXBW(Mem{Base: at}, rows[y])
			} else {
				VPXOR(Mem{Base: at}, sign, rows[y])
			}
			ADDQ(pitch, at)
		}
		detail = apply(VPSUBD, apply(VPMADDWD, rows[0], minus), apply(VPMADDWD, rows[1], minus))
		return detail, apply(VPADDD, apply(VPMADDWD, rows[0], plus), apply(VPMADDWD, rows[1], plus))
	}
	count := func(total, detail vector) {
		magnitude := YMM()
		VPABSD(detail, magnitude)
		VPADDD(magnitude, total, total)
	}

	simd.Loop("block", simd.Param("blocks"), func() {
		totals := simd.Zeros(5)
		ownFine, changeFine, coarse, sum, changeSum := totals[0], totals[1], totals[2], totals[3], totals[4]
		own, other := simd.Copy(starts[0]), simd.Copy(starts[1])
		for range 4 {
			var owns, changes [2]vector
			for half := range owns {
				ownDetail, ownSum := squares(own, pitches[0])
				otherDetail, otherSum := squares(other, pitches[1])
				count(ownFine, ownDetail)
				count(changeFine, apply(VPSUBD, ownDetail, otherDetail))
				VPADDD(ownSum, sum, sum)
				owns[half], changes[half] = ownSum, apply(VPSUBD, ownSum, otherSum)
				VPADDD(changes[half], changeSum, changeSum)
			}
			count(coarse, apply(three(VPHSUBD), apply(VPSUBD, owns[0], owns[1]), apply(VPSUBD, changes[0], changes[1])))
		}
		// Each half of coarse has two lanes of the frame, then two of the change.
		details := apply(three(VPHADDD), apply(three(VPHADDD), ownFine, changeFine), coarse)
		sums := apply(three(VPHADDD), apply(three(VPHADDD), sum, changeSum), sum)
		VPADDD(upperHalf(details), details.AsX(), details.AsX())
		VPADDD(upperHalf(sums), sums.AsX(), sums.AsX())
		if size == 2 {
			VPADDD(simd.Repeat(16*16<<15).AsX(), sums.AsX(), sums.AsX())
		}
		VPABSD(sums.AsX(), sums.AsX())
		for i := range 2 {
			VPEXTRD(Imm(uint64(i)), details.AsX(), Mem{Base: out, Disp: 12 * i})
			VPEXTRD(Imm(uint64(2+i)), details.AsX(), Mem{Base: out, Disp: 12*i + 4})
			VPEXTRD(Imm(uint64(i)), sums.AsX(), Mem{Base: out, Disp: 12*i + 8})
		}
		advance(out, 24)
		advance(starts[0], 16*size)
		advance(starts[1], 16*size)
	})
	finish()
}

// three adapts an instruction that has only the form with three operands.
func three(instruction func(a, b, c Op)) simd.Instruction {
	return func(operands ...Op) { instruction(operands[0], operands[1], operands[2]) }
}
