package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileSize is the size of package motion's type tile.
const tileSize = 16

// moved is set in the rank of every candidate but the zero vector.
const moved = 1 << 30

// member returns a field of one of package motion's types, by its name in go_asm.h.
func member(base reg.Register, name string) Mem { return Mem{Base: base, Symbol: Symbol{Name: name}} }

// get loads a quadword.
func get(m Mem) reg.GPVirtual {
	r := GP64()
	MOVQ(m, r)
	return r
}

// A state is the batch that a step works on, and its current block.
type state struct{ batch, block reg.Register }

func (s state) shared(field string) Mem { return member(s.batch, "batch_"+field) }

func (s state) own(field string) Mem { return member(s.block, "block_"+field) }

// locate returns the block's part of a row whose columns are the given bytes apart.
func (s state) locate(row string, apart int) reg.GPVirtual {
	p := GP64()
	IMUL3Q(U32(apart), s.own("col"), p)
	ADDQ(s.shared(row), p)
	return p
}

// tile returns the address of the tile whose index is at m.
func (s state) tile(m Mem) reg.GPVirtual {
	t := GP64()
	MOVWLZX(m, t.As32())
	SHLL(U8(log2(tileSize)), t.As32())
	ADDQ(s.shared("table"), t)
	return t
}

// limit returns in every word the greatest bound with which a candidate may beat
// the block's best key. Only the zero vector wins every tie.
func (s state) limit() vec {
	limit, most := get(s.own("best")), GP64()
	SUBQ(U32(moved), limit)
	SHRQ(U8(32), limit)
	ADDQ(s.shared("loss"), limit)
	SHRXQ(get(s.shared("scale")), limit, limit)
	MOVL(U32(0xfffe), most.As32())
	keepLeast(limit, most)
	return words(limit)
}

// step emits a routine that runs body on each block of a batch whose field
// named when is not 0.
func step(name, when, doc string, body func(s state)) {
	TEXT(name, NOSPLIT, "func(b *byte)")
	declare(name, "func(b *batch)", doc)
	s := state{arg("b"), GP64()}
	left := AllocLocal(8)
	MOVQ(get(s.shared("n")), left)
	LEAQ(s.shared("blocks"), s.block)
	repeat("block", left, func() {
		CMPQ(s.own(when), U8(0))
		JEQ(LabelRef("next"))
		body(s)
		Label("next")
		LEAQ(s.own("_size"), s.block)
	})
	end()
}

// keepLeast sets best to the lesser of key and itself.
func keepLeast(best, key reg.Register) {
	CMPQ(key, best)
	CMOVQCS(key, best)
}
