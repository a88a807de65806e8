package image

import (
	"errors"
	"fmt"
	"math"
)

// A pll holds the settings of an iCE40's PLL with simple feedback, whose output
// is input × (f+1) / (r+1) / 2^q. A q of 0 means that no PLL is needed.
type pll struct{ r, f, q, filter int }

// findPLL returns settings that make exactly out from in, both in MHz.
func findPLL(in, out float64) (pll, error) {
	if !(in > 0) {
		return pll{}, errors.New("oscillator_mhz must give the frequency on the pin osc")
	}
	if in == out {
		return pll{}, nil
	}
	nearest := in
	for r := range 16 {
		detector := in / float64(r+1)
		for f := range 128 {
			vco := detector * float64(f+1)
			if detector < 10 || in > 133 || vco < 533 || vco > 1066 {
				continue
			}
			for q := 1; q <= 6; q++ {
				got := vco / float64(int(1)<<q)
				if got < 16 || got > 275 {
					continue
				}
				if math.Abs(got-out) < 1e-4 {
					return pll{r, f, q, filterRange(detector)}, nil
				}
				if math.Abs(got-out) < math.Abs(nearest-out) {
					nearest = got
				}
			}
		}
	}
	return pll{}, fmt.Errorf("clock_mhz = %g cannot be made from %g MHz; the nearest is %.4f", out, in, nearest)
}

func filterRange(detectorMHz float64) int {
	filter := 1
	for _, from := range []float64{17, 26, 44, 66, 101} {
		if detectorMHz >= from {
			filter++
		}
	}
	return filter
}

// clocksPerBit returns the divisor of a UART, which may be 1% off.
func clocksPerBit(clockMHz float64, baud int) (int, error) {
	exact := clockMHz * 1e6 / float64(baud)
	n := math.Round(exact)
	if !(n >= 4 && n < 1<<16 && math.Abs(n-exact) <= exact/100) {
		return 0, fmt.Errorf("baud = %d: a bit must last 4 to 65,535 clocks of %g MHz, within 1%% of a whole number", baud, clockMHz)
	}
	return int(n), nil
}
