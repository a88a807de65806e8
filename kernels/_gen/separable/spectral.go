package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// A number is the real and imaginary parts of a vector of values.
type number [2]reg.VecVirtual

// A planes is where the real and imaginary parts start.
type planes [2]reg.Register

func transforms() {
	single.forward(VUNPCKLPS, VUNPCKHPS)
	double.forward(VUNPCKLPD, VUNPCKHPD)
	pick := func(lanes uint64) simd.Instruction {
		return func(o ...Op) { VSHUFPS(Imm(lanes), o[0], o[1], o[2]) }
	}
	single.inverse(pick(0x88), pick(0xdd))
	double.inverse(VUNPCKLPD, VUNPCKHPD)
	for _, r := range []precision{single, double} {
		r.multiply()
		r.inPlace("split", func(a, b, w number) (number, number) {
			sum, difference := r.butterfly(a, b)
			return sum, r.times(difference, w)
		})
		r.inPlace("join", r.back)
	}
}

func (r precision) begin(name string) (to, from, factors planes) {
	TEXT(fmt.Sprint(name, r.Bits), NOSPLIT, "func(to, from, factors *byte, plane, half, mask int)")
	load := func(name string) planes {
		re := simd.Param(name)
		return planes{re, offset(re, "plane")}
	}
	return load("to"), load("from"), load("factors")
}

// offset returns a new register that is a parameter's bytes on from base.
func offset(base reg.Register, name string) reg.Register {
	r := simd.Copy(base)
	ADDQ(param(name), r)
	return r
}

// each emits a loop over the offsets of vectors below end, and then returns.
func each(label string, end Op, body func(x reg.Register)) {
	x := GP64()
	XORQ(x, x)
	Label(label)
	body(x)
	ADDQ(Imm(vector), x)
	CMPQ(x, end)
	JL(LabelRef(label))
	VZEROUPPER()
	RET()
}

// butterflies ends a function with a loop that gives body the twiddles of each
// offset. In most stages, the lanes of a vector all have the same one.
func (r precision) butterflies(factors planes, body func(x reg.Register, w number)) {
	loop := func(label string, fetch func(from Mem, w reg.VecVirtual)) {
		each(label, param("half"), func(x reg.Register) {
			at, w := simd.Copy(x), number{YMM(), YMM()}
			ANDQ(param("mask"), at)
			for i, base := range factors {
				fetch(Mem{Base: base, Index: at, Scale: 1}, w[i])
			}
			body(x, w)
		})
	}
	TESTQ(U32(vector/2), param("mask"))
	JNZ(LabelRef("early"))
	loop("same", func(from Mem, w reg.VecVirtual) { r.Broadcast(from, w) })

	Label("early")
	lanes, mask := simd.Repeat(0x0706050403020100), YMM()
	VPMOVZXBD(lanes.AsX(), lanes)
	VPBROADCASTD(param("mask"), mask)
	VPSRLD(Imm(2), mask, mask)
	VPAND(mask, lanes, lanes)
	loop("mixed", func(from Mem, w reg.VecVirtual) { VPERMPS(from, lanes, w) })
}

func (r precision) times(a, b number) number {
	c := number{YMM(), YMM()}
	r.Mul(b[0], a[0], c[0])
	r.mulSub(b[1], a[1], c[0])
	r.Mul(b[1], a[0], c[1])
	r.MulAdd(b[0], a[1], c[1])
	return c
}

func load(p planes, x reg.Register) number {
	v := number{YMM(), YMM()}
	for i, base := range p {
		VMOVDQU(Mem{Base: base, Index: x, Scale: 1}, v[i])
	}
	return v
}

func store(v number, p planes, x reg.Register) {
	for i, base := range p {
		VMOVDQU(v[i], Mem{Base: base, Index: x, Scale: 1})
	}
}

func (r precision) butterfly(a, b number) (sum, difference number) {
	sum, difference = number{YMM(), YMM()}, number{YMM(), YMM()}
	for i := range sum {
		r.Add(b[i], a[i], sum[i])
		r.Sub(b[i], a[i], difference[i])
	}
	return sum, difference
}

// back is the butterfly of an inverse transform.
func (r precision) back(a, b, w number) (sum, difference number) {
	// With the parts exchanged, the product is by the conjugate.
	b = r.times(number{b[1], b[0]}, w)
	return r.butterfly(a, number{b[1], b[0]})
}

// inPlace emits butterflies between the halves of to, each with its own twiddle.
func (r precision) inPlace(name string, butterfly func(a, b, w number) (number, number)) {
	first, _, factors := r.begin(name)
	second := planes{offset(first[0], "half"), offset(first[1], "half")}
	each("each", param("half"), func(x reg.Register) {
		a, b := butterfly(load(first, x), load(second, x), load(factors, x))
		store(a, first, x)
		store(b, second, x)
	})
}

// forward joins the halves of from, and interleaves the sums and differences.
func (r precision) forward(low, high simd.Instruction) {
	to, from, factors := r.begin("forward")
	second := planes{offset(from[0], "half"), offset(from[1], "half")}
	r.butterflies(factors, func(x reg.Register, w number) {
		even, odd := r.butterfly(load(from, x), load(second, x))
		odd = r.times(odd, w)
		for i, base := range to {
			a, b := YMM(), YMM()
			low(odd[i], even[i], a)
			high(odd[i], even[i], b)
			VINSERTF128(Imm(1), b.AsX(), a, even[i])
			VPERM2F128(Imm(0x31), b, a, odd[i])
			VMOVDQU(even[i], Mem{Base: base, Index: x, Scale: 2})
			VMOVDQU(odd[i], Mem{Base: base, Index: x, Scale: 2, Disp: vector})
		}
	})
}

// inverse undoes forward, but for a factor of 2.
func (r precision) inverse(evens, odds simd.Instruction) {
	to, from, factors := r.begin("inverse")
	second := planes{offset(to[0], "half"), offset(to[1], "half")}
	r.butterflies(factors, func(x reg.Register, w number) {
		even, odd := number{YMM(), YMM()}, number{YMM(), YMM()}
		for i, base := range from {
			halves := number{YMM(), YMM()}
			for h, v := range halves {
				at := Mem{Base: base, Index: x, Scale: 2, Disp: h * vector / 2}
				VMOVDQU(at, v.AsX())
				VINSERTF128(Imm(1), at.Offset(vector), v, v)
			}
			evens(halves[1], halves[0], even[i])
			odds(halves[1], halves[0], odd[i])
		}
		sum, difference := r.back(even, odd, w)
		store(sum, to, x)
		store(difference, second, x)
	})
}

func (r precision) multiply() {
	to, from, factors := r.begin("multiply")
	each("each", offset(simd.Param("half"), "half"), func(x reg.Register) {
		store(r.times(load(from, x), load(factors, x)), to, x)
	})
}
