package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// round emits the move of one vector to the grid. As an integer, a NaN is the greatest magnitude.
func round(p simd.Precision) {
	p.Text("round", "func(to *byte, from, centre *%[1]s, n int, scale float32) (peak float32, norm uint32)")
	to, from, centre, n, x := simd.Param("to"), simd.Param("from"), simd.Param("centre"), simd.Param("n"), GP64()
	scale, magnitude, totals := simd.Spread("scale"), simd.Repeat(0x7fffffff7fffffff), simd.Zeros(2)
	v, other, peak, norm := YMM(), YMM(), totals[0], totals[1]
	XORQ(x, x)
	Label("eight")
	for i, part := range []reg.VecVirtual{v, other}[:p.Size()/4] {
		VMOVUPS(Mem{Base: from, Index: x, Scale: uint8(p.Size()), Disp: i * simd.Vector}, part)
		p.Sub(Mem{Base: centre, Index: x, Scale: uint8(p.Size()), Disp: i * simd.Vector}, part, part)
	}
	if p.Bits == 64 { // the differences are rounded no more than those of float32
		VCVTPD2PSY(v, v.AsX())
		VCVTPD2PSY(other, other.AsX())
		VINSERTF128(Imm(1), other.AsX(), v, v)
	}
	VPAND(magnitude, v, other)
	VPMAXUD(other, peak, peak)
	VMULPS(scale, v, v)
	VCVTPS2DQ(v, v)
	VEXTRACTI128(Imm(1), v, other.AsX())
	VPACKSSDW(other.AsX(), v.AsX(), v.AsX())
	VMOVDQU(v.AsX(), Mem{Base: to, Index: x, Scale: 2})
	VPMADDWD(v, v, v)
	VPADDD(v, norm, norm)
	ADDQ(Imm(8), x)
	CMPQ(x, n)
	JL(LabelRef("eight"))
	for i, join := range []simd.Instruction{VPMAXUD, VPADDD} {
		total := totals[i].AsX()
		VEXTRACTI128(Imm(1), totals[i], other.AsX())
		join(other.AsX(), total, total)
		for _, order := range []uint64{0x4e, 0xb1} {
			VPSHUFD(Imm(order), total, other.AsX())
			join(other.AsX(), total, total)
		}
	}
	VZEROUPPER()
	Store(peak.AsX(), Return("peak"))
	sum := GP32()
	VMOVD(norm.AsX(), sum)
	Store(sum, Return("norm"))
	RET()
}

// score emits the passes of nearest, on pairs of int16.
func score() {
	TEXT("score", NOSPLIT, "func(scores, least, halves *int32, group, book *byte, pairs, passes int)")
	scores, norms := simd.Param("scores"), simd.Param("halves")
	least := [halves]reg.VecVirtual{simd.Repeat(0x7fffffff7fffffff), simd.Repeat(0x7fffffff7fffffff)}
	passes("pairs", 4, func(sum, row, value reg.VecVirtual) {
		product := YMM()
		VPMADDWD(value, row, product)
		VPADDD(product, sum, sum)
	}, VPBROADCASTD, func(sums []reg.VecVirtual) {
		for i, sum := range sums {
			half := YMM()
			VPBROADCASTD(Mem{Base: norms, Disp: i / halves * 4}, half)
			VPSUBD(sum, half, sum)
			VPMINSD(sum, least[i%halves], least[i%halves])
			VMOVDQU(sum, Mem{Base: scores, Disp: i * simd.Vector})
		}
		ADDQ(Imm(codes*4), norms)
		ADDQ(U32(len(sums)*simd.Vector), scores)
	})
	for h, v := range least {
		VMOVDQU(v, Mem{Base: simd.Param("least"), Disp: h * simd.Vector})
	}
	VZEROUPPER()
	RET()
}

// sift emits the choice of codes. It writes each, and counts only those that pass.
func sift() {
	TEXT("sift", NOSPLIT, "func(list, scores, limits *int32, codes int) int")
	list, scores, code, count := simd.Param("list"), simd.Param("scores"), GP32(), GP64()
	limits, below := [halves]reg.VecVirtual{YMM(), YMM()}, [halves]reg.VecVirtual{YMM(), YMM()}
	for h, v := range limits {
		VMOVDQU(Mem{Base: simd.Param("limits"), Disp: h * simd.Vector}, v)
	}
	XORL(code, code)
	XORQ(count, count)
	simd.Loop("code", simd.Param("codes"), func() {
		for h, v := range limits {
			VPCMPGTD(Mem{Base: scores, Disp: h * simd.Vector}, v, below[h])
		}
		lanes := GP32()
		VPOR(below[0], below[1], below[0])
		VMOVMSKPS(below[0], lanes)
		MOVL(code, Mem{Base: list, Index: count, Scale: 4})
		NEGL(lanes) // carries unless it is 0
		ADCQ(Imm(0), count)
		INCL(code)
		ADDQ(Imm(halves*simd.Vector), scores)
	})
	VZEROUPPER()
	Store(count, ReturnIndex(0))
	RET()
}
