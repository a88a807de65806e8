package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// bin emits the bins of some blocks. A vector holds the six measures of one.
func bin() {
	const binShift, firstBin, fineMean = 17, 127<<6 - 1, 102
	TEXT("binVectors", NOSPLIT, "func(out [][8]uint32, rough []uint32, top int32)")
	out, rough := Mem{Base: Load(Param("out").Base(), GP64())}, Mem{Base: Load(Param("rough").Base(), GP64())}
	number := func(n uint64) vector { return simd.Repeat(n * (1<<32 + 1)) }
	// Detail of 2^22 is past any room, and 256 times it still fits a lane.
	top, mean, plenty, first := simd.Spread("top"), number(fineMean), number(1<<22), number(firstBin)
	simd.Loop("block", Load(Param("out").Len(), GP64()), func() {
		v, fine, sum := load(rough), spread(rough), spread(rough.Offset(8))
		room, detail, half := apply(VPMINSD, sum, apply(VPSUBD, top, sum)), apply(VPMINSD, fine, plenty), YMM()
		VPSLLD(Imm(8), detail, detail)
		VPSRLD(Imm(1), v, half)
		clipped := apply(VPCMPGTD, detail, apply(VPMULLD, room, mean))
		v = float(apply(VPADDD, v, apply(VANDPS, half, clipped)))
		VPSRLD(Imm(binShift), v, v)
		VPBLENDD(Imm(0x80), apply(VORPS, fine, spread(rough.Offset(4))), apply(VPSUBUSW, v, first), v)
		VMOVDQU(v, out)
		advance(rough.Base, 24)
		advance(out.Base, simd.Vector)
	})
	finish()
}
