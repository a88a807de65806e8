package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A grid cuts a block into n×n cells.
type grid struct{ block, n int }

// coarseGrid returns the quarters of a block, unless they are smaller than a tile.
func coarseGrid(block int) grid { return grid{block, min(2, block/4)} }

func (g grid) len() int { return g.n * g.n }

// want returns the sum of cell i of the block of new, in every lane.
func (g grid) want(cells reg.Register, i int) vec {
	v := YMM()
	VPBROADCASTD(at(cells, i/g.n*cellPitch+i%g.n*4), v)
	return v
}

// have returns the sums of cell i of the tile whose first cell is at m.
func (g grid) have(m Mem, i int) Mem {
	return m.Offset((i/g.n*sumsPitch + i%g.n*32) * (g.block / g.n / 4))
}

func coarseName(block int) string { return fmt.Sprint("coarseBlock", block) }

// coarse emits the routine that bounds every tile.
func coarse(block int) {
	begin(coarseName(block), "func(least *uint16, cells, sums *byte, side int)",
		"writes the least coarse bound of each of side×side tiles, then padding.")
	g, least, cells, sums, width := coarseGrid(block), arg("least"), arg("cells"), arg("sums"), arg("side")
	SHLQ(U8(5), width)
	var want []vec
	for i := range g.len() {
		want = append(want, g.want(cells, i))
	}
	repeat("row", arg("side"), func() {
		stride("tile", width, 32, func(x reg.GPVirtual) {
			var terms []vec
			for i, w := range want {
				d := YMM()
				VPSUBW(g.have(indexed(sums, x, 1), i), w, d)
				VPABSW(d, d)
				terms = append(terms, d)
			}
			for len(terms) > 1 {
				terms = append(terms[2:], addWords(terms[0], terms[1]))
			}
			VMOVD(leastWord(terms[0]), at(least, 0))
			ADDQ(U8(2), least)
		})
		ADDQ(U32(sumsPitch), sums)
	})
	pad(at(least, 0))
	end()
}

// pad follows a list of bounds with eight that no limit admits.
func pad(m Mem) {
	v := XMM()
	VPCMPEQW(v, v, v)
	VMOVDQU(v, m)
}

func refineName(block int) string { return fmt.Sprint("refineBlock", block) }

// refine emits the routine that bounds listed tiles by 4×4 cells, as
// Σa + Σb − 2 Σ min(a, b). That takes two instructions a cell, since the coarse
// sums give Σa and Σb.
func refine(block int) {
	const held = 12 // cells of new that stay in registers
	begin(refineName(block),
		"func(bounds *[16]uint16, least, list *uint16, n int, tiles *uint32, cells, sums, coarseCells, coarseSums *byte, limit int) int",
		"bounds n listed tiles, for n > 0. It keeps in the list those whose least bound is within limit, "+
			"writes their bounds and least bounds, and returns their number.")
	fine, quarters := grid{block, 4}, coarseGrid(block)
	coarseCells := arg("coarseCells")
	total := quarters.want(coarseCells, 0)
	for i := 1; i < quarters.len(); i++ {
		VPADDW(quarters.want(coarseCells, i), total, total)
	}
	bounds, least, list, tiles, cells, limit := arg("bounds"), arg("least"), arg("list"), arg("tiles"), arg("cells"), arg("limit")
	var want []vec
	for i := range held {
		want = append(want, fine.want(cells, i))
	}
	next, kept := clone(list), zero()
	INCQ(limit)
	repeat("tile", arg("n"), func() {
		tile := tileAt(tiles, at(next, 0))
		sums, coarseSums := arg("sums"), arg("coarseSums")
		offset := field(tile, tileSums)
		ADDQ(offset, sums)
		ADDQ(offset, coarseSums)
		var shared [2]vec
		for i := range fine.len() {
			var v vec
			if i < held {
				v = YMM()
				VPMINUW(fine.have(at(sums, 0), i), want[i], v)
			} else {
				v = fine.want(cells, i)
				VPMINUW(fine.have(at(sums, 0), i), v, v)
			}
			if shared[i%2] == nil {
				shared[i%2] = v
			} else {
				VPADDW(v, shared[i%2], shared[i%2])
			}
		}
		twice, bound := addWords(shared[0], shared[1]), YMM()
		VPADDW(twice, twice, twice)
		VPADDW(quarters.have(at(coarseSums, 0), 0), total, bound)
		for i := 1; i < quarters.len(); i++ {
			VPADDW(quarters.have(at(coarseSums, 0), i), bound, bound)
		}
		VPSUBW(twice, bound, bound)
		VPOR(at(field(tile, tileLanes), lanesOutside), bound, bound)

		slot, index, low := clone(kept), GP32(), GP32()
		SHLQ(U8(5), slot)
		VMOVDQA(bound, indexed(bounds, slot, 1))
		MOVWLZX(at(next, 0), index)
		MOVW(index.As16(), indexed(list, kept, 2))
		VMOVD(leastWord(bound), low)
		MOVW(low.As16(), indexed(least, kept, 2))
		CMPW(low.As16(), limit.As16())
		ADCQ(U8(0), kept)
		ADDQ(U8(2), next)
	})
	pad(indexed(least, kept, 2))
	end(kept)
}
