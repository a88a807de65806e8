package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// weave emits the routine that interleaves the rows of a picture.
func (s shape) weave() {
	begin(s.name("weave"), "func(dst, src *byte, stride, width, rows int)", "writes woven rows of width samples.")
	dst, step, width := arg("dst"), arg("stride"), arg("width")
	src, apart := []reg.GPVirtual{arg("src")}, GP64()
	IMUL3Q(U32(s.height()), step, apart)
	for i := 1; i < s.ply(); i++ {
		src = append(src, clone(src[i-1]))
		ADDQ(apart, src[i])
	}
	repeat("row", arg("rows"), func() {
		stride("column", width, 32/s.size(), func(x reg.GPVirtual) {
			var rows []vec
			for _, row := range src {
				rows = append(rows, load(indexed(row, x, uint8(s.size()))))
			}
			for i, v := range joinHalves(interleave(rows, s.size())) {
				for j := range s.copies() {
					VMOVDQU(v, indexed(dst, x, uint8(s.unit()*s.copies())).Offset(32*(s.copies()*i-j)))
				}
			}
		})
		for _, row := range src {
			ADDQ(step, row)
		}
		ADDQ(U32(s.pitch()), dst)
	})
	end()
}

// unpack interleaves the elements of a and b, which have the given size, within
// each half of the vectors.
func unpack(a, b vec, size int) (low, high vec) {
	ops := map[int][2]func(...Op){
		1: {VPUNPCKLBW, VPUNPCKHBW},
		2: {VPUNPCKLWD, VPUNPCKHWD},
		4: {VPUNPCKLDQ, VPUNPCKHDQ},
		8: {VPUNPCKLQDQ, VPUNPCKHQDQ},
	}[size]
	low, high = YMM(), YMM()
	ops[0](b, a, low)
	ops[1](b, a, high)
	return low, high
}

// interleave transposes the elements of rows within each half of the vectors.
func interleave(rows []vec, size int) (out []vec) {
	n := len(rows) / 2
	if n == 0 {
		return rows
	}
	a, b := interleave(rows[:n], size), interleave(rows[n:], size)
	for i := range n {
		low, high := unpack(a[i], b[i], size*n)
		out = append(out, low, high)
	}
	return out
}

// joinHalves returns the low halves of vs in order, then the high halves.
func joinHalves(vs []vec) (out []vec) {
	if len(vs) == 1 {
		return vs
	}
	for i := 0; i < len(vs); i += 2 {
		v := YMM()
		VINSERTI128(U8(1), vs[i+1].AsX(), vs[i], v)
		out = append(out, v)
	}
	for i := 0; i < len(vs); i += 2 {
		v := YMM()
		VPERM2I128(U8(0x31), vs[i+1], vs[i], v)
		out = append(out, v)
	}
	return out
}

func prefetch() {
	begin("prefetch", "func(src *byte, stride, width, rows int)", "asks the cache for rows of width bytes, for rows > 0.")
	src, step, width := arg("src"), arg("stride"), arg("width")
	ADDQ(U8(63), width)
	repeat("row", arg("rows"), func() {
		stride("line", width, 64, func(x reg.GPVirtual) { PREFETCHT1(indexed(src, x, 1)) })
		ADDQ(step, src)
	})
	end()
}
