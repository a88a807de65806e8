// Command sobel generates the AVX2 code of the Sobel filter.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

func main() {
	// 8-bit gradients fit words, and the sum of their squares is exact as a float.
	row("row8", 1, 16, VPMOVZXBW, VPSUBW, VPADDW, func(gx, gy, scale, limit reg.VecVirtual, to Mem) {
		halves := [2]reg.VecVirtual{YMM(), YMM()}
		VPUNPCKLWD(gy, gx, halves[0])
		VPUNPCKHWD(gy, gx, halves[1])
		for _, v := range halves {
			VPMADDWD(v, v, v)
			VCVTDQ2PS(v, v)
			root(v, scale)
			whole(v, limit)
		}
		VPACKUSDW(halves[1], halves[0], gx)
		narrow(VPACKUSWB, gx, to)
	})
	row("row16", 2, 16, VPMOVZXWD, VPSUBD, VPADDD, func(gx, gy, scale, limit reg.VecVirtual, to Mem) {
		VCVTDQ2PS(gx, gx)
		VCVTDQ2PS(gy, gy)
		length(gx, gy, scale)
		whole(gx, limit)
		narrow(VPACKUSDW, gx, to)
	})
	row("row32", 4, 32, VMOVUPS, VSUBPS, VADDPS, func(gx, gy, scale, nan reg.VecVirtual, to Mem) {
		length(gx, gy, scale)
		VCMPPS(Imm(3), gx, gx, gy) // unordered
		VBLENDVPS(gy, nan, gx, gx)
		VMOVUPS(gx, to)
	})
	Generate()
}

// row emits a row of width bytes, step bytes at a time. special is the greatest
// whole sample, or for floats the NaN to write.
func row(name string, size, step int, load, sub, add simd.Instruction, finish func(gx, gy, scale, special reg.VecVirtual, to Mem)) {
	TEXT(name, NOSPLIT, "func(out, above, in, below *byte, width int, scale, special float32)")
	out, a, b, c := simd.Param("out"), simd.Param("above"), simd.Param("in"), simd.Param("below")
	scale, special := simd.Spread("scale"), simd.Spread("special")
	simd.Across(step, func(x reg.Register) {
		difference := func(p reg.Register, i int, q reg.Register, j int) reg.VecVirtual {
			u, v := YMM(), YMM()
			load(Mem{Base: p, Index: x, Scale: 1, Disp: i * size}, u)
			load(Mem{Base: q, Index: x, Scale: 1, Disp: j * size}, v)
			sub(v, u, u)
			return u
		}
		falling, rising := difference(c, 2, a, 0), difference(a, 2, c, 0)
		gx, gy, diagonals := difference(b, 2, b, 0), difference(c, 1, a, 1), YMM()
		add(gx, gx, gx)
		add(gy, gy, gy)
		add(rising, falling, diagonals)
		add(diagonals, gx, gx)
		sub(rising, falling, diagonals)
		add(diagonals, gy, gy)
		finish(gx, gy, scale, special, Mem{Base: out, Index: x, Scale: 1})
	})
}

// length sets gx to scale times the length of (gx, gy).
func length(gx, gy, scale reg.VecVirtual) {
	VMULPS(gx, gx, gx)
	VMULPS(gy, gy, gy)
	VADDPS(gy, gx, gx)
	root(gx, scale)
}

func root(v, scale reg.VecVirtual) {
	VSQRTPS(v, v)
	VMULPS(scale, v, v)
}

func whole(v, limit reg.VecVirtual) {
	VMINPS(limit, v, v)
	VCVTTPS2DQ(v, v)
}

// narrow stores the lanes of v at half their size.
func narrow(pack simd.Instruction, v reg.VecVirtual, to Mem) {
	high := XMM()
	VEXTRACTI128(Imm(1), v, high)
	pack(high, v.AsX(), high)
	VMOVDQU(high, to)
}
