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

// fineGrid returns the sixteenths of a block, unless they are smaller than a tile.
func fineGrid(block int) grid { return grid{block, min(4, block/4)} }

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

// cells returns the address of the block's first cell in the named row.
func (g grid) cells(s state, row string) reg.Register { return s.locate(row, 4*g.n) }

// wants returns the sums of the block's first n cells.
func (g grid) wants(cells reg.Register, n int) (all []vec) {
	for i := range n {
		all = append(all, g.want(cells, i))
	}
	return all
}

// coarse emits the step that bounds every tile, 16 at a time, by how far the
// sums of the block's quarters lie outside the ranges of the tile's sums.
func coarse(block int) {
	step(fmt.Sprint("coarse", block), "listed", "overwrites bounds with masks of the tiles whose coarse bounds are within the limit.", func(s state) {
		g, masks, limit, zeros := coarseGrid(block), get(s.own("bounds")), s.limit(), splat(0)
		want, ranges, side := g.wants(g.cells(s, "coarseCells"), g.len()), s.locate("ranges", block/2), get(s.shared("side"))
		sides, column := words(side), splat(0)
		// The tiles are taken in strips, since the usual range needs only one.
		stride("strip", side, 16, func(x reg.GPVirtual) {
			row, past := address(indexed(ranges, x, 2)), YMM()
			VPADDW(counting, column, past)
			VPCMPGTW(sides, past, past)
			repeat("row", clone(side), func() {
				var terms []vec
				for i, w := range want {
					lows, up, down := at(row, (i/g.n*rangePitch+i%g.n*2)*g.apart()), YMM(), YMM()
					VPMAXUW(lows, w, up)
					VPMINUW(lows.Offset(rangeHighs), w, down)
					VPSUBW(down, up, up)
					terms = append(terms, up)
				}
				v := addAll(terms)
				VPOR(past, v, v)
				MOVL(within(v, limit, zeros).As32(), at(masks, 0))
				ADDQ(U8(4), masks)
				ADDQ(U32(rangePitch), row)
			})
			VPADDW(constant(16), column, column)
		})
	})
}

func addAll(terms []vec) vec {
	for len(terms) > 1 {
		terms = append(terms[2:], addWords(terms[0], terms[1]))
	}
	return terms[0]
}

// refine emits the step that bounds each candidate of the listed tiles.
func refine(block int) {
	step(fmt.Sprint("refine", block), "listed", "writes the bounds of the listed tiles.", func(s state) {
		const held = 13 // cells that stay in registers
		g := fineGrid(block)
		cells, sums, bounds, list := g.cells(s, "fineCells"), s.locate("sums", 8*block), get(s.own("bounds")), get(s.own("list"))
		want := g.wants(cells, min(g.len(), held))
		bound := func(offset reg.Register) vec {
			from := at(address(indexed(sums, offset, 1)), 0)
			var totals [2]vec
			for i := range g.len() {
				d := YMM()
				if i < held {
					VPSUBW(g.have(from, i), want[i], d)
				} else {
					VPSUBW(g.have(from, i), g.want(cells, i), d)
				}
				VPABSW(d, d)
				if i >= len(totals) {
					d = addWords(d, totals[i%2])
				}
				totals[i%2] = d
			}
			return addWords(totals[0], totals[1])
		}
		// Each tile is looked up a turn early, to hide the latency.
		tile, offset := s.tile(at(list, 0)), GP64()
		MOVL(member(tile, "tile_sums"), offset.As32())
		repeat("tile", get(s.own("listed")), func() {
			lanes := get(member(tile, "tile_lanes"))
			ADDQ(U8(2), list)
			MOVQ(s.tile(at(list, 0)), tile)
			v := bound(offset)
			MOVL(member(tile, "tile_sums"), offset.As32())
			VPOR(member(lanes, "lanes_outside"), v, v)
			VMOVDQA(v, at(bounds, 0))
			ADDQ(U8(32), bounds)
		})
	})
}
