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
	round(simd.Single)
	round(simd.Double)
	score()
	sift()
	Generate()
}

// nearest emits the search of a codebook for a group of rows, one in each lane.
// least comes in as infinity and index as -1. A lane of index repeats its int32.
func nearest(p simd.Precision) {
	p.Text("nearest", "func(least *%[1]s, index *int32, group, book *%[1]s, length, passes int)")
	leastAt, indexAt, code := Mem{Base: simd.Param("least")}, Mem{Base: simd.Param("index")}, GP32()
	XORL(code, code)
	var least [halves]reg.VecVirtual
	for h := range least {
		least[h] = YMM()
		VMOVUPS(leastAt.Offset(h*simd.Vector), least[h])
	}
	passes("length", p.Size(), func(sum, row, value reg.VecVirtual) {
		difference := YMM()
		p.Sub(value, row, difference)
		p.MulAdd(difference, difference, sum)
	}, p.Broadcast, func(sums []reg.VecVirtual) { keepLeast(p, least, sums, indexAt, code) })
	for h, v := range least {
		VMOVUPS(v, leastAt.Offset(h*simd.Vector))
	}
	VZEROUPPER()
	RET()
}

// passes emits the loops in which a group meets a book. The parameter named length
// counts a code's elements, of size bytes. finish takes the sums of each pass.
func passes(length string, size int, add func(sum, row, value reg.VecVirtual), broadcast simd.Instruction, finish func(sums []reg.VecVirtual)) {
	book, pitch, pitch3 := simd.Param("book"), simd.Param(length), GP64()
	IMUL3Q(Imm(uint64(size)), pitch, pitch)
	LEAQ(Mem{Base: pitch, Index: pitch, Scale: 2}, pitch3)
	simd.Loop("pass", simd.Param("passes"), func() {
		sums, group := simd.Zeros(codes*halves), simd.Param("group")
		simd.Loop("element", simd.Param(length), func() {
			rows := [halves]reg.VecVirtual{YMM(), YMM()}
			for h, v := range rows {
				VMOVUPS(Mem{Base: group, Disp: h * simd.Vector}, v)
			}
			for c, at := range [codes]Mem{{Base: book}, {Base: book, Index: pitch, Scale: 1}, {Base: book, Index: pitch, Scale: 2}, {Base: book, Index: pitch3, Scale: 1}} {
				value := YMM()
				broadcast(at, value)
				for h, v := range rows {
					add(sums[c*halves+h], v, value)
				}
			}
			ADDQ(Imm(halves*simd.Vector), group)
			ADDQ(Imm(uint64(size)), book)
		})
		ADDQ(pitch3, book)
		finish(sums)
	})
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
