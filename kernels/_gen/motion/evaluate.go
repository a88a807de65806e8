package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileAt returns the address of the tile whose index is at m.
func tileAt(tiles reg.Register, m Mem) reg.GPVirtual {
	t := GP64()
	MOVWLZX(m, t.As32())
	SHLL(U8(log2(tileSize)), t.As32())
	ADDQ(tiles, t)
	return t
}

// field loads a field of a tile.
func field(tile reg.Register, offset int) reg.GPVirtual {
	r := GP64()
	if offset == tileLanes {
		MOVQ(at(tile, offset), r)
	} else {
		MOVL(at(tile, offset), r.As32())
	}
	return r
}

// keepLeast sets best to the lesser of key and itself.
func keepLeast(best, key reg.Register) {
	CMPQ(key, best)
	CMOVQCS(key, best)
}

// tiles emits the routine that evaluates whole tiles.
func (s shape) tiles() {
	begin(s.name("tiles"), "func(new, old *byte, tiles *uint32, list *uint16, n int, best uint64) uint64",
		"returns the least of best and the keys of n listed tiles, for n > 0.")
	new, tiles, list, best := arg("new"), arg("tiles"), arg("list"), arg("best")
	columns := address(AllocLocal(5 * 32).Offset(31))
	ANDQ(I8(-32), columns)
	locate := func() (tile, old reg.GPVirtual) {
		tile = tileAt(tiles, at(list, 0))
		ADDQ(U8(2), list)
		old = field(tile, tileRank)
		ADDQ(arg("old"), old)
		return tile, old
	}
	column := func(chunk []vec, old reg.Register, dx int) vec { return s.column(chunk, at(old, dx*s.unit()-1)) }

	if !s.oneChunk() {
		repeat("tile", arg("n"), func() {
			tile, old := locate()
			part := clone(new)
			for dx := range 4 {
				VMOVDQA(splat(0), at(columns, 32*dx))
			}
			s.eachChunk([]reg.GPVirtual{part, old}, func() {
				chunk := s.loadChunk(part)
				for dx := range 4 {
					v := column(chunk, old, dx)
					VPADDD(at(columns, 32*dx), v, v)
					VMOVDQA(v, at(columns, 32*dx))
				}
			})
			for _, step := range s.judge(tile, columns, best) {
				step()
			}
		})
		end(best)
		return
	}

	// Judging a tile is a long chain of dependent instructions, which would
	// stall the processor. So its steps go between the columns of the next tile.
	chunk, n, last := s.loadChunk(new), arg("n"), GP64()
	compare := func(between []func()) {
		tile, old := locate()
		for dx := range 4 {
			if between != nil {
				between[dx]()
			}
			VMOVDQA(column(chunk, old, dx), at(columns, 32*dx))
		}
		MOVQ(tile, last)
	}
	compare(nil)
	DECQ(n)
	JZ(LabelRef("done"))
	repeat("tile", n, func() { compare(s.judge(last, columns, best)) })
	Label("done")
	for _, step := range s.judge(last, columns, best) {
		step()
	}
	end(best)
}

// judge returns four steps that lower best to the least key of a tile, given its
// reduced columns in memory. Step i reads no column before column i.
func (s shape) judge(tile, columns, best reg.Register) []func() {
	var lanes reg.Register
	var least vec
	// two returns 16 × cost + number for each candidate of two columns.
	two := func(half int) vec {
		v, crossed, next := YMM(), YMM(), at(columns, 64*half+32)
		VMOVDQA(at(columns, 64*half), v)
		VPERM2I128(U8(0x21), next, v, crossed)
		VPBLENDD(U8(0xf0), next, v, v)
		VPADDD(crossed, v, v)
		if s.bias() != 0 {
			VPADDD(splat(s.bias()), v, v)
		}
		VPOR(at(lanes, lanesKeys+32*half), v, v)
		return v
	}
	shuffle := func(how, from, to Op) { VPSHUFD(how, from, to) }
	halve := func(move func(how, from, to Op), how U8, from reg.Register) {
		other := XMM()
		move(how, from, other)
		VPMINUD(other, least.AsX(), least.AsX())
	}
	return []func(){
		func() { lanes = field(tile, tileLanes); least = two(0) },
		func() { VPMINUD(two(1), least, least) },
		func() { halve(VEXTRACTI128, 1, least); halve(shuffle, 0x4e, least.AsX()) },
		func() {
			halve(shuffle, 0xb1, least.AsX())
			key, rank := GP64(), GP64()
			VMOVD(least.AsX(), key.As32())
			MOVL(key.As32(), rank.As32())
			ANDL(U8(15), rank.As32())
			MOVL(indexed(lanes, rank, 4).Offset(lanesRanks), rank.As32())
			ADDL(at(tile, tileRank), rank.As32())
			SHRL(U8(4), key.As32())
			SHLQ(U8(32), key)
			ORQ(rank, key)
			keepLeast(best, key)
		},
	}
}

// points emits the routine that evaluates single candidates, four at a time.
func (s shape) points() {
	begin(s.name("points"), "func(new, old *byte, ranks *uint32, n int, zero *uint32, best uint64) uint64",
		"returns the least of best and the keys of 4n candidates, for n > 0. The rank at zero counts as 0.")
	new, ranks := arg("new"), arg("ranks")
	least := XMM()
	VMOVQ(arg("best"), least)
	VPBROADCASTQ(least, least)
	var whole []vec
	if s.oneChunk() {
		whole = s.loadChunk(new)
	}
	repeat("four", arg("n"), func() {
		olds, origin := make([]reg.GPVirtual, 4), arg("old")
		for i := range olds {
			olds[i] = GP64()
			MOVL(at(ranks, 4*i), olds[i].As32())
			ADDQ(origin, olds[i])
		}
		compare := func(chunk []vec) vec {
			totals := make([]vec, len(olds))
			for i, old := range olds {
				for y, row := range chunk {
					totals[i] = s.accumulate(totals[i], row, at(old, y*s.pitch()-1))
				}
			}
			return s.reduce(totals)
		}
		var total vec
		if s.oneChunk() {
			total = compare(whole)
		} else {
			total = splat(0)
			part := clone(new)
			s.eachChunk(append(olds, part), func() { VPADDD(compare(s.loadChunk(part)), total, total) })
		}
		costs := XMM()
		VEXTRACTI128(U8(1), total, costs)
		VPADDD(total.AsX(), costs, costs)
		if s.bias() != 0 {
			VPADDD(splat(s.bias()).AsX(), costs, costs)
		}
		VPSRLD(U8(4), costs, costs)
		low, high := XMM(), XMM()
		VPBROADCASTD(at(arg("zero"), 0), high)
		VPCMPEQD(at(ranks, 0), high, high)
		VPANDN(at(ranks, 0), high, high)
		VPUNPCKLDQ(costs, high, low)
		VPUNPCKHDQ(costs, high, high)
		minKeys(high, low)
		minKeys(low, least)
		ADDQ(U8(16), ranks)
	})
	other, best := XMM(), GP64()
	VPSHUFD(U8(0x4e), least, other)
	minKeys(other, least)
	VMOVQ(least, best)
	end(best)
}

// minKeys sets each quadword of dst to the lesser of itself and that of v.
func minKeys(v, dst vec) {
	greater := XMM()
	VPCMPGTQ(v, dst, greater)
	VPBLENDVB(greater, v, dst, dst)
}
