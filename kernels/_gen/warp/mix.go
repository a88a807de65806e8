package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const corners = 4

// A place is where the values and the weights of eight samples lie.
type place struct{ values, weights Mem }

// mix emits a function that writes a cell, eight samples at a time. The function
// that prepare returns gives them in 8192nds.
func (d *depth) mix(name string, prepare func() func(place) reg.VecVirtual) {
	d.text(name, "values, shares *int32, out *byte, stride int")
	total, stride, x := prepare(), simd.Param("stride"), simd.Copy(U32(0))
	Label("column")
	weights, out := GP64(), Mem{Base: simd.Param("out"), Index: x, Scale: uint8(d.size)}
	LEAQ(d.constant("weights", 0, 0, 0), weights)
	at := place{Mem{Base: simd.Param("values"), Index: x, Scale: uint8(2 * d.size)}, Mem{Base: weights, Index: x, Scale: 4}}
	simd.Loop("row", Load(d.table.Field("height"), GP64()), func() {
		v, words := total(at), XMM()
		VPADDD(d.constant("last", 0), v, v)
		VPSRAD(Imm(13), v, v)
		VEXTRACTI128(Imm(1), v, words)
		VPACKUSDW(words, v.AsX(), words)
		if d.size == 1 {
			VPACKUSWB(words, words, words)
			VMOVQ(words, out)
		} else {
			most := XMM()
			VPBROADCASTW(d.constant("most"), most)
			VPMINUW(most, words, words)
			VMOVDQU(words, out)
		}
		ADDQ(stride, out.Base)
		ADDQ(U32(rowBytes), at.values.Base)
		ADDQ(U32(rowBytes), weights)
	})
	ADDQ(Imm(8), x)
	CMPQ(x, d.constant("width"))
	JL(LabelRef("column"))
	VZEROUPPER()
	RET()
}

// value loads the prediction of a source.
func (d *depth) value(at place, source int) reg.VecVirtual {
	v := YMM()
	if from := at.values.Offset(source * sheetBytes); d.size == 1 {
		VPMOVSXWD(from, v)
	} else {
		VMOVDQU(from, v)
	}
	return v
}

// times multiplies v by a factor of at most 256. The values of 8-bit samples, and
// their differences, fit a word.
func (d *depth) times(factor Op, v reg.VecVirtual) {
	if d.size == 1 {
		VPMADDWD(factor, v, v)
	} else {
		VPMULLD(factor, v, v)
	}
}

// sum adds the others to the first, and returns it.
func sum(terms []reg.VecVirtual) reg.VecVirtual {
	for _, term := range terms[1:] {
		VPADDD(term, terms[0], terms[0])
	}
	return terms[0]
}

func (d *depth) overlap() func(place) reg.VecVirtual {
	return func(at place) reg.VecVirtual {
		var terms []reg.VecVirtual
		for corner := range corners {
			terms = append(terms, d.value(at, corner))
			d.times(at.weights.Offset(corner*sheetBytes), terms[corner])
		}
		return sum(terms)
	}
}

func (d *depth) arbitrate() func(place) reg.VecVirtual {
	const doublewords, floatOf2To23 = 1<<32 + 1, 0x4b000000
	shares, doubt, trust := simd.Param("shares"), YMM(), YMM()
	VPBROADCASTD(d.constant("doubt"), doubt)
	VMOVDQU(d.constant("trust", 0), trust)
	lowByte, last, one := simd.Repeat(255*doublewords), simd.Repeat(15*doublewords), simd.Repeat(floatOf2To23*doublewords)
	return func(at place) reg.VecVirtual {
		var mixed, votes []reg.VecVirtual
		for corner := range corners {
			before, change, vote, share := d.value(at, 2*corner), d.value(at, 2*corner+1), YMM(), YMM()
			VPSUBD(before, change, change)
			VPABSD(change, vote)
			VPSRLVD(doubt, vote, vote)
			VPMINUD(last, vote, vote)
			VPSHUFB(vote, trust, vote)
			VPAND(lowByte, vote, vote)
			VPMULLW(at.weights.Offset(corner*sheetBytes), vote, vote)
			VPBROADCASTD(Mem{Base: shares, Disp: 4 * corner}, share)
			d.times(share, change)
			VPSRAD(Imm(8), change, change)
			VPADDD(change, before, before)
			mixed, votes = append(mixed, before), append(votes, vote)
		}
		Comment("A float's quotient of whole numbers below 2^24 truncates to the whole quotient.")
		scale := sum(votes)
		VCVTDQ2PS(scale, scale)
		VDIVPS(scale, one, scale)
		VCVTTPS2DQ(scale, scale)
		for corner := 1; corner < corners; corner++ {
			VPMULLD(scale, votes[corner], votes[corner])
			VPSRLD(Imm(15), votes[corner], votes[corner])
			VPSUBD(mixed[0], mixed[corner], mixed[corner])
			d.times(votes[corner], mixed[corner])
		}
		VPSLLD(Imm(8), mixed[0], mixed[0])
		return sum(mixed)
	}
}
