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

// apart returns the tiles between neighbouring cells.
func (g grid) apart() int { return g.block / g.n / 4 }

// have returns the sums of cell i of the tile whose first cell is at m.
func (g grid) have(m Mem, i int) Mem {
	return m.Offset((i/g.n*sumsPitch + i%g.n*32) * g.apart())
}

func coarseName(block int) string { return fmt.Sprint("coarseBlock", block) }

// coarse emits the routine that bounds every tile, 16 at a time, by how far the
// sums of the block's quarters lie outside the ranges of the tile's sums.
func coarse(block int) {
	begin(coarseName(block), "func(least *uint16, cells, ranges *byte, side int)",
		"writes the coarse bound of each of side×side tiles, then padding.")
	g, least, cells, ranges, side := coarseGrid(block), arg("least"), arg("cells"), arg("ranges"), arg("side")
	var want []vec
	for i := range g.len() {
		want = append(want, g.want(cells, i))
	}
	repeat("row", clone(side), func() {
		stride("tiles", side, 16, func(x reg.GPVirtual) {
			var terms []vec
			for i, w := range want {
				lows := indexed(ranges, x, 2).Offset((i/g.n*rangePitch + i%g.n*2) * g.apart())
				up, down := YMM(), YMM()
				VPMAXUW(lows, w, up)
				VPMINUW(lows.Offset(rangeHighs), w, down)
				VPSUBW(down, up, up)
				terms = append(terms, up)
			}
			VMOVDQU(addAll(terms), indexed(least, x, 2))
		})
		LEAQ(indexed(least, side, 2), least)
		ADDQ(U32(rangePitch), ranges)
	})
	padding := XMM()
	VPCMPEQW(padding, padding, padding)
	VMOVDQU(padding, at(least, 0))
	end()
}

func addAll(terms []vec) vec {
	for len(terms) > 1 {
		terms = append(terms[2:], addWords(terms[0], terms[1]))
	}
	return terms[0]
}

func refineName(block int) string { return fmt.Sprint("refineBlock", block) }

// refine emits the routine that bounds each candidate of the listed tiles.
func refine(block int) {
	begin(refineName(block),
		"func(bounds *[16]uint16, list *uint16, n int, tiles *uint32, cells, sums, coarseCells, coarseSums *byte)",
		"writes the bounds of n listed tiles, for n > 0. One more tile must follow in the list.")
	bounder := byQuarters
	if block >= 16 {
		bounder = bySixteenths
	}
	bound := bounder(block)
	bounds, list, tiles := arg("bounds"), arg("list"), arg("tiles")
	// Each tile is looked up a turn early, to hide the latency.
	tile := tileAt(tiles, at(list, 0))
	offset := field(tile, tileSums)
	repeat("tile", arg("n"), func() {
		lanes := field(tile, tileLanes)
		ADDQ(U8(2), list)
		MOVQ(tileAt(tiles, at(list, 0)), tile)
		v := bound(offset)
		MOVL(at(tile, tileSums), offset.As32())
		VPOR(at(lanes, lanesOutside), v, v)
		VMOVDQA(v, at(bounds, 0))
		ADDQ(U8(32), bounds)
	})
	end()
}

// byQuarters loads a block's sums, and returns a function that bounds the tile
// at an offset by 2×2 cells.
func byQuarters(block int) func(offset reg.Register) vec {
	g, cells, sums := coarseGrid(block), arg("cells"), arg("sums")
	var want []vec
	for i := range g.len() {
		want = append(want, g.want(cells, i))
	}
	return func(offset reg.Register) vec {
		var terms []vec
		for i, w := range want {
			d := YMM()
			VPSUBW(g.have(indexed(sums, offset, 1), i), w, d)
			VPABSW(d, d)
			terms = append(terms, d)
		}
		return addAll(terms)
	}
}

// bySixteenths is like byQuarters for 4×4 cells. It computes Σa + Σb − 2 Σ min(a, b),
// which takes two instructions a cell, since the coarse sums give Σa and Σb.
func bySixteenths(block int) func(offset reg.Register) vec {
	const held = 12 // cells that stay in registers
	fine, quarters := grid{block, 4}, coarseGrid(block)
	cells, coarseCells, fineBase, coarseBase := arg("cells"), arg("coarseCells"), arg("sums"), arg("coarseSums")
	var want []vec
	for i := range quarters.len() {
		want = append(want, quarters.want(coarseCells, i))
	}
	total := addAll(want)
	want = nil
	for i := range held {
		want = append(want, fine.want(cells, i))
	}
	return func(offset reg.Register) vec {
		sums, coarseSums := address(indexed(fineBase, offset, 1)), address(indexed(coarseBase, offset, 1))
		var shared [2]vec
		for i := range fine.len() {
			v := YMM()
			if i < held {
				VPMINUW(fine.have(at(sums, 0), i), want[i], v)
			} else {
				VPMINUW(fine.have(at(sums, 0), i), fine.want(cells, i), v)
			}
			if i >= len(shared) {
				v = addWords(v, shared[i%2])
			}
			shared[i%2] = v
		}
		half, bound := addWords(shared[0], shared[1]), YMM()
		VPADDW(quarters.have(at(coarseSums, 0), 0), total, bound)
		for i := 1; i < quarters.len(); i++ {
			VPADDW(quarters.have(at(coarseSums, 0), i), bound, bound)
		}
		VPSUBW(addWords(half, half), bound, bound)
		return bound
	}
}
