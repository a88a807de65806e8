package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A chunk is the part of a block that fits in registers: one vector from each
// of up to eight woven rows.
func (s shape) chunkRows() int { return min(s.height(), 8) }

func (s shape) across() int { return s.block * s.unit() / vectorBytes }

func (s shape) oneChunk() bool { return s.across() == 1 && s.height() == s.chunkRows() }

var constants = map[string]Mem{}

// quadwords returns a vector in memory, which it declares if the name is new.
func quadwords(name string, lanes ...uint64) Mem {
	if _, ok := constants[name]; !ok {
		constants[name] = GLOBL(name, RODATA|NOPTR)
		for i, n := range lanes {
			DATA(8*i, U64(n))
		}
	}
	return constants[name]
}

// constant returns a vector in memory that holds n in every word.
func constant(n uint16) Mem {
	q := uint64(n) * 0x0001000100010001
	return quadwords(fmt.Sprint("words", n), q, q, q, q)
}

func load(m Mem) vec {
	v := YMM()
	VMOVDQU(m, v)
	return v
}

func (s shape) loadChunk(from reg.Register) (rows []vec) {
	for y := range s.chunkRows() {
		rows = append(rows, load(at(from, y*s.pitch())))
	}
	return rows
}

// eachChunk emits body for each chunk of a block, and moves the pointers, which
// start at the block, to match.
func (s shape) eachChunk(pointers []reg.GPVirtual, body func()) {
	move := func(by int) {
		for _, p := range pointers {
			ADDQ(U32(by), p)
		}
	}
	times := func(label string, n int, body func()) {
		left := GP64()
		MOVQ(U32(n), left)
		repeat(label, left, body)
	}
	times("down", s.height()/s.chunkRows(), func() {
		times("across", s.across(), func() {
			body()
			move(vectorBytes)
		})
		move(s.chunkRows()*s.pitch() - s.across()*vectorBytes)
	})
}

// accumulate adds the absolute differences of a and b to total, which may be
// nil, and returns the new total. Its lanes are quadwords for 8 bits and words
// up to 12. For 16 bits they are doublewords, each difference counts 16 times,
// and its sign bit is flipped to suit a signed multiplication.
func (s shape) accumulate(total, a vec, b Op) vec {
	d, add := YMM(), VPADDD
	switch s.depth {
	case 8:
		VPSADBW(b, a, d)
	case 10, 12:
		VPSUBW(b, a, d)
		VPABSW(d, d)
		add = VPADDW
	default:
		low := YMM()
		VPMAXUW(b, a, d)
		VPMINUW(b, a, low)
		VPSUBW(low, d, d)
		VPADDW(constant(0x8000), d, d)
		widen(d)
	}
	if total == nil {
		return d
	}
	add(d, total, total)
	return total
}

// bias returns what 16 times the cost of a block lacks, after accumulate.
func (s shape) bias() uint32 {
	if s.depth < 16 {
		return 0
	}
	return uint32(16 * 0x8000 * s.block * s.block)
}

// pack merges the sums of two VPSADBW, or the results of two such merges.
func pack(a, b vec) vec {
	VPACKUSDW(b, a, a)
	return a
}

// widen replaces each two signed words of v by 16 times their sum.
func widen(v vec) { VPMADDWD(constant(16), v, v) }

// inWords reports whether reduced totals are yet to be widened. That can wait
// until their halves are added, if a quarter of a cost fits 14 bits.
func (s shape) inWords() bool { return s.depth == 8 && s.oneChunk() }

// reduce turns four totals into one vector. Once it is widened, doubleword i of
// its two halves adds up to 16 times total i.
func (s shape) reduce(totals []vec) vec {
	if s.depth == 8 {
		v := pack(pack(totals[0], totals[1]), pack(totals[2], totals[3]))
		if !s.inWords() {
			widen(v)
		}
		return v
	}
	if s.depth == 12 {
		for _, v := range totals {
			widen(v)
		}
	}
	merge := func(a, b vec, size int) vec {
		low, high := unpack(a, b, size)
		VPADDD(high, low, low)
		return low
	}
	return merge(merge(totals[0], totals[1], 4), merge(totals[2], totals[3], 4), 8)
}

// column compares a chunk with four candidates, each a row below the last, and
// reduces the totals. Each row of old is loaded once. It calls midway among
// the rows.
func (s shape) column(chunk []vec, old Mem, midway func()) vec {
	if s.isa == "Zen" {
		return s.packedColumn(chunk, old, midway)
	}
	totals := make([]vec, 4)
	for y := range len(chunk) + 3 {
		var row Op = old.Offset(y * s.pitch())
		if s.depth == 16 || y > 0 && y < len(chunk)+2 {
			row = load(row.(Mem))
		}
		for dy := range totals {
			if i := y - dy; i >= 0 && i < len(chunk) {
				totals[dy] = s.accumulate(totals[dy], chunk[i], row)
			}
		}
		if y == len(chunk)/2 {
			midway()
		}
	}
	return s.reduce(totals)
}

// packedColumn is column for AMD cores. Their packs run on the two pipes that
// VPSADBW leaves free, whereas additions compete with it, so it packs first and
// adds last. Each step takes one row of old; the three rows past the chunk's
// height fill the gaps in the first three steps.
func (s shape) packedColumn(chunk []vec, old Mem, midway func()) (total vec) {
	n := len(chunk)
	for y := range n {
		var rows [2]Op
		for i, uses := range [2]int{y + 1, 3 - y} {
			if rows[i] = old.Offset((y + i*n) * s.pitch()); uses > 1 {
				rows[i] = load(rows[i].(Mem))
			}
		}
		sad := func(dy int) vec {
			if dy > y {
				return s.accumulate(nil, chunk[y+n-dy], rows[1])
			}
			return s.accumulate(nil, chunk[y-dy], rows[0])
		}
		v := pack(pack(sad(0), sad(1)), pack(sad(2), sad(3)))
		if total != nil {
			VPADDW(total, v, v)
		}
		total = v
		if y == n/2 {
			midway()
		}
	}
	if !s.inWords() {
		widen(total)
	}
	return total
}

// scattered compares a chunk with four candidates and reduces the totals. It
// calls midway among the rows.
func (s shape) scattered(chunk []vec, olds []reg.GPVirtual, midway func()) vec {
	totals := make([]vec, len(olds))
	for y, row := range chunk {
		for i, old := range olds {
			totals[i] = s.accumulate(totals[i], row, at(old, y*s.pitch()))
		}
		if y == len(chunk)/2 {
			midway()
		}
	}
	return s.reduce(totals)
}

// splat returns a vector that holds n in every doubleword.
func splat(n uint32) vec {
	v, r := YMM(), GP32()
	if n == 0 {
		VPXOR(v, v, v)
		return v
	}
	MOVL(U32(n), r)
	VMOVD(r, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}
