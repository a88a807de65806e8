package main

import (
	. "github.com/mmcloughlin/avo/build"

	"github.com/accelnode/accelnode/kernels/_gen/internal/simd"
)

const side = 8

type line [side]vector

// A transform holds its two factors. Products by them are exact, so they are fused.
type transform struct{ half, quarter vector }

func newTransform() transform { return transform{constant(0.5), constant(0.25)} }

// fuse returns what a 231 form of fused multiply-add makes of c and a×b.
func fuse(instruction simd.Instruction, c, a, b vector) vector {
	v := load(c)
	instruction(a, b, v)
	return v
}

func butterfly(a, b vector) (sum, difference vector) { return add(a, b), sub(a, b) }

// turn returns a + b×factor and a×factor − b.
func turn(a, b, factor vector) (_, _ vector) {
	first := fuse(VFMADD231PS, a, b, factor)
	VFMSUB231PS(a, factor, b)
	return first, b
}

// twist returns a + b×factor and b − a×factor.
func twist(a, b, factor vector) (_, _ vector) {
	first := fuse(VFMADD231PS, a, b, factor)
	VFNMADD231PS(a, factor, b)
	return first, b
}

func (t transform) odd(p, q, r, s vector) (_, _, _, _ vector) {
	first, second, third, fourth := add(add(q, r), p), sub(sub(p, s), r), sub(add(p, s), q), add(sub(q, r), s)
	VFMADD231PS(p, t.half, first)
	VFNMADD231PS(r, t.half, second)
	VFNMADD231PS(q, t.half, third)
	VFMADD231PS(s, t.half, fourth)
	return first, second, third, fourth
}

// forward transforms the vectors that x gives.
func (t transform) forward(x func(i int) vector) (y line) {
	var a, b line
	for i := range side / 2 {
		a[i], a[4+i] = butterfly(x(i), x(7-i))
	}
	b[0], b[2] = butterfly(a[0], a[3])
	b[1], b[3] = butterfly(a[1], a[2])
	y[0], y[4] = butterfly(b[0], b[1])
	y[2], y[6] = turn(b[2], b[3], t.half)
	b[4], b[5], b[6], b[7] = t.odd(a[4], a[5], a[6], a[7])
	y[1], y[7] = turn(b[4], b[7], t.quarter)
	y[3], y[5] = twist(b[5], b[6], t.quarter)
	return y
}

// backward is the transpose of forward. It takes the odd frequencies first,
// which leaves registers for y to work in.
func (t transform) backward(y func(i int) vector) (x line) {
	var a, b line
	b[4], b[7] = turn(y(1), y(7), t.quarter)
	b[6], b[5] = twist(y(5), y(3), t.quarter)
	a[4], a[6], a[5], a[7] = t.odd(b[4], b[6], b[5], b[7])
	b[0], b[1] = butterfly(y(0), y(4))
	b[2], b[3] = turn(y(2), y(6), t.half)
	a[0], a[3] = butterfly(b[0], b[2])
	a[1], a[2] = butterfly(b[1], b[3])
	for i := range side / 2 {
		x[i], x[7-i] = butterfly(a[i], a[4+i])
	}
	return x
}
