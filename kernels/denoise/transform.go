package denoise

// side is that of the transform's blocks.
const side = 8

// A line is one row or column of a block.
type line [side]float32

// norms are the squared lengths of the transform's basis vectors.
var norms = line{8, 578. / 64, 5, 578. / 64, 8, 578. / 64, 5, 578. / 64}

// forward is the 8-point transform of H.264, without its rounding. It is close
// to the DCT, and multiplies only by powers of two.
func forward(x line) (y line) {
	a0, a1, a2, a3 := x[0]+x[7], x[1]+x[6], x[2]+x[5], x[3]+x[4]
	b0, b1, b2, b3 := a0+a3, a1+a2, a0-a3, a1-a2
	b4, b5, b6, b7 := odd(x[0]-x[7], x[1]-x[6], x[2]-x[5], x[3]-x[4])
	return line{b0 + b1, b4 + b7/4, b2 + b3/2, b5 + b6/4, b0 - b1, b6 - b5/4, b2/2 - b3, b4/4 - b7}
}

// backward is the transpose of forward: its inverse, once y is divided by the norms.
func backward(y line) (x line) {
	b0, b1, b2, b3 := y[0]+y[4], y[0]-y[4], y[2]+y[6]/2, y[2]/2-y[6]
	a0, a1, a2, a3 := b0+b2, b1+b3, b1-b3, b0-b2
	a4, a6, a5, a7 := odd(y[1]+y[7]/4, y[5]+y[3]/4, y[3]-y[5]/4, y[1]/4-y[7])
	return line{a0 + a4, a1 + a5, a2 + a6, a3 + a7, a3 - a7, a2 - a6, a1 - a5, a0 - a4}
}

// odd is the middle step of the odd frequencies, in both directions.
func odd(p, q, r, s float32) (_, _, _, _ float32) {
	return q + r + p + p/2, p - s - r - r/2, p + s - q - q/2, q - r + s + s/2
}
