// Command fourier generates the AVX2 code of convolution by Fourier transforms.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const vector = simd.Vector

// A precision is the instructions for one size of float.
type precision struct {
	simd.Precision
	mulSub, low, high simd.Instruction
}

// A number is the real and imaginary parts of a vector of values.
type number [2]reg.VecVirtual

// A source gives the number in one of the parts of a group.
type source func(part int) number

func main() {
	for _, p := range []precision{
		{simd.Single, VFNMADD231PS, VUNPCKLPS, VUNPCKHPS}, {simd.Double, VFNMADD231PD, VUNPCKLPD, VUNPCKHPD},
	} {
		p.pass("split2x", 2, func(x []number, w, _ source) { x[0], x[1] = p.split(x[0], x[1], w(0)) })
		p.pass("join2x", 2, func(x []number, w, _ source) { x[0], x[1] = p.join(x[0], x[1], w(0)) })
		p.pass("split4x", 4, func(x []number, w, _ source) { p.split4(x, w) })
		p.pass("join4x", 4, func(x []number, w, _ source) { p.join4(x, w) })
		p.pass("middle", 4, func(x []number, w, spectrum source) {
			p.split4(x, w)
			for i := range x {
				x[i] = p.times(x[i], spectrum(i))
			}
			p.join4(x, w)
		})
		p.turn()
	}
	Generate()
}

func (p precision) times(a, b number) number {
	c := number{YMM(), YMM()}
	p.Mul(b[0], a[0], c[0])
	p.mulSub(b[1], a[1], c[0])
	p.Mul(b[1], a[0], c[1])
	p.MulAdd(b[0], a[1], c[1])
	return c
}

func (p precision) butterfly(a, b number) (sum, difference number) {
	sum, difference = number{YMM(), YMM()}, number{YMM(), YMM()}
	for i := range sum {
		p.Add(b[i], a[i], sum[i])
		p.Sub(b[i], a[i], difference[i])
	}
	return sum, difference
}

func (p precision) split(a, b, w number) (number, number) {
	sum, difference := p.butterfly(a, b)
	return sum, p.times(difference, w)
}

// join exchanges the parts of b, so that its product is by the conjugate.
func (p precision) join(a, b, w number) (number, number) {
	b = p.times(number{b[1], b[0]}, w)
	return p.butterfly(a, number{b[1], b[0]})
}

// split4 is two stages of split. The twiddles of the second follow those of the first.
func (p precision) split4(x []number, w source) {
	x[0], x[2] = p.split(x[0], x[2], w(0))
	x[1], x[3] = p.split(x[1], x[3], w(1))
	second := w(2)
	x[0], x[1] = p.split(x[0], x[1], second)
	x[2], x[3] = p.split(x[2], x[3], second)
}

func (p precision) join4(x []number, w source) {
	second := w(2)
	x[0], x[1] = p.join(x[0], x[1], second)
	x[2], x[3] = p.join(x[2], x[3], second)
	x[0], x[2] = p.join(x[0], x[2], w(0))
	x[1], x[3] = p.join(x[1], x[3], w(1))
}

// pass emits a routine that changes groups of some parts in place, a vector of each part at a time.
func (p precision) pass(name string, parts int, change func(x []number, twiddles, spectrum source)) {
	TEXT(fmt.Sprint(name, p.Bits), NOSPLIT, "func(x, twiddles, spectrum *byte, plane, part, bytes int)")
	x, spectrum, plane, part, end := simd.Param("x"), simd.Param("spectrum"), simd.Param("plane"), simd.Param("part"), simd.Param("bytes")
	part3 := GP64()
	LEAQ(Mem{Base: part, Index: part, Scale: 2}, part3)
	ADDQ(x, end)
	// at returns where the real and imaginary parts of a number lie.
	at := func(re reg.Register) func(i int) [2]Mem {
		im := GP64()
		LEAQ(Mem{Base: re, Index: plane, Scale: 1}, im)
		return func(i int) [2]Mem {
			m := [...]Mem{{}, {Index: part, Scale: 1}, {Index: part, Scale: 2}, {Index: part3, Scale: 1}}[i]
			both := [2]Mem{m, m}
			both[0].Base, both[1].Base = re, im
			return both
		}
	}
	from := func(re reg.Register) source {
		return func(i int) number {
			v := number{YMM(), YMM()}
			for k, m := range at(re)(i) {
				VMOVUPS(m, v[k])
			}
			return v
		}
	}
	Label("group")
	twiddles, left := simd.Param("twiddles"), simd.Copy(part)
	Label("vector")
	values, places := make([]number, parts), at(x)
	for i := range values {
		values[i] = number{YMM(), YMM()}
		for k, m := range places(i) {
			VMOVUPS(m, values[i][k])
		}
	}
	change(values, from(twiddles), from(spectrum))
	for i, v := range values {
		for k, m := range places(i) {
			VMOVUPS(v[k], m)
		}
	}
	for _, r := range []reg.Register{x, twiddles, spectrum} {
		ADDQ(Imm(vector), r)
	}
	SUBQ(Imm(vector), left)
	JG(LabelRef("vector"))
	for _, r := range []reg.Register{x, spectrum} {
		ADDQ(map[int]reg.Register{2: part, 4: part3}[parts], r)
	}
	CMPQ(x, end)
	JCS(LabelRef("group"))
	VZEROUPPER()
	RET()
}

// turn emits the transposing of each square of vectors, in place.
func (p precision) turn() {
	TEXT(fmt.Sprint("turn", p.Bits), NOSPLIT, "func(x *byte, bytes int)")
	x, left, n := simd.Param("x"), simd.Param("bytes"), vector/p.Size()/2
	Label("square")
	var all []reg.VecVirtual
	for half := range 2 {
		rows := make([]reg.VecVirtual, n)
		for i := range rows {
			rows[i] = YMM()
			VBROADCASTF128(Mem{Base: x, Disp: i*vector + half*vector/2}, rows[i])
			VINSERTF128(Imm(1), Mem{Base: x, Disp: (i+n)*vector + half*vector/2}, rows[i], rows[i])
		}
		for k := n; k > 1; k /= 2 {
			var next []reg.VecVirtual
			for i, a := range rows[:n/2] {
				low, high := YMM(), YMM()
				p.low(rows[i+n/2], a, low)
				p.high(rows[i+n/2], a, high)
				next = append(next, low, high)
			}
			rows = next
		}
		all = append(all, rows...)
	}
	for i, v := range all {
		VMOVUPS(v, Mem{Base: x, Disp: i * vector})
	}
	ADDQ(U32(len(all)*vector), x)
	SUBQ(U32(len(all)*vector), left)
	JG(LabelRef("square"))
	VZEROUPPER()
	RET()
}
