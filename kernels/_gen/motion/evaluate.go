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
	chunk := func(from reg.Register) []vec {
		if s.packs() {
			return nil
		}
		return s.loadChunk(from)
	}
	var whole []vec
	if s.oneChunk() {
		whole = chunk(new)
	}
	repeat("tile", arg("n"), func() {
		tile := tileAt(tiles, at(list, 0))
		old := field(tile, tileRank)
		ADDQ(arg("old"), old)
		var costs [2]vec
		if s.oneChunk() {
			s.tile(new, old, whole, func(half int, v vec) { costs[half] = v })
			for _, v := range costs {
				if s.bias() != 0 {
					VPADDD(splat(s.bias()), v, v)
				}
			}
		} else {
			totals, part := AllocLocal(64), clone(new)
			for half := range costs {
				VMOVDQU(splat(s.bias()), totals.Offset(32*half))
			}
			s.eachChunk([]reg.GPVirtual{part, old}, func() {
				s.tile(part, old, chunk(part), func(half int, v vec) {
					VPADDD(totals.Offset(32*half), v, v)
					VMOVDQU(v, totals.Offset(32*half))
				})
			})
			for half := range costs {
				costs[half] = YMM()
				VMOVDQU(totals.Offset(32*half), costs[half])
			}
		}
		keepLeast(best, leastKey(tile, costs))
		ADDQ(U8(2), list)
	})
	end(best)
}

// leastKey returns the least key of a tile, given 16 times its costs.
func leastKey(tile reg.Register, costs [2]vec) reg.Register {
	lanes := field(tile, tileLanes)
	for half, v := range costs {
		VPOR(at(lanes, lanesKeys+32*half), v, v)
	}
	VPMINUD(costs[1], costs[0], costs[0])
	least, other := costs[0].AsX(), XMM()
	VEXTRACTI128(U8(1), costs[0], other)
	VPMINUD(other, least, least)
	for _, swap := range []U8{0x4e, 0xb1} {
		VPSHUFD(swap, least, other)
		VPMINUD(other, least, least)
	}
	key, rank := GP64(), GP64()
	VMOVD(least, key.As32())
	MOVL(key.As32(), rank.As32())
	ANDL(U8(15), rank.As32())
	MOVL(indexed(lanes, rank, 4).Offset(lanesRanks), rank.As32())
	ADDL(at(tile, tileRank), rank.As32())
	SHRL(U8(4), key.As32())
	SHLQ(U8(32), key)
	ORQ(rank, key)
	return key
}

// points emits the routine that evaluates single candidates, four at a time.
func (s shape) points() {
	begin(s.name("points"), "func(new, old *byte, ranks *uint32, n int, best uint64) uint64",
		"returns the least of best and the keys of 4n candidates, for n > 0.")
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
		VMOVDQU(at(ranks, 0), high)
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
