package separable

import (
	"math"
	"slices"
)

// Weights must have the same bits on every machine, and the last bits of
// math.Exp and math.Sin depend on the processor. These are as accurate, and use
// only operations that IEEE 754 defines. A conversion keeps a product from being
// fused with a sum.

// polynomial takes its coefficients from the constant term up.
func polynomial(x float64, coefficients ...float64) (sum float64) {
	for _, c := range slices.Backward(coefficients) {
		sum = float64(sum*x) + c
	}
	return sum
}

// exp returns e^x, for x within ±700.
func exp(x float64) float64 {
	const high = 0x1.62e42feep-1 // enough of ln 2 to leave its multiples exact
	n := math.Round(x / math.Ln2)
	rest := (float64(x) - float64(n*high)) - float64(n*(math.Ln2-high))
	return math.Ldexp(polynomial(rest, 1, 1, 1./2, 1./6, 1./24, 1./120, 1./720, 1./5040, 1./40320, 1./362880,
		1./3628800, 1./39916800, 1./479001600, 1./6227020800), int(n))
}

// sinPi returns sin(πx).
func sinPi(x float64) float64 {
	n := math.Round(x)
	angle := math.Pi * (float64(x) - n)
	if int(n)%2 != 0 {
		angle = -angle
	}
	return angle * polynomial(-angle*angle, 1, 1./6, 1./120, 1./5040, 1./362880, 1./39916800, 1./6227020800,
		1./1307674368000, 1./355687428096000, 1./121645100408832000, 1./51090942171709440000)
}
