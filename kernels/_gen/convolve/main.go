// Command convolve generates the AVX2 code of convolve.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// These match kernels/convolve/convolve_amd64.go.
const vectors, tapBytes = 4, 16

func main() {
	weigh(simd.Single)
	weigh(simd.Double)
	narrowFloat()
	narrowShort(8)
	narrowShort(16)
	narrowLong(32)
	narrowLong(64)
	Generate()
}

func param(name string) Mem { return simd.Address(Param(name)) }

// weigh emits the sums of two chunks at a time. Each walks the list of taps, an
// offset and then a weight, in order. Unaligned loads would bound the speed, so the
// chunk whose next sample comes first goes first, and a sample under both is loaded once.
func weigh(p simd.Precision) {
	TEXT(fmt.Sprint("weigh", p.Bits), NOSPLIT, "func(sums, window, taps, end *byte, sumsApart, windowApart, step, width int)")
	x, last, apart, end, nan := GP64(), simd.Param("width"), simd.Param("windowApart"), simd.Param("end"), simd.Repeat(p.NaN)
	SUBQ(param("step"), last)
	XORQ(x, x)
	Label("chunk")
	window, offsets := simd.Param("window"), [2]reg.Register{GP64(), GP64()}
	taps, sums := [2]reg.Register{simd.Param("taps"), simd.Param("taps")}, [2][]reg.VecVirtual{simd.Zeros(vectors), simd.Zeros(vectors)}
	ADDQ(x, window)
	add := func(chunks ...int) {
		at, weights := GP64(), [2]reg.VecVirtual{YMM(), YMM()}
		LEAQ(Mem{Base: window, Index: offsets[chunks[0]], Scale: 1}, at)
		for _, c := range chunks {
			p.Broadcast(Mem{Base: taps[c], Disp: 8}, weights[c])
			ADDQ(Imm(tapBytes), taps[c])
		}
		for i := range vectors {
			var samples Op = Mem{Base: at, Disp: i * simd.Vector}
			if v := YMM(); len(chunks) > 1 {
				VMOVUPS(samples, v)
				samples = v
			}
			for _, c := range chunks {
				addTerm(p, samples, weights[c], sums[c][i])
			}
		}
	}
	again := func(label string) {
		CMPQ(taps[0], end)
		JNE(LabelRef(label))
	}
	again("tap")
	JMP(LabelRef("rest"))
	Label("second")
	add(1)
	JMP(LabelRef("tap"))
	Label("first")
	add(0)
	again("tap")
	JMP(LabelRef("rest"))
	Label("tap")
	MOVQ(Mem{Base: taps[0]}, offsets[0])
	MOVQ(Mem{Base: taps[1]}, offsets[1])
	ADDQ(apart, offsets[1])
	CMPQ(offsets[0], offsets[1])
	JLT(LabelRef("first"))
	JGT(LabelRef("second"))
	add(0, 1)
	again("tap")
	Label("rest")
	CMPQ(taps[1], end)
	JEQ(LabelRef("store"))
	MOVQ(Mem{Base: taps[1]}, offsets[1])
	ADDQ(apart, offsets[1])
	add(1)
	JMP(LabelRef("rest"))

	Label("store")
	out := simd.Param("sums")
	ADDQ(x, out)
	for c, chunk := range sums {
		if c > 0 {
			ADDQ(param("sumsApart"), out)
		}
		for i, sum := range chunk {
			p.Canonicalise(sum, nan)
			VMOVUPS(sum, Mem{Base: out, Disp: i * simd.Vector})
		}
	}
	CMPQ(x, last)
	JEQ(LabelRef("done"))
	ADDQ(param("step"), x)
	CMPQ(x, last)
	CMOVQGT(last, x)
	JMP(LabelRef("chunk"))
	Label("done")
	VZEROUPPER()
	RET()
}

func addTerm(p simd.Precision, samples Op, weight, sum reg.VecVirtual) {
	if p.Bits == 32 {
		p.MulAdd(samples, weight, sum)
		return
	}
	product := YMM()
	p.Mul(samples, weight, product)
	p.Add(product, sum, sum)
}

// narrow starts a routine that converts at least 8 sums, and returns where the one at x goes
// from and to. The routine reports whether it could convert them all.
func narrow(name string, bits int) func(x reg.Register, i int) (from, to Mem) {
	TEXT("narrow"+name, NOSPLIT, "func(dst, src *byte, width int) bool")
	dst, src := simd.Param("dst"), simd.Param("src")
	MOVB(Imm(1), simd.Address(ReturnIndex(0)))
	return func(x reg.Register, i int) (from, to Mem) {
		return Mem{Base: src, Index: x, Scale: 8, Disp: 8 * i}, Mem{Base: dst, Index: x, Scale: uint8(bits / 8), Disp: bits / 8 * i}
	}
}

func narrowFloat() {
	at := narrow("Float", 32)
	simd.Across(8, func(x reg.Register) {
		for half := range 2 {
			from, to := at(x, 4*half)
			v := XMM()
			VCVTPD2PSY(from, v)
			VMOVUPS(v, to)
		}
	})
}

// narrowShort keeps the low bits of an int32. A sum outside that range becomes
// -2^31, whose low bits are 0.
func narrowShort(bits int) {
	at, low := narrow(fmt.Sprint(bits), bits), simd.Repeat((1<<bits-1)*(1<<32+1))
	simd.Across(8, func(x reg.Register) {
		a, b := XMM(), XMM()
		for half, v := range []Op{a, b} {
			from, _ := at(x, 4*half)
			VCVTTPD2DQY(from, v)
			VPAND(low.AsX(), v, v)
		}
		_, to := at(x, 0)
		if VPACKUSDW(b, a, a); bits == 8 {
			VPACKUSWB(a, a, a)
			VMOVQ(a, to)
		} else {
			VMOVDQU(a, to)
		}
	})
}

// narrowLong adds 1.5 × 2^52 to each whole part, which leaves it in the low bits.
// It gives up on a sum of 2^51 or more, which changes the exponent.
func narrowLong(bits int) {
	const towardZero = 0x0b
	at, offset, exponent := narrow(fmt.Sprint(bits), bits), simd.Repeat(0x4338<<48), simd.Repeat(0xfff<<52)
	simd.Across(4, func(x reg.Register) {
		from, to := at(x, 0)
		v, changed := YMM(), YMM()
		VROUNDPD(Imm(towardZero), from, v)
		VADDPD(offset, v, v)
		VPXOR(offset, v, changed)
		if VPSUBQ(offset, v, v); bits == 32 {
			VPSHUFD(Imm(0x08), v, v)
			VPERMQ(Imm(0x08), v, v)
			VMOVDQU(v.AsX(), to)
		} else {
			VMOVDQU(v, to)
		}
		VPTEST(exponent, changed)
		JZ(LabelRef("fits"))
		MOVB(Imm(0), simd.Address(ReturnIndex(0)))
		Label("fits")
	})
}
