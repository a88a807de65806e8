// Command colour generates the AVX2 code of mix_colours and mix_deep_colours.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// These match kernels/colour.
const sampleBits, sumBits, tapBytes = 7, 5, 48

func main() {
	widen()
	interpolate()
	mix()
	deep()
	Generate()
}

// inSteps ends a function with loops over width 16-bit results: four vectors of
// them at a time, and then one, of which the last may pass the width.
func inSteps(body func(x reg.Register, vectors int)) {
	x, left := GP64(), simd.Param("width")
	XORQ(x, x)
	for _, vectors := range []int{4, 1} {
		again, after := fmt.Sprint("vectors", vectors), fmt.Sprint("after", vectors)
		Label(again)
		CMPQ(left, U32(16*(vectors-1)))
		JLE(LabelRef(after))
		body(x, vectors)
		ADDQ(U32(16*vectors), x)
		SUBQ(U32(16*vectors), left)
		JMP(LabelRef(again))
		Label(after)
	}
	VZEROUPPER()
	RET()
}

// widen emits the filter that leaves samples alone.
func widen() {
	TEXT("widen", NOSPLIT, "func(to, from *byte, width int)")
	to, from := simd.Param("to"), simd.Param("from")
	inSteps(func(x reg.Register, vectors int) {
		for i := range vectors {
			v := YMM()
			VPMOVZXBW(Mem{Base: from, Index: x, Scale: 1, Disp: i * simd.Vector / 2}, v)
			VPSLLW(Imm(sampleBits), v, v)
			VMOVDQU(v, Mem{Base: to, Index: x, Scale: 2, Disp: i * simd.Vector})
		}
	})
}

// interpolate emits the sums of taps. A vector is two lanes of eight results.
func interpolate() {
	TEXT("interpolate", NOSPLIT, "func(to, from, taps *byte, count, pitch, step, width int)")
	to, from, pitch, step, step3 := simd.Param("to"), simd.Param("from"), simd.Param("pitch"), simd.Param("step"), GP64()
	LEAQ(Mem{Base: step, Index: step, Scale: 2}, step3)
	inSteps(func(x reg.Register, vectors int) {
		sums, tap, start := simd.Zeros(vectors), simd.Param("taps"), simd.Copy(x)
		IMULQ(step, start)
		SHRQ(Imm(3), start)
		ADDQ(from, start)
		simd.Loop(fmt.Sprint("tap", vectors), simd.Param("count"), func() {
			picks, weights, at := YMM(), YMM(), simd.Copy(Mem{Base: tap, Disp: 40})
			VBROADCASTI128(Mem{Base: tap}, picks)
			VBROADCASTI128(Mem{Base: tap, Disp: 16}, weights)
			IMULQ(pitch, at)
			ADDQ(Mem{Base: tap, Disp: 32}, at)
			ADDQ(start, at)
			lanes := []Mem{{Base: at}, {Base: at, Index: step, Scale: 1}, {Base: at, Index: step, Scale: 2}, {Base: at, Index: step3, Scale: 1}}
			for i, sum := range sums {
				if i == 2 {
					LEAQ(Mem{Base: at, Index: step, Scale: 4}, at)
				}
				v := YMM()
				VMOVDQU(lanes[2*i%4], v.AsX())
				VINSERTI128(Imm(1), lanes[2*i%4+1], v, v)
				VPSHUFB(picks, v, v)
				VPMADDUBSW(weights, v, v)
				VPADDW(v, sum, sum)
			}
			ADDQ(Imm(tapBytes), tap)
		})
		for i, sum := range sums {
			VMOVDQU(sum, Mem{Base: to, Index: x, Scale: 2, Disp: i * simd.Vector})
		}
	})
}

// mix emits one row of the matrix.
func mix() {
	TEXT("mix", NOSPLIT, "func(to, a, b, c *byte, row *[4]int16, width int)")
	to, inputs, row := simd.Param("to"), []reg.Register{simd.Param("a"), simd.Param("b"), simd.Param("c")}, simd.Param("row")
	var weights [4]reg.VecVirtual
	for j := range weights {
		weights[j] = YMM()
		VPBROADCASTW(Mem{Base: row, Disp: 2 * j}, weights[j])
	}
	simd.Across(simd.Vector, func(x reg.Register) {
		sums := [2]reg.VecVirtual{YMM(), YMM()}
		for i, sum := range sums {
			before := weights[3]
			for j, in := range inputs {
				product := YMM()
				VPMULHRSW(Mem{Base: in, Index: x, Scale: 2, Disp: i * simd.Vector}, weights[j], product)
				VPADDW(product, before, sum)
				before = sum
			}
			VPSRAW(Imm(sumBits), sum, sum)
		}
		VPACKUSWB(sums[1], sums[0], sums[0])
		VPERMQ(Imm(0xd8), sums[0], sums[0])
		VMOVDQU(sums[0], Mem{Base: to, Index: x, Scale: 1})
	})
}
