package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// setBits declares the table that turns a mask into a list without a branch.
// Entry m holds the positions of the bits that are set in m, a byte each.
func setBits() Mem {
	table := GLOBL("setBits", RODATA|NOPTR)
	for mask := range 256 {
		var entry uint64
		for bit := 7; bit >= 0; bit-- {
			if mask>>bit&1 != 0 {
				entry = entry<<8 | uint64(bit)
			}
		}
		DATA(8*mask, U64(entry))
	}
	return table
}

func address(m Mem) reg.GPVirtual {
	r := GP64()
	LEAQ(m, r)
	return r
}

// within returns a mask of the words of v that are at most limit.
func within(v Op, limit reg.Register) vec {
	mask := XMM()
	if limit.Size() == 32 {
		mask = YMM()
	}
	VPMINUW(v, limit, mask)
	VPCMPEQW(v, mask, mask)
	return mask
}

func survey() {
	counting := GLOBL("counting", RODATA|NOPTR)
	for i := range 8 {
		DATA(2*i, U16(i+1))
	}
	begin("survey", "func(least *uint16, bounds *[16]uint16, n, limit int) (seed, admitted int)",
		"writes the least bound of each of n tiles, for n > 0, then padding. "+
			"It returns the place of the least of all, and how many are within limit.")
	least, bounds, limit, left := arg("least"), arg("bounds"), words(arg("limit")).AsX(), words(arg("n")).AsX()
	best, admitted, places := GP64(), zero(), XMM()
	MOVQ(I32(-1), best)
	VMOVDQU(counting, places)
	stride("eight", arg("n"), 8, func(i reg.GPVirtual) {
		v, past, key, mask := extremes(bounds, VPMINUW)[0], XMM(), GP64(), GP64()
		VPCMPGTW(left, places, past)
		VPOR(past, v, v)
		VMOVDQU(v, indexed(least, i, 2))
		VPMOVMSKB(within(v, limit), mask.As32())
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
	MOVWLZX(best.As16(), best.As32())
	SHRQ(U8(1), admitted)
	end(best, admitted)
}

func pick(setBits Mem) {
	begin("pick", "func(list, least *uint16, n, limit int) int",
		"lists the indices of those of n padded bounds that are within limit, then 0, and returns their number.")
	list, least, table := arg("list"), arg("least"), address(setBits)
	limit, first, listed := words(arg("limit")).AsX(), splat(0).AsX(), zero()
	stride("eight", arg("n"), 8, func(i reg.GPVirtual) {
		v, mask := within(indexed(least, i, 2), limit), GP64()
		VPACKSSWB(v, v, v)
		VPMOVMSKB(v, mask.As32())
		MOVBLZX(mask.As8(), mask.As32())
		VPMOVZXBW(indexed(table, mask, 8), v)
		VPADDW(first, v, v)
		VMOVDQU(v, indexed(list, listed, 2))
		VPADDW(constant(8), first, first)
		POPCNTL(mask.As32(), mask.As32())
		ADDQ(mask, listed)
	})
	MOVW(U16(0), indexed(list, listed, 2))
	end(listed)
}

func sift(setBits Mem) {
	begin("sift", "func(ranks *uint32, bounds *[16]uint16, list, places *uint16, n int, tiles *uint32, limit, dense int) (whole, single int)",
		"finds the candidates within limit in the tiles at n places of the list, for n > 0. "+
			"It overwrites places with the tiles that have dense or more, and writes the ranks of the rest.")
	ranks, places, tiles, table := arg("ranks"), arg("places"), arg("tiles"), address(setBits)
	limit, none, whole, single := words(arg("limit")), splat(0), zero(), zero()
	var offsets [2]vec
	lanes := field(tiles, tileLanes)
	for half := range offsets {
		offsets[half] = YMM()
		VMOVDQU(at(lanes, lanesRanks+32*half), offsets[half])
	}
	stride("tile", arg("n"), 1, func(i reg.GPVirtual) {
		place, index, rank := GP64(), GP64(), YMM()
		MOVWLZX(indexed(places, i, 2), place.As32())
		MOVWLZX(indexed(arg("list"), place, 2), index.As32())
		MOVW(index.As16(), indexed(places, whole, 2))
		SHLL(U8(log2(tileSize)), index.As32())
		VPBROADCASTD(indexed(tiles, index, 1).Offset(tileRank), rank)

		// The bits of the two halves of the tile land in bytes 0 and 2 of the mask.
		SHLL(U8(5), place.As32())
		v, mask, sparse := within(indexed(arg("bounds"), place, 1), limit), GP64(), GP64()
		VPACKSSWB(none, v, v)
		VPMOVMSKB(v, mask.As32())
		POPCNTL(mask.As32(), sparse.As32())
		CMPQ(sparse, arg("dense"))
		SBBQ(sparse, sparse)
		LEAQ(indexed(whole, sparse, 1).Offset(1), whole)
		ANDQ(sparse, mask)

		for half, offset := range offsets {
			if half > 0 {
				SHRL(U8(16), mask.As32())
			}
			bits := GP64()
			MOVBLZX(mask.As8(), bits.As32())
			VPMOVZXBD(indexed(table, bits, 8), v)
			VPERMD(offset, v, v)
			VPADDD(rank, v, v)
			VMOVDQU(v, indexed(ranks, single, 4))
			POPCNTL(bits.As32(), bits.As32())
			ADDQ(bits, single)
		}
	})
	// Any candidate will do to round the ranks up to a multiple of four.
	padding := XMM()
	VPBROADCASTD(at(tiles, tileRank), padding)
	VMOVDQU(padding, indexed(ranks, single, 4))
	end(whole, single)
}
