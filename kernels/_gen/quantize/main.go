// Command quantize generates the AVX2 code of nearest_code.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// A pass measures two vectors of rows against four codes. Its eight sums are
// enough to hide the latency of a multiply-add.
const halves, codes = 2, 4

func main() {
	nearest(simd.Single)
	nearest(simd.Double)
	Generate()
}

// nearest emits the search of a codebook for a group of rows, one in each lane.
// least comes in as infinity and index as -1. A lane of index repeats its int32.
func nearest(p simd.Precision) {
	p.Text("nearest", "func(least *%[1]s, index *int32, group, book *%[1]s, length, passes int)")
	leastAt, indexAt, book := Mem{Base: simd.Param("least")}, Mem{Base: simd.Param("index")}, simd.Param("book")
	pitch, pitch3, code := simd.Param("length"), GP64(), GP32()
	IMUL3Q(Imm(uint64(p.Size())), pitch, pitch)
	LEAQ(Mem{Base: pitch, Index: pitch, Scale: 2}, pitch3)
	XORL(code, code)
	var least [halves]reg.VecVirtual
	for h := range least {
		least[h] = YMM()
		VMOVUPS(leastAt.Offset(h*simd.Vector), least[h])
	}
	simd.Loop("pass", simd.Param("passes"), func() {
		sums, group := simd.Zeros(codes*halves), simd.Param("group")
		simd.Loop("element", simd.Param("length"), func() {
			rows := [halves]reg.VecVirtual{YMM(), YMM()}
			for h, v := range rows {
				VMOVUPS(Mem{Base: group, Disp: h * simd.Vector}, v)
			}
			for c, at := range [codes]Mem{{Base: book}, {Base: book, Index: pitch, Scale: 1}, {Base: book, Index: pitch, Scale: 2}, {Base: book, Index: pitch3, Scale: 1}} {
				value := YMM()
				p.Broadcast(at, value)
				for h, v := range rows {
					difference := YMM()
					p.Sub(value, v, difference)
					p.MulAdd(difference, difference, sums[c*halves+h])
				}
			}
			ADDQ(Imm(halves*simd.Vector), group)
			ADDQ(Imm(uint64(p.Size())), book)
		})
		ADDQ(pitch3, book)
		keepLeast(p, least, sums, indexAt, code)
	})
	for h, v := range least {
		VMOVUPS(v, leastAt.Offset(h*simd.Vector))
	}
	VZEROUPPER()
	RET()
}

// keepLeast takes the sums of a pass in order, and counts its codes.
func keepLeast(p simd.Precision, least [halves]reg.VecVirtual, sums []reg.VecVirtual, indexAt Mem, code reg.Register) {
	const less = 1
	index := [halves]reg.VecVirtual{YMM(), YMM()}
	for h, v := range index {
		VMOVUPS(indexAt.Offset(h*simd.Vector), v)
	}
	for c := range codes {
		number := YMM()
		VMOVD(code, number.AsX())
		VPBROADCASTD(number.AsX(), number)
		INCL(code)
		for h := range halves {
			sum, nearer := sums[c*halves+h], YMM()
			p.Compare(Imm(less), least[h], sum, nearer)
			p.Min(least[h], sum, least[h]) // for a NaN, this keeps the old value
			VBLENDVPS(nearer, number, index[h], index[h])
		}
	}
	for h, v := range index {
		VMOVUPS(v, indexAt.Offset(h*simd.Vector))
	}
}
