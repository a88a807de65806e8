package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// histograms count samples of two digits, of so many bits each. Those of the
// columns lie in planes, pitch bytes apart, with a cumulative count of each digit
// for each column. The first plane counts high digits, and plane 1+h counts the
// low digits of the samples whose high digit is h.
type histograms struct{ bits int }

// column returns the bytes of one column in a plane.
func (h histograms) column() int { return 2 << h.bits }

func (h histograms) vectors() int { return h.column() / simd.Vector }

func (h histograms) sampleSize() uint64 { return uint64(2*h.bits+7) / 8 }

// each applies an instruction to some counts in memory and those in registers.
func each(do simd.Instruction, m Mem, counts []reg.VecVirtual) {
	for i, v := range counts {
		do(m.Offset(i*simd.Vector), v, v)
	}
}

// tally emits the counting of one sample in each column. Row i of stairs is
// what a digit of i adds.
func (h histograms) tally() {
	TEXT(fmt.Sprint("tally", 2*h.bits), NOSPLIT, "func(columns *byte, pitch int, in *byte, width int, stairs *int16)")
	columns, pitch, in, stairs := simd.Param("columns"), simd.Param("pitch"), simd.Param("in"), simd.Param("stairs")
	count := func(digit reg.Register, to Mem) {
		SHLQ(Imm(uint64(h.bits+1)), digit)
		for at := 0; at < h.column(); at += simd.Vector {
			v := YMM()
			VMOVDQU(Mem{Base: stairs, Index: digit, Scale: 1, Disp: at}, v)
			VPADDW(to.Offset(at), v, v)
			VMOVDQU(v, to.Offset(at))
		}
	}
	simd.Loop("column", simd.Param("width"), func() {
		low := GP64()
		if h.sampleSize() == 1 {
			MOVBQZX(Mem{Base: in}, low)
		} else {
			MOVWQZX(Mem{Base: in}, low)
			ANDQ(U32(1<<(2*h.bits)-1), low) // so that no sample leads outside the planes
		}
		high := simd.Copy(low)
		SHRQ(Imm(uint64(h.bits)), high)
		ANDQ(Imm(1<<h.bits-1), low)
		plane := GP64()
		LEAQ(Mem{Base: high, Disp: 1}, plane)
		IMULQ(pitch, plane)
		count(high, Mem{Base: columns})
		count(low, Mem{Base: columns, Index: plane, Scale: 1})
		ADDQ(Imm(h.sampleSize()), in)
		ADDQ(U32(h.column()), columns)
	})
	VZEROUPPER()
	RET()
}

// sweep emits a row of medians of side columns each. It keeps the low digits
// of one plane alone, and adds them up afresh when the median leaves it.
// rank holds its value in every lane.
func (h histograms) sweep() {
	TEXT(fmt.Sprint("sweep", 2*h.bits), NOSPLIT, "func(out, columns *byte, pitch, width, side int, rank uint32)")
	// A zero comes before the counts of high digits, as the count below the first.
	below := AllocLocal(simd.Vector + h.column())
	out, first, pitch, side := simd.Param("out"), simd.Param("columns"), simd.Param("pitch"), simd.Param("side")
	rank, coarse, fine := simd.Spread("rank"), simd.Zeros(h.vectors()), simd.Zeros(h.vectors())
	VMOVDQU(coarse[0], below)
	addUp := func(label string, from reg.Register, sums []reg.VecVirtual) {
		simd.Loop(label, simd.Copy(side), func() {
			each(VPADDW, Mem{Base: from}, sums)
			ADDQ(U32(h.column()), from)
		})
	}
	// atMost returns twice the number of counts that do not exceed limit.
	atMost := func(counts []reg.VecVirtual, limit reg.VecVirtual) (all reg.GPVirtual) {
		for _, c := range counts {
			v, n := YMM(), GP64()
			VPMINUW(c, limit, v)
			VPCMPEQW(c, v, v)
			VPMOVMSKB(v, n.As32())
			if POPCNTL(n.As32(), n.As32()); all != nil {
				ADDQ(all, n)
			}
			all = n
		}
		return all
	}
	next, plane := simd.Copy(first), simd.Copy(U32(0))
	addUp("start", next, coarse)
	simd.Loop("sample", simd.Param("width"), func() {
		for i, v := range coarse {
			VMOVDQU(v, below.Offset((1+i)*simd.Vector))
		}
		high, wanted := atMost(coarse, rank), GP64()
		LEAQ(Mem{Base: high, Disp: 2}, wanted)
		IMULQ(pitch, wanted)
		SHRQ(Imm(1), wanted)
		CMPQ(wanted, plane)
		JEQ(LabelRef("ready"))
		MOVQ(wanted, plane)
		ADDQ(first, wanted)
		for _, v := range fine {
			VPXOR(v, v, v)
		}
		addUp("afresh", wanted, fine)

		Label("ready")
		rest := YMM()
		VPBROADCASTW(below.Offset(simd.Vector-2).Idx(high, 1), rest)
		VPSUBW(rest, rank, rest)
		median := atMost(fine, rest)
		SHLQ(Imm(uint64(h.bits)), high)
		ADDQ(high, median)
		if SHRQ(Imm(1), median); h.sampleSize() == 1 {
			MOVB(median.As8(), Mem{Base: out})
		} else {
			MOVW(median.As16(), Mem{Base: out})
		}

		each(VPADDW, Mem{Base: next}, coarse)
		each(VPSUBW, Mem{Base: first}, coarse)
		each(VPADDW, Mem{Base: next, Index: plane, Scale: 1}, fine)
		each(VPSUBW, Mem{Base: first, Index: plane, Scale: 1}, fine)
		ADDQ(U32(h.column()), first)
		ADDQ(U32(h.column()), next)
		ADDQ(Imm(h.sampleSize()), out)
	})
	VZEROUPPER()
	RET()
}
