package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// The layout of a shrinkWork, in bytes.
const (
	laneRow    = 72 * 4
	blocksAt   = side * 2 * laneRow
	pendingAt  = blocksAt + side*side*laneRow
	spectrumAt = pendingAt + 6*2*laneRow
	powerAt    = spectrumAt + side*side*simd.Vector
	outAt      = powerAt + side*side*simd.Vector
	outRow     = 256
)

// A cursor points to a lane of the first laneRow of a shrinkWork.
type cursor struct{ reg.Register }

// column is the place of a column of the blocks that start at the cursor.
func (c cursor) column(v, x int) Mem { return Mem{Base: c.Register, Disp: (2*v+x%2)*laneRow + x/2*4} }

func (c cursor) block(v, x int) Mem {
	return Mem{Base: c.Register, Disp: blocksAt + (side*v+x)*laneRow}
}

func (c cursor) pending(y, parity int) Mem {
	return Mem{Base: c.Register, Disp: pendingAt + (2*y+parity)*laneRow}
}

// everyOther loads the even or the odd ones of 16 merged samples.
func everyOther(from Mem, parity int) vector {
	v := load(from)
	VSHUFPS(Imm(uint64(0b10_00_10_00+0b01_01_01_01*parity)), from.Offset(simd.Vector), v, v)
	VPERMPD(Imm(0b11_01_10_00), v, v)
	return v
}

// transformDown emits the vertical transform of a band's columns.
func transformDown() {
	TEXT("transformDown", NOSPLIT, "func(work, merged *byte, pitch, vectors int)")
	at, pitch, rows := cursor{simd.Param("work")}, simd.Param("pitch"), []reg.Register{simd.Param("merged")}
	for y := 1; y < side; y++ {
		rows = append(rows, simd.Copy(rows[y-1]))
		ADDQ(pitch, rows[y])
	}
	t, low, x := newTransform(), simd.Repeat(0x0000ffff0000ffff), GP64()
	XORQ(x, x)
	simd.Loop("across", simd.Param("vectors"), func() {
		for parity := range 2 {
			spectrum := t.forward(func(y int) vector {
				return float(apply(VANDPS, low, everyOther(Mem{Base: rows[y], Index: x, Scale: 1}, parity)))
			})
			for v, c := range spectrum {
				VMOVUPS(c, at.column(v, parity))
			}
		}
		advance(at.Register, simd.Vector)
		advance(x, 2*simd.Vector)
	})
	finish()
}

// shrinkAcross emits the horizontal transform of a band's blocks, their shrinking, and the way back.
func shrinkAcross() {
	TEXT("shrinkAcross", NOSPLIT, "func(work, middle, gains, thresholds *byte, vectors int)")
	work, middle := Mem{Base: simd.Param("work")}, simd.Param("middle")
	gains, thresholds := Mem{Base: simd.Param("gains")}, Mem{Base: simd.Param("thresholds")}
	at, t, one := cursor{simd.Copy(work.Base)}, newTransform(), constant(1)
	place := func(base, v, u int) Mem {
		return work.Offset(base + (side*min(max(v, 0), side-1)+min(max(u, 0), side-1))*simd.Vector)
	}
	simd.Loop("across", simd.Param("vectors"), func() {
		for v := range side {
			for u, c := range t.forward(func(x int) vector { return load(at.column(v, x)) }) {
				scaled := mul(c, spread(gains.Offset(4*(side*v+u))))
				VMOVUPS(scaled, place(spectrumAt, v, u))
				if u+v == 0 {
					VMOVUPS(simd.Zeros(1)[0], place(powerAt, v, u))
				} else {
					VMOVUPS(mul(scaled, c), place(powerAt, v, u))
				}
			}
		}
		share := everyOther(Mem{Base: middle}, 0)
		VPSRLD(Imm(16), share, share)
		share = apply(VMAXPS, float(share), one)
		for v := range side {
			row := t.backward(func(u int) vector {
				if u+v == 0 {
					return load(place(spectrumAt, v, u))
				}
				p := load(place(powerAt, v, u))
				for _, beside := range [][2]int{{v, u - 1}, {v, u + 1}, {v - 1, u}, {v + 1, u}} {
					p = add(p, place(powerAt, beside[0], beside[1]))
				}
				threshold := mul(share, spread(thresholds.Offset(4*(u+v))))
				return mul(sub(one, apply(VDIVPS, threshold, apply(VMAXPS, p, threshold))), place(spectrumAt, v, u))
			})
			for x, sample := range row {
				VMOVUPS(sample, at.block(v, x))
			}
		}
		advance(at.Register, simd.Vector)
		advance(middle, 2*simd.Vector)
	})
	finish()
}

// transformUp emits the sum of each column's four blocks, its vertical way back,
// and the two rows that this completes.
func transformUp(size int) {
	TEXT(fmt.Sprint("transformUp", 8*size), NOSPLIT, "func(work *byte, vectors int, scale, limit float32)")
	at, out := cursor{simd.Param("work")}, Mem{Base: simd.Param("work"), Disp: outAt}
	t, scale, limit := newTransform(), simd.Spread("scale"), simd.Spread("limit")
	simd.Loop("across", simd.Param("vectors"), func() {
		var done [2][2]vector // by row and parity
		for parity := range 2 {
			column := t.backward(func(v int) vector {
				sum := load(at.block(v, 6+parity))
				for i := 1; i < 4; i++ {
					sum = add(sum, at.block(v, 6-2*i+parity).Offset(4*i))
				}
				return sum
			})
			for y, sum := range column {
				if y < 6 {
					sum = add(sum, at.pending(y, parity))
				}
				if y >= 2 {
					VMOVUPS(sum, at.pending(y-2, parity))
					continue
				}
				done[y][parity] = whole(apply(VMINPS, apply(VMAXPS, mul(sum, scale), simd.Zeros(1)[0]), limit))
			}
		}
		for y, pair := range done {
			both := join(pair[0], pair[1], 8*size)
			if size == 1 {
				VPACKUSDW(upperHalf(both), both.AsX(), both.AsX())
				VMOVDQU(both.AsX(), out.Offset(y*outRow))
			} else {
				VMOVDQU(both, out.Offset(y*outRow))
			}
		}
		advance(at.Register, simd.Vector)
		advance(out.Base, 2*lanes*size)
	})
	finish()
}
