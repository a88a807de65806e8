// Command residual generates the AVX2 code of subtract and add.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An instruction works on whole vectors, lane by lane.
type instruction func(operands ...Op)

func main() {
	sheet("subtract8", VPSUBB, VPADDB)
	sheet("subtract16", VPSUBW, VPADDW)
	sheet("add8", VPADDB, VPADDB)
	sheet("add16", VPADDW, VPADDW)
	Generate()
}

// sheet emits out = (combine(a, b) + grey) & mask over rows of width bytes.
func sheet(name string, combine, add instruction) {
	TEXT(name, NOSPLIT, "func(out, a, b *byte, outStride, aStride, bStride, width, height int, grey, mask uint32)")
	param := func(name string) reg.Register { return Load(Param(name), GP64()) }
	broadcast := func(name string) reg.VecVirtual {
		v := YMM()
		VMOVD(Load(Param(name), GP32()), v.AsX())
		VPBROADCASTD(v.AsX(), v)
		return v
	}
	out, a, b, width, height := param("out"), param("a"), param("b"), param("width"), param("height")
	outStride, aStride, bStride := param("outStride"), param("aStride"), param("bStride")
	grey, mask := broadcast("grey"), broadcast("mask")

	x := GP64()
	at := func(row reg.Register) Mem { return Mem{Base: row, Index: x, Scale: 1} }
	compute := func() reg.VecVirtual {
		v := YMM()
		VMOVDQU(at(a), v)
		combine(at(b), v, v)
		add(grey, v, v)
		VPAND(mask, v, v)
		return v
	}
	eachRow := func(label string, row func()) {
		Label(label)
		XORQ(x, x)
		row()
		ADDQ(outStride, out)
		ADDQ(aStride, a)
		ADDQ(bStride, b)
		DECQ(height)
		JNZ(LabelRef(label))
		VZEROUPPER()
		RET()
	}

	last := GP64()
	MOVQ(width, last)
	SUBQ(Imm(32), last)
	JL(LabelRef("narrow"))
	eachRow("wide", func() {
		Label("vector")
		VMOVDQU(compute(), at(out))
		ADDQ(Imm(32), x)
		CMPQ(x, last)
		JL(LabelRef("vector"))
		Comment("The last vector ends with the row, and may overlap the one before.")
		MOVQ(last, x)
		VMOVDQU(compute(), at(out))
	})
	eachRow("narrow", func() {
		Comment("Read into the slack, and store one piece for each bit of the width.")
		v := compute()
		for n := 16; n >= 1; n /= 2 {
			skip := fmt.Sprintf("no%d", n)
			TESTQ(U32(n), width)
			JZ(LabelRef(skip))
			storeAndShift(v, n, at(out))
			ADDQ(Imm(uint64(n)), x)
			Label(skip)
		}
	})
}

// storeAndShift stores the low n bytes of v, and moves the next ones down.
func storeAndShift(v reg.VecVirtual, n int, to Mem) {
	low := v.AsX()
	switch n {
	case 16:
		VMOVDQU(low, to)
		VEXTRACTI128(Imm(1), v, low)
		return
	case 8:
		VMOVQ(low, to)
	case 4:
		VMOVD(low, to)
	case 2:
		VPEXTRW(Imm(0), low, to)
	case 1:
		VPEXTRB(Imm(0), low, to)
		return
	}
	VPSRLDQ(Imm(uint64(n)), low, low)
}
