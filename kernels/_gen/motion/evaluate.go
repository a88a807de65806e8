package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tiles emits the step that evaluates whole tiles.
func (s shape) tiles() {
	step(s.name("tiles"), "whole", "evaluates each block's whole tiles.", func(b state) {
		e := tileLoop{s, b, b.locate("new", s.block*s.unit()), b.locate("old", s.block*s.unit()),
			get(b.own("tiles")), address(AllocLocal(5 * 32).Offset(31))}
		ANDQ(I8(-32), e.columns)
		if s.oneChunk() {
			e.small()
		} else {
			e.large()
		}
	})
}

// A tileLoop emits the loop over one block's whole tiles, which counts them down.
type tileLoop struct {
	shape
	state         state
	new, old      reg.Register
	list, columns reg.Register // columns points to room for four reduced columns
}

// next returns the next tile of the list, and the address of its first candidate.
func (e tileLoop) next() (tile, old reg.GPVirtual) {
	tile, old = e.state.tile(at(e.list, 0)), GP64()
	ADDQ(U8(2), e.list)
	MOVL(member(tile, "tile_rank"), old.As32())
	LEAQ(indexed(e.old, old, 1).Offset(-moved), old)
	return tile, old
}

// large takes blocks of several chunks.
func (e tileLoop) large() {
	repeat("tile", e.state.own("whole"), func() {
		tile, old := e.next()
		part := clone(e.new)
		for dx := range 4 {
			VMOVDQA(splat(0), at(e.columns, 32*dx))
		}
		e.eachChunk([]reg.GPVirtual{part, old}, func() {
			chunk := e.loadChunk(part)
			for dx := range 4 {
				v := e.column(chunk, at(old, dx*e.unit()), func() {})
				VPADDD(at(e.columns, 32*dx), v, v)
				VMOVDQA(v, at(e.columns, 32*dx))
			}
		})
		for _, step := range e.judge(tile) {
			step()
		}
	})
}

// small takes blocks of one chunk. A long chain of dependent instructions at
// either end of a turn would stall the processor. So each tile is looked up a
// turn early, and judged in steps among the rows of the next.
func (e tileLoop) small() {
	chunk, n, last := e.loadChunk(e.new), get(e.state.own("whole")), GP64()
	tile, old := e.next()
	compare := func(between []func()) {
		here, from := clone(tile), clone(old)
		nextTile, nextOld := e.next()
		MOVQ(nextTile, tile)
		MOVQ(nextOld, old)
		for dx := range 4 {
			VMOVDQA(e.column(chunk, at(from, dx*e.unit()), func() {
				if between != nil {
					between[dx]()
				}
			}), at(e.columns, 32*dx))
		}
		MOVQ(here, last)
	}
	compare(nil)
	DECQ(n)
	JZ(LabelRef("done"))
	repeat("tile", n, func() { compare(e.judge(last)) })
	Label("done")
	for _, step := range e.judge(last) {
		step()
	}
	MOVQ(n, e.state.own("whole"))
}

// judge returns four steps that lower the best key to the least of a tile, given
// its reduced columns in memory. Step i reads no column before column i.
func (e tileLoop) judge(tile reg.Register) []func() {
	var lanes reg.Register
	var least vec
	// two returns 16 × cost + number for each candidate of two columns.
	two := func(half int) vec {
		v, crossed, next := YMM(), YMM(), at(e.columns, 64*half+32)
		VMOVDQA(at(e.columns, 64*half), v)
		VPERM2I128(U8(0x21), next, v, crossed)
		VPBLENDD(U8(0xf0), next, v, v)
		VPADDD(crossed, v, v)
		if e.inWords() {
			widen(v)
		}
		if e.bias() != 0 {
			VPADDD(splat(e.bias()), v, v)
		}
		VPOR(member(lanes, "lanes_keys").Offset(32*half), v, v)
		return v
	}
	shuffle := func(how, from, to Op) { VPSHUFD(how, from, to) }
	halve := func(move func(how, from, to Op), how U8, from reg.Register) {
		other := XMM()
		move(how, from, other)
		VPMINUD(other, least.AsX(), least.AsX())
	}
	return []func(){
		func() { lanes = get(member(tile, "tile_lanes")); least = two(0) },
		func() { VPMINUD(two(1), least, least) },
		func() { halve(VEXTRACTI128, 1, least); halve(shuffle, 0x4e, least.AsX()) },
		func() {
			halve(shuffle, 0xb1, least.AsX())
			key, rank := GP64(), GP64()
			VMOVD(least.AsX(), key.As32())
			MOVL(key.As32(), rank.As32())
			ANDL(U8(15), rank.As32())
			MOVL(member(lanes, "lanes_ranks").Idx(rank, 4), rank.As32())
			ADDL(member(tile, "tile_rank"), rank.As32())
			SHRL(U8(4), key.As32())
			SHLQ(U8(32), key)
			ORQ(rank, key)
			keepLeast(key, get(e.state.own("best")))
			MOVQ(key, e.state.own("best"))
		},
	}
}

// points emits the step that evaluates single candidates, four at a time. As in
// small, a block of one chunk has each four judged among the rows of the next.
func (s shape) points() {
	step(s.name("points"), "single", "evaluates each block's single candidates.", func(b state) {
		new, origin := b.locate("new", s.block*s.unit()), b.locate("old", s.block*s.unit())
		ranks, n, least, last, flag := get(b.own("ranks")), get(b.own("single")), YMM(), YMM(), GP32()
		VPBROADCASTQ(b.own("best"), least)
		MOVL(U32(moved), flag)
		next := func() []reg.GPVirtual {
			olds := []reg.GPVirtual{GP64(), GP64(), GP64(), GP64()}
			for i, old := range olds {
				ANDNL(at(ranks, 4*i), flag, old.As32())
				ADDQ(origin, old)
			}
			ADDQ(U8(16), ranks)
			return olds
		}
		// judge lowers least to the keys of the reduced totals in last.
		judge := func(ranks Mem) {
			other := YMM()
			VPERM2I128(U8(1), last, last, other)
			VPADDD(other, last, last)
			if s.inWords() {
				widen(last)
			}
			if s.bias() != 0 {
				VPADDD(splat(s.bias()), last, last)
			}
			VPSRLD(U8(4), last, last)
			VBROADCASTI128(ranks, other)
			VSHUFPD(U8(0b1100), last, other, last)
			VPSHUFD(U8(0b11011000), last, last)
			minKeys(last, least, other)
		}
		if s.oneChunk() {
			chunk := s.loadChunk(new)
			VMOVDQA(s.scattered(chunk, next(), func() {}), last)
			SUBQ(U8(4), n)
			JLE(LabelRef("done"))
			Label("four")
			VMOVDQA(s.scattered(chunk, next(), func() { judge(at(ranks, -32)) }), last)
			SUBQ(U8(4), n)
			JGT(LabelRef("four"))
			Label("done")
			judge(at(ranks, -16))
		} else {
			Label("four")
			olds, part := next(), clone(new)
			VPXOR(last, last, last)
			s.eachChunk(append(olds, part), func() { VPADDD(s.scattered(s.loadChunk(part), olds, func() {}), last, last) })
			judge(at(ranks, -16))
			SUBQ(U8(4), n)
			JGT(LabelRef("four"))
		}
		other := XMM()
		VEXTRACTI128(U8(1), least, other)
		minKeys(other, least.AsX(), XMM())
		VPSHUFD(U8(0x4e), least.AsX(), other)
		minKeys(other, least.AsX(), XMM())
		VMOVQ(least.AsX(), b.own("best"))
		MOVQ(U32(0), b.own("single"))
	})
}

// minKeys sets each quadword of dst to the lesser of itself and that of v.
func minKeys(v, dst, spare reg.Register) {
	VPCMPGTQ(v, dst, spare)
	VBLENDVPD(spare, v, dst, dst)
}
