package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// fusions generates a + b, a × b and a × b + c, where a may be narrower than the rest.
func fusions() {
	for _, to := range []struct {
		class
		add, mul instruction
		from     []class
	}{
		{"i16", VPADDW, VPMULLW, []class{"u8", "i16"}},
		{"i32", VPADDD, VPMULLD, []class{"u8", "u16", "i16", "i32"}},
		{"f32", VADDPS, VMULPS, []class{"u8", "u16", "i16", "f32"}},
		{"f64", VADDPD, VMULPD, []class{"f64"}},
	} {
		for _, from := range to.from {
			fusion("mulAdd", from, to.class, to.mul, to.add)
			if from != to.class {
				fusion("add", from, to.class, to.add)
				fusion("mul", from, to.class, to.mul)
			}
		}
	}
}

// fusion applies an instruction to a and b, and any second one to that and c.
func fusion(op string, from, to class, steps ...instruction) {
	l, lanes := begin(op, from, to), 32/to.size()
	l.repeat(4*lanes, func() {
		for lane := 0; lane < 4*lanes; lane += lanes {
			v := widened(l.at(l.a, from, lane), from, to)
			for i, m := range []Mem{l.at(l.b, to, lane), l.at(l.c, to, lane)}[:len(steps)] {
				steps[i](m, v, v)
			}
			VMOVDQU(v, l.at(l.out, to, lane))
		}
	})
}

func widened(m Mem, from, to class) vector {
	if from == to {
		return load(m)
	}
	v := YMM()
	if to == "i16" {
		VPMOVZXBW(m, v)
		return v
	}
	if toIntegers[from](m, v); to == "f32" {
		VCVTDQ2PS(v, v)
	}
	return v
}
