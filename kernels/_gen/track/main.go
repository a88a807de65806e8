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
		near [8]uint32; list [16]uint32; new, old []byte
		newAt, oldAt, newStride, oldStride, phase, limit, smoothness int
		score, sad, best uint32
	}`
	window, sadFloor, unbent, mostBend = 16, 256, 4096, 16
)

const words = 0x0001000100010001

// A walker steps down the rows of a window.
type walker struct{ at, stride reg.Register }

func (w walker) row(column int) Mem { return Mem{Base: w.at, Disp: column} }
func (w walker) down()              { ADDQ(w.stride, w.at) }

// pair loads a row, and above it the one half a window down.
func (w walker) pair(column int) reg.VecVirtual {
	v := YMM()
	VBROADCASTI128(w.row(column), v)
	VINSERTI128(Imm(1), w.row(column).Idx(w.stride, window/2), v, v)
	return v
}

func main() {
	TEXT("tryVector", NOSPLIT, "func(p *"+probe+", n int)")
	p := Dereference(Param("p"))
	field := func(name string) Mem { return simd.Address(p.Field(name)) }
	near, most, least, zero := YMM(), YMM(), YMM(), simd.Zeros(1)[0]
	VMOVDQU(simd.Address(p.Field("near").Index(0)), near)
	VPBROADCASTW(field("limit"), most)
	VPSUBW(most, zero, least)
	bendLimit, sixteenth := simd.Repeat(mostBend*words), simd.Repeat(1<<11*words)
	list := GP64()
	LEAQ(simd.Address(p.Field("list").Index(0)), list)

	simd.Loop("candidate", distinct(list), func() {
		v, sums := YMM(), YMM()
		VPBROADCASTD(Mem{Base: list}, v)
		ADDQ(Imm(4), list)
		VPMINSW(most, v, v)
		VPMAXSW(least, v, v)
		vector, dx, dy := GP32(), GP64(), GP64()
		VMOVD(v.AsX(), vector)
		MOVWQSX(vector.As16(), dx)
		MOVLQSX(vector, dy)
		SARQ(Imm(16), dy)

		Comment("The bend adds up in the high half of each quadword, and the SAD in the low.")
		VPSUBW(near, v, sums)
		VPABSW(sums, sums)
		VPMINSW(bendLimit, sums, sums)
		VPSADBW(zero, sums, sums)
		VPSLLQ(Imm(32), sums, sums)

		newer, older := windows(p, dx, dy)
		TESTL(U32(0x00030003), vector)
		JNZ(LabelRef("fraction"))
		whole(sums, newer, older)
		JMP(LabelRef("score"))
		Label("fraction")
		fraction(sums, newer, older, dx, dy, sixteenth)

		Label("score")
		high, sad := XMM(), GP64()
		VEXTRACTI128(Imm(1), sums, high)
		VPADDD(sums.AsX(), high, high)
		other := XMM()
		VPSHUFD(Imm(0xee), high, other)
		VPADDD(other, high, high)
		VMOVQ(high, sad)
		score, floored := simd.Copy(sad), GP32()
		SHRQ(Imm(32), score)
		IMULQ(field("smoothness"), score)
		ADDQ(U32(unbent), score)
		LEAL(Mem{Base: sad, Disp: sadFloor}, floored)
		IMULL(floored, score.As32())
		CMPL(score.As32(), field("score"))
		for _, kept := range []struct {
			name  string
			value reg.Register
		}{{"score", score.As32()}, {"sad", sad.As32()}, {"best", vector}} {
			CMOVLCC(field(kept.name), kept.value)
			MOVL(kept.value, field(kept.name))
		}
	})
	VZEROUPPER()
	RET()
	Generate()
}

// distinct drops the repeats from a long list, and returns its new length.
func distinct(list reg.Register) reg.Register {
	n := simd.Param("n")
	CMPQ(n, Imm(2))
	JLE(LabelRef("listed"))
	all, at, left, earlier := [2]reg.VecVirtual{YMM(), YMM()}, simd.Copy(list), simd.Copy(n), simd.Copy(U32(0))
	for i, half := range all {
		VMOVDQU(Mem{Base: list, Disp: i * simd.Vector}, half)
	}
	XORQ(n, n)
	simd.Loop("repeat", left, func() {
		v, same, low, high := YMM(), YMM(), GP32(), GP32()
		VPBROADCASTD(Mem{Base: at}, v)
		VMOVD(v.AsX(), Mem{Base: list, Index: n, Scale: 4})
		for i, bits := range []reg.Register{low, high} {
			VPCMPEQD(all[i], v, same)
			VMOVMSKPS(same, bits)
		}
		SHLL(Imm(8), high)
		ORL(high, low)
		ANDL(earlier.As32(), low)
		CMPL(low, Imm(1))
		ADCQ(Imm(0), n)
		LEAQ(Mem{Base: earlier, Index: earlier, Scale: 1, Disp: 1}, earlier)
		ADDQ(Imm(4), at)
	})
	Label("listed")
	return n
}

// windows returns the corners of the two windows that a vector matches.
func windows(p gotypes.Component, dx, dy reg.Register) (newer, older walker) {
	var back, ahead [2]reg.Register
	for i, d := range []reg.Register{dx, dy} {
		product := simd.Copy(d)
		IMULQ(simd.Address(p.Field("phase")), product)
		back[i], ahead[i] = simd.Copy(U32(512)), simd.Copy(d)
		SUBQ(product, back[i])
		SARQ(Imm(10), back[i])
		SARQ(Imm(2), ahead[i])
		ADDQ(back[i], ahead[i])
	}
	corner := func(name string, move [2]reg.Register) walker {
		w := walker{move[1], Load(p.Field(name+"Stride"), GP64())}
		IMULQ(w.stride, w.at)
		ADDQ(simd.Address(p.Field(name).Base()), move[0])
		ADDQ(simd.Address(p.Field(name+"At")), move[0])
		ADDQ(move[0], w.at)
		return w
	}
	return corner("new", back), corner("old", ahead)
}

// whole adds the SAD of two windows to sums.
func whole(sums reg.VecVirtual, newer, older walker) {
	for range window / 2 {
		a := newer.pair(0)
		VPSADBW(older.pair(0), a, a)
		VPADDD(a, sums, sums)
		newer.down()
		older.down()
	}
}

// fraction is like whole, with older moved bilinearly by the low bits of dx and dy.
func fraction(sums reg.VecVirtual, newer, older walker, dx, dy reg.Register, sixteenth reg.VecVirtual) {
	Comment("Each word holds the weights of a sample and the one to its right.")
	ANDQ(Imm(3), dx)
	ANDQ(Imm(3), dy)
	IMUL3Q(U32(255), dx, dx)
	ADDQ(Imm(4), dx)
	IMULQ(dx, dy)
	SHLQ(Imm(2), dx)
	SUBQ(dy, dx)
	spread := func(weights reg.Register) reg.VecVirtual {
		low, v := XMM(), YMM()
		VMOVQ(weights, low)
		VPBROADCASTW(low, v)
		return v
	}
	above, below := spread(dx), spread(dy)
	neighbours := func() [2]reg.VecVirtual {
		left, right, low := older.pair(0), older.pair(1), YMM()
		VPUNPCKLBW(right, left, low)
		VPUNPCKHBW(right, left, left)
		older.down()
		return [2]reg.VecVirtual{low, left}
	}
	top := neighbours()
	for range window / 2 {
		bottom := neighbours()
		for i, half := range top {
			part := YMM()
			VPMADDUBSW(above, half, half)
			VPMADDUBSW(below, bottom[i], part)
			VPADDW(part, half, half)
			VPMULHRSW(sixteenth, half, half)
		}
		VPACKUSWB(top[1], top[0], top[0])
		VPSADBW(newer.pair(0), top[0], top[0])
		VPADDD(top[0], sums, sums)
		newer.down()
		top = bottom
	}
}
