package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// pairs emits combine for packed rows of four vectors, two results at a time.
// The taps of both are nearly the same rows, which are then loaded once.
func (a arithmetic) pairs(name string) {
	const vectors, row = 4, 4 * vector
	TEXT(name, NOSPLIT, "func(to, from, record, table *byte, tableSize, recordSize, pairs int)")
	to, from, record, end := simd.Param("to"), simd.Param("from"), simd.Param("record"), simd.Param("table")
	ADDQ(param("tableSize"), end)
	simd.Loop("pair", simd.Param("pairs"), func() {
		var weights, ends [2]reg.Register
		tap, alone := simd.Copy(from), GP64()
		MOVLQSX(Mem{Base: record, Disp: 4}, alone)
		for i := range weights {
			advance := GP64()
			MOVLQSX(Mem{Base: record, Disp: 4}, advance)
			IMUL3Q(U32(row), advance, advance)
			ADDQ(advance, from)
			weights[i] = simd.Copy(record)
			ADDQ(Imm(recordHeader), weights[i])
			ADDQ(param("recordSize"), record)
			ends[i] = simd.Copy(record)
			CMPQ(record, end)
			CMOVQEQ(param("table"), record)
		}
		LEAQ(Mem{Base: weights[0], Index: alone, Scale: uint8(a.weightSize)}, alone)
		sums := [2][]reg.VecVirtual{simd.Zeros(vectors), simd.Zeros(vectors)}
		// until adds taps to some results, until the weights of the first of them reach a place.
		until := func(label string, place reg.Register, results ...int) {
			JMP(LabelRef(label + "Test"))
			Label(label)
			w := [2]reg.VecVirtual{YMM(), YMM()}
			for _, r := range results {
				a.broadcast(Mem{Base: weights[r]}, w[r])
				ADDQ(Imm(uint64(a.weightSize)), weights[r])
			}
			for i := range vectors {
				v := YMM()
				VMOVDQU(Mem{Base: tap, Disp: i * vector}, v)
				for _, r := range results {
					product := YMM()
					a.multiply(v, w[r], product)
					a.add(product, sums[r][i], sums[r][i])
				}
			}
			SUBQ(I8(-row), tap)
			Label(label + "Test")
			CMPQ(weights[results[0]], place)
			JNE(LabelRef(label))
		}
		until("first", alone, 0)
		until("both", ends[0], 0, 1)
		until("second", ends[1], 1)
		for i, sum := range append(sums[0], sums[1]...) {
			VMOVDQU(sum, Mem{Base: to, Disp: i * vector})
		}
		ADDQ(U32(2*row), to)
	})
	VZEROUPPER()
	RET()
}
