package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// slide emits four rows of a pass that steps by 1, two vectors at a time. Each
// row of taps is loaded once for all four, and weighed by 0 where it is not theirs.
func slide() {
	const rows, vectors = 4, 2
	TEXT("slideSingle", NOSPLIT, "func(to, from *byte, weights *float32, taps, toRow, step, width int)")
	step, x := simd.Param("step"), simd.Copy(U32(0))
	Label("line")
	sums, tap, weight := simd.Zeros(rows*vectors), simd.Param("from"), simd.Param("weights")
	ADDQ(x, tap)
	simd.Loop("tap", simd.Param("taps"), func() {
		values := [vectors]Op{YMM(), YMM()}
		for i, v := range values {
			VMOVUPS(Mem{Base: tap, Disp: i * vector}, v)
		}
		for row := range rows {
			w := YMM()
			VBROADCASTSS(Mem{Base: weight, Disp: 4 * (rows - 1 - row)}, w)
			for i, v := range values {
				product, sum := YMM(), sums[row*vectors+i]
				VMULPS(v, w, product)
				VADDPS(product, sum, sum)
			}
		}
		ADDQ(step, tap)
		ADDQ(Imm(4), weight)
	})
	to := simd.Param("to")
	for i, sum := range sums {
		if VMOVUPS(sum, Mem{Base: to, Index: x, Scale: 1, Disp: i % vectors * vector}); i%vectors == vectors-1 {
			ADDQ(param("toRow"), to)
		}
	}
	ADDQ(Imm(vectors*vector), x)
	CMPQ(x, param("width"))
	JL(LabelRef("line"))
	VZEROUPPER()
	RET()
}
