package main

import (
	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lines walks down a plane, with rows r and r + 8 in a vector.
type lines struct{ at, stride reg.Register }

func (l lines) load(dx int) vec {
	return halves(Mem{Base: l.at, Disp: dx}, Mem{Base: l.at, Disp: dx, Index: l.stride, Scale: 8})
}

func (l lines) next() { ADDQ(l.stride, l.at) }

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

// parts loads those of a vector.
func parts(v Mem) (x, y reg.GPVirtual) {
	x, y = GP64(), GP64()
	MOVWQSX(v, x)
	MOVWQSX(v.Offset(2), y)
	return x, y
}

// goesDown fills the lanes whose vectors end halfway between two rows.
func goesDown(vectors vec) vec { return op(VPSRAD, Imm(31), op(VPSLLD, Imm(15), vectors)) }

func blend(mask, set, unset vec) vec {
	v := YMM()
	VPBLENDVB(mask, set, unset, v)
	return v
}

// interpolate passes emit the eight vectors of a luma prediction. It takes no
// branch, since the halves in a vector cannot be foreseen.
func interpolate(block, stride reg.Register, v Mem, emit func(r int, v vec)) {
	x, y := parts(v)
	left, down := lines{displaced(block, stride, x, y), stride}, goesDown(op(VPBROADCASTD, v))
	right := lines{x, stride}
	ANDQ(Imm(1), x)
	ADDQ(left.at, x)
	upper := between(left.load(0), right.load(0))
	for r := range 8 {
		left.next()
		right.next()
		lower := between(left.load(0), right.load(0))
		emit(r, blend(down, upper.above(lower), upper.mean))
		upper = lower
	}
}

// A half is the mean of two samples, and in its lowest bit whether that was rounded up.
type half struct{ mean, odd vec }

func between(a, b vec) half { return half{op(VPAVGB, a, b), op2(VPXOR, a, b)} }

// above returns the mean of four samples. A mean of means is one too high where both
// of its steps round up. It uses up h.odd.
func (h half) above(lower half) vec {
	VPOR(lower.odd, h.odd, h.odd)
	VPAND(op2(VPXOR, h.mean, lower.mean), h.odd, h.odd)
	VPAND(constant[int8](1), h.odd, h.odd)
	return op(VPSUBB, h.odd, op(VPAVGB, h.mean, lower.mean))
}

// total returns the sum of the four quarters of v, which is below 2^32.
func total(v vec) reg.GPVirtual {
	x, sum := XMM(), GP64()
	VEXTRACTI128(Imm(1), v, x)
	VPADDD(v.AsX(), x, x)
	VPSHUFD(Imm(0b1110), x, v.AsX())
	VPADDD(v.AsX(), x, x)
	VMOVD(x, sum.As32())
	return sum
}

// prefetch asks for block i's share of the cache lines of some rows, which is one in every
// few. They start down and right of the lines. The processor does not foresee so many rows at once.
func (l lines) prefetch(i reg.Register, rows, every int, down Op, right int) {
	at := simd.Copy(i)
	ANDQ(Imm(uint64(every-1)), at)
	ADDQ(down, at)
	IMULQ(l.stride, at)
	ADDQ(l.at, at)
	for row := 0; row < rows; row += every {
		if row > 0 {
			LEAQ(Mem{Base: at, Index: l.stride, Scale: uint8(every)}, at)
		}
		PREFETCHT0(Mem{Base: at, Disp: right})
	}
}

// A predictor emits the code for one macroblock of a batch.
type predictor struct {
	gotypes.Component
	i, bit reg.Register
	mode   Mem
}

// lane returns the lines of one of the macroblock's blocks in a plane.
func (p predictor) lane(block int, plane string) lines {
	l, side := samplesOf(p.Field("lanes").Index(block), plane, p.i), 16>>(block/4)
	l.prefetch(p.i, side, 64/side, Imm(0), 8*side)
	return l
}

// note adds the macroblock to four of the sets of loud blocks, by their misses.
func (p predictor) note(misses vec, first int) {
	bit, sets := XMM(), simd.Address(p.Field("loud").Index(first))
	VMOVQ(p.bit, bit)
	quiet := op(VPCMPGTQ, misses, op(VPBROADCASTQ, field(p, "quiet")))
	VMOVDQU(op2(VPOR, sets, op2(VPANDN, op(VPBROADCASTQ, bit), quiet)), sets)
}

func predict() {
	TEXT("predictAVX2", 0, "func(b *"+batch+")")
	b, stack := Dereference(Param("b")), sheets(2)
	p := predictor{b, simd.Copy(U32(0)), simd.Copy(U32(1)), Mem{Base: load(b.Field("modes").Base())}}

	Label("macroblock")
	levels, none := GP64(), zero()
	IMUL3Q(U32(levelsBytes), p.i, levels)
	ADDQ(field(b.Field("lanes").Index(0), "levels"), levels)
	for at := 0; at < levelsBytes; at += simd.Vector {
		if VMOVDQU(none, Mem{Base: levels, Disp: at}); at%64 == 0 {
			PREFETCHT0(Mem{Base: levels, Disp: 2*levelsBytes + at})
		}
	}
	CMPW(p.mode.Offset(intraAt), Imm(0))
	JNE(LabelRef("intra"))
	p.chroma()
	CMPL(p.luma(stack[0], stack[1]).As32(), field(b, "excess"))
	JGE(LabelRef("intra"))

	Label("next")
	ADDQ(Imm(modeBytes), p.mode.Base)
	ADDQ(p.bit, p.bit)
	INCQ(p.i)
	CMPQ(p.i, simd.Address(b.Field("modes").Len()))
	JL(LabelRef("macroblock"))
	finish()

	Label("intra")
	ORQ(p.bit, field(b, "intra"))
	intra, black := simd.Copy(U64(1<<(8*intraAt))), zero()
	MOVQ(intra, p.mode)
	for _, block := range []int{0, 4, 5} {
		p.lane(block, "source") // for its prefetch
		out := p.lane(block, "out")
		for range 8 {
			if block == 0 {
				storeHalves(black, Mem{Base: out.at}, Mem{Base: out.at, Index: out.stride, Scale: 8})
			} else {
				VMOVQ(black.AsX(), Mem{Base: out.at})
			}
			out.next()
		}
	}
	JMP(LabelRef("next"))
}

// luma predicts and measures, with a row of each block in each quarter of a vector.
// It returns 16 times the burden less the spread.
func (p predictor) luma(source, picture sheet) reg.GPVirtual {
	add := func(sum, a, b vec) { VPADDD(op2(VPSADBW, a, b), sum, sum) }
	none, miss, means := zero(), zero(), [2]vec{zero(), zero()}
	rows := p.lane(0, "source")
	for r := range 8 {
		a := rows.load(0)
		VMOVDQU(a, source.at(r))
		add(means[0], a, none)
		rows.next()
	}
	out, old := p.lane(0, "out"), p.lane(0, "old")
	interpolate(old.at, old.stride, p.mode, func(r int, v vec) {
		storeHalves(v, Mem{Base: out.at}, Mem{Base: out.at, Index: out.stride, Scale: 8})
		out.next()
		VMOVDQU(v, picture.at(r))
		add(miss, source.load(r), v)
		add(means[1], v, none)
	})
	p.note(miss, 0)
	for _, mean := range means {
		VPMULHRSW(constant[int16](1<<15/64), mean, mean)
		VPSHUFB(constant[int8](0, 0, 0, 0, 0, 0, 0, 0, 8, 8, 8, 8, 8, 8, 8, 8), mean, mean)
	}
	up, down, spread, rest := op(VPSUBUSB, means[1], means[0]), op(VPSUBUSB, means[0], means[1]), zero(), zero()
	for r := range 8 {
		a := source.load(r)
		add(spread, a, means[0])
		add(rest, a, op(VPSUBUSB, down, op(VPADDUSB, picture.at(r), up)))
	}
	return total(op(VPADDD, op(VPSLLD, Imm(4), op(VPSUBD, spread, rest)), op(VPSUBD, rest, op(VPSLLD, Imm(2), miss))))
}

// chroma predicts and measures, with u in the low half of a vector and v in the high.
func (p predictor) chroma() {
	x, y := parts(p.mode)
	for _, part := range []reg.GPVirtual{x, y} { // halving rounds towards 0
		BTQ(Imm(63), part)
		ADCQ(Imm(0), part)
		SARQ(Imm(1), part)
	}
	var old [2]lines
	for i := range old {
		old[i] = p.lane(4+i, "old")
		old[i].at = displaced(old[i].at, old[i].stride, x, y)
	}
	whole := op(VPBROADCASTD, p.mode)
	half := op(VPSRAW, Imm(1), op(VPADDW, op(VPSRLW, Imm(15), whole), whole))
	down, right := goesDown(half), op(VPSHUFB, constant[int8](-1, 0), op2(VPAND, constant[int8](1), half))
	picks := op(VPADDB, constant[int8](0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7), right)
	across := func() vec {
		row := halves(Mem{Base: old[0].at}, Mem{Base: old[1].at})
		old[0].next()
		old[1].next()
		return op(VPMADDUBSW, constant[int8](1), op(VPSHUFB, picks, row))
	}
	upper := across()
	row := func() vec {
		was := upper
		upper = across()
		return op(VPMULHRSW, constant[int16](1<<15/4), op(VPADDW, blend(down, upper, was), was))
	}
	var pictures [4]vec // each has two rows
	for r := range pictures {
		first := row()
		pictures[r] = op(VPACKUSWB, row(), first)
	}
	out := [2]lines{p.lane(4, "out"), p.lane(5, "out")}
	for _, v := range pictures {
		storeRows(v, out)
	}
	source, miss := [2]lines{p.lane(4, "source"), p.lane(5, "source")}, zero()
	for _, v := range pictures {
		first := eights(source)
		VPADDD(op2(VPSADBW, op(VPUNPCKLQDQ, eights(source), first), v), miss, miss)
	}
	p.note(op(VPADDD, op(VPSHUFD, Imm(0b01001110), miss), miss), 4)
}

// eights fills each half of a vector with the next row of one of two blocks.
func eights(blocks [2]lines) vec {
	v := YMM()
	VPBLENDD(Imm(0xf0), op(VPBROADCASTQ, Mem{Base: blocks[1].at}), op(VPBROADCASTQ, Mem{Base: blocks[0].at}), v)
	blocks[0].next()
	blocks[1].next()
	return v
}

// storeRows writes each half of a vector to the next two rows of one of two blocks.
func storeRows(v vec, blocks [2]lines) {
	high := XMM()
	VEXTRACTI128(Imm(1), v, high)
	for i, half := range []reg.Register{v.AsX(), high} {
		l := blocks[i]
		VMOVQ(half, Mem{Base: l.at})
		VMOVHPS(half, Mem{Base: l.at, Index: l.stride, Scale: 1})
		LEAQ(Mem{Base: l.at, Index: l.stride, Scale: 2}, l.at)
	}
}
