package table

import "math"

// An axis is a range of values with ticks at the multiples of step.
type axis struct {
	extent
	step float64
	// infinite makes the top tick stand for infinity.
	infinite bool
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is not below least.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, n := range []float64{1, 2, 5} {
		if n*power >= least {
			return n * power
		}
	}
	return 10 * power
}

func frameAxis(first, frames int) axis {
	margin := max(float64(frames)/100, 0.5)
	return axis{extent: extent{float64(first) - margin, float64(first+frames-1) + margin}, step: roundStep(max(float64(frames)/10, 1))}
}

func valueAxis(e extent, infinite bool) axis {
	if e.low > e.high {
		e = extent{0, 100}
	}
	step := roundStep(max(e.high-e.low, math.Abs(e.high)/1e4, 1e-6) / 6)
	a := axis{extent{(math.Ceil(e.low/step) - 1) * step, (math.Floor(e.high/step) + 1) * step}, step, infinite}
	if infinite {
		a.high += step
	}
	return a
}

// share returns how far along the axis a value lies, from 0 to 1.
func (a axis) share(v float64) float64 { return min(max((v-a.low)/(a.high-a.low), 0), 1) }

// ticks yields the share and the label of each tick.
func (a axis) ticks(yield func(float64, string) bool) {
	const slack = 1e-6
	places, last := max(int(math.Ceil(-math.Log10(a.step)-slack)), 0), int(math.Floor(a.high/a.step+slack))
	for i := int(math.Ceil(a.low/a.step - slack)); i <= last; i++ {
		v := float64(i) * a.step
		if a.infinite && i == last {
			v = math.Inf(1)
		}
		if !yield(a.share(v), number(v, places)) {
			return
		}
	}
}
