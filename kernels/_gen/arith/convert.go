package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// conversions generates each conversion that can pass through 32-bit integers,
// and some shorter ones.
func conversions() {
	for _, from := range []class{"u8", "i8", "u16", "i16", "u32", "i32", "i64", "f32", "f64"} {
		for _, to := range []class{"u8", "i8", "u16", "i16", "i32", "i64", "f32", "f64"} {
			wide := func(c class) bool { return c == "i64" || c[0] == 'f' }
			switch pair := from + to; {
			case pair == "u8i16":
				widening(from, to, VPMOVZXBW)
			case pair == "u32i64":
				widening(from, to, VPMOVZXDQ)
			case pair == "f32f64":
				widening(from, to, VCVTPS2PD)
			case pair == "i16u8":
				wordsToBytes()
			case pair == "f64f32":
				l := begin("convert", from, to)
				l.repeat(4, func() {
					v := XMM()
					VCVTPD2PSY(l.at(l.a, from, 0), v)
					VMOVDQU(v, l.at(l.out, to, 0))
				})
			case from != to && !(wide(to) && (wide(from) || from == "u32")):
				throughIntegers(from, to)
			}
		}
	}
}

func widening(from, to class, widen instruction) {
	l, lanes := begin("convert", from, to), 32/to.size()
	l.repeat(4*lanes, func() {
		for i := 0; i < 4*lanes; i += lanes {
			v := YMM()
			widen(l.at(l.a, from, i), v)
			VMOVDQU(v, l.at(l.out, to, i))
		}
	})
}

// inOrder is the VPERMQ that undoes how packing interleaves the halves of vectors.
const inOrder = U8(0xd8)

func wordsToBytes() {
	l := begin("convert", "i16", "u8")
	l.repeat(32, func() {
		v := load(l.at(l.a, "i16", 0))
		VPACKUSWB(l.at(l.a, "i16", 16), v, v)
		VPERMQ(inOrder, v, v)
		VMOVDQU(v, l.at(l.out, "u8", 0))
	})
}

func throughIntegers(from, to class) {
	l := begin("convert", from, to)
	read, write := reader(l, from, to), writer(l, to)
	l.repeat(32, func() { write([4]vector{read(0), read(8), read(16), read(24)}) })
}

// reader returns code that reads eight lanes as saturated 32-bit integers.
func reader(l loop, from, to class) func(lane int) vector {
	// one applies code to a fresh vector. halves applies it to two, which it leaves in their low halves.
	one := func(code func(m Mem, v vector)) func(int) vector {
		return func(lane int) vector {
			v := YMM()
			code(l.at(l.a, from, lane), v)
			return v
		}
	}
	halves := func(code func(m Mem, v vector)) func(int) vector {
		return func(lane int) vector {
			low, high := one(code)(lane), one(code)(lane+4)
			VINSERTI128(Imm(1), high.AsX(), low, low)
			return low
		}
	}
	switch from {
	case "u32":
		most := splat(from, math.MaxInt32)
		return one(func(m Mem, v vector) { VPMINUD(m, most, v) })
	case "i64":
		least, most := splat(from, 1<<64-1<<31), splat(from, math.MaxInt32)
		return halves(func(m Mem, v vector) {
			outside := YMM()
			VMOVDQU(m, v)
			VPCMPGTQ(most, v, outside)
			VPBLENDVB(outside, most, v, v)
			VPCMPGTQ(v, least, outside)
			VPBLENDVB(outside, least, v, v)
			VPSHUFD(inOrder, v, v)
			VPERMQ(inOrder, v, v)
		})
	case "f32":
		return one(singles(to))
	case "f64":
		most := splat(from, math.Float64bits(math.MaxInt32))
		return halves(func(m Mem, v vector) {
			x := load(m)
			VCMPPD(ordered, x, x, v)
			VPAND(x, v, v)
			VMINPD(most, v, v)
			VCVTPD2DQY(v, v.AsX())
		})
	}
	return one(func(m Mem, v vector) { toIntegers[from](m, v) })
}

// toIntegers holds the instructions that load eight lanes as 32-bit integers.
var toIntegers = map[class]instruction{
	"u8": VPMOVZXBD, "i8": VPMOVSXBD, "u16": VPMOVZXWD, "i16": VPMOVSXWD, "i32": func(o ...Op) { VMOVDQU(o[0], o[1]) },
}

// singles returns code that rounds floats. The instruction gives the least
// integer for NaN and for all that is out of range.
func singles(to class) func(m Mem, v vector) {
	if to[0] == 'u' { // packing will make that 0
		most := splat("f32", uint64(math.Float32bits(math.MaxUint16)))
		return func(m Mem, v vector) {
			VMINPS(m, most, v)
			VCVTPS2DQ(v, v)
		}
	}
	past := splat("f32", uint64(math.Float32bits(1<<31)))
	return func(m Mem, v vector) {
		x := load(m)
		VCMPPS(ordered, x, x, v)
		VPAND(v, x, x)
		VCVTPS2DQ(x, v)
		VCMPPS(atLeast, past, x, x)
		VPXOR(x, v, v)
	}
}

// writer returns code that stores 32 integers, saturated.
func writer(l loop, to class) func([4]vector) {
	store := func(v vector, lane int) { VMOVDQU(v, l.at(l.out, to, lane)) }
	switch to {
	case "u8", "i8":
		pack, order, bits := map[class]instruction{"u8": VPACKUSWB, "i8": VPACKSSWB}[to], YMM(), GP64()
		MOVQ(U64(0x0703060205010400), bits)
		VMOVQ(bits, order.AsX())
		VPMOVZXBD(order.AsX(), order)
		return func(v [4]vector) {
			VPACKSSDW(v[1], v[0], v[0])
			VPACKSSDW(v[3], v[2], v[2])
			pack(v[2], v[0], v[0])
			VPERMD(v[0], order, v[0])
			store(v[0], 0)
		}
	case "u16", "i16":
		pack := map[class]instruction{"u16": VPACKUSDW, "i16": VPACKSSDW}[to]
		return func(v [4]vector) {
			for i := 0; i < 4; i += 2 {
				pack(v[i+1], v[i], v[i])
				VPERMQ(inOrder, v[i], v[i])
				store(v[i], 8*i)
			}
		}
	case "i32", "f32":
		return func(all [4]vector) {
			for i, v := range all {
				if to == "f32" {
					VCVTDQ2PS(v, v)
				}
				store(v, 8*i)
			}
		}
	default:
		widen := map[class]instruction{"i64": VPMOVSXDQ, "f64": VCVTDQ2PD}[to]
		return func(all [4]vector) {
			for i, low := range all {
				high := YMM()
				VEXTRACTI128(Imm(1), low, high.AsX())
				for j, v := range []vector{low, high} {
					widen(v.AsX(), v)
					store(v, 8*i+4*j)
				}
			}
		}
	}
}
