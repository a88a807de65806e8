package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

type vector = reg.VecVirtual

// These match kernels/colour: the fields of deepConstants, and the bytes of a halfRow.
const (
	matrix, across, picks, greatest      = 0, 48, 64, 80
	inSize, outSize, halvedIn, halvesOut = 82, 83, 84, 85
	halfRow                              = 2*1024 + 192
)

func deep() {
	mixDeep()
	blendRows()
	sum("sumFloats", func(x reg.Register, sums [2]vector) {
		to := simd.Param("to")
		for i, v := range sums {
			VMOVDQU(v, Mem{Base: to, Index: x, Scale: 4, Disp: i * simd.Vector})
		}
	})
	sum("sumSamples", func(x reg.Register, sums [2]vector) {
		k, to, v := Mem{Base: simd.Param("k")}, simd.Param("to"), pack(sums)
		VPERMQ(Imm(0xd8), v, v)
		store("samples", k, x, []reg.Register{to}, v)
	})
}

// steps ends a function with a loop over its width, rounded up to 16 values.
func steps(body func(x reg.Register)) {
	x, width := GP64(), simd.Param("width")
	XORQ(x, x)
	Label("step")
	body(x)
	ADDQ(Imm(16), x)
	CMPQ(x, width)
	JL(LabelRef("step"))
	VZEROUPPER()
	RET()
}

// choose emits one branch for when a byte is 1, and another.
func choose(label string, flag Mem, one, other func()) {
	CMPB(flag, Imm(1))
	JEQ(LabelRef(label + "One"))
	other()
	JMP(LabelRef(label + "Done"))
	Label(label + "One")
	one()
	Label(label + "Done")
}

func broadcast(m Mem) vector {
	v := YMM()
	VBROADCASTSS(m, v)
	return v
}

func pointers(name string, n int) (all []reg.Register) {
	array := Mem{Base: simd.Param(name)}
	for i := range n {
		all = append(all, simd.Copy(array.Offset(8*i)))
	}
	return all
}

// pack rounds two vectors of floats to words.
func pack(v [2]vector) vector {
	VCVTPS2DQ(v[0], v[0])
	VCVTPS2DQ(v[1], v[1])
	VPACKUSDW(v[1], v[0], v[0])
	return v[0]
}

// store limits 16 words for each row to the depth, and writes them as samples.
func store(label string, k Mem, x reg.Register, rows []reg.Register, words ...vector) {
	choose(label, k.Offset(outSize), func() {
		for i, v := range words {
			most, high := YMM(), XMM()
			VPBROADCASTW(k.Offset(greatest), most)
			VPMINUW(most, v, v)
			VEXTRACTI128(Imm(1), v, high)
			VPACKUSWB(high, v.AsX(), high)
			VMOVDQU(high, Mem{Base: rows[i], Index: x, Scale: 1})
		}
	}, func() {
		most := YMM()
		VPBROADCASTW(k.Offset(greatest), most)
		for i, v := range words {
			VPMINUW(most, v, v)
			VMOVDQU(v, Mem{Base: rows[i], Index: x, Scale: 2})
		}
	})
}

// mixDeep emits the matrix. Each pair of vectors is the even pixels, then the odd.
func mixDeep() {
	TEXT("mixDeep", NOSPLIT, "func(to, from *[3]*byte, k *byte, width int)")
	to, from, k := pointers("to", 3), pointers("from", 3), Mem{Base: simd.Param("k")}
	low, order := simd.Repeat(0x0000ffff0000ffff), YMM()
	VBROADCASTI128(k.Offset(picks), order)
	steps(func(x reg.Register) {
		in := [3][2]vector{{YMM(), YMM()}, {YMM(), YMM()}, {YMM(), YMM()}}
		load := func(label string, planes ...int) {
			each := func(move simd.Instruction, size uint8) func() {
				return func() {
					for _, j := range planes {
						move(Mem{Base: from[j], Index: x, Scale: size}, in[j][1])
					}
				}
			}
			choose(label, k.Offset(inSize), each(VPMOVZXBW, 1), each(func(o ...Op) { VMOVDQU(o[0], o[1]) }, 2))
			for _, j := range planes {
				VPAND(low, in[j][1], in[j][0])
				VPSRLD(Imm(16), in[j][1], in[j][1])
				VCVTDQ2PS(in[j][0], in[j][0])
				VCVTDQ2PS(in[j][1], in[j][1])
			}
		}
		// Interpolation is exact, so it may fuse its products.
		interpolate := func() {
			load("luma", 0)
			for phase := range 2 {
				a, b := broadcast(k.Offset(across+8*phase)), broadcast(k.Offset(across+8*phase+4))
				for j := 1; j < 3; j++ {
					at := Mem{Base: from[j], Index: x, Scale: 2, Disp: 4 * phase}
					VMULPS(at, a, in[j][phase])
					VFMADD231PS(at.Offset(4), b, in[j][phase])
				}
			}
		}
		choose("in", k.Offset(halvedIn), interpolate, func() { load("all", 0, 1, 2) })

		row := func(i int) [2]vector {
			sums := [2]vector{YMM(), YMM()}
			offset := broadcast(k.Offset(matrix + 16*i + 12))
			before := [2]vector{offset, offset}
			for j := range in {
				weight := broadcast(k.Offset(matrix + 16*i + 4*j))
				for phase, sum := range sums {
					product := YMM()
					VMULPS(weight, in[j][phase], product)
					VADDPS(product, before[phase], sum)
				}
				before = sums
			}
			return sums
		}
		words := func(i int) vector {
			v := pack(row(i))
			VPSHUFB(order, v, v)
			return v
		}
		choose("out", k.Offset(halvesOut), func() {
			store("first", k, x, to, words(0))
			for i := range 2 {
				for phase, v := range row(1 + i) {
					VMOVDQU(v, Mem{Base: to[1], Index: x, Scale: 2, Disp: (2*i + phase) * halfRow})
				}
			}
		}, func() { store("three", k, x, to, words(0), words(1), words(2)) })
	})
}

// blendRows emits the exact interpolation between two rows.
func blendRows() {
	TEXT("blendRows", NOSPLIT, "func(to, above, below *byte, weights *float32, k *byte, width int)")
	to, rows, k := simd.Param("to"), []reg.Register{simd.Param("above"), simd.Param("below")}, Mem{Base: simd.Param("k")}
	weights := Mem{Base: simd.Param("weights")}
	a, b := broadcast(weights), broadcast(weights.Offset(4))
	steps(func(x reg.Register) {
		v := [4]vector{YMM(), YMM(), YMM(), YMM()}
		load := func(move simd.Instruction, size int) func() {
			return func() {
				for i := range v {
					move(Mem{Base: rows[i%2], Index: x, Scale: uint8(size), Disp: i / 2 * 8 * size}, v[i])
				}
			}
		}
		choose("load", k.Offset(inSize), load(VPMOVZXBD, 1), load(VPMOVZXWD, 2))
		for i := 0; i < len(v); i += 2 {
			VCVTDQ2PS(v[i], v[i])
			VCVTDQ2PS(v[i+1], v[i+1])
			VMULPS(a, v[i], v[i])
			VFMADD231PS(b, v[i+1], v[i])
			VMOVDQU(v[i], Mem{Base: to, Index: x, Scale: 4, Disp: i / 2 * simd.Vector})
		}
	})
}

// sum emits a weighted sum of four rows of floats.
func sum(name string, finish func(x reg.Register, sums [2]vector)) {
	TEXT(name, NOSPLIT, "func(to *byte, from *[4]*byte, weights *float32, k *byte, width int)")
	from, table := pointers("from", 4), Mem{Base: simd.Param("weights")}
	var weights [4]vector
	for j := range weights {
		weights[j] = broadcast(table.Offset(4 * j))
	}
	steps(func(x reg.Register) {
		sums := [2]vector{YMM(), YMM()}
		for i, sum := range sums {
			for j, row := range from {
				product := sum
				if j > 0 {
					product = YMM()
				}
				if VMULPS(Mem{Base: row, Index: x, Scale: 4, Disp: i * simd.Vector}, weights[j], product); j > 0 {
					VADDPS(product, sum, sum)
				}
			}
		}
		finish(x, sums)
	})
}
