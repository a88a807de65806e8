// Command composite generates the AVX2 code of blend.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// step is the bytes of samples that fill a vector once they are widened.
const step = 16

// Lanes are the instructions for lanes twice the size of a sample.
type lanes struct{ widen, broadcast, add, mul, shift, narrow simd.Instruction }

func main() {
	blend("blend8", lanes{VPMOVZXBW, VPBROADCASTW, VPADDW, VPMULLW, VPSRLW, VPACKUSWB})
	blend("blend16", lanes{VPMOVZXWD, VPBROADCASTD, VPADDD, VPMULLD, VPSRLD, VPACKUSDW})
	Generate()
}

// blend divides by M = 2^depth - 1 with no division: for n up to M², the nearest
// whole number to n/M is (v + v>>depth) >> depth, where v = n + 2^(depth-1).
func blend(name string, l lanes) {
	TEXT(name, NOSPLIT, "func(out, samples, alpha *byte, outStride, samplesStride, alphaStride, width, height, depth int)")
	out, samples, alpha := simd.Param("out"), simd.Param("samples"), simd.Param("alpha")
	outStride, samplesStride, alphaStride := simd.Param("outStride"), simd.Param("samplesStride"), simd.Param("alphaStride")
	spread := func(r reg.Register) reg.VecVirtual {
		v := YMM()
		VMOVQ(r, v.AsX())
		l.broadcast(v.AsX(), v)
		return v
	}
	bits, depth, power := simd.Param("depth"), XMM(), GP64()
	VMOVQ(bits, depth)
	XORQ(power, power)
	BTSQ(bits, power)
	less := simd.Copy(power)
	DECQ(less)
	SHRQ(Imm(1), power)
	full, half := spread(less), spread(power)

	mix := func(x reg.Register) reg.VecVirtual {
		at := func(row reg.Register) Mem { return Mem{Base: row, Index: x, Scale: 1} }
		a, v, under := YMM(), YMM(), YMM()
		l.widen(at(alpha), a)
		l.widen(at(samples), v)
		l.widen(at(out), under)
		l.mul(a, v, v)
		VPXOR(full, a, a)
		l.mul(a, under, under)
		l.add(half, v, v)
		l.add(under, v, v)
		l.shift(depth, v, under)
		l.add(under, v, v)
		l.shift(depth, v, v)
		VEXTRACTI128(Imm(1), v, under.AsX())
		l.narrow(under.AsX(), v.AsX(), v.AsX())
		return v
	}
	x, last := GP64(), simd.Param("width")
	SUBQ(Imm(step), last)
	simd.Loop("row", simd.Param("height"), func() {
		Comment("The last vector may overlap the one before, so it reads the canvas first.")
		end := mix(last)
		XORQ(x, x)
		JMP(LabelRef("test"))
		Label("vector")
		VMOVDQU(mix(x).AsX(), Mem{Base: out, Index: x, Scale: 1})
		ADDQ(Imm(step), x)
		Label("test")
		CMPQ(x, last)
		JL(LabelRef("vector"))
		VMOVDQU(end.AsX(), Mem{Base: out, Index: last, Scale: 1})
		ADDQ(outStride, out)
		ADDQ(samplesStride, samples)
		ADDQ(alphaStride, alpha)
	})
	VZEROUPPER()
	RET()
}
