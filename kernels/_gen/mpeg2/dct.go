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

// transposed returns the columns of the two blocks in the low and the high halves of a sheet.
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

// weigh returns the weighted sums of the two values in an interleaved vector.
func weigh(pairs vec, first, second int16) vec { return op(VPMADDWD, constant(first, second), pairs) }

// forward transforms along the vectors. Each sum is halved last, which rounds it.
func forward(in [8]vec, shift uint64, out sheet) {
	var sums, differences [4]vec
	for x := range 4 {
		sums[x], differences[x] = op(VPADDW, in[7-x], in[x]), op(VPSUBW, in[7-x], in[x])
	}
	emit := func(u int, sum func(h int) vec) {
		low := op(VPSRAD, Imm(shift-1), sum(0))
		VMOVDQU(op(VPMULHRSW, constant[int16](1<<14), op(VPACKSSDW, op(VPSRAD, Imm(shift-1), sum(1)), low)), out.at(u))
	}
	for i, combine := range []simd.Instruction{VPADDW, VPSUBW} {
		even := zip(op(combine, sums[3], sums[0]), op(combine, sums[2], sums[1]))
		for u := 2 * i; u < 8; u += 4 {
			emit(u, func(h int) vec { return weigh(even[h], basis(u, 0), basis(u, 1)) })
		}
	}
	first, second := zip(differences[0], differences[1]), zip(differences[2], differences[3])
	for u := 1; u < 8; u += 2 {
		emit(u, func(h int) vec {
			return op(VPADDD, weigh(first[h], basis(u, 0), basis(u, 1)), weigh(second[h], basis(u, 2), basis(u, 3)))
		})
	}
}

// inverse transforms along the vectors, and passes emit each result.
func inverse(in [8]vec, rounding int32, shift uint64, emit func(x int, v vec)) {
	frequencies := [4][2]int{{0, 4}, {2, 6}, {1, 3}, {5, 7}}
	var zipped [4][2]vec
	for i, u := range frequencies {
		zipped[i] = zip(in[u[0]], in[u[1]])
	}
	part := func(i, x, h int) vec {
		return weigh(zipped[i][h], basis(frequencies[i][0], x), basis(frequencies[i][1], x))
	}
	for outer := range 2 {
		var evens [2][2]vec // at outer and at 3 - outer
		for h := range 2 {
			same, opposite := op(VPADDD, constant(rounding), part(0, outer, h)), part(1, outer, h)
			evens[0][h], evens[1][h] = op(VPADDD, opposite, same), op(VPSUBD, opposite, same)
		}
		for i, x := range []int{outer, 3 - outer} {
			var near, far [2]vec
			for h, even := range evens[i] {
				odd := op(VPADDD, part(2, x, h), part(3, x, h))
				near[h], far[h] = op(VPSRAD, Imm(shift), op(VPADDD, odd, even)), op(VPSRAD, Imm(shift), op(VPSUBD, odd, even))
			}
			emit(x, op(VPACKSSDW, near[1], near[0]))
			emit(7-x, op(VPACKSSDW, far[1], far[0]))
		}
	}
}

// fold combines the four 32-bit lanes of each half, into all of them.
func fold(v vec, combine func(a, b vec) vec) vec {
	v = combine(v, op(VPSHUFD, Imm(0b01001110), v))
	return combine(v, op(VPSHUFD, Imm(0b10110001), v))
}
