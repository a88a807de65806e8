package place

import (
	"slices"
	"time"
)

const keptSamples = 5

// A Cost is what one unit of some work takes on one device. It is the median of
// the last few measurements, so one spike does not move it.
type Cost struct {
	samples []float32 // in nanoseconds, oldest first
	fresh   bool
}

// Observe records that some units of work took a time.
func (c *Cost) Observe(took time.Duration, units int) {
	if len(c.samples) >= keptSamples {
		c.samples = slices.Delete(c.samples, 0, len(c.samples)-keptSamples+1)
	}
	c.samples, c.fresh = append(c.samples, float32(took)/float32(max(units, 1))), true
}

// Known reports whether the cost has been measured.
func (c *Cost) Known() bool { return len(c.samples) > 0 }

// Predict returns the time of some units of work, or 0 if it is not known.
func (c *Cost) Predict(units int) time.Duration {
	if !c.Known() || units == 0 {
		return 0
	}
	var room [keptSamples]float32
	sorted := room[:copy(room[:], c.samples)]
	slices.Sort(sorted)
	return time.Duration(float64(sorted[(len(sorted)-1)/2]) * float64(units))
}
