// Command pixels generates the AVX2 code that rearranges and converts rows of pictures.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

type vector = reg.VecVirtual

func main() {
	shuffle()
	for _, size := range []int{1, 2} {
		convert("matrix", size, matrix)
		convert("levels", size, levels)
	}
	Generate()
}

func pointers(name string, n int) (all []reg.Register) {
	array := Mem{Base: simd.Param(name)}
	for i := range n {
		all = append(all, simd.Copy(array.Offset(8*i)))
	}
	return all
}

// shuffle makes 16 bytes at a time, from 16 at each of four places.
func shuffle() {
	TEXT("shuffle", NOSPLIT, "func(to *byte, from *[4]*byte, masks *[4][16]byte, toStep, fromStep, count int)")
	to, from, table, at := simd.Param("to"), pointers("from", 4), Mem{Base: simd.Param("masks")}, simd.Copy(U32(0))
	toStep, fromStep := simd.Param("toStep"), simd.Param("fromStep")
	var masks [4]vector
	for i := range masks {
		masks[i] = XMM()
		VMOVDQU(table.Offset(16*i), masks[i])
	}
	simd.Loop("lane", simd.Param("count"), func() {
		var all vector
		for i, mask := range masks {
			v := XMM()
			VMOVDQU(Mem{Base: from[i], Index: at, Scale: 1}, v)
			if VPSHUFB(mask, v, v); i > 0 {
				VPOR(all, v, v)
			}
			all = v
		}
		VMOVDQU(all, Mem{Base: to})
		ADDQ(toStep, to)
		ADDQ(fromStep, at)
	})
	RET()
}

// convert emits a routine from three rows to three others, four pixels at a time.
// The formula takes float64 and numbered constants. What it gives is rounded towards
// zero, and limited to the range of a sample.
func convert(name string, size int, formula func(in [3]vector, k func(int) vector) [3]vector) {
	TEXT(fmt.Sprint(name, 8*size), NOSPLIT, "func(to, from *[3]*byte, constants *float64, width int)")
	to, from, constants := pointers("to", 3), pointers("from", 3), Mem{Base: simd.Param("constants")}
	simd.Across(4, func(x reg.Register) {
		var in [3]vector
		for i, row := range from {
			in[i] = YMM()
			[]simd.Instruction{VPMOVZXBD, VPMOVZXWD}[size-1](Mem{Base: row, Index: x, Scale: uint8(size)}, in[i].AsX())
			VCVTDQ2PD(in[i].AsX(), in[i])
		}
		for i, level := range formula(in, func(i int) vector {
			v := YMM()
			VBROADCASTSD(constants.Offset(8*i), v)
			return v
		}) {
			v, at := level.AsX(), Mem{Base: to[i], Index: x, Scale: uint8(size)}
			if VCVTTPD2DQY(level, v); size == 2 {
				VPACKUSDW(v, v, v)
				VMOVQ(v, at)
				continue
			}
			VPACKSSDW(v, v, v)
			VPACKUSWB(v, v, v)
			VMOVD(v, at)
		}
	})
}

// matrix is Matrix.pixel. Its sums are exact, so it may fuse them.
func matrix(in [3]vector, k func(int) vector) (out [3]vector) {
	for i := range out {
		out[i] = k(4*i + 3)
		for j, v := range in {
			VFMADD231PD(k(4*i+j), v, out[i])
		}
	}
	return out
}

// levels is Levels.pixel, step for step.
func levels(in [3]vector, k func(int) vector) [3]vector {
	const black, lumaGain, neutral, chromaGain, toRed, toBlue, ofRed, ofBlue, perGreen, white = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
	do := func(op simd.Instruction, a, b vector) vector {
		v := YMM()
		op(b, a, v)
		return v
	}
	luma := do(VMULPD, do(VSUBPD, in[0], k(black)), k(lumaGain))
	colour := func(chroma vector, weight int) vector {
		return do(VADDPD, luma, do(VMULPD, do(VMULPD, do(VSUBPD, chroma, k(neutral)), k(weight)), k(chromaGain)))
	}
	red, blue := colour(in[2], toRed), colour(in[1], toBlue)
	green := do(VMULPD, do(VSUBPD, do(VSUBPD, luma, do(VMULPD, red, k(ofRed))), do(VMULPD, blue, k(ofBlue))), k(perGreen))
	sample := func(level vector) vector { return do(VADDPD, do(VMULPD, level, k(white)), k(white+1)) }
	return [3]vector{sample(red), sample(green), sample(blue)}
}
