package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// blocks8 writes three arrays: the sums of a and of b as a pair of words, the
// squared differences, and the products.
func blocks8() {
	TEXT("blocks8", NOSPLIT, blocksSignature)
	out, outs := strided("moments", "pitch")
	a, as := strided("a", "aPitch")
	b, bs := strided("b", "bPitch")
	low, ones := simd.Repeat(0x00ff00ff00ff00ff), simd.Repeat(0x0001000100010001)
	sumOver(4, false, slices.Concat(outs, as, bs), func() reg.VecVirtual {
		var sumA, sumB, squares, product reg.VecVirtual
		for y := range a {
			u, v := load(a[y]), load(b[y])
			for _, half := range [][2]reg.VecVirtual{{op(and, low, u), op(and, low, v)}, {op(VPSRLW, Imm(8), u), op(VPSRLW, Imm(8), v)}} {
				d := op(VPSUBW, half[0], half[1])
				accumulate(VPADDD, &squares, op(VPMADDWD, d, d))
				accumulate(VPADDD, &product, op(VPMADDWD, half[0], half[1]))
				accumulate(VPADDW, &sumA, half[0])
				accumulate(VPADDW, &sumB, half[1])
			}
		}
		VMOVDQU(op(VPADDD, op(VPMADDWD, ones, sumA), op(VPSLLD, Imm(16), op(VPMADDWD, ones, sumB))), out[0])
		VMOVDQU(squares, out[1])
		VMOVDQU(product, out[2])
		return squares
	})
}

// windows8 works in 32-bit whole numbers, which hold every term.
func windows8() {
	TEXT("windows8", NOSPLIT, windowsSignature)
	above, aboves := strided("above", "pitch")
	below, belows := strided("below", "pitch")
	constant := func(name string) reg.VecVirtual {
		v := YMM()
		VMOVQ(simd.Param(name), v.AsX())
		VPBROADCASTD(v.AsX(), v)
		return v
	}
	dark, flat, one := constant("dark"), constant("flat"), repeatOne()
	sumOver(4, false, slices.Concat(aboves, belows), func() reg.VecVirtual {
		sums := window(VPADDD, 4, above[0], below[0])
		own, cross := op(VPMADDWD, sums, sums), op(VPMADDWD, sums, op(VPSRLD, Imm(16), sums))
		VPADDD(cross, cross, cross)
		// The squares of a and b come to twice the product plus the squared difference.
		product := op(VPSLLD, Imm(7), window(VPADDD, 4, above[2], below[2]))
		VPADDD(flat, product, product)
		squares := op(VPADDD, product, op(VPSLLD, Imm(6), window(VPADDD, 4, above[1], below[1])))
		terms := [4]reg.VecVirtual{op(VPADDD, dark, cross), op(VPSUBD, cross, product), op(VPADDD, dark, own), op(VPSUBD, own, squares)}
		for _, v := range terms {
			VCVTDQ2PS(v, v)
		}
		return ratio(terms, one)
	})
}
