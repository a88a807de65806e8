// Command separable generates the AVX2 code of the separable filter.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const (
	vector       = simd.Vector
	recordHeader = 8
)

func main() {
	fixed := arithmetic{4, VPBROADCASTD, VPMULHRSW, VPSUBW}
	single := arithmetic{4, VBROADCASTSS, VMULPS, VADDPS}
	fixed.combine("combineFixed", 1, nil)
	fixed.combine("combineFixedU8", 2, toFixed)
	single.combine("combineSingle", 1, nil)
	single.combine("combineSingleU8", 4, toSingle(VPMOVZXBD))
	single.combine("combineSingleU16", 2, toSingle(VPMOVZXWD))
	double := arithmetic{8, VBROADCASTSD, VMULPD, VADDPD}
	double.combine("combineDouble", 1, nil)
	single.pairs("pairsSingle")
	double.pairs("pairsDouble")
	slide()
	conversions()
	Generate()
}

// An arithmetic is how one working type weighs and adds.
type arithmetic struct {
	weightSize               int
	broadcast, multiply, add simd.Instruction
}

// combine emits the routine that makes each row of to from the taps of the next
// record. Rows are written in order, in whole vectors. Given widen, the taps are
// samples, which grow so many times in size.
func (a arithmetic) combine(name string, growth int, widen func(Mem) reg.VecVirtual) {
	TEXT(name, NOSPLIT, "func(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)")
	to, from, record, step, end := simd.Param("to"), simd.Param("from"), simd.Param("record"), simd.Param("step"), simd.Param("table")
	rows, next := simd.Param("rows"), GP64()
	ADDQ(param("tableSize"), end)
	// sum makes n vectors.
	sum := func(label string, n int, to, from reg.Register) {
		sums, tap, weight, w := simd.Zeros(n), simd.Copy(from), GP64(), YMM()
		LEAQ(Mem{Base: record, Disp: recordHeader}, weight)
		Label(label)
		if a.broadcast(Mem{Base: weight}, w); widen != nil && n == 8 {
			PREFETCHT0(Mem{Base: tap, Disp: 2 * n * vector / growth}) // the processor cannot follow so many rows
		}
		for i, sum := range sums {
			product, at := YMM(), Mem{Base: tap, Disp: i * vector / growth}
			if widen == nil {
				a.multiply(at, w, product)
			} else {
				a.multiply(widen(at), w, product)
			}
			a.add(product, sum, sum)
		}
		ADDQ(step, tap)
		ADDQ(Imm(uint64(a.weightSize)), weight)
		CMPQ(weight, next)
		JNE(LabelRef(label))
		for i, sum := range sums {
			VMOVDQU(sum, Mem{Base: to, Disp: i * vector})
		}
	}
	eachRow := func(label string, body func()) {
		simd.Loop(label, rows, func() {
			MOVQ(record, next)
			ADDQ(param("recordSize"), next)
			body()
			advance := GP64()
			MOVLQSX(Mem{Base: record, Disp: 4}, advance)
			IMULQ(param("fromRow"), advance)
			ADDQ(advance, from)
			ADDQ(param("toRow"), to)
			CMPQ(next, end)
			CMOVQEQ(param("table"), next)
			MOVQ(next, record)
		})
		VZEROUPPER()
		RET()
	}
	if widen == nil { // transposed rows are short, and nearly all of these widths
		for _, n := range []int{4, 8} {
			CMPQ(param("width"), U32(n*vector))
			JNE(LabelRef(fmt.Sprint("not", n)))
			eachRow(fmt.Sprint("rowOf", n), func() { sum(fmt.Sprint("tapOf", n), n, to, from) })
			Label(fmt.Sprint("not", n))
		}
	}
	eachRow("row", func() {
		out, in, left := simd.Copy(to), simd.Copy(from), simd.Param("width")
		for _, n := range []int{8, 6, 4, 3, 2, 1} {
			this, after := fmt.Sprint("vectors", n), fmt.Sprint("after", n)
			Label(this)
			CMPQ(left, U32((n-1)*vector))
			JLE(LabelRef(after))
			sum(fmt.Sprint("tap", n), n, out, in)
			ADDQ(U32(n*vector), out)
			ADDQ(U32(n*vector/growth), in)
			SUBQ(U32(n*vector), left)
			if n == 8 {
				JG(LabelRef(this))
			}
			JLE(LabelRef("advance"))
			Label(after)
		}
		Label("advance")
	})
}

// param returns a parameter where it lies in memory.
func param(name string) Mem { return simd.Address(Param(name)) }
