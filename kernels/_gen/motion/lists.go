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

func argmin() {
	begin("argmin", "func(least *uint16, n int) int",
		"returns the index of the first least of n padded bounds, for n > 0.")
	least, best := arg("least"), GP64()
	MOVQ(I32(-1), best)
	stride("eight", arg("n"), 8, func(i reg.GPVirtual) {
		v, key := XMM(), GP64()
		VPHMINPOSUW(indexed(least, i, 2), v)
		VMOVD(v, key.As32())
		ROLL(U8(16), key.As32())
		ADDQ(i, key)
		keepLeast(best, key)
	})
	MOVWLZX(best.As16(), best.As32())
	end(best)
}

func pick(setBits Mem) {
	begin("pick", "func(list, least *uint16, n, limit, low int) (listed, under int)",
		"lists the indices of those of n padded bounds that are within limit, and counts those within low.")
	list, least, table := arg("list"), arg("least"), address(setBits)
	limit, low, first := words(arg("limit")), words(arg("low")), splat(0)
	listed, under := zero(), zero()
	stride("eight", arg("n"), 8, func(i reg.GPVirtual) {
		v, both, mask := XMM(), GP64(), GP64()
		VMOVDQU(indexed(least, i, 2), v)
		within := func(limit vec) vec {
			w := XMM()
			VPMINUW(limit.AsX(), v, w)
			VPCMPEQW(v, w, w)
			return w
		}
		VPACKSSWB(within(low), within(limit), v)
		VPMOVMSKB(v, both.As32())
		MOVBLZX(both.As8(), mask.As32())
		VPMOVZXBW(indexed(table, mask, 8), v)
		VPADDW(first.AsX(), v, v)
		VMOVDQU(v, indexed(list, listed, 2))
		VPADDW(constant(8), first.AsX(), first.AsX())
		POPCNTL(mask.As32(), mask.As32())
		ADDQ(mask, listed)
		SHRL(U8(8), both.As32())
		POPCNTL(both.As32(), both.As32())
		ADDQ(both, under)
	})
	end(listed, under)
}

func sift(setBits Mem) {
	begin("sift", "func(ranks *uint32, bounds *[16]uint16, least, list *uint16, n int, tiles *uint32, bar uint64, dense int) (whole, single int)",
		"finds the candidates of n refined tiles that may be under bar, for n > 0. "+
			"It keeps in the list the tiles that have dense or more, and writes the ranks of the rest.")
	ranks, bounds, list, table := arg("ranks"), arg("bounds"), arg("list"), address(setBits)
	top := arg("bar")
	DECQ(top)
	SHRQ(U8(32), top)
	limit, whole, single := words(top), zero(), zero()
	var offsets [2]vec
	lanes := field(arg("tiles"), tileLanes)
	for half := range offsets {
		offsets[half] = YMM()
		VMOVDQU(at(lanes, lanesRanks+32*half), offsets[half])
	}
	stride("tile", arg("n"), 1, func(i reg.GPVirtual) {
		tile, rank := tileAt(arg("tiles"), indexed(list, i, 2)), YMM()
		VPBROADCASTD(at(tile, tileRank), rank)

		// The bits of the two halves of the tile land in bytes 0 and 2 of the mask.
		v, mask := YMM(), GP64()
		VPMINUW(at(bounds, 0), limit, v)
		VPCMPEQW(at(bounds, 0), v, v)
		VPACKSSWB(splat(0), v, v)
		VPMOVMSKB(v, mask.As32())

		key, keep := GP64(), GP64()
		MOVWLZX(indexed(arg("least"), i, 2), key.As32())
		SHLQ(U8(32), key)
		ORQ(field(tile, tileRank), key)
		CMPQ(key, arg("bar"))
		SBBQ(key, key)
		ANDQ(key, mask)

		MOVWLZX(indexed(list, i, 2), key.As32())
		MOVW(key.As16(), indexed(list, whole, 2))
		POPCNTL(mask.As32(), keep.As32())
		CMPQ(keep, arg("dense"))
		SBBQ(keep, keep)
		LEAQ(indexed(whole, keep, 1).Offset(1), whole)
		ANDQ(keep, mask)

		for half, offset := range offsets {
			SHRL(U8(16*half), mask.As32())
			MOVBLZX(mask.As8(), keep.As32())
			VPMOVZXBD(indexed(table, keep, 8), v)
			VPERMD(offset, v, v)
			VPADDD(rank, v, v)
			VMOVDQU(v, indexed(ranks, single, 4))
			POPCNTL(keep.As32(), keep.As32())
			ADDQ(keep, single)
		}
		ADDQ(U8(32), bounds)
	})
	// Any candidate will do to round the ranks up to a multiple of four.
	padding := XMM()
	VPBROADCASTD(at(arg("tiles"), tileRank), padding)
	VMOVDQU(padding, indexed(ranks, single, 4))
	end(whole, single)
}
