package plan

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// Source returns the position in the sources of an outermost application of the stage.
func (s *Stage) Source(position int) float64 { return float64(position) / s.Root.rate }

// Paced reports whether the stage moves along with a source, and so has work for
// each of its frames.
func (s *Stage) Paced() bool { return s.Root.paced }

// Timed reports whether the stage is a sink whose cells can have deadlines. After
// a variable rate, the sink that joins the pieces has them.
func (s *Stage) Timed() bool {
	return s.Paced() && s.Root.Join == nil && (s.Root.Role == Write || s.Root.Role == Join)
}

// EndsFrame reports whether a cell is the last of its outermost positions.
func (s *Stage) EndsFrame(cell stream.Box) bool {
	for d, span := range cell[:len(cell)-1] {
		if span.Hi < s.Root.Demand[d].Hi {
			return false
		}
	}
	return true
}

// KeepsTime returns an error unless some output can have deadlines and, with drop,
// each frame can be left out alone.
func (p *Plan) KeepsTime(drop bool) error {
	if !slices.ContainsFunc(p.Sinks, (*Stage).Timed) {
		return usage("this job cannot run in real time: none of these outputs follows a video or sound as it plays")
	}
	if i := slices.IndexFunc(p.Stages, func(s *Stage) bool { return s.Root.loop != nil || s.Root.Role == Join }); drop && i >= 0 {
		return usage("this job cannot drop late frames, because what follows in %s depends on each of them", p.Stages[i].Name())
	}
	return nil
}
