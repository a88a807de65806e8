// Command separable generates the AVX2 code of the separable filter.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const (
	vector       = simd.Vector
	recordHeader = 8
)

func main() {
	combine("combineFixed", 4, VPBROADCASTD, VPMULHRSW, VPSUBW)
	combine("combineSingle", 4, VBROADCASTSS, VMULPS, VADDPS)
	combine("combineDouble", 8, VBROADCASTSD, VMULPD, VADDPD)
	conversions()
	transforms()
	Generate()
}

// combine emits the routine that makes each row of to from the taps of the next
// record. Rows are written in order, in whole vectors.
func combine(name string, weightSize int, broadcast, multiply, add simd.Instruction) {
	TEXT(name, NOSPLIT, "func(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)")
	to, from, record, step, end := simd.Param("to"), simd.Param("from"), simd.Param("record"), simd.Param("step"), simd.Param("table")
	ADDQ(param("tableSize"), end)
	simd.Loop("row", simd.Param("rows"), func() {
		x, next, left := GP64(), simd.Copy(record), simd.Param("width")
		XORQ(x, x)
		ADDQ(param("recordSize"), next)
		for _, n := range []int{8, 6, 4, 3, 2, 1} {
			this, after := fmt.Sprint("vectors", n), fmt.Sprint("after", n)
			Label(this)
			CMPQ(left, U32((n-1)*vector))
			JLE(LabelRef(after))
			sums := simd.Zeros(n)
			tap, weight, w, product := GP64(), GP64(), YMM(), YMM()
			LEAQ(Mem{Base: from, Index: x, Scale: 1}, tap)
			LEAQ(Mem{Base: record, Disp: recordHeader}, weight)
			Label("tap" + this)
			broadcast(Mem{Base: weight}, w)
			for i, sum := range sums {
				multiply(Mem{Base: tap, Disp: i * vector}, w, product)
				add(product, sum, sum)
			}
			ADDQ(step, tap)
			ADDQ(Imm(uint64(weightSize)), weight)
			CMPQ(weight, next)
			JNE(LabelRef("tap" + this))
			for i, sum := range sums {
				VMOVDQU(sum, Mem{Base: to, Index: x, Scale: 1, Disp: i * vector})
			}
			ADDQ(U32(n*vector), x)
			SUBQ(U32(n*vector), left)
			if n == 8 {
				JG(LabelRef(this))
			}
			JLE(LabelRef("advance"))
			Label(after)
		}
		Label("advance")
		MOVLQSX(Mem{Base: record, Disp: 4}, x)
		IMULQ(param("fromRow"), x)
		ADDQ(x, from)
		ADDQ(param("toRow"), to)
		CMPQ(next, end)
		CMOVQEQ(param("table"), next)
		MOVQ(next, record)
	})
	VZEROUPPER()
	RET()
}

// param returns a parameter where it lies in memory.
func param(name string) Mem {
	at, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return at.Addr
}
