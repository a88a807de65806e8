package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const corners = 4

// A place is where the values and the weights of two rows of a strip lie.
type place struct{ values, weights Mem }

func (p place) value(source int) Mem  { return p.values.Offset(source * sheetBytes) }
func (p place) weight(corner int) Mem { return p.weights.Offset(corner * sheetBytes) }

// four is a vector for each corner.
type four [corners]reg.VecVirtual

// mix emits a function that writes a cell, two rows of a strip at a time. The
// function that prepare returns gives the corners' values and their parts in 256.
func (d *depth) mix(name string, prepare func() func(place) (values, parts four)) {
	d.text(name, "values, shares *int32, out *byte, stride int")
	choose, stride, x := prepare(), simd.Param("stride"), simd.Copy(U32(0))
	Label("strip")
	weights, out, rows := GP64(), GP64(), Load(d.table.Field("height"), GP64())
	LEAQ(d.constant("weights", 0, 0), weights)
	LEAQ(Mem{Base: simd.Param("out"), Index: x, Scale: uint8(d.size)}, out)
	at := place{Mem{Base: d.stripOf(simd.Param("values"), x)}, Mem{Base: d.stripOf(weights, x)}}
	SHRQ(Imm(1), rows)
	simd.Loop("rows", rows, func() {
		v, second := d.samples(choose(at)), XMM()
		VEXTRACTI128(Imm(1), v, second)
		VMOVQ(v.AsX(), Mem{Base: out})
		VMOVQ(second, Mem{Base: out, Index: stride, Scale: 1})
		LEAQ(Mem{Base: out, Index: stride, Scale: 2}, out)
		ADDQ(U32(2*rowBytes), at.values.Base)
		ADDQ(U32(2*rowBytes), at.weights.Base)
	})
	ADDQ(U32(8/d.size), x)
	CMPQ(x, d.constant("width"))
	JL(LabelRef("strip"))
	VZEROUPPER()
	RET()
}

// samples returns the rounded sums of products, in the low half of each half.
func (d *depth) samples(values, parts four) reg.VecVirtual {
	round := func(terms ...reg.VecVirtual) reg.VecVirtual {
		v := sum(VPADDD, terms...)
		VPADDD(d.constant("last", 0), v, v)
		VPSRAD(Imm(13), v, v)
		return v
	}
	if d.size == 2 {
		for corner, v := range values {
			VPMULLD(parts[corner], v, v)
		}
		v := round(values[:]...)
		VPACKUSDW(v, v, v)
		VPMINUW(d.constant("most", 0), v, v)
		return v
	}
	half := func(unpack simd.Instruction) reg.VecVirtual {
		var terms []reg.VecVirtual
		for corner := 0; corner < corners; corner += 2 {
			v := apply(unpack, values[corner+1], values[corner])
			VPMADDWD(apply(unpack, parts[corner+1], parts[corner]), v, v)
			terms = append(terms, v)
		}
		return round(terms...)
	}
	v := apply(VPACKSSDW, half(VPUNPCKHWD), half(VPUNPCKLWD))
	VPACKUSWB(v, v, v)
	return v
}

// apply returns a new vector with the result of an instruction.
func apply(do simd.Instruction, operands ...Op) reg.VecVirtual {
	v := YMM()
	do(append(operands, v)...)
	return v
}

func load(from Mem) reg.VecVirtual {
	v := YMM()
	VMOVDQU(from, v)
	return v
}

func sum(add simd.Instruction, terms ...reg.VecVirtual) reg.VecVirtual {
	total := terms[0]
	for _, term := range terms[1:] {
		total = apply(add, term, total)
	}
	return total
}

// lanes returns a vector with a number in each lane of values.
func (d *depth) lanes(n uint64) reg.VecVirtual {
	return simd.Repeat(n * [...]uint64{0x0001000100010001, 0x0000000100000001}[d.size-1])
}

func (d *depth) overlap() func(place) (values, parts four) {
	return func(at place) (values, parts four) {
		for corner := range corners {
			values[corner], parts[corner] = load(at.value(corner)), load(at.weight(corner))
		}
		return values, parts
	}
}

func (d *depth) arbitrate() func(place) (values, parts four) {
	const floatOf2To23 = 0x4b000000
	shares, last, whole, dividend := simd.Param("shares"), d.lanes(15), d.lanes(256), simd.Repeat(floatOf2To23<<32|floatOf2To23)
	Comment("A float's quotient of whole numbers below 2^24 truncates to the whole quotient.")
	divide := func(v reg.VecVirtual) reg.VecVirtual {
		VCVTDQ2PS(v, v)
		VDIVPS(v, dividend, v)
		VCVTTPS2DQ(v, v)
		return v
	}
	return func(at place) (values, votes four) {
		for corner := range corners {
			before, share := load(at.value(2*corner)), Mem{Base: shares, Disp: 4 * corner}
			fall := apply(d.sub, at.value(2*corner+1), before)
			index := apply(VPMINUW, last, d.doubt(fall))
			// A byte with its top bit set picks zero.
			VPOR(d.constant("upper", 0), index, index)
			votes[corner] = apply(VPMULLW, at.weight(corner), apply(VPSHUFB, index, load(d.constant("trust", 0))))
			values[corner] = apply(d.add, d.rise(fall, share), before)
		}
		if total := sum(d.add, votes[:]...); d.size == 1 {
			zero := simd.Zeros(1)[0]
			scale := apply(VPACKUSDW, divide(apply(VPUNPCKHWD, zero, total)), divide(apply(VPUNPCKLWD, zero, total)))
			d.normalise(&votes, scale, whole)
		} else {
			d.normalise(&votes, divide(total), whole)
		}
		return values, votes
	}
}

// doubt returns the index of trust for a difference, before it is limited. It fits a word.
func (d *depth) doubt(difference reg.VecVirtual) reg.VecVirtual {
	v := YMM()
	if d.size == 1 {
		VPABSW(difference, v)
		VPSRLW(Imm(7), v, v)
	} else {
		VPABSD(difference, v)
		VPSRLD(d.constant("doubt"), v, v)
	}
	return v
}

// rise returns (-fall × share) >> 8.
func (d *depth) rise(fall reg.VecVirtual, share Mem) reg.VecVirtual {
	v, zero := YMM(), simd.Zeros(1)[0]
	if d.size == 1 {
		VPBROADCASTW(share, v)
		VPSLLW(Imm(7), v, v)
		return apply(VPMULHW, apply(VPSUBW, v, zero), apply(VPADDW, fall, fall))
	}
	VPBROADCASTD(share, v)
	return apply(VPSRAD, Imm(8), apply(VPMULLD, apply(VPSUBD, v, zero), fall))
}

// normalise sets each vote to (vote × scale) >> 15, but the first to what is left of the whole.
// All of those fit a word, in lanes of either size.
func (d *depth) normalise(votes *four, scale, whole reg.VecVirtual) {
	VPADDW(scale, scale, scale)
	for _, vote := range votes[1:] {
		VPMULHUW(scale, vote, vote)
	}
	votes[0] = apply(VPSUBW, sum(VPADDW, votes[1:]...), whole)
}
