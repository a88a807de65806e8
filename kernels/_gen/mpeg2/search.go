package main

import (
	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These mirror kernels/mpeg2.
const mostSteps, stillBelow, stillBonus, vectorPrice = 24, 24, 3, 2

// A searcher emits the search of one block. Each round prices several vectors at once.
// One that is not legal cannot win, and reads nothing outside the window.
type searcher struct {
	gotypes.Component
	block             sheet
	rows              [8]vec // the same, until the walk ends
	old, stride, cost reg.Register
}

func (s searcher) vector(name string) Mem { return field(s.Field(name), "x") }

func (s searcher) spread(name string) vec { return op(VPBROADCASTD, s.vector(name)) }

// times returns a multiple of qscale.
func (s searcher) times(n int) reg.GPVirtual {
	product := GP64()
	IMUL3Q(U32(n), field(s, "qscale"), product)
	return product
}

func searchRow() {
	TEXT("searchAVX2", 0, "func(s *"+search+")")
	s := searcher{Component: Dereference(Param("s")), block: sheets(1)[0], cost: GP64()}
	s.old, s.stride = start(s.Field("old")), load(s.Field("old").Field("stride"))
	x, still := simd.Copy(U32(0)), AllocLocal(8)

	Label("block")
	now, across := lines{start(s.Field("now")), load(s.Field("now").Field("stride"))}, simd.Copy(x)
	SHLQ(Imm(4), across)
	ADDQ(across, now.at)
	now.prefetch(x, 16, 4, Imm(16), 0)
	lines{s.old, s.stride}.prefetch(x, 16, 4, Imm(32), 0)
	for r := range s.rows {
		s.rows[r] = now.load(0)
		VMOVDQU(s.rows[r], s.block.at(r))
		now.next()
	}
	MOVQ(total(s.miss(simd.Copy(s.old))), s.cost)
	CMPQ(s.cost, s.times(stillBelow))
	JL(LabelRef("rest"))
	MOVQ(s.cost, still)
	s.limit(across)
	s.seeds(x)
	s.walk()
	s.halves()
	ADDQ(s.times(stillBonus), s.cost)
	found, none := GP64(), simd.Copy(U32(0))
	MOVL(s.vector("best"), found.As32())
	CMPQ(s.cost, still)
	CMOVQGE(none, found)

	Label("found")
	MOVL(found.As32(), s.vector("left"))
	MOVL(found.As32(), Mem{Base: load(s.Field("out").Base()), Index: x, Scale: 4})
	ADDQ(Imm(16), s.old)
	INCQ(x)
	CMPQ(x, simd.Address(s.Field("out").Len()))
	JL(LabelRef("block"))
	finish()

	Label("rest")
	XORQ(found, found)
	JMP(LabelRef("found"))
}

// miss returns the parts of the sum of absolute differences at a place, which it uses up.
func (s searcher) miss(at reg.Register) vec {
	old := lines{at, s.stride}
	sum := op2(VPSADBW, s.rows[0], old.load(0))
	for _, row := range s.rows[1:] {
		old.next()
		VPADDD(op2(VPSADBW, row, old.load(0)), sum, sum)
	}
	return sum
}

// limit sets what is legal along x, for the block at a column of pixels.
func (s searcher) limit(across reg.Register) {
	most, room := load(s.Field("reach")), load(s.Field("width"))
	LEAQ(Mem{Base: most, Index: most, Scale: 1, Disp: -1}, most)
	SUBQ(across, room)
	SUBQ(Imm(16), room)
	CMOVQLT(across, room) // anything will do, before it is cleared
	inside := GP64()
	MOVQ(U32(0), inside)
	CMOVQLT(inside, room)
	for i, pixels := range []reg.Register{across, room} {
		halves, limit, both := GP64(), s.vector([...]string{"lo", "hi"}[i]), GP64()
		LEAQ(Mem{Base: pixels, Index: pixels, Scale: 1}, halves)
		CMPQ(halves, most)
		if CMOVQGT(most, halves); i == 0 {
			NEGQ(halves)
		}
		MOVL(limit, both.As32()) // a whole store can be forwarded to later loads
		MOVW(halves.As16(), both.As16())
		MOVL(both.As32(), limit)
	}
}

// legal fills the lanes whose vectors are.
func (s searcher) legal(vectors vec) vec {
	return op(VPCMPEQD, op(VPMINSW, s.spread("hi"), op(VPMAXSW, s.spread("lo"), vectors)), vectors)
}

// rates prices each of some vectors. The bits of a distance come from the exponent of a float.
func (s searcher) rates(vectors vec) vec {
	distance := op(VPABSW, op(VPSUBW, s.spread("left"), vectors))
	bits := func(n vec) vec { return op(VPSUBUSW, constant[int32](126), op(VPSRLD, Imm(23), op(VCVTDQ2PS, n))) }
	both := op(VPADDD, bits(op(VPSRLD, Imm(16), distance)), bits(op2(VPAND, constant[int32](0xffff), distance)))
	price := op(VPMULLW, constant[int16](vectorPrice), op(VPBROADCASTD, field(s, "qscale")))
	return op2(VPOR, op2(VPANDN, constant[int32](1<<24), s.legal(vectors)), op(VPMADDWD, price, both))
}

// gather adds up each half of four sums, into the 32-bit lanes of that half.
func gather(sums []vec) vec {
	a, b := op2(VPOR, op(VPSLLQ, Imm(32), sums[1]), sums[0]), op2(VPOR, op(VPSLLQ, Imm(32), sums[3]), sums[2])
	return op(VPADDD, op(VPUNPCKLQDQ, b, a), op(VPUNPCKHQDQ, b, a))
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

// keep makes a vector the best if it costs less.
func (s searcher) keep(cost, v reg.GPVirtual) {
	CMPQ(cost, s.cost)
	CMOVQLT(cost, s.cost)
	CMOVLGE(s.vector("best"), v)
	MOVL(v, s.vector("best"))
}

// cheapest returns the best of four vectors, which both halves hold.
func (s searcher) cheapest(vectors vec, sums []vec) (cost, v reg.GPVirtual) {
	both := gather(sums)
	return winner(leastKeys(op(VPADDD, op(VPERMQ, Imm(0b01001110), both), op(VPADDD, s.rates(vectors), both))), vectors)
}

// seeds starts from zero, whose miss is the cost so far, and tries the four seeds.
func (s searcher) seeds(x reg.Register) {
	rate := GP64()
	VMOVD(s.rates(zero()).AsX(), rate.As32())
	ADDQ(rate, s.cost)
	MOVL(U32(0), s.vector("best"))

	hint := func(row string, i reg.Register) vec {
		return op(VPBROADCASTD, Mem{Base: load(s.Field(row).Base()), Index: i, Scale: 4})
	}
	next, coarse := GP64(), simd.Copy(x)
	LEAQ(Mem{Base: x, Disp: 1}, next)
	CMPQ(next, simd.Address(s.Field("out").Len()))
	CMOVQEQ(x, next)
	SHRQ(Imm(2), coarse)
	vectors := op(VPMULLW, op(VPBROADCASTW, field(s, "gain")), hint("guide", coarse))
	vectors = op(VPMINSW, s.spread("hi"), op(VPMAXSW, s.spread("lo"), vectors))
	VPBLENDD(Imm(0x44), hint("below", next), vectors, vectors)
	VPBLENDD(Imm(0x22), hint("here", x), vectors, vectors)

	Comment("Only the last to be measured waits for the block before.")
	sums := make([]vec, 4)
	for _, lanes := range [][]int{{1, 2, 3}, {0}} {
		if lanes[0] == 0 {
			VPBLENDD(Imm(0x11), s.spread("left"), vectors, vectors)
		}
		VPAND(constant[int16](^1), vectors, vectors)
		safe := op2(VPAND, s.legal(vectors), vectors)
		for _, i := range lanes {
			x, y := GP64(), GP64()
			VPEXTRD(Imm(uint64(i)), safe.AsX(), y.As32())
			MOVWQSX(y.As16(), x)
			MOVLQSX(y.As32(), y)
			SARQ(Imm(16), y)
			sums[i] = s.miss(displaced(s.old, s.stride, x, y))
		}
	}
	s.keep(s.cheapest(vectors, sums))
}

// around returns the lines from the row above the best vector, and those a pixel to their
// left. Where no vector may go left, the two are the same.
func (s searcher) around() (middle, left lines) {
	x, y := parts(s.vector("best"))
	middle = lines{displaced(s.old, s.stride, x, y), s.stride}
	SUBQ(s.stride, middle.at)
	left = lines{GP64(), s.stride}
	LEAQ(Mem{Base: middle.at, Disp: -1}, left.at)
	CMPW(x.As16(), s.vector("lo"))
	CMOVQLE(middle.at, left.at)
	return middle, left
}

// A tally adds up the misses of some vectors, as the rows that they share go by.
type tally struct {
	sums  []vec
	block func(r int) Op
}

func (t tally) add(i, r int, v vec) {
	if r == 0 {
		t.sums[i] = op2(VPSADBW, t.block(r), v)
	} else if r > 0 && r < 8 {
		VPADDD(op2(VPSADBW, t.block(r), v), t.sums[i], t.sums[i])
	}
}

// walk goes downhill by whole pixels. It branches, so that what follows need not wait for the last round.
func (s searcher) walk() {
	simd.Loop("step", simd.Copy(U32(mostSteps)), func() {
		t := tally{make([]vec, 4), func(r int) Op { return s.rows[r] }}
		middle, left := s.around()
		for r := -1; r <= 8; r++ {
			row := middle.load(0)
			t.add(2, r+1, row)
			if t.add(3, r-1, row); r >= 0 && r < 8 {
				t.add(0, r, left.load(0))
				t.add(1, r, middle.load(1))
			}
			middle.next()
			left.next()
		}
		cost, v := s.cheapest(op(VPADDW, constant[int16](-2, 0, 2, 0, 0, -2, 0, 2), s.spread("best")), t.sums)
		CMPQ(cost, s.cost)
		JGE(LabelRef("walked"))
		MOVQ(cost, s.cost)
		MOVL(v, s.vector("best"))
	})
	Label("walked")
}

// halves tries the ring, which shares its loads and means, and then the vector to the left.
func (s searcher) halves() {
	t := tally{make([]vec, 8), func(r int) Op { return s.block.at(r) }}
	top, left := s.around()
	for side := range 2 {
		rows := lines{simd.Copy(top.at), s.stride}
		beside := func() vec {
			if side == 1 {
				return rows.load(1)
			}
			defer left.next()
			return left.load(0)
		}
		above := rows.load(0)
		upper := between(above, beside())
		for r := range 9 {
			rows.next()
			here := rows.load(0)
			lower := between(here, beside())
			t.add(side, r, lower.mean)
			corner := upper.above(lower)
			t.add(4+side, r, corner)
			if t.add(6+side, r-1, corner); side == 0 {
				mean := op(VPAVGB, above, here)
				t.add(2, r, mean)
				t.add(3, r-1, mean)
			}
			above, upper = here, lower
		}
	}
	a, b := gather(t.sums[:4]), gather(t.sums[4:])
	straight, crossed := YMM(), YMM()
	VPBLENDD(Imm(0xf0), b, a, straight)
	VPERM2I128(Imm(0x21), b, a, crossed)
	centre, before := s.spread("best"), s.spread("left")
	vectors := op(VPADDW, constant[int16](-1, 0, 1, 0, 0, -1, 0, 1, -1, -1, 1, -1, -1, 1, 1, 1), centre)
	keys := leastKeys(op(VPADDD, s.rates(vectors), op(VPADDD, straight, crossed)))
	s.keep(winner(op(VPMINUD, op(VPERMQ, Imm(0b01001110), keys), keys), vectors))

	Comment("That has been tried if it is whole, or in the ring.")
	far := op(VPSUBUSW, constant[int16](1), op(VPABSW, op(VPSUBW, centre, before)))
	tried := op2(VPOR, op(VPCMPEQD, zero(), far), op(VPCMPEQD, zero(), op2(VPAND, constant[int16](1), before)))
	VPTEST(s.legal(before), tried)
	JCS(LabelRef("tried"))
	sum, v := zero(), GP32()
	interpolate(s.old, s.stride, s.vector("left"), func(r int, row vec) { VPADDD(op2(VPSADBW, s.block.at(r), row), sum, sum) })
	MOVL(s.vector("left"), v)
	s.keep(total(sum), v)
	Label("tried")
}
