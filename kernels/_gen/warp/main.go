// Command warp generates the AVX2 code that predicts a cell and mixes its predictions.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

// These mirror kernels/warp.
const (
	table = `t *struct {
		pick [2][32]byte; bias, most, upper [32]byte; half, last [32]byte; trust [32]byte
		across [16][2]uint32; down [16][4]uint32; weights [4][1024]byte
		doubt, unused, width, height int
	}`
	// A sheet of values or of weights is cut into strips, each of which has its rows in turn.
	rowBytes, stripBytes, sheetBytes = 16, 256, 1024
)

// A depth is the code for one size of sample.
type depth struct {
	size          int
	dot, add, sub simd.Instruction
	table         gotypes.Component
}

func main() {
	for _, d := range []depth{{size: 1, dot: VPMADDUBSW, add: VPADDW, sub: VPSUBW}, {size: 2, dot: VPMADDWD, add: VPADDD, sub: VPSUBD}} {
		d.predict()
		d.mix("overlap", d.overlap)
		d.mix("arbitrate", d.arbitrate)
	}
	Generate()
}

func (d *depth) text(name, parameters string) {
	TEXT(fmt.Sprint(name, 8*d.size), NOSPLIT, "func("+table+", "+parameters+")")
	d.table = Dereference(Param("t"))
}

// constant returns the address of an array of the table.
func (d *depth) constant(name string, index ...int) Mem {
	c := d.table.Field(name)
	for _, i := range index {
		c = c.Index(i)
	}
	return simd.Address(c)
}
