package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// The histograms of columns lie in 17 planes, pitch bytes apart, with a vector
// of 16 cumulative counts for each column. The first plane counts high nibbles,
// and plane 1+h counts the low nibbles of the samples whose high nibble is h.

// tally emits the counting of one sample in each column. Vector i of stairs is
// what a nibble of i adds.
func tally() {
	TEXT("tally", NOSPLIT, "func(columns *byte, pitch int, in *byte, width int, stairs *[16][16]int16)")
	columns, pitch, in, stairs := simd.Param("columns"), simd.Param("pitch"), simd.Param("in"), simd.Param("stairs")
	count := func(nibble reg.Register, to Mem) {
		v := YMM()
		SHLQ(Imm(5), nibble)
		VMOVDQU(Mem{Base: stairs, Index: nibble, Scale: 1}, v)
		VPADDW(to, v, v)
		VMOVDQU(v, to)
	}
	simd.Loop("column", simd.Param("width"), func() {
		low := GP64()
		MOVBQZX(Mem{Base: in}, low)
		high := simd.Copy(low)
		SHRQ(Imm(4), high)
		ANDQ(Imm(15), low)
		plane := GP64()
		LEAQ(Mem{Base: high, Disp: 1}, plane)
		IMULQ(pitch, plane)
		count(high, Mem{Base: columns})
		count(low, Mem{Base: columns, Index: plane, Scale: 1})
		INCQ(in)
		ADDQ(Imm(32), columns)
	})
	VZEROUPPER()
	RET()
}

// sweep emits a row of medians of side columns each. It keeps the low nibbles
// of one plane alone, and adds them up afresh when the median leaves it.
// rank holds its value in every lane.
func sweep() {
	TEXT("sweep", NOSPLIT, "func(out, columns *byte, pitch, width, side int, rank uint32)")
	// A zero comes before the counts of high nibbles, as the count below the first.
	below := AllocLocal(64)
	out, first, pitch, side := simd.Param("out"), simd.Param("columns"), simd.Param("pitch"), simd.Param("side")
	rank, coarse, fine := simd.Spread("rank"), simd.Zeros(1)[0], simd.Zeros(1)[0]
	VMOVDQU(coarse, below)
	addUp := func(label string, from reg.Register, sum reg.VecVirtual) {
		simd.Loop(label, simd.Copy(side), func() {
			VPADDW(Mem{Base: from}, sum, sum)
			ADDQ(Imm(32), from)
		})
	}
	// atMost returns twice the number of counts that do not exceed limit.
	atMost := func(counts, limit reg.VecVirtual) reg.GPVirtual {
		v, n := YMM(), GP64()
		VPMINUW(counts, limit, v)
		VPCMPEQW(counts, v, v)
		VPMOVMSKB(v, n.As32())
		POPCNTL(n.As32(), n.As32())
		return n
	}
	next, plane := simd.Copy(first), simd.Copy(U32(0))
	addUp("start", next, coarse)
	simd.Loop("sample", simd.Param("width"), func() {
		VMOVDQU(coarse, below.Offset(32))
		high, wanted := atMost(coarse, rank), GP64()
		LEAQ(Mem{Base: high, Disp: 2}, wanted)
		IMULQ(pitch, wanted)
		SHRQ(Imm(1), wanted)
		CMPQ(wanted, plane)
		JEQ(LabelRef("ready"))
		MOVQ(wanted, plane)
		ADDQ(first, wanted)
		VPXOR(fine, fine, fine)
		addUp("afresh", wanted, fine)

		Label("ready")
		rest := YMM()
		VPBROADCASTW(below.Offset(30).Idx(high, 1), rest)
		VPSUBW(rest, rank, rest)
		median := atMost(fine, rest)
		SHLQ(Imm(4), high)
		ADDQ(high, median)
		SHRQ(Imm(1), median)
		MOVB(median.As8(), Mem{Base: out})

		VPADDW(Mem{Base: next}, coarse, coarse)
		VPSUBW(Mem{Base: first}, coarse, coarse)
		VPADDW(Mem{Base: next, Index: plane, Scale: 1}, fine, fine)
		VPSUBW(Mem{Base: first, Index: plane, Scale: 1}, fine, fine)
		ADDQ(Imm(32), first)
		ADDQ(Imm(32), next)
		INCQ(out)
	})
	VZEROUPPER()
	RET()
}
