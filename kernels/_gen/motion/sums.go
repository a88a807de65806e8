package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A sampler loads 16 samples as words. It first drops the low bits of deep
// samples, and last those of their sums, so that a sum of 16 has 12 bits.
type sampler struct {
	size        int
	first, last vec
}

func newSampler(size int) sampler {
	if size == 1 {
		return sampler{size: size}
	}
	return sampler{size, count("first"), count("last")}
}

// total returns the sum of the samples at each of ms.
func (s sampler) total(ms ...Mem) (sum vec) {
	for _, m := range ms {
		v := YMM()
		if s.size == 1 {
			VPMOVZXBW(m, v)
		} else {
			VMOVDQU(m, v)
			VPSRLW(s.first, v, v)
		}
		if sum != nil {
			VPADDW(sum, v, v)
		}
		sum = v
	}
	return sum
}

func (s sampler) finish(v vec) {
	if s.size == 2 {
		VPSRLW(s.last, v, v)
	}
}

func addWords(a, b vec) vec {
	v := YMM()
	VPADDW(a, b, v)
	return v
}

// sums emits the routine that sums 4×4 samples at every position.
func sums(size int) {
	begin(fmt.Sprint("sums", 8*size), "func(dst, src *byte, stride, height, cols, rows, first, last int)",
		"writes cols×rows tiles of 4×4 sums. It reads only height rows of src.")
	s, step, bottom := newSampler(size), arg("stride"), arg("height")
	DECQ(bottom)
	IMULQ(step, bottom)
	stride("column", arg("cols"), 4, func(col reg.GPVirtual) {
		dst, src, y := clone(col), arg("src"), zero()
		SHLQ(U8(5), dst)
		ADDQ(arg("dst"), dst)
		LEAQ(indexed(src, col, uint8(4*size)), src)
		next := func() vec {
			row := indexed(src, y, 1)
			v := s.total(row, row.Offset(size), row.Offset(2*size), row.Offset(3*size))
			ADDQ(step, y)
			CMPQ(y, bottom)
			CMOVQGT(bottom, y)
			return v
		}
		// A pair is the sum of two rows, and the last two pairs are carried.
		row0, row1, row2 := next(), next(), next()
		pair0, pair1 := addWords(row0, row1), addWords(row1, row2)
		repeat("tile", arg("rows"), func() {
			pairs, row := []vec{pair0, pair1}, row2
			var out []vec
			for y := range 4 {
				below := next()
				pairs, row = append(pairs, addWords(row, below)), below
				out = append(out, addWords(pairs[y], pairs[y+2]))
				s.finish(out[y])
			}
			VMOVDQA(row, row2)
			VMOVDQA(pairs[4], pair0)
			VMOVDQA(pairs[5], pair1)
			a0, a1 := unpack(out[0], out[1], 8)
			b0, b1 := unpack(out[2], out[3], 8)
			for i, v := range joinHalves([]vec{a0, b0, a1, b1}) {
				VMOVDQA(v, at(dst, 32*i))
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
// tile. If the block has fine sums, it makes the coarse ones from them, and
// stores those of two quarters side by side, which is what refine needs.
func ranges(block int) {
	tiles := func(from, _ reg.Register) func(i int) vec { return loadEight(from) }
	if block >= 16 {
		tiles = grid{block, 4}.quarters
	}
	begin(fmt.Sprint("ranges", block), "func(dst, halves, src *byte, cols, rows int)", "writes the ranges of cols×rows tiles.")
	dst, halves, src, cols := arg("dst"), arg("halves"), arg("src"), arg("cols")
	repeat("row", arg("rows"), func() {
		from, to := clone(src), clone(halves)
		stride("eight", cols, 8, func(col reg.GPVirtual) {
			for i, v := range extremes(tiles(from, to), VPMINUW, VPMAXUW) {
				VMOVDQA(v, indexed(dst, col, 2).Offset(i*rangeHighs))
			}
			ADDQ(U32(8*32), from)
			ADDQ(U32(8*32), to)
		})
		ADDQ(U32(sumsPitch), src)
		ADDQ(U32(sumsPitch), halves)
		ADDQ(U32(rangePitch), dst)
	})
	end()
}

// quarters returns a function that gives the sums of 2×2 cells for tile i, and
// stores those of 4×2 cells.
func (g grid) quarters(from, to reg.Register) func(i int) vec {
	// Cells that are neighbouring tiles share their terms. Others would need too many registers.
	share := func(f func(i int) vec) func(i int) vec {
		known := map[int]vec{}
		return func(i int) vec {
			if known[i] == nil || g.apart() > 1 {
				known[i] = f(i)
			}
			return known[i]
		}
	}
	pair := share(func(i int) vec {
		v := loadEight(from)(i)
		VPADDW(g.have(at(from, 32*i), g.n), v, v)
		return v
	})
	quarter := share(func(i int) vec { return addWords(pair(i), pair(i+g.apart())) })
	return func(i int) vec {
		v := quarter(i)
		VMOVDQA(addWords(v, quarter(i+2*g.apart())), at(to, 32*i))
		return v
	}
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
	s, dst, src, step, cols := newSampler(size), arg("dst"), arg("src"), arg("stride"), arg("cols")
	three := GP64()
	LEAQ(indexed(step, step, 2), three)
	repeat("row", arg("rows"), func() {
		stride("cell", cols, 4, func(col reg.GPVirtual) {
			p, swapped := GP64(), YMM()
			LEAQ(indexed(src, col, uint8(4*size)), p)
			v := s.total(at(p, 0), indexed(p, step, 1), indexed(p, step, 2), indexed(p, three, 1))
			VPSHUFD(U8(0xb1), v, swapped)
			VPADDW(swapped, v, v)
			VPSHUFLW(U8(0xb1), v, swapped)
			VPSHUFHW(U8(0xb1), swapped, swapped)
			VPADDW(swapped, v, v)
			s.finish(v)
			VMOVDQU(evens(v), indexed(dst, col, 4))
		})
		LEAQ(indexed(src, step, 4), src)
		ADDQ(U32(cellPitch), dst)
	})
	end()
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
