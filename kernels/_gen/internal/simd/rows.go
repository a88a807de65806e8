package simd

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Spread returns a vector that holds a 32-bit parameter in every lane.
func Spread(name string) reg.VecVirtual {
	v := build.YMM()
	build.VBROADCASTSS(Address(build.Param(name)), v)
	return v
}

// Copy returns a new register with 64 bits from an operand.
func Copy(from operand.Op) reg.GPVirtual {
	r := build.GP64()
	build.MOVQ(from, r)
	return r
}

// Across ends a function with a loop that runs body at each x below the
// parameter width, step apart. The width is at least one step. The last step
// ends with the row, and so may overlap the one before.
func Across(step int, body func(x reg.Register)) {
	x, last := build.GP64(), Param("width")
	build.SUBQ(operand.U32(step), last)
	build.XORQ(x, x)
	build.Label("across")
	body(x)
	build.CMPQ(x, last)
	build.JEQ(operand.LabelRef("done"))
	build.ADDQ(operand.U32(step), x)
	build.CMPQ(x, last)
	build.CMOVQGT(last, x)
	build.JMP(operand.LabelRef("across"))
	build.Label("done")
	build.VZEROUPPER()
	build.RET()
}
