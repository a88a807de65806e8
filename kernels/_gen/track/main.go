// Command track generates the AVX2 code that scores candidate vectors.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// These mirror kernels/track.
const (
	probe = `struct {
		best, score, sad [32]uint32; tried [27][32]uint32; near [8][32]uint32; centres [2][32]uint32
		newAt, oldAt [32]int; new, old []byte
		newStride, oldStride, blocks, tries, limit, smoothness, phase int
	}`
	window, sadFloor, unbent, mostBend = 16, 256, 4096, 16
	columnBytes                        = 32 * 4
)

// These repeat a number in each word, and in each doubleword.
const words, doublewords = 0x0001000100010001, 0x0000000100000001

type vec = reg.VecVirtual

// op returns a new vector that an instruction has written.
func op(instruction simd.Instruction, operands ...Op) vec {
	v := YMM()
	instruction(append(operands, v)...)
	return v
}

// A walker steps down the rows of a window.
type walker struct{ at, stride reg.Register }

func (w walker) row(column int) Mem { return Mem{Base: w.at, Disp: column} }
func (w walker) down()              { ADDQ(w.stride, w.at) }

// pair loads a row, and above it the one half a window down.
func (w walker) pair(column int) vec {
	v := YMM()
	VBROADCASTI128(w.row(column), v)
	VINSERTI128(Imm(1), w.row(column).Idx(w.stride, window/2), v, v)
	return v
}

// A trial is one vector for each block of a probe. Its columns are on the stack.
type trial struct {
	gotypes.Component
	vectors                           Mem
	newMoves, oldMoves, weights, sads Mem
}

func (t trial) field(name string) Mem { return simd.Address(t.Field(name)) }

func (t trial) column(name string) Mem { return simd.Address(t.Field(name).Index(0)) }

func main() {
	TEXT("tryVector", 0, "func(p *"+probe+", from *[32]uint32, step struct{x, y int16}, low int16) (untried bool)")
	t := trial{Component: Dereference(Param("p"))}
	for _, column := range []*Mem{&t.newMoves, &t.oldMoves, &t.weights, &t.sads} {
		*column = AllocLocal(columnBytes)
	}
	untried := t.list()
	SETNE(simd.Address(Return("untried")))
	JEQ(LabelRef("done"))
	t.aim()
	t.measure(untried)
	t.keep()
	Label("done")
	VZEROUPPER()
	RET()
	Generate()
}

// list makes the vectors. It returns a bit for each that is untried, and sets the zero flag if none is.
func (t *trial) list() reg.Register {
	spread := func(c gotypes.Component) vec { return op(VPBROADCASTW, simd.Address(c)) }
	from, low := Mem{Base: simd.Param("from")}, spread(Param("low"))
	step := op(VPUNPCKLWD, spread(Param("step").Field("y")), spread(Param("step").Field("x")))
	most := op(VPBROADCASTW, t.field("limit"))
	least, repeats := op(VPSUBW, most, simd.Zeros(1)[0]), simd.Zeros(4)
	var vectors [4]vec
	for i := range vectors {
		v := op(VPADDW, from.Offset(i*simd.Vector), step)
		VPANDN(v, low, v)
		vectors[i] = op(VPMINSW, most, op(VPMAXSW, least, v))
	}
	t.vectors = Mem{Base: GP64()}
	LEAQ(simd.Address(t.Field("tried").Index(0).Index(0)), t.vectors.Base)
	earlier := simd.Copy(t.field("tries"))
	DECQ(earlier)
	JZ(LabelRef("compared"))
	simd.Loop("compare", earlier, func() {
		for i, v := range vectors {
			VPOR(op(VPCMPEQD, t.vectors.Offset(i*simd.Vector), v), repeats[i], repeats[i])
		}
		ADDQ(U32(columnBytes), t.vectors.Base)
	})
	Label("compared")
	untried := simd.Copy(I32(-1))
	for i, v := range vectors {
		bits := GP64()
		VMOVDQU(v, t.vectors.Offset(i*simd.Vector))
		VMOVMSKPS(repeats[i], bits.As32())
		SHLQ(Imm(uint64(8*i)), bits)
		XORQ(bits, untried)
	}
	BZHIQ(simd.Copy(t.field("blocks")), untried, untried)
	return untried
}

// aim sets how far each window moves, and in a word each, the weights of two samples and of the two below.
// Until it is measured, a vector has a SAD that cannot beat its earlier try.
func (t trial) aim() {
	phase, half, worst := op(VPBROADCASTW, t.field("phase")), simd.Repeat(512*doublewords), simd.Repeat(0xffff*doublewords)
	three, four, alongX, alongY := simd.Repeat(3*doublewords), simd.Repeat(4*doublewords), op(VPSRLD, Imm(16), phase), op(VPSLLD, Imm(16), phase)
	for at := 0; at < columnBytes; at += simd.Vector {
		v := YMM()
		VMOVDQU(t.vectors.Offset(at), v)
		dx, dy := op(VPSRAD, Imm(16), op(VPSLLD, Imm(16), v)), op(VPSRAD, Imm(16), v)
		back := func(phase vec) vec { return op(VPSRAD, Imm(10), op(VPSUBD, op(VPMADDWD, phase, v), half)) }
		x, y := back(alongX), back(alongY)
		move := func(stride string, x, y vec, to Mem) {
			VMOVDQU(op(VPADDD, x, op(VPMULLD, op(VPBROADCASTD, t.field(stride)), y)), to.Offset(at))
		}
		move("newStride", x, y, t.newMoves)
		move("oldStride", op(VPADDD, op(VPSRAD, Imm(2), dx), x), op(VPADDD, op(VPSRAD, Imm(2), dy), y), t.oldMoves)
		VPAND(three, dx, dx)
		VPAND(three, dy, dy)
		across := op(VPADDD, op(VPSLLD, Imm(8), dx), op(VPSUBD, dx, four))
		VMOVDQU(op(VPADDD, op(VPSLLD, Imm(16), op(VPMULLW, dy, across)), op(VPMULLW, op(VPSUBD, dy, four), across)), t.weights.Offset(at))
		VMOVDQU(worst, t.sads.Offset(at))
	}
}

// measure sets the SADs of some blocks.
func (t trial) measure(which reg.Register) {
	const wholeWeights, halfWeights = 16, 8<<8 | 8
	sixteenth, order := simd.Repeat(1<<11*words), YMM()
	VPUNPCKLQDQ(simd.Repeat(0x0f070e060d050c04), simd.Repeat(0x0b030a0209010800), order)
	newer, older := walker{GP64(), simd.Copy(t.field("newStride"))}, walker{GP64(), simd.Copy(t.field("oldStride"))}
	Label("block")
	i, sums := GP64(), YMM()
	TZCNTQ(which, i)
	start := func(w walker, name string, moves Mem) {
		MOVLQSX(moves.Idx(i, 4), w.at)
		ADDQ(t.column(name+"At").Idx(i, 8), w.at)
		ADDQ(simd.Address(t.Field(name).Base()), w.at)
	}
	start(newer, "new", t.newMoves)
	start(older, "old", t.oldMoves)
	compare := func(row func() vec) {
		for r := range window / 2 {
			v := row()
			if r == 0 {
				VPSADBW(newer.pair(0), v, sums)
			} else {
				VPSADBW(newer.pair(0), v, v)
				VPADDD(v, sums, sums)
			}
			newer.down()
			older.down()
		}
	}
	weights := t.weights.Idx(i, 4)
	CMPL(weights, Imm(wholeWeights))
	JNE(LabelRef("fraction"))
	compare(func() vec { return older.pair(0) })

	Label("measured")
	high, other := XMM(), XMM()
	VEXTRACTI128(Imm(1), sums, high)
	VPADDD(sums.AsX(), high, high)
	VPSHUFD(Imm(0xee), high, other)
	VPADDD(other, high, high)
	VMOVD(high, t.sads.Idx(i, 4))
	BLSRQ(which, which)
	JNZ(LabelRef("block"))
	JMP(LabelRef("keep"))

	Label("fraction")
	CMPL(weights, U32(halfWeights))
	JNE(LabelRef("bilinear"))
	Comment("This comes about twice for each block, and has the loads to spare for the rows to come.")
	for _, w := range []walker{newer, older} {
		at := simd.Copy(i)
		ANDQ(Imm(3), at)
		ADDQ(Imm(window), at)
		IMULQ(w.stride, at)
		ADDQ(w.at, at)
		for range window / 4 {
			PREFETCHT1(Mem{Base: at})
			LEAQ(Mem{Base: at, Index: w.stride, Scale: 4}, at)
		}
	}
	compare(func() vec { return op(VPAVGB, older.pair(0), older.pair(1)) })
	JMP(LabelRef("measured"))

	Label("bilinear")
	Comment("A row holds the pairs of samples for the even columns, and a byte on, for the odd.")
	above, below := op(VPBROADCASTW, weights), op(VPBROADCASTW, weights.Offset(2))
	top := [2]vec{older.pair(0), older.pair(1)}
	older.down()
	compare(func() vec {
		var columns [2]vec
		for parity, upper := range top {
			top[parity] = older.pair(parity)
			columns[parity] = op(VPMULHRSW, sixteenth, op(VPADDW, op(VPMADDUBSW, above, upper), op(VPMADDUBSW, below, top[parity])))
		}
		return op(VPSHUFB, order, op(VPACKUSWB, columns[1], columns[0]))
	})
	JMP(LabelRef("measured"))
	Label("keep")
}

// keep scores the vectors, and makes each its block's best if it scores less.
func (t trial) keep() {
	most, smoothness := simd.Repeat(mostBend*words), op(VPBROADCASTW, t.field("smoothness"))
	floor, straight := simd.Repeat(sadFloor*doublewords), simd.Repeat(unbent*doublewords)
	for at := 0; at < columnBytes; at += simd.Vector {
		v, sad, bend := YMM(), YMM(), simd.Zeros(1)[0]
		VMOVDQU(t.vectors.Offset(at), v)
		VMOVDQU(t.sads.Offset(at), sad)
		for j := range 8 {
			near := simd.Address(t.Field("near").Index(j).Index(0)).Offset(at)
			VPADDW(op(VPMINSW, most, op(VPABSW, op(VPSUBW, near, v))), bend, bend)
		}
		score, was := op(VPMULLD, op(VPADDD, floor, sad), op(VPADDD, straight, op(VPMADDWD, smoothness, bend))), t.column("score").Offset(at)
		stays := op(VPCMPEQD, was, op(VPMINUD, was, score))
		for i, value := range []vec{score, sad, v} {
			kept := t.column([...]string{"score", "sad", "best"}[i]).Offset(at)
			VPBLENDVB(stays, kept, value, value)
			VMOVDQU(value, kept)
		}
	}
}
