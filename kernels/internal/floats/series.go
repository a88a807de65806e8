package floats

import (
	"math"
	"slices"
)

// Weights must have the same bits on every machine, and the last bits of
// math.Exp and math.Sin depend on the processor. These are as accurate, and use
// only operations that IEEE 754 defines. A conversion keeps a product from being
// fused with a sum.

// The coefficients of e^x, and of sin(x)/x in -x², from the constant term up.
var (
	expTerms = [...]float64{
		1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
		1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800,
	}
	sinTerms = [...]float64{
		1, 1. / 6, 1. / 120, 1. / 5040, 1. / 362880, 1. / 39916800, 1. / 6227020800,
		1. / 1307674368000, 1. / 355687428096000, 1. / 121645100408832000, 1. / 51090942171709440000,
	}
)

// Polynomial takes its coefficients from the constant term up.
func Polynomial(x float64, terms ...float64) (sum float64) {
	for _, c := range slices.Backward(terms) {
		sum = float64(sum*x) + c
	}
	return sum
}

// Exp returns e^x, for x within ±700.
func Exp(x float64) float64 {
	const high = 0x1.62e42feep-1 // enough of ln 2 to leave its multiples exact
	n := math.Round(x / math.Ln2)
	rest := (float64(x) - float64(n*high)) - float64(n*(math.Ln2-high))
	return math.Ldexp(Polynomial(rest, expTerms[:]...), int(n))
}

// SinPi returns sin(πx).
func SinPi(x float64) float64 {
	n := math.Round(x)
	angle := math.Pi * (float64(x) - n)
	if int(n)%2 != 0 {
		angle = -angle
	}
	return angle * Polynomial(-angle*angle, sinTerms[:]...)
}

// Sinc returns sin(πx) / πx.
func Sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return SinPi(x) / (math.Pi * x)
}

// A WindowedSinc is a sinc under the exponential of a semicircle, which is close
// to Kaiser's window. A filter between unrelated rates has millions of such weights.
type WindowedSinc struct{ Cutoff, Stretch, Shape, Radius float64 }

// Weigh replaces each distance by its weight. That of one past the radius means nothing.
func (w WindowedSinc) Weigh(distances []float64) {
	distances = w.vector(distances)
	for i, x := range distances {
		distances[i] = Sinc(w.Cutoff*x/w.Stretch) * Exp(w.Shape*math.Sqrt(1-x*x/(w.Radius*w.Radius)))
	}
}
