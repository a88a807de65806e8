package main

import (
	"math"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// basis is the weight of frequency u at position x.
func basis(u, x int) int16 {
	w := int16(math.Round(1 << 14 * math.Sqrt2 * math.Cos(float64((2*x+1)*u)*math.Pi/16)))
	if u == 0 {
		return 16383
	} else if u == 4 {
		return w / 16384 * 16383
	}
	return w
}

// A sheet is eight vectors in memory. Their low halves are a block, and their high halves another.
type sheet struct{ Mem }

func (s sheet) at(i int) Mem { return s.Offset(32 * i) }

func (s sheet) load(i int) vec {
	v := YMM()
	VMOVDQU(s.at(i), v)
	return v
}

// transposed returns the columns of both blocks.
func (s sheet) transposed() (v [8]vec) {
	for i := 0; i < 8; i += 2 {
		both := zip(s.load(i), s.load(i+1))
		v[i], v[i+1] = both[0], both[1]
	}
	var w [8]vec
	for i, from := range []int{0, 1, 4, 5} {
		w[2*i], w[2*i+1] = op(VPUNPCKLDQ, v[from+2], v[from]), op(VPUNPCKHDQ, v[from+2], v[from])
	}
	for i := range 4 {
		v[2*i], v[2*i+1] = op(VPUNPCKLQDQ, w[i+4], w[i]), op(VPUNPCKHQDQ, w[i+4], w[i])
	}
	return v
}

// zip interleaves the first four lanes of each half of two vectors, and the last four.
func zip(a, b vec) [2]vec { return [2]vec{op(VPUNPCKLWD, b, a), op(VPUNPCKHWD, b, a)} }

// weigh returns the weighted sums of the four values in two interleaved vectors.
func weigh(first, second vec, weight func(i int) int16) vec {
	return op(VPADDD, op(VPMADDWD, constant(weight(0), weight(1)), first), op(VPMADDWD, constant(weight(2), weight(3)), second))
}

// forward transforms along the vectors.
func forward(in [8]vec, shift uint64, out sheet) {
	var folded [2][4]vec // for even and odd frequencies
	for x := range 4 {
		folded[0][x], folded[1][x] = op(VPADDW, in[7-x], in[x]), op(VPSUBW, in[7-x], in[x])
	}
	for parity, f := range folded {
		first, second := zip(f[0], f[1]), zip(f[2], f[3])
		for u := parity; u < 8; u += 2 {
			var sums [2]vec
			for h := range sums {
				sum := weigh(first[h], second[h], func(x int) int16 { return basis(u, x) })
				sums[h] = op(VPSRAD, Imm(shift), op(VPADDD, constant[int32](1<<(shift-1)), sum))
			}
			VMOVDQU(op(VPACKSSDW, sums[1], sums[0]), out.at(u))
		}
	}
}

// inverse transforms along the vectors, and passes emit each result.
func inverse(in [8]vec, rounding int32, shift uint64, emit func(x int, v vec)) {
	zipped := [4][2]vec{zip(in[0], in[2]), zip(in[4], in[6]), zip(in[1], in[3]), zip(in[5], in[7])}
	for x := range 4 {
		var near, far [2]vec
		for h := range near {
			even := op(VPADDD, constant(rounding), weigh(zipped[0][h], zipped[1][h], func(i int) int16 { return basis(2*i, x) }))
			odd := weigh(zipped[2][h], zipped[3][h], func(i int) int16 { return basis(2*i+1, x) })
			near[h], far[h] = op(VPSRAD, Imm(shift), op(VPADDD, odd, even)), op(VPSRAD, Imm(shift), op(VPSUBD, odd, even))
		}
		emit(x, op(VPACKSSDW, near[1], near[0]))
		emit(7-x, op(VPACKSSDW, far[1], far[0]))
	}
}

// fold combines the four 32-bit lanes of each half, into all of them.
func fold(v vec, combine func(a, b vec) vec) vec {
	v = combine(v, op(VPSHUFD, Imm(0b01001110), v))
	return combine(v, op(VPSHUFD, Imm(0b10110001), v))
}

func codePair() {
	TEXT("codePairAVX2", 0, "func(levels, source, picture *byte, q *"+quantiser+") int")
	levels, source, picture, q := pointer("levels"), pointer("source"), pointer("picture"), Dereference(Param("q"))
	for line := 0; line < 256; line += 64 {
		PREFETCHT0(levels.Offset(2*768 + line)) // two macroblocks on
	}
	aligned := GP64()
	LEAQ(AllocLocal(2*256+2*32+32).Offset(31), aligned)
	ANDQ(I8(-32), aligned)
	first, second, third := sheet{Mem{Base: aligned}}, sheet{Mem{Base: aligned, Disp: 256}}, sheet{Mem{Base: aligned, Disp: 512}}
	table := func(name string, u int) vec {
		v := YMM()
		VBROADCASTI128(simd.Address(q.Field(name).Index(8*u)), v)
		return v
	}
	number := func(name string) vec { return op(VPBROADCASTW, simd.Address(q.Field(name))) }

	var v [8]vec
	for r := range v {
		v[r] = op(VPSUBW, op(VPMOVZXBW, picture.Offset(16*r)), op(VPMOVZXBW, source.Offset(16*r)))
	}
	forward(v, 12, first)
	forward(first.transposed(), 16, second)

	Comment("Quantise: the levels go to the first sheet, and what they stand for to the second.")
	none, most, offset, gain, bits, parity := zero(), number("most"), number("offset"), zero(), zero(), zero()
	for u := range 8 {
		c := second.load(u)
		size := op(VPABSW, c)
		level := op(VPMINSW, most, op(VPMULHW, table("reciprocal", u), op(VPMAXSW, none, op(VPADDW, table("bias", u), size))))
		value := op(VPADDW, op2(VPSIGNW, level, offset), op(VPMULLW, table("step", u), level))
		VPADDW(op2(VPSIGNW, level, table("bits", u)), bits, bits)
		VPADDD(op(VPMADDWD, value, op(VPSUBW, op(VPSLLW, Imm(2), value), size)), gain, gain)
		VPXOR(value, parity, parity)
		VMOVDQU(op2(VPSIGNW, c, level), first.at(u))
		VMOVDQU(op2(VPSIGNW, c, value), second.at(u))
	}
	gain = fold(op(VPSUBD, op(VPMADDWD, number("price"), bits), gain), func(a, b vec) vec { return op(VPADDD, a, b) })
	coded := op(VPCMPGTD, op(VPBROADCASTD, simd.Address(q.Field("worth"))), gain)
	for u := range 8 {
		storeHalves(op2(VPAND, first.at(u), coded), levels.Offset(16*u), levels.Offset(128+16*u))
	}
	pattern, right := GP64(), GP64()
	VPMOVMSKB(coded, pattern.As32())
	MOVQ(pattern, right)
	SHRQ(Imm(31), right)
	ANDQ(Imm(2), pattern)
	ORQ(right, pattern)
	Store(pattern, ReturnIndex(0))
	JZ(LabelRef("done"))

	Comment("Mismatch control flips the last coefficient where the sum is even.")
	parity = fold(parity, func(a, b vec) vec { return op2(VPXOR, a, b) })
	parity = op2(VPXOR, op(VPSLLD, Imm(16), parity), parity)
	for u := range v {
		v[u] = second.load(u)
	}
	VPXOR(op2(VPANDN, constant[int16](0, 0, 0, 0, 0, 0, 0, 1), parity), v[7], v[7])
	VMOVDQU(coded, third.at(0))
	detail := v[1]
	for _, c := range v[2:] {
		detail = op2(VPOR, c, detail)
	}
	flat := op(VPCMPEQW, zero(), detail)
	VMOVDQU(op(VPSLLW, Imm(3), op2(VPAND, flat, v[0])), third.at(1))
	v[0] = op2(VPANDN, v[0], flat) // a flat row now transforms to zeros
	inverse(v, 1<<10, 11, func(x int, v vec) { VMOVDQU(op2(VPOR, third.at(1), v), first.at(x)) })
	inverse(first.transposed(), 32*16383, 20, func(y int, v vec) { VMOVDQU(op2(VPAND, third.at(0), v), second.at(y)) })
	for y := 0; y < 8; y += 2 {
		row := func(y int) vec { return op(VPADDW, second.at(y), op(VPMOVZXBW, picture.Offset(16*y))) }
		upper := row(y)
		VMOVDQU(op(VPERMQ, Imm(0b11011000), op(VPACKUSWB, row(y+1), upper)), picture.Offset(16*y))
	}
	Label("done")
	finish()
}
