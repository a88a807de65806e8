package main

import (
	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type settings struct{ gotypes.Component }

// table returns column u of one of a quantiser's blocks, in both halves.
func (q settings) table(name string, u int) vec {
	v := YMM()
	VBROADCASTI128(simd.Address(q.Field(name).Index(8*u)), v)
	return v
}

func (q settings) number(name string) vec { return op(VPBROADCASTW, field(q, name)) }

// samplesOf returns the lines of a lane's block i, in one of its planes.
func samplesOf(lane gotypes.Component, plane string, i reg.Register) lines {
	at := simd.Copy(i)
	IMULQ(field(lane, "step"), at)
	ADDQ(start(lane.Field(plane)), at)
	return lines{at, load(lane.Field(plane).Field("stride"))}
}

func levelsOf(lane gotypes.Component, i reg.Register) Mem {
	at := GP64()
	IMUL3Q(U32(levelsBytes), i, at)
	ADDQ(field(lane, "levels"), at)
	return Mem{Base: at}
}

// quantise has the left block of a pair in the low half of each vector, and the right in the high.
func quantise() {
	const batchSize = 32
	TEXT("quantiseAVX2", 0, "func(pair *[2]"+lane+", modes *byte, which uint64, q *"+quantiser+") (left, right uint64)")
	pair, q, which, stack := Dereference(Param("pair")), settings{Dereference(Param("q"))}, load(Param("which")), sheets(2)
	first, second, results := stack[0], stack[1], [2]Mem{simd.Address(Return("left")), simd.Address(Return("right"))}
	for _, result := range results {
		MOVQ(U32(0), result)
	}

	Label("pair")
	i := GP64()
	TZCNTQ(which, i)
	both := func(plane string) [2]lines {
		return [2]lines{samplesOf(pair.Index(0), plane, i), samplesOf(pair.Index(1), plane, i)}
	}
	source, picture := both("source"), both("out")
	var v [8]vec
	for r := range v {
		v[r] = op(VPMADDUBSW, constant[int8](1, -1), op(VPUNPCKLBW, eights(picture), eights(source)))
	}
	levels := levelsOf(pair.Index(0), i)
	for line := 0; line < 2*blockBytes; line += 64 {
		PREFETCHT1(levels.Offset(batchSize*levelsBytes + line))
	}
	forward(v, 12, first)
	Comment("Memory is idle in this step, so it fetches what the row below will be predicted from and to.")
	for half := range 2 {
		l, share := pair.Index(half), GP64()
		LEAQ(Mem{Base: i, Disp: 2 * half}, share)
		for _, plane := range []string{"source", "old", "out"} {
			samplesOf(l, plane, i).prefetch(share, 8, 4, field(l, "step"), 0)
		}
	}
	forward(first.transposed(), 16, second)

	none, most, offset, gain, bits := zero(), q.number("most"), q.number("offset"), zero(), zero()
	for u := range v {
		c := second.load(u)
		size := op(VPABSW, c)
		level := op(VPMINSW, most, op(VPMULHW, q.table("reciprocal", u), op(VPMAXSW, none, op(VPADDW, q.table("bias", u), size))))
		value := op(VPADDW, op2(VPSIGNW, level, offset), op(VPMULLW, q.table("step", u), level))
		VPADDW(op2(VPSIGNW, level, q.table("bits", u)), bits, bits)
		VPADDD(op(VPMADDWD, value, op(VPSUBW, op(VPSLLW, Imm(2), value), size)), gain, gain)
		VMOVDQU(op2(VPSIGNW, c, level), first.at(u))
	}
	gain = fold(op(VPSUBD, op(VPMADDWD, q.number("price"), bits), gain), func(a, b vec) vec { return op(VPADDD, a, b) })
	coded := op(VPCMPGTD, op(VPBROADCASTD, field(q, "worth")), gain)
	for u := 0; u < 8; u += 2 {
		upper, lower := op2(VPAND, first.at(u), coded), op2(VPAND, first.at(u+1), coded)
		for half := range 2 {
			two := YMM()
			VPERM2I128(Imm(uint64(0x20+0x11*half)), lower, upper, two)
			VMOVDQU(two, levels.Offset(half*blockBytes+16*u))
		}
	}
	flags, pattern := GP64(), Mem{Base: load(Param("modes")), Index: i, Scale: modeBytes, Disp: patternAt}
	VPMOVMSKB(coded, flags.As32())
	for half, result := range results {
		flag, bit := simd.Copy(flags), GP64()
		SHRQ(Imm(uint64(16*half)), flag)
		ANDQ(Imm(1), flag)
		SHLXQ(i, flag, bit)
		ORQ(bit, result)
		IMULQ(field(pair.Index(half), "bit"), flag)
		ORW(flag.As16(), pattern)
	}
	BLSRQ(which, which)
	JNZ(LabelRef("pair"))
	finish()
}

// rebuild takes any two of its blocks at a time. An odd one is both.
func rebuild() {
	TEXT("rebuildAVX2", 0, "func(l *"+lane+", which uint64, q *"+quantiser+")")
	l, q, which, stack := Dereference(Param("l")), settings{Dereference(Param("q"))}, load(Param("which")), sheets(3)
	first, second, flats := stack[0], stack[1], stack[2].at(0)
	TESTQ(which, which)
	JZ(LabelRef("done"))

	Label("blocks")
	i, j := GP64(), GP64()
	TZCNTQ(which, i)
	BLSRQ(which, which)
	TZCNTQ(which, j)
	CMOVQCS(i, j)
	low, high, offset, parity := levelsOf(l, i), levelsOf(l, j), q.number("offset"), zero()
	var v [8]vec
	for u := range v {
		level := halves(low.Offset(16*u), high.Offset(16*u))
		v[u] = op(VPADDW, op2(VPSIGNW, level, offset), op(VPMULLW, q.table("step", u), level))
		VPXOR(v[u], parity, parity)
	}

	Comment("Mismatch control flips the last coefficient where the sum is even.")
	parity = fold(parity, func(a, b vec) vec { return op2(VPXOR, a, b) })
	parity = op2(VPXOR, op(VPSLLD, Imm(16), parity), parity)
	VPXOR(op2(VPANDN, constant[int16](0, 0, 0, 0, 0, 0, 0, 1), parity), v[7], v[7])
	detail := v[1]
	for _, c := range v[2:] {
		detail = op2(VPOR, c, detail)
	}
	flat := op(VPCMPEQW, zero(), detail)
	VMOVDQU(op(VPSLLW, Imm(3), op2(VPAND, flat, v[0])), flats)
	v[0] = op2(VPANDN, v[0], flat) // a flat row now transforms to zeros
	inverse(v, 1<<10, 11, func(x int, v vec) { VMOVDQU(op2(VPOR, flats, v), first.at(x)) })
	inverse(first.transposed(), 32*16383, 20, func(y int, v vec) { VMOVDQU(v, second.at(y)) })

	out, none := [2]lines{samplesOf(l, "out", i), samplesOf(l, "out", j)}, zero()
	picture := [2]lines{{simd.Copy(out[0].at), out[0].stride}, {simd.Copy(out[1].at), out[1].stride}}
	for y := range v {
		v[y] = op(VPADDW, second.at(y), op(VPUNPCKLBW, none, eights(picture)))
	}
	for y := 0; y < 8; y += 2 {
		storeRows(op(VPACKUSWB, v[y+1], v[y]), out)
	}
	BLSRQ(which, which)
	JNZ(LabelRef("blocks"))
	Label("done")
	finish()
}
