package stream

import (
	"bytes"
	"fmt"
	"math"
	"slices"
)

// A MismatchError is the first element in which two views differ.
type MismatchError struct {
	At        []int
	Got, Want []byte
}

func (m *MismatchError) Error() string {
	return fmt.Sprintf("the element at %v has the bytes % x, but the reference gives % x", m.At, m.Got, m.Want)
}

// Compare returns a *MismatchError if got differs from want within want's box.
// With a positive tolerance, float lanes may differ by that much, relative to
// the wanted value where its magnitude is above 1. All else must be identical.
func Compare(got, want View, e Elem, tolerance float64) error {
	n := e.Size()
	at := make([]int, len(want.Box))
	for ok := want.Box.First(at); ok; ok = want.Box[1:].Next(at[1:]) {
		w := Row[byte](want, at...)
		g := Row[byte](got, at...)[:len(w)]
		if bytes.Equal(g, w) {
			continue
		}
		for i := 0; i < len(w); i += n {
			if g, w := g[i:i+n], w[i:i+n]; !alike(g, w, e, tolerance) {
				at[0] += i / n
				return &MismatchError{at, slices.Clone(g), slices.Clone(w)}
			}
		}
	}
	return nil
}

func alike(got, want []byte, e Elem, tolerance float64) bool {
	switch {
	case e.Kind != Float || tolerance == 0:
		return bytes.Equal(got, want)
	case e.Bits == 32:
		return near(Lanes[float32](got), Lanes[float32](want), tolerance)
	default:
		return near(Lanes[float64](got), Lanes[float64](want), tolerance)
	}
}

func near[T float32 | float64](got, want []T, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b T) bool {
		g, w := float64(a), float64(b)
		return g == w || math.IsNaN(g) && math.IsNaN(w) ||
			!math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*max(1, math.Abs(w))
	})
}
