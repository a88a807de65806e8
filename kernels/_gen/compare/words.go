package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// blocks16 writes three arrays: the sums of a and of b as a pair of 32-bit
// lanes, the squared differences, and the products.
func blocks16() {
	TEXT("blocks16", NOSPLIT, blocksSignature)
	out, outs := strided("moments", "pitch")
	a, as := strided("a", "aPitch")
	b, bs := strided("b", "bPitch")
	low := simd.Repeat(0x0000ffff0000ffff)
	upper := func(v reg.VecVirtual) reg.VecVirtual { return op(VPSHUFD, Imm(0xb1), v) }
	sumOver(8, false, slices.Concat(outs, as, bs), func() reg.VecVirtual {
		var sumA, sumB, squares, product reg.VecVirtual
		for y := range a {
			u, v := load(a[y]), load(b[y])
			for _, half := range [][2]reg.VecVirtual{{op(and, low, u), op(and, low, v)}, {op(VPSRLD, Imm(16), u), op(VPSRLD, Imm(16), v)}} {
				for _, pair := range [][2]reg.VecVirtual{half, {upper(half[0]), upper(half[1])}} {
					d := op(VPSUBD, pair[0], pair[1])
					accumulate(VPADDQ, &squares, op(VPMULDQ, d, d))
					accumulate(VPADDQ, &product, op(VPMULUDQ, pair[0], pair[1]))
				}
				accumulate(VPADDD, &sumA, half[0])
				accumulate(VPADDD, &sumB, half[1])
			}
		}
		VPBLENDD(Imm(0xaa), op(VPADDD, sumB, upper(sumB)), op(VPADDD, sumA, upper(sumA)), sumA)
		VMOVDQU(sumA, out[0])
		VMOVDQU(squares, out[1])
		VMOVDQU(product, out[2])
		return squares
	})
}

// windows16 works in 64-bit whole numbers, and converts them by way of float64,
// which holds every term.
func windows16() {
	TEXT("windows16", NOSPLIT, windowsSignature)
	above, aboves := strided("above", "pitch")
	below, belows := strided("below", "pitch")
	// Added to the bits of this float, a small whole number adds to its value.
	magic, one := simd.Repeat(math.Float64bits(3<<51)), repeatOne()
	constant := func(name string) reg.VecVirtual {
		v := YMM()
		VMOVQ(simd.Param(name), v.AsX())
		VPBROADCASTQ(v.AsX(), v)
		return op(VPADDQ, magic, v)
	}
	dark, flat := constant("dark"), constant("flat")
	sumOver(8, true, slices.Concat(aboves, belows), func() reg.VecVirtual {
		a := window(VPADDD, 8, above[0], below[0])
		b := op(VPSRLQ, Imm(32), a)
		own, cross := op(VPADDQ, op(VPMULUDQ, a, a), op(VPMULUDQ, b, b)), op(VPMULUDQ, a, op(VPADDQ, b, b))
		product := op(VPADDQ, flat, op(VPSLLQ, Imm(7), window(VPADDQ, 8, above[2], below[2])))
		squares := op(VPADDQ, product, op(VPSLLQ, Imm(6), window(VPADDQ, 8, above[1], below[1])))
		terms := [4]reg.VecVirtual{op(VPADDQ, dark, cross), op(VPSUBQ, cross, product), op(VPADDQ, dark, own), op(VPSUBQ, own, squares)}
		for _, v := range terms {
			VSUBPD(magic, v, v)
			VCVTPD2PSY(v, v.AsX())
		}
		return ratio(terms, one)
	})
}
