package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// setBits turns a mask into a list without a branch. Entry m holds the positions
// of the bits that are set in m, a word each. counting holds 1 to 16, a word each.
var setBits, counting Mem

func declareTables() {
	setBits = GLOBL("setBits", RODATA|NOPTR)
	for mask := range 256 {
		var entry [2]uint64
		for n, rest := 0, uint(mask); rest != 0; n, rest = n+1, rest&(rest-1) {
			entry[n/4] |= uint64(bits.TrailingZeros(rest)) << (n % 4 * 16)
		}
		DATA(16*mask, U64(entry[0]))
		DATA(16*mask+8, U64(entry[1]))
	}
	counting = GLOBL("counting", RODATA|NOPTR)
	for i := range 16 {
		DATA(2*i, U16(i+1))
	}
}

// within returns a mask of the 16 words of v that are at most limit. The bits of
// each half land in bytes 0 and 2.
func within(v Op, limit, zeros vec) reg.GPVirtual {
	w, mask := YMM(), GP64()
	VPMINUW(v, limit, w)
	VPCMPEQW(v, w, w)
	VPACKSSWB(zeros, w, w)
	VPMOVMSKB(w, mask.As32())
	return mask
}

// expand calls emit with the entry of setBits for each half of a mask from
// within, and adds the entry's length to n.
func expand(table reg.Register, mask, n reg.GPVirtual, emit func(half int, entry Mem)) {
	for half := range 2 {
		index := GP64()
		if half > 0 {
			SHRL(U8(16), mask.As32())
		}
		MOVBLZX(mask.As8(), index.As32())
		ADDL(index.As32(), index.As32())
		emit(half, indexed(table, index, 8))
		POPCNTL(index.As32(), index.As32())
		ADDQ(index, n)
	}
}

// A lister appends words to a list.
type lister struct{ list, n, table reg.GPVirtual }

func newLister(s state, list string) lister {
	return lister{get(s.own(list)), zero(), address(setBits)}
}

// add appends first + i for each bit i of a mask from within.
func (l lister) add(mask reg.GPVirtual, first vec) {
	expand(l.table, mask, l.n, func(half int, entry Mem) {
		v := XMM()
		VPADDW(entry, first.AsX(), v)
		if half > 0 {
			VPADDW(constant(8), v, v)
		}
		VMOVDQU(v, indexed(l.list, l.n, 2))
	})
}

// list is a step apart from coarse because a mask takes long to reach the
// integer unit.
func list() {
	step("list", "listed", "turns the masks that coarse wrote into the list.", func(s state) {
		l, masks, side := newLister(s, "list"), get(s.own("bounds")), get(s.shared("side"))
		sides := words(side)
		stride("strip", side, 16, func(x reg.GPVirtual) {
			first := words(x)
			repeat("row", clone(side), func() {
				mask := GP64()
				MOVL(at(masks, 0), mask.As32())
				ADDQ(U8(4), masks)
				l.add(mask, first)
				VPADDW(sides.AsX(), first.AsX(), first.AsX())
			})
		})
		MOVW(U16(0), indexed(l.list, l.n, 2)) // refine looks one tile ahead
		MOVQ(l.n, s.own("listed"))
	})
}

func survey() {
	step("survey", "listed", "finds the least bound of each listed tile. If enough of them are within the limit, it moves the best to whole.", func(s state) {
		least, bounds, limit := get(s.own("least")), get(s.own("bounds")), s.limit().AsX()
		n, places, best, admitted := words(get(s.own("listed"))).AsX(), XMM(), GP64(), zero()
		MOVQ(I32(-1), best)
		VMOVDQU(counting, places)
		stride("eight", s.own("listed"), 8, func(i reg.GPVirtual) {
			v, w, key, mask := extremes(loadEight(bounds), VPMINUW)[0], XMM(), GP64(), GP64()
			VPCMPGTW(n, places, w)
			VPOR(w, v, v)
			VMOVDQU(v, indexed(least, i, 2))
			VPMINUW(limit, v, w)
			VPCMPEQW(v, w, w)
			VPMOVMSKB(w, mask.As32())
			POPCNTL(mask.As32(), mask.As32())
			ADDQ(mask, admitted)
			VPHMINPOSUW(v, v)
			VMOVD(v, key.As32())
			ROLL(U8(16), key.As32())
			ADDQ(i, key)
			keepLeast(best, key)
			VPADDW(constant(8), places, places)
			ADDQ(U32(8*32), bounds)
		})
		SHRQ(U8(1), admitted)
		MOVQ(admitted, s.own("admitted"))
		MOVWLZX(best.As16(), best.As32())
		seed, enough := GP64(), get(s.shared("seedAbove"))
		MOVWLZX(indexed(get(s.own("list")), best, 2), seed.As32())
		MOVL(seed.As32(), at(get(s.own("tiles")), 0)) // tiles looks one ahead
		CMPQ(enough, admitted)
		SBBQ(enough, enough)
		ORW(enough.As16(), indexed(least, best, 2))
		NEGQ(enough)
		MOVQ(enough, s.own("whole"))
	})
}

func pick() {
	step("pick", "admitted", "writes to tiles the places in the list whose least bounds are still within the limit.", func(s state) {
		l, least, first, n := newLister(s, "tiles"), get(s.own("least")), splat(0), words(get(s.own("listed")))
		limit, zeros := s.limit(), splat(0)
		stride("sixteen", s.own("listed"), 16, func(i reg.GPVirtual) {
			v := YMM()
			VPADDW(counting, first, v)
			VPCMPGTW(n, v, v)
			VPOR(indexed(least, i, 2), v, v)
			l.add(within(v, limit, zeros), first)
			VPADDW(constant(16), first, first)
		})
		MOVQ(l.n, s.own("admitted"))
	})
}

func sift() {
	step("sift", "admitted", "finds the candidates within the limit in the picked tiles. It leaves dense tiles whole, and writes the ranks of the rest.", func(s state) {
		ranks, places, tiles, table := get(s.own("ranks")), get(s.own("tiles")), get(s.shared("table")), address(setBits)
		limit, zeros, whole, single := s.limit(), splat(0), zero(), zero()
		var offsets [2]vec
		lanes := get(member(tiles, "tile_lanes"))
		for half := range offsets {
			offsets[half] = YMM()
			VMOVDQU(member(lanes, "lanes_ranks").Offset(32*half), offsets[half])
		}
		stride("tile", s.own("admitted"), 1, func(i reg.GPVirtual) {
			place, index, sparse, rank := GP64(), GP64(), GP64(), YMM()
			MOVWLZX(indexed(places, i, 2), place.As32())
			MOVWLZX(indexed(get(s.own("list")), place, 2), index.As32())
			MOVW(index.As16(), indexed(places, whole, 2))
			SHLL(U8(log2(tileSize)), index.As32())
			VPBROADCASTD(member(tiles, "tile_rank").Idx(index, 1), rank)
			SHLL(U8(5), place.As32())
			ADDQ(s.own("bounds"), place)
			mask := within(at(place, 0), limit, zeros)
			POPCNTL(mask.As32(), sparse.As32())
			CMPQ(sparse, s.shared("dense"))
			SBBQ(sparse, sparse)
			LEAQ(indexed(whole, sparse, 1).Offset(1), whole)
			ANDQ(sparse, mask)
			expand(table, mask, single, func(half int, entry Mem) {
				v := YMM()
				VPMOVZXWD(entry, v)
				VPERMD(offsets[half], v, v)
				VPADDD(rank, v, v)
				VMOVDQU(v, indexed(ranks, single, 4))
			})
		})
		// Any candidate will do to round the ranks up to a multiple of four.
		padding := XMM()
		VPBROADCASTD(s.shared("zero"), padding)
		VMOVDQU(padding, indexed(ranks, single, 4))
		MOVW(U16(0), indexed(places, whole, 2))
		MOVQ(whole, s.own("whole"))
		MOVQ(single, s.own("single"))
	})
}
