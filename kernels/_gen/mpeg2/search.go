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

func (p prober) copyBlock(to sheet) {
	rows := luma(load(Param("block").Base()), load(p.Field("newStride")))
	for r := range 8 {
		VMOVDQU(rows.load(0), to.at(r))
		rows.next()
	}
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

func miss() {
	TEXT("missAVX2", NOSPLIT, "func(p *"+probe+", block, old []byte, v "+vector+") int")
	p := prober{Dereference(Param("p"))}
	start, newStride := load(Param("block").Base()), load(p.Field("newStride"))
	prefetch(start, newStride, p.number("column"), 16, 1)
	old, stride := load(Param("old").Base()), load(p.Field("oldStride"))
	ADDQ(p.number("at"), old)
	prefetch(old, stride, p.number("column"), 16, 2)
	x, y, sum, rows := load(Param("v").Field("x")), load(Param("v").Field("y")), zero(), luma(start, newStride)
	interpolate("miss", luma(displaced(old, stride, x, y), stride), func() { TESTQ(U32(1), x) }, func() { TESTQ(U32(1), y) }, func(_ int, v vec) {
		VPADDD(op2(VPSADBW, v, rows.load(0)), sum, sum)
		rows.next()
	})
	Store(total(sum), ReturnIndex(0))
	finish()
}

// tryRing shares the loads and means among the eight neighbours.
func tryRing() {
	TEXT("tryRingAVX2", 0, "func(p *"+probe+", block, old []byte)")
	p, block := prober{Dereference(Param("p"))}, sheet{AllocLocal(256)}
	p.copyBlock(block)
	old, stride, x, y := load(Param("old").Base()), load(p.Field("oldStride")), GP64(), GP64()
	ADDQ(p.number("at"), old)
	MOVWQSX(p.part("best", 0), x)
	MOVWQSX(p.part("best", 1), y)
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
		rows := luma(simd.Copy(top), stride)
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

	a, b := gather(sums[:4]), gather(sums[4:])
	straight, crossed := YMM(), YMM()
	VPBLENDD(Imm(0xf0), b, a, straight)
	VPERM2I128(Imm(0x21), b, a, crossed)
	vectors := op(VPADDW, constant[int16](-1, 0, 1, 0, 0, -1, 0, 1, -1, -1, 1, -1, -1, 1, 1, 1), op(VPBROADCASTD, p.part("best", 0)))
	keys := leastKeys(op(VPADDD, p.rates(vectors), op(VPADDD, straight, crossed)))
	least, best := winner(op(VPMINUD, op(VPERMQ, Imm(0b01001110), keys), keys), vectors)
	CMPQ(least, p.number("cost"))
	CMOVQGE(p.number("cost"), least)
	CMOVLGE(p.part("best", 0), best)
	MOVQ(least, p.number("cost"))
	MOVL(best, p.part("best", 0))
	finish()
}

// gather adds up each half of four sums, into the 32-bit lanes of that half.
func gather(sums []vec) vec {
	a, b := op2(VPOR, op(VPSLLQ, Imm(32), sums[1]), sums[0]), op2(VPOR, op(VPSLLQ, Imm(32), sums[3]), sums[2])
	return op(VPADDD, op(VPUNPCKLQDQ, b, a), op(VPUNPCKHQDQ, b, a))
}

// rates prices each of some vectors. The bits of a distance come from the exponent of a float.
func (p prober) rates(vectors vec) vec {
	distance := op(VPABSW, op(VPSUBW, op(VPBROADCASTD, p.part("left", 0)), vectors))
	bits := func(n vec) vec { return op(VPSUBUSW, constant[int32](126), op(VPSRLD, Imm(23), op(VCVTDQ2PS, n))) }
	both := op(VPADDD, bits(op(VPSRLD, Imm(16), distance)), bits(op2(VPAND, constant[int32](0xffff), distance)))
	return op(VPMADDWD, op(VPBROADCASTD, p.number("price")), both)
}

// leastKeys puts its lane after each cost, and fills each half with its least.
func leastKeys(costs vec) vec {
	return fold(op2(VPOR, constant[int32](0, 1, 2, 3, 4, 5, 6, 7), op(VPSLLD, Imm(3), costs)), func(a, b vec) vec { return op(VPMINUD, a, b) })
}

// winner returns the cost and the vector of the first key.
func winner(keys, vectors vec) (cost, v reg.GPVirtual) {
	cost, v = GP64(), GP32()
	VMOVD(keys.AsX(), cost.As32())
	VMOVD(op(VPERMD, vectors, keys).AsX(), v)
	SHRQ(Imm(3), cost)
	return cost, v
}

// descend tries four vectors in each round. One that is not legal reads as zero, and cannot win.
func descend() {
	const mostSteps = 24
	TEXT("descendAVX2", 0, "func(p *"+probe+", block, old []byte)")
	p, block := prober{Dereference(Param("p"))}, sheet{AllocLocal(256)}
	p.copyBlock(block)
	old, stride, cost, best, steps := load(Param("old").Base()), load(p.Field("oldStride")), load(p.Field("cost")), GP32(), GP64()
	ADDQ(p.number("at"), old)
	MOVL(p.part("best", 0), best)
	MOVQ(U32(mostSteps), steps)
	round := func(vectors vec) {
		outside := op2(VPOR, op(VPCMPGTW, vectors, op(VPBROADCASTD, p.part("lo", 0))), op(VPCMPGTW, op(VPBROADCASTD, p.part("hi", 0)), vectors))
		legal := op(VPCMPEQD, zero(), outside)
		safe, sums := op2(VPAND, legal, vectors), make([]vec, 4)
		for i := range sums {
			x, y := GP64(), GP64()
			VPEXTRD(Imm(uint64(i)), safe.AsX(), y.As32())
			MOVWQSX(y.As16(), x)
			MOVLQSX(y.As32(), y)
			SARQ(Imm(16), y)
			rows := luma(displaced(old, stride, x, y), stride)
			sums[i] = op2(VPSADBW, block.at(0), rows.load(0))
			for r := 1; r < 8; r++ {
				rows.next()
				VPADDD(op2(VPSADBW, block.at(r), rows.load(0)), sums[i], sums[i])
			}
		}
		extra, both := op2(VPOR, op2(VPANDN, constant[int32](1<<24), legal), p.rates(vectors)), gather(sums)
		least, v := winner(leastKeys(op(VPADDD, op(VPERMQ, Imm(0b01001110), both), op(VPADDD, extra, both))), vectors)
		CMPQ(least, cost)
		CMOVQLT(least, cost)
		CMOVLLT(v, best)
	}
	seeds := YMM()
	VBROADCASTI128(simd.Address(p.Field("seeds").Index(0).Field("x")), seeds)
	round(seeds)
	simd.Loop("step", steps, func() {
		centre := XMM()
		VMOVD(best, centre)
		round(op(VPADDW, constant[int16](-2, 0, 2, 0, 0, -2, 0, 2), op(VPBROADCASTD, centre)))
		JGE(LabelRef("done"))
	})
	Label("done")
	MOVQ(cost, p.number("cost"))
	MOVL(best, p.part("best", 0))
	finish()
}
