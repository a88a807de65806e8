// Command move generates the AVX2 code that reverses, thins and transposes samples.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An instruction works on whole vectors.
type instruction func(operands ...Op)

// strip matches host/move. A transpose asks for the next strip's lines as it writes this one's.
const strip = 128

func main() {
	for loads := 1; loads <= 4; loads++ {
		pick(loads)
	}
	transpose(1, VPUNPCKLBW, VPUNPCKHBW)
	transpose(2, VPUNPCKLWD, VPUNPCKHWD)
	transpose(4, VPUNPCKLDQ, VPUNPCKHDQ)
	transpose(8, VPUNPCKLQDQ, VPUNPCKHQDQ)
	Generate()
}

func param(name string) reg.Register { return Load(Param(name), GP64()) }

// pair loads 16 bytes from each of two places.
func pair(low, high Mem) reg.VecVirtual {
	v := YMM()
	VMOVDQU(low, v.AsX())
	VINSERTI128(Imm(1), high, v, v)
	return v
}

// repeat runs a body count times.
func repeat(count reg.Register, body func()) {
	Label("loop")
	body()
	DECQ(count)
	JNZ(LabelRef("loop"))
	VZEROUPPER()
	RET()
}

// pick makes each 16 bytes of a row by shuffling some consecutive loads.
func pick(loads int) {
	TEXT(fmt.Sprint("pick", loads), NOSPLIT, "func(to, from, masks *byte, advance, vectors int)")
	to, from, table, advance := param("to"), param("from"), param("masks"), param("advance")
	masks := make([]reg.VecVirtual, loads)
	for i := range masks {
		masks[i] = YMM()
		VBROADCASTI128(Mem{Base: table, Disp: 16 * i}, masks[i])
	}
	repeat(param("vectors"), func() {
		var all reg.VecVirtual
		for i, mask := range masks {
			v := pair(Mem{Base: from, Disp: 16 * i}, Mem{Base: from, Index: advance, Scale: 1, Disp: 16 * i})
			if VPSHUFB(mask, v, v); i > 0 {
				VPOR(all, v, v)
			}
			all = v
		}
		VMOVDQU(all, Mem{Base: to})
		ADDQ(Imm(32), to)
		LEAQ(Mem{Base: from, Index: advance, Scale: 2}, from)
	})
}

// transpose turns a row of blocks that are 16 bytes wide. A vector takes a row
// from each half of a block. A block of bytes is square, so a vector ends with two
// rows of the result. Others are twice as tall, and it ends with one.
func transpose(size int, low, high instruction) {
	TEXT(fmt.Sprint("transpose", size), NOSPLIT, "func(to, from *byte, toRow, step, blocks int)")
	to, from, toRow, step, half := param("to"), param("from"), param("toRow"), param("step"), GP64()
	rows := make([]reg.VecVirtual, 16/max(size, 2))
	IMUL3Q(Imm(uint64(len(rows))), step, half)
	repeat(param("blocks"), func() {
		for i := range rows {
			rows[i] = pair(Mem{Base: from}, Mem{Base: from, Index: half, Scale: 1})
			ADDQ(step, from)
		}
		ADDQ(half, from)
		for n := len(rows); n > 1; n /= 2 {
			var next []reg.VecVirtual
			for i, a := range rows[:len(rows)/2] {
				b, first := rows[i+len(rows)/2], YMM()
				low(b, a, first)
				high(b, a, a)
				next = append(next, first, a)
			}
			rows = next
		}
		at := GP64()
		MOVQ(to, at)
		for _, v := range rows {
			PREFETCHT0(Mem{Base: at, Disp: strip * size})
			if size > 1 {
				VMOVDQU(v, Mem{Base: at})
				ADDQ(toRow, at)
				continue
			}
			PREFETCHT0(Mem{Base: at, Index: toRow, Scale: 1, Disp: strip})
			VPERMQ(Imm(0xd8), v, v)
			VMOVDQU(v.AsX(), Mem{Base: at})
			VEXTRACTI128(Imm(1), v, Mem{Base: at, Index: toRow, Scale: 1})
			LEAQ(Mem{Base: at, Index: toRow, Scale: 2}, at)
		}
		ADDQ(Imm(uint64(2*len(rows)*size)), to)
	})
}
