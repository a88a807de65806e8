// Command matmul generates the AVX2 code of the matrix product.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// These match kernels/matmul/matmul_amd64.go.
const (
	rows, halves = 6, 2
	run          = 256
	strands      = 8
	line         = halves * simd.Vector
	panelBytes   = (run + 1) * line
)

const unroll = 4

func main() {
	multiply()
	pack()
	weave()
	Generate()
}

// pack emits the copying of rows into panels. The rows lie far apart, so the
// hardware would not prefetch them.
func pack() {
	const ahead = 4 // rows
	TEXT("pack", NOSPLIT, "func(panels, b *float32, stride, k, count int)")
	first, row, stride := simd.Param("panels"), simd.Param("b"), simd.Param("stride")
	SHLQ(Imm(2), stride)
	simd.Loop("row", simd.Param("k"), func() {
		to, from := GP64(), GP64()
		MOVQ(first, to)
		MOVQ(row, from)
		simd.Loop("panel", simd.Param("count"), func() {
			PREFETCHT0(Mem{Base: from, Index: stride, Scale: ahead})
			for h := range halves {
				v := YMM()
				VMOVUPS(Mem{Base: from, Disp: h * simd.Vector}, v)
				VMOVAPS(v, Mem{Base: to, Disp: h * simd.Vector})
			}
			ADDQ(Imm(line), from)
			ADDQ(U32(panelBytes), to)
		})
		ADDQ(Imm(line), first)
		ADDQ(stride, row)
	})
	VZEROUPPER()
	RET()
}

func multiply() {
	TEXT("multiply", NOSPLIT, "func(out, sums, a, b, next *float32, outStride, sumsStride, nextStride, k, count int)")
	out, sums, next, panel := simd.Param("out"), simd.Param("sums"), simd.Param("next"), simd.Param("b")
	simd.Loop("panel", simd.Param("count"), func() {
		eachRow(sums, "sumsStride", func(_ int, at Mem) {
			PREFETCHT0(at.Offset(line - 1))
		})
		eachRow(next, "nextStride", func(_ int, at Mem) { PREFETCHT1(at) })
		block := sumRun(panel)
		nan := simd.Repeat(simd.Single.NaN)
		eachRow(sums, "sumsStride", func(y int, at Mem) {
			for h, v := range block[y*halves:][:halves] {
				VADDPS(at.Offset(h*simd.Vector), v, v)
				simd.Single.Canonicalise(v, nan)
			}
		})
		eachRow(out, "outStride", func(y int, at Mem) {
			for h, v := range block[y*halves:][:halves] {
				VMOVUPS(v, at.Offset(h*simd.Vector))
			}
		})
		for _, r := range []reg.Register{out, sums, next} {
			ADDQ(Imm(line), r)
		}
		ADDQ(U32(panelBytes), panel)
	})
	VZEROUPPER()
	RET()
}

// eachRow visits the rows of a block, whose stride is a parameter.
func eachRow(first reg.Register, stride string, visit func(y int, at Mem)) {
	row, step := GP64(), simd.Param(stride)
	MOVQ(first, row)
	for y := range rows {
		if y > 0 {
			LEAQ(Mem{Base: row, Index: step, Scale: 4}, row)
		}
		visit(y, Mem{Base: row})
	}
}

// sumRun returns the product of the rows of a and one panel.
func sumRun(panel reg.Register) []reg.VecVirtual {
	block, a, b, left := simd.Zeros(rows*halves), simd.Param("a"), GP64(), simd.Param("k")
	MOVQ(panel, b)
	steps := func(label string, n int) {
		CMPQ(left, Imm(uint64(n)))
		JL(LabelRef(label + "_done"))
		Label(label)
		for i := range n {
			PREFETCHT0(Mem{Base: b, Disp: (i + 8) * line})
			columns := [halves]reg.VecVirtual{YMM(), YMM()}
			for h, v := range columns {
				VMOVAPS(Mem{Base: b, Disp: i*line + h*simd.Vector}, v)
			}
			for y := range rows {
				value := YMM()
				VBROADCASTSS(Mem{Base: a, Disp: (y*run + i) * 4}, value)
				for h, v := range columns {
					VFMADD231PS(v, value, block[y*halves+h])
				}
			}
		}
		ADDQ(Imm(uint64(4*n)), a)
		ADDQ(U32(n*line), b)
		SUBQ(Imm(uint64(n)), left)
		CMPQ(left, Imm(uint64(n)))
		JGE(LabelRef(label))
		Label(label + "_done")
	}
	steps("unrolled", unroll)
	steps("single", 1)
	return block
}

// weave emits the sums of groups of strands, which hide each other's latency.
func weave() {
	TEXT("weave", NOSPLIT, "func(sums, a, b *float32, sumsApart, aApart, bApart, bStride, k, groups int)")
	param := func(name string) Mem { return simd.Address(Param(name)) }
	sums, first, nan := simd.Param("sums"), simd.Param("a"), simd.Repeat(simd.Single.NaN)
	aApart, bApart := simd.Param("aApart"), simd.Param("bApart")
	aThrice, bThrice := GP64(), GP64()
	LEAQ(Mem{Base: aApart, Index: aApart, Scale: 2}, aThrice)
	LEAQ(Mem{Base: bApart, Index: bApart, Scale: 2}, bThrice)
	four := func(base, apart, thrice reg.Register) []Mem {
		return []Mem{{Base: base}, {Base: base, Index: apart, Scale: 1}, {Base: base, Index: apart, Scale: 2}, {Base: base, Index: thrice, Scale: 1}}
	}
	simd.Loop("group", simd.Param("groups"), func() {
		runs := simd.Zeros(strands)
		a, b := [...]reg.Register{simd.Copy(first), GP64()}, [...]reg.Register{simd.Param("b"), GP64()}
		LEAQ(Mem{Base: a[0], Index: aApart, Scale: 4}, a[1])
		LEAQ(Mem{Base: b[0], Index: bApart, Scale: 4}, b[1])
		simd.Loop("step", simd.Param("k"), func() {
			for i, v := range runs {
				value := YMM()
				VBROADCASTSS(four(a[i/4], aApart, aThrice)[i%4], value)
				VFMADD231PS(four(b[i/4], bApart, bThrice)[i%4], value, v)
			}
			for h := range a {
				ADDQ(Imm(4), a[h])
				ADDQ(param("bStride"), b[h])
			}
		})
		for _, v := range runs {
			VADDPS(Mem{Base: sums}, v, v)
			simd.Single.Canonicalise(v, nan)
			VMOVUPS(v, Mem{Base: sums})
			ADDQ(param("sumsApart"), sums)
		}
		LEAQ(Mem{Base: first, Index: aApart, Scale: strands}, first)
	})
	VZEROUPPER()
	RET()
}
