package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A sampler loads 16 deep samples. It first drops their low bits, and last those
// of their sums, so that a sum of 16 has 12 bits.
type sampler struct{ first, last vec }

func newSampler() sampler { return sampler{count("first"), count("last")} }

// total returns the sum of the samples at each of ms.
func (s sampler) total(ms ...Mem) vec {
	return sum(ms, func(v vec) { VPSRLW(s.first, v, v) })
}

// bytePairs returns in each word the sum of two neighbouring bytes at each of ms.
func bytePairs(ms ...Mem) vec {
	return sum(ms, func(v vec) { VPMADDUBSW(constant(0x0101), v, v) })
}

// sum loads vectors, converts each to words, and adds them.
func sum(ms []Mem, convert func(vec)) (total vec) {
	for _, m := range ms {
		v := load(m)
		convert(v)
		if total != nil {
			VPADDW(total, v, v)
		}
		total = v
	}
	return total
}

func addWords(a, b vec) vec {
	v := YMM()
	VPADDW(a, b, v)
	return v
}

// A slider adds up the last four vectors that it was given, for two additions each.
type slider struct {
	row   vec
	pairs [2]vec // sums of two rows
}

func newSlider(a, b, c vec) slider { return slider{c, [2]vec{addWords(a, b), addWords(b, c)}} }

func (s *slider) next(row vec) vec {
	pair := addWords(s.row, row)
	total := addWords(s.pairs[0], pair)
	s.row, s.pairs = row, [2]vec{s.pairs[1], pair}
	return total
}

// moveTo puts the state in the registers that a loop started with.
func (s slider) moveTo(start slider) {
	VMOVDQA(s.row, start.row)
	VMOVDQA(s.pairs[0], start.pairs[0])
	VMOVDQA(s.pairs[1], start.pairs[1])
}

// sums emits the routine that sums 4×4 samples at every position. It takes a
// vector of samples across at a time. That is two vectors of sums for bytes, at
// the even and the odd positions.
func sums(size int) {
	begin(fmt.Sprint("sums", 8*size), "func(dst, src *byte, stride, height, cols, rows, first, last int)",
		"writes cols×rows tiles of 4×4 sums. It reads only height rows of src.")
	across := func(row Mem) []vec {
		return []vec{bytePairs(row, row.Offset(2)), bytePairs(row.Offset(1), row.Offset(3))}
	}
	finish := func(v []vec) []vec {
		low, high := unpack(v[0], v[1], 2)
		return []vec{low, high}
	}
	if size == 2 {
		s := newSampler()
		across = func(row Mem) []vec { return []vec{s.total(row, row.Offset(2), row.Offset(4), row.Offset(6))} }
		finish = func(v []vec) []vec { VPSRLW(s.last, v[0], v[0]); return v }
	}
	step, bottom, tiles := arg("stride"), arg("height"), 8/size
	DECQ(bottom)
	IMULQ(step, bottom)
	stride("column", arg("cols"), tiles, func(col reg.GPVirtual) {
		dst, src, y := clone(col), arg("src"), zero()
		SHLQ(U8(5), dst)
		ADDQ(arg("dst"), dst)
		LEAQ(indexed(src, col, uint8(4*size)), src)
		next := func() []vec {
			v := across(indexed(src, y, 1))
			ADDQ(step, y)
			CMPQ(y, bottom)
			CMOVQGT(bottom, y)
			return v
		}
		var start []slider
		a, b, c := next(), next(), next()
		for i := range a {
			start = append(start, newSlider(a[i], b[i], c[i]))
		}
		repeat("tile", arg("rows"), func() {
			sliders := slices.Clone(start)
			row := func() []vec {
				v := next()
				for i := range v {
					v[i] = sliders[i].next(v[i])
				}
				return finish(v)
			}
			// Two rows make half of each tile.
			for half := range 2 {
				upper, lower := row(), row()
				for i := range upper {
					low, high := unpack(upper[i], lower[i], 8)
					for j, v := range []vec{low, high} {
						to := at(dst, 32*(2*i+j)+16*half)
						VMOVDQA(v.AsX(), to)
						VEXTRACTI128(U8(1), v, to.Offset(32*tiles/2))
					}
				}
			}
			for i, s := range sliders {
				s.moveTo(start[i])
			}
			ADDQ(U32(sumsPitch), dst)
		})
	})
	end()
}

// foldSums emits the routine that makes sums of twice the side.
func foldSums() {
	begin("foldSums", "func(dst, src *byte, apart, cols, rows, shift int)",
		"adds the sums of four tiles that are apart tiles apart, and shifts them right.")
	dst, src, right, below, width, shift := arg("dst"), arg("src"), arg("apart"), GP64(), arg("cols"), count("shift")
	IMUL3Q(U32(sumsPitch), right, below)
	SHLQ(U8(5), right)
	SHLQ(U8(5), width)
	repeat("row", arg("rows"), func() {
		corners := []reg.GPVirtual{src, GP64(), GP64(), GP64()}
		LEAQ(indexed(src, right, 1), corners[1])
		LEAQ(indexed(src, below, 1), corners[2])
		LEAQ(indexed(corners[2], right, 1), corners[3])
		stride("tile", width, 64, func(x reg.GPVirtual) {
			for i := range 2 {
				v := YMM()
				VMOVDQA(indexed(src, x, 1).Offset(32*i), v)
				for _, c := range corners[1:] {
					VPADDW(indexed(c, x, 1).Offset(32*i), v, v)
				}
				VPSRLW(shift, v, v)
				VMOVDQA(v, indexed(dst, x, 1).Offset(32*i))
			}
		})
		ADDQ(U32(sumsPitch), src)
		ADDQ(U32(sumsPitch), dst)
	})
	end()
}

// ranges emits the routine that finds the least and greatest coarse sum of each
// tile. If the block has fine sums, it makes the coarse ones from them.
func ranges(block int) {
	tiles := loadEight
	if block >= 16 {
		tiles = fineGrid(block).quarters
	}
	begin(fmt.Sprint("ranges", block), "func(dst, src *byte, cols, rows int)", "writes the ranges of cols×rows tiles.")
	dst, src, cols := arg("dst"), arg("src"), arg("cols")
	repeat("row", arg("rows"), func() {
		from := clone(src)
		stride("eight", cols, 8, func(col reg.GPVirtual) {
			for i, v := range extremes(tiles(from), VPMINUW, VPMAXUW) {
				VMOVDQA(v, indexed(dst, col, 2).Offset(i*rangeHighs))
			}
			ADDQ(U32(8*32), from)
		})
		ADDQ(U32(sumsPitch), src)
		ADDQ(U32(rangePitch), dst)
	})
	end()
}

// quarters returns a function that gives the sums of 2×2 cells for tile i.
func (g grid) quarters(from reg.Register) func(i int) vec {
	// Cells that are neighbouring tiles share their terms. Others would need too many registers.
	pairs := map[int]vec{}
	pair := func(i int) vec {
		if pairs[i] == nil || g.apart() > 1 {
			pairs[i] = loadEight(from)(i)
			VPADDW(g.have(at(from, 32*i), g.n), pairs[i], pairs[i])
		}
		return pairs[i]
	}
	return func(i int) vec { return addWords(pair(i), pair(i+g.apart())) }
}

// loadEight returns a function that loads vector i of an array.
func loadEight(from reg.Register) func(i int) vec {
	return func(i int) vec {
		v := YMM()
		VMOVDQA(at(from, 32*i), v)
		return v
	}
}

// extremes reduces each of eight vectors of words to one word. It returns the
// eight words for each instruction in keep.
func extremes(vector func(i int) vec, keep ...func(...Op)) (out []vec) {
	// merge interleaves n vectors, with half as many words of each whenever n doubles.
	var merge func(first, n int) []vec
	merge = func(first, n int) (merged []vec) {
		if n == 1 {
			return slices.Repeat([]vec{vector(first)}, len(keep))
		}
		left, right := merge(first, n/2), merge(first+n/2, n/2)
		var a, b vec
		for i, op := range keep {
			if i == 0 || n > 2 {
				a, b = unpack(left[i], right[i], n)
			}
			merged = append(merged, YMM())
			op(a, b, merged[i])
		}
		return merged
	}
	for i, v := range merge(0, 8) {
		out = append(out, XMM())
		VEXTRACTI128(U8(1), v, out[i])
		keep[i](v.AsX(), out[i], out[i])
	}
	return out
}

// cells emits the routine that sums each 4×4 cell of new. A sum fills both words
// of a doubleword, since broadcasting that costs only a load.
func cells(size int) {
	begin(fmt.Sprint("cells", 8*size), "func(dst, src *byte, stride, cols, rows, first, last int)",
		"writes the sums of cols×rows cells of 4×4 samples.")
	var s sampler
	if size == 2 {
		s = newSampler()
	}
	dst, src, step, cols, three := arg("dst"), arg("src"), arg("stride"), arg("cols"), GP64()
	LEAQ(indexed(step, step, 2), three)
	repeat("row", arg("rows"), func() {
		stride("cell", cols, 8/size, func(col reg.GPVirtual) {
			p := address(indexed(src, col, uint8(4*size)))
			rows := []Mem{at(p, 0), indexed(p, step, 1), indexed(p, step, 2), indexed(p, three, 1)}
			if size == 1 {
				VMOVDQU(addNeighbours(bytePairs(rows...)), indexed(dst, col, 4))
				return
			}
			v, swapped := s.total(rows...), YMM()
			VPSHUFD(U8(0xb1), v, swapped)
			v = addNeighbours(addWords(swapped, v))
			VPSRLW(s.last, v, v)
			VMOVDQU(evens(v), indexed(dst, col, 4))
		})
		LEAQ(indexed(src, step, 4), src)
		ADDQ(U32(cellPitch), dst)
	})
	end()
}

// addNeighbours returns in both words of each doubleword the sum of those of v.
func addNeighbours(v vec) vec {
	swapped := YMM()
	VPSHUFLW(U8(0xb1), v, swapped)
	VPSHUFHW(U8(0xb1), swapped, swapped)
	return addWords(swapped, v)
}

// evens returns the even doublewords of v.
func evens(v vec) reg.Register {
	high := XMM()
	VEXTRACTI128(U8(1), v, high)
	VSHUFPS(U8(0x88), high, v.AsX(), high)
	return high
}

// foldCells emits the routine that makes cells of twice the side.
func foldCells() {
	begin("foldCells", "func(dst, src *byte, cols, rows, shift int)",
		"writes cols×rows sums of 2×2 cells, shifted right.")
	dst, src, cols, shift := arg("dst"), arg("src"), arg("cols"), count("shift")
	repeat("row", arg("rows"), func() {
		stride("cell", cols, 4, func(col reg.GPVirtual) {
			v, swapped := YMM(), YMM()
			VMOVDQU(indexed(src, col, 8), v)
			VPADDW(indexed(src, col, 8).Offset(cellPitch), v, v)
			VPSHUFD(U8(0xb1), v, swapped)
			VPADDW(swapped, v, v)
			VPSRLW(shift, v, v)
			VMOVDQU(evens(v), indexed(dst, col, 4))
		})
		ADDQ(U32(2*cellPitch), src)
		ADDQ(U32(cellPitch), dst)
	})
	end()
}
