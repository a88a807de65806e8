package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// placeBits is how many low bits of a sweep's key hold its place in the list of
// candidates: a word that counts turns, and two bits for the place in a turn.
const placeBits = 18

// compareFours emits the routine that compares four blocks at a time with a list
// of candidates, four in each turn. Each quadword of a woven vector belongs to
// one block, so that one vector of words holds the 16 costs of a turn.
func (s shape) compareFours() {
	begin(s.name("compare"), "func(keys *uint32, new, old *byte, fours int, offsets *uint32, n int)",
		"writes for 4×fours blocks the least key of n candidates: its cost, then its place among the offsets.")
	keys, new, old, n := arg("keys"), arg("new"), arg("old"), arg("n")
	repeat("four", arg("fours"), func() {
		chunk, offsets := s.loadChunk(new), arg("offsets")
		least, winner, turn := s.costsOfFours(chunk, old, at(offsets, 0)), splat(0), splat(0)
		// Nothing beats a first candidate that costs nothing.
		VPTEST(quadwords("firsts", 1<<32-1, 0, 1<<32-1, 0), least)
		JZ(LabelRef("done"))
		i := zero()
		JMP(LabelRef("next"))
		Label("turn")
		costs, better := s.costsOfFours(chunk, old, indexed(offsets, i, 4)), YMM()
		VPADDW(constant(1), turn, turn)
		VPCMPGTW(costs, least, better)
		VPMINSW(costs, least, least)
		VPBLENDVB(better, turn, winner, winner)
		Label("next")
		ADDQ(U8(4), i)
		CMPQ(i, n)
		JLT(LabelRef("turn"))

		Label("done")
		low, high := unpack(winner, least, 2)
		for half, v := range []vec{low, high} {
			first, second := uint64(2*half)*(1<<32+1), uint64(2*half+1)*(1<<32+1)
			VPSLLD(U8(2), v, v)
			VPOR(quadwords([]string{"places01", "places23"}[half], first, second, first, second), v, v)
		}
		VPMINUD(high, low, low)
		VPSHUFD(U8(0x4e), low, high)
		VPMINUD(high, low, low)
		VPERMQ(U8(0b1000), low, low)
		VMOVDQU(low.AsX(), at(keys, 0))
		ADDQ(U8(16), keys)
		ADDQ(U8(2*vectorBytes), new)
		ADDQ(U8(2*vectorBytes), old)
	})
	end()
}

// costsOfFours compares four blocks with the four candidates whose offsets are at
// m. Each half of the result has two blocks' costs, candidate after candidate.
func (s shape) costsOfFours(chunk []vec, old reg.Register, m Mem) vec {
	var totals [4]vec
	for i := range totals {
		from := GP64()
		MOVL(m.Offset(4*i), from.As32())
		ADDQ(old, from)
		for y, row := range chunk {
			totals[i] = s.accumulate(totals[i], row, at(from, y*s.pitch()))
		}
	}
	// Deep samples leave a word for each column of a block, to be added in pairs.
	merge := func(a, b vec) vec {
		if s.size() == 2 {
			VPMADDWD(constant(1), a, a)
			VPMADDWD(constant(1), b, b)
		}
		return pack(a, b)
	}
	return merge(merge(totals[0], totals[1]), merge(totals[2], totals[3]))
}
