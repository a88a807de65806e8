// Package fourier convolves complex values by radix-2 transforms. Its plain and
// vector code do the same butterflies, and so give the same bytes.
//
// Values lie in two planes, the real parts and then the imaginary. A Transform
// does not change once made, and is safe for concurrent use.
package fourier

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

// gap keeps the planes in different sets of the cache.
const gap = 320

// A Transform is for N values, a power of two from 64, whose parts have Size bytes.
type Transform struct {
	N, Size int
	// Twiddles has two planes too. The m/2 for each length m = N, N/2, ... start at N - m.
	Twiddles []byte
}

// Plane returns the bytes from the real parts of n values to their imaginary parts.
func Plane(n, size int) int { return n*size + gap }

// Plane is that of the transform's values.
func (t *Transform) Plane() int { return Plane(t.N, t.Size) }

// New returns the transform of n values of 4 or 8 bytes a part.
func New(n, size int) *Transform {
	t := &Transform{N: n, Size: size, Twiddles: make([]byte, 2*Plane(n, size))}
	if size == 4 {
		fillTwiddles(parts[float32](t, t.Twiddles), n)
	} else {
		fillTwiddles(parts[float64](t, t.Twiddles), n)
	}
	return t
}

type planes[F floats.Float] struct{ re, im []F }

func parts[F floats.Float](t *Transform, b []byte) planes[F] {
	return planes[F]{stream.Lanes[F](b[:t.Plane()]), stream.Lanes[F](b[t.Plane():])}
}

func fillTwiddles[F floats.Float](w planes[F], n int) {
	for j, quarter := 0, n/4; j <= quarter; j++ { // a quarter of a turn gives the rest
		sin := F(floats.SinPi(float64(2*j) / float64(n)))
		w.re[quarter+j], w.im[2*quarter-j] = -sin, -sin
		w.re[quarter-j], w.im[j] = sin, -sin
	}
	for i := range n/2 - 1 { // each length has every other twiddle of the one before
		w.re[n/2+i], w.im[n/2+i] = w.re[2*i], w.im[2*i]
	}
	// The gap has those of lengths up to a vector, each filling a vector.
	lanes := vector / floats.Size[F]()
	for i := range (lanes - 1) * lanes {
		w.re[n+i], w.im[n+i] = w.re[n-lanes+i/lanes], w.im[n-lanes+i/lanes]
	}
}

const vector = 32

// A Convolver sets x to N times its circular convolution with the values that
// gave a spectrum. With none, it leaves the spectrum of x, in an order of its own.
type Convolver func(t *Transform, x, spectrum []byte)

// Plain is the Convolver in plain Go.
func Plain(t *Transform, x, spectrum []byte) {
	if t.Size == 4 {
		plain[float32](t, x, spectrum)
	} else {
		plain[float64](t, x, spectrum)
	}
}

// times rounds the products of a's real part, and fuses the others.
func times[F floats.Float](aRe, aIm, bRe, bIm F) (re, im F) {
	return floats.FMA(-aIm, bIm, aRe*bRe), floats.FMA(aIm, bRe, aRe*bIm)
}

func plain[F floats.Float](t *Transform, values, spectrum []byte) {
	x, w := parts[F](t, values), parts[F](t, t.Twiddles)
	// pair returns the two values of butterfly j among lengths of 2×half, and its twiddle.
	pair := func(j, half int) (a, b, k int) {
		low := j & (half - 1)
		return 2*j - low, 2*j - low + half, t.N - 2*half + low
	}
	for half := t.N / 2; half > 0; half /= 2 {
		for j := range t.N / 2 {
			a, b, k := pair(j, half)
			re, im := x.re[a]-x.re[b], x.im[a]-x.im[b]
			x.re[a], x.im[a] = x.re[a]+x.re[b], x.im[a]+x.im[b]
			x.re[b], x.im[b] = times(re, im, w.re[k], w.im[k])
		}
	}
	if spectrum == nil {
		return
	}
	s := parts[F](t, spectrum)
	for i := range t.N {
		x.re[i], x.im[i] = times(x.re[i], x.im[i], s.re[i], s.im[i])
	}
	for half := 1; half < t.N; half *= 2 {
		for j := range t.N / 2 {
			a, b, k := pair(j, half)
			// With the parts exchanged, the product is by the conjugate.
			im, re := times(x.im[b], x.re[b], w.re[k], w.im[k])
			x.re[a], x.im[a], x.re[b], x.im[b] = x.re[a]+re, x.im[a]+im, x.re[a]-re, x.im[a]-im
		}
	}
}
