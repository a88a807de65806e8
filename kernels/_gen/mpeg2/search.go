package main

import (
	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type prober struct{ gotypes.Component }

func (p prober) number(name string) Mem { return simd.Address(p.Field(name)) }

// part returns x or y of one of the probe's vectors.
func (p prober) part(name string, axis int) Mem {
	return simd.Address(p.Field(name).Field("x")).Offset(2 * axis)
}

// displaced returns where a vector leads from a block.
func displaced(block, stride, x, y reg.Register) reg.Register {
	at, across := simd.Copy(y), simd.Copy(x)
	SARQ(Imm(1), at)
	SARQ(Imm(1), across)
	IMULQ(stride, at)
	ADDQ(block, across)
	ADDQ(across, at)
	return at
}

func try() {
	TEXT("tryAVX2", NOSPLIT, "func(p *"+probe+", block, old []byte, steps []"+vector+")")
	p := prober{Dereference(Param("p"))}
	var block [8]vec
	start, newStride := load(Param("block").Base()), load(p.Field("newStride"))
	prefetch(start, newStride, p.number("column"), 16, 1)
	rows := luma(start, newStride)
	for r := range block {
		block[r] = rows.load(0)
		rows.next()
	}
	old, stride, steps, count := load(Param("old").Base()), load(p.Field("oldStride")), load(Param("steps").Base()), load(Param("steps").Len())
	ADDQ(p.number("at"), old)
	prefetch(old, stride, p.number("column"), 16, 2)
	cost, best := load(p.Field("cost")), GP32()
	MOVL(p.part("best", 0), best)
	simd.Loop("step", count, func() {
		parts, rate := [2]reg.GPVirtual{GP64(), GP64()}, GP64()
		MOVQ(U32(2*64), rate)
		for i, part := range parts {
			MOVWQSX(Mem{Base: steps, Disp: 2 * i}, part)
			ADDW(p.part("centre", i), part.As16())
			MOVWQSX(part.As16(), part)
			CMPW(part.As16(), p.part("lo", i))
			JLT(LabelRef("next"))
			CMPW(part.As16(), p.part("hi", i))
			JGT(LabelRef("next"))
			change, opposite := GP64(), GP64()
			MOVWQSX(p.part("left", i), change)
			SUBQ(part, change)
			MOVQ(change, opposite)
			NEGQ(opposite)
			CMOVQPL(opposite, change)
			LZCNTQ(change, change)
			SUBQ(change, rate)
		}
		IMULQ(p.number("price"), rate)
		x, y, sum := parts[0], parts[1], zero()
		interpolate("try", luma(displaced(old, stride, x, y), stride), func() { TESTQ(U32(1), x) }, func() { TESTQ(U32(1), y) }, func(r int, v vec) {
			VPADDD(op2(VPSADBW, v, block[r]), sum, sum)
		})
		ADDQ(total(sum), rate)
		MOVWLZX(x.As16(), x.As32())
		SHLL(Imm(16), y.As32())
		ORL(y.As32(), x.As32())
		CMPQ(rate, cost)
		CMOVQLT(rate, cost)
		CMOVLLT(x.As32(), best)
		Label("next")
		ADDQ(Imm(4), steps)
	})
	MOVQ(cost, p.number("cost"))
	MOVL(best, p.part("best", 0))
	finish()
}

// tryRing shares the loads and means among the eight neighbours.
func tryRing() {
	TEXT("tryRingAVX2", 0, "func(p *"+probe+", block, old []byte)")
	p, block := prober{Dereference(Param("p"))}, sheet{AllocLocal(256)}
	rows := luma(load(Param("block").Base()), load(p.Field("newStride")))
	for r := range 8 {
		VMOVDQU(rows.load(0), block.at(r))
		rows.next()
	}
	old, stride, x, y := load(Param("old").Base()), load(p.Field("oldStride")), GP64(), GP64()
	ADDQ(p.number("at"), old)
	MOVWQSX(p.part("centre", 0), x)
	MOVWQSX(p.part("centre", 1), y)
	top := displaced(old, stride, x, y)
	SUBQ(stride, top)

	// The sums are in the order of the ring. Each pass goes from the row above to the row below.
	var sums [8]vec
	add := func(i, r int, v vec) {
		if r == 0 {
			sums[i] = op2(VPSADBW, block.at(r), v)
		} else if r > 0 && r < 8 {
			VPADDD(op2(VPSADBW, block.at(r), v), sums[i], sums[i])
		}
	}
	for side := range 2 {
		rows = luma(simd.Copy(top), stride)
		above := rows.load(0)
		upper := between(above, rows.load(2*side-1))
		for r := range 9 {
			rows.next()
			here := rows.load(0)
			lower := between(here, rows.load(2*side-1))
			add(side, r, lower.mean)
			corner := upper.above(lower)
			add(4+side, r, corner)
			add(6+side, r-1, corner)
			if side == 0 {
				mean := op(VPAVGB, above, here)
				add(2, r, mean)
				add(3, r-1, mean)
			}
			above, upper = here, lower
		}
	}

	Comment("Add up each sum, into a 32-bit lane of one vector.")
	var fours [2]vec
	for i := range fours {
		a, b := op2(VPOR, op(VPSLLQ, Imm(32), sums[4*i+1]), sums[4*i]), op2(VPOR, op(VPSLLQ, Imm(32), sums[4*i+3]), sums[4*i+2])
		fours[i] = op(VPADDD, op(VPUNPCKLQDQ, b, a), op(VPUNPCKHQDQ, b, a))
	}
	straight, crossed := YMM(), YMM()
	VPBLENDD(Imm(0xf0), fours[1], fours[0], straight)
	VPERM2I128(Imm(0x21), fours[1], fours[0], crossed)

	Comment("The bits in each distance from the left vector come from the exponent of a float.")
	vectors := op(VPADDW, constant[int16](-1, 0, 1, 0, 0, -1, 0, 1, -1, -1, 1, -1, -1, 1, 1, 1), op(VPBROADCASTD, p.part("centre", 0)))
	distance := op(VPABSW, op(VPSUBW, op(VPBROADCASTD, p.part("left", 0)), vectors))
	bits := func(n vec) vec {
		return op(VPSUBUSW, constant[int32](126), op(VPSRLD, Imm(23), op(VCVTDQ2PS, n)))
	}
	rate := op(VPADDD, bits(op(VPSRLD, Imm(16), distance)), bits(op2(VPAND, constant[int32](0xffff), distance)))
	cost := op(VPADDD, op(VPMADDWD, op(VPBROADCASTD, p.number("price")), rate), op(VPADDD, straight, crossed))
	keys := fold(op2(VPOR, constant[int32](0, 1, 2, 3, 4, 5, 6, 7), op(VPSLLD, Imm(3), cost)), func(a, b vec) vec { return op(VPMINUD, a, b) })
	keys = op(VPMINUD, op(VPERMQ, Imm(0b01001110), keys), keys)
	least, best := GP64(), GP32()
	VMOVD(keys.AsX(), least.As32())
	VMOVD(op(VPERMD, vectors, keys).AsX(), best)
	SHRQ(Imm(3), least)
	CMPQ(least, p.number("cost"))
	CMOVQGE(p.number("cost"), least)
	CMOVLGE(p.part("best", 0), best)
	MOVQ(least, p.number("cost"))
	MOVL(best, p.part("best", 0))
	finish()
}
