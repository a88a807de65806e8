package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// The layout of a patchRow, in bytes.
const (
	differenceAt = iota * 128 * 4
	columnAt
	weightAt
	squareAt
	pullAt
	patchRow = iota*128*4 + 2*simd.Vector
)

// differ emits the differences of a patch, and the sums of their squares over the
// last five rows. It walks down each column of vectors, with the partial sums in registers.
func differ(size int) {
	TEXT(fmt.Sprint("differ", 8*size), NOSPLIT, "func(rows, frame, neighbour *byte, framePitch, neighbourPitch, vectors, height int)")
	rows, frame, neighbour := simd.Param("rows"), simd.Param("frame"), simd.Param("neighbour")
	framePitch, neighbourPitch := simd.Param("framePitch"), simd.Param("neighbourPitch")
	simd.Loop("across", simd.Param("vectors"), func() {
		row, own, other := simd.Copy(rows), simd.Copy(frame), simd.Copy(neighbour)
		partial := simd.Zeros(4)
		simd.Loop("down", simd.Param("height"), func() {
			d := float(apply(VPSUBD, samples(size, Mem{Base: other}), samples(size, Mem{Base: own})))
			VMOVUPS(d, Mem{Base: row, Disp: differenceAt})
			square := mul(d, d)
			VMOVUPS(add(partial[3], square), Mem{Base: row, Disp: columnAt})
			for i := 3; i > 0; i-- {
				VADDPS(square, partial[i-1], partial[i])
			}
			VMOVUPS(square, partial[0])
			advance(row, patchRow)
			ADDQ(framePitch, own)
			ADDQ(neighbourPitch, other)
		})
		advance(rows, simd.Vector)
		advance(frame, lanes*size)
		advance(neighbour, lanes*size)
	})
	finish()
}

// weigh emits the adding of one neighbour to a patch's sums.
func weigh() {
	TEXT("weigh", NOSPLIT, "func(rows *byte, vectors, height int, least, most, slope float32)")
	rows := simd.Param("rows")
	least, most, slope := simd.Spread("least"), simd.Spread("most"), simd.Spread("slope")
	zero, one := simd.Zeros(1)[0], constant(1)
	simd.Loop("down", simd.Param("height"), func() {
		row := Mem{Base: simd.Copy(rows)}
		simd.Loop("across", simd.Param("vectors"), func() {
			sum := load(row.Offset(columnAt))
			for x := 1; x < 5; x++ {
				sum = add(sum, row.Offset(columnAt+4*x))
			}
			w := apply(VMINPS, apply(VMAXPS, mul(sub(most, sum), slope), zero), one)
			const lessThan = 1
			VCMPPS(Imm(lessThan), least, sum, sum)
			w = apply(VANDNPS, sum, mul(w, w))
			VMOVUPS(add(w, row.Offset(weightAt)), row.Offset(weightAt))
			VMOVUPS(add(mul(w, w), row.Offset(squareAt)), row.Offset(squareAt))
			VMOVUPS(add(mul(w, row.Offset(differenceAt-2*patchRow+2*4)), row.Offset(pullAt)), row.Offset(pullAt))
			advance(row.Base, simd.Vector)
		})
		advance(rows, patchRow)
	})
	finish()
}

// average emits one row of the output, and clears its sums.
func average(size int) {
	TEXT(fmt.Sprint("average", 8*size), NOSPLIT, "func(out, row, frame *byte, vectors int, scale float32)")
	out, frame := simd.Param("out"), simd.Param("frame")
	row := Mem{Base: simd.Param("row")}
	scale, zero, one, full := simd.Spread("scale"), simd.Zeros(1)[0], constant(1), constant(255)
	limit := constant(65535)
	simd.Loop("across", simd.Param("vectors"), func() {
		part := apply(VDIVPS, one, add(one, row.Offset(weightAt)))
		own := float(samples(size, Mem{Base: frame}))
		mean := apply(VMINPS, apply(VMAXPS, mul(add(mul(part, row.Offset(pullAt)), own), scale), zero), limit)
		share := mul(mul(mul(add(one, row.Offset(squareAt)), part), part), full)
		VMOVDQU(join(whole(mean), whole(share), 16), Mem{Base: out})
		for _, sum := range []int{weightAt, squareAt, pullAt} {
			VMOVUPS(zero, row.Offset(sum))
		}
		advance(row.Base, simd.Vector)
		advance(frame, lanes*size)
		advance(out, simd.Vector)
	})
	finish()
}
