// Command convolve generates the AVX2 code of convolve.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// These match kernels/convolve/convolve_amd64.go.
const vectors, tapBytes = 8, 16

func main() {
	weigh(simd.Single)
	weigh(simd.Double)
	widen("U8", 1, VPMOVZXBD)
	widen("I8", 1, VPMOVSXBD)
	widen("U16", 2, VPMOVZXWD)
	widen("I16", 2, VPMOVSXWD)
	narrow(8)
	narrow(16)
	Generate()
}

// weigh emits the sum of a list of taps, each an offset and then a weight.
func weigh(p simd.Precision) {
	p.Text("weigh", "func(sums *%s, window, taps *byte, count, chunks int)")
	out, window, nan := simd.Param("sums"), simd.Param("window"), simd.Repeat(p.NaN)
	simd.Loop("chunk", simd.Param("chunks"), func() {
		sums, tap, count := simd.Zeros(vectors), simd.Param("taps"), simd.Param("count")
		TESTQ(count, count)
		JZ(LabelRef("store"))
		simd.Loop("tap", count, func() {
			samples, weight := GP64(), YMM()
			MOVQ(Mem{Base: tap}, samples)
			ADDQ(window, samples)
			p.Broadcast(Mem{Base: tap, Disp: 8}, weight)
			for i, sum := range sums {
				if at := (Mem{Base: samples, Disp: i * simd.Vector}); p.Bits == 32 {
					p.MulAdd(at, weight, sum)
				} else {
					product := YMM()
					p.Mul(at, weight, product)
					p.Add(product, sum, sum)
				}
			}
			ADDQ(Imm(tapBytes), tap)
		})
		Label("store")
		for i, sum := range sums {
			p.Canonicalise(sum, nan)
			VMOVUPS(sum, Mem{Base: out, Disp: i * simd.Vector})
		}
		ADDQ(U32(vectors*simd.Vector), out)
		ADDQ(U32(vectors*simd.Vector), window)
	})
	VZEROUPPER()
	RET()
}

// widen emits the conversion of small integers to float64, eight at a time.
func widen(name string, size int, extend simd.Instruction) {
	TEXT("widen"+name, NOSPLIT, "func(dst *float64, src *byte, n int)")
	dst, src, n := simd.Param("dst"), simd.Param("src"), simd.Param("n")
	Label("eight")
	for half := range 2 {
		v := YMM()
		extend(Mem{Base: src, Disp: half * 4 * size}, v.AsX())
		VCVTDQ2PD(v.AsX(), v)
		VMOVUPD(v, Mem{Base: dst, Disp: half * simd.Vector})
	}
	ADDQ(Imm(uint64(8*size)), src)
	ADDQ(Imm(2*simd.Vector), dst)
	SUBQ(Imm(8), n)
	JG(LabelRef("eight"))
	VZEROUPPER()
	RET()
}

// narrow emits the conversion of float64 to the low bits of int32, eight at a
// time. A sum outside that range becomes -2^31, whose low bits are 0.
func narrow(bits int) {
	TEXT(fmt.Sprint("narrow", bits), NOSPLIT, "func(dst *byte, src *float64, eights int)")
	dst, src, low := simd.Param("dst"), simd.Param("src"), simd.Repeat((1<<bits-1)*(1<<32+1))
	simd.Loop("eight", simd.Param("eights"), func() {
		a, b := XMM(), XMM()
		for half, v := range []Op{a, b} {
			VCVTTPD2DQY(Mem{Base: src, Disp: half * simd.Vector}, v)
			VPAND(low.AsX(), v, v)
		}
		if VPACKUSDW(b, a, a); bits == 8 {
			VPACKUSWB(a, a, a)
			VMOVQ(a, Mem{Base: dst})
		} else {
			VMOVDQU(a, Mem{Base: dst})
		}
		ADDQ(Imm(2*simd.Vector), src)
		ADDQ(Imm(uint64(bits)), dst)
	})
	VZEROUPPER()
	RET()
}
