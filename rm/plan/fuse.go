package plan

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	// maxFused limits the steps in a stage, since their overlaps add up.
	maxFused = 12
	// maxRepeat is how much work fusing may repeat at the borders of tiles.
	// Past it, the stream is stored and its overlap stays resident.
	maxRepeat = 1.25
)

// fuse groups the demanded steps into stages.
func (p *Plan) fuse(apart func(*task.Call) bool) {
	alone := func(s *Step) bool { return apart != nil && s.Role == Compute && apart(s.Call) }
	within := make([][]*Stage, len(p.Steps))
	for _, s := range slices.Backward(p.Steps) {
		if s.Demand.Empty() {
			continue
		}
		var stages []*Stage
		readers := s.readers()
		for _, r := range readers {
			stages = append(stages, within[r.step.ID]...)
		}
		beside := slices.ContainsFunc(stages, func(stage *Stage) bool { return alone(stage.Root) })
		if !fusable(s, readers, stages) || alone(s) || beside && !s.Call.Task.Shift {
			s.Stage = &Stage{Root: s}
			stages, p.Stages = []*Stage{s.Stage}, append(p.Stages, s.Stage)
		}
		for _, stage := range stages {
			if !slices.Contains(stage.Steps, s) {
				stage.Steps, within[s.ID] = slices.Insert(stage.Steps, 0, s), append(within[s.ID], stage)
			}
		}
	}
	slices.Reverse(p.Stages)
	for i, s := range p.Stages {
		s.ID = i
		if s.Root.Role > Write {
			from := s.Root.In[0].Stream.From
			s.Root.rate, s.Root.paced, s.Root.Join = from.rate, from.paced, from.Join
		}
		if s.Root.Role >= Write {
			p.Sinks = append(p.Sinks, s)
		}
	}
	// Among sinks that are level, a loop goes first, since the others wait for it.
	slices.SortStableFunc(p.Sinks, func(a, b *Stage) int { return int(b.Root.Role) - int(a.Root.Role) })
}

// fusable reports whether a step is best computed inside the stages that read it.
func fusable(s *Step, readers []reader, stages []*Stage) bool {
	switch {
	case s.Role != Compute,
		slices.ContainsFunc(s.Out, func(out *Stream) bool { return out.hold != nil }),
		slices.ContainsFunc(readers, func(r reader) bool { return r.input.Pattern.Edge.Rule == stream.Wrap }),
		slices.ContainsFunc(stages, func(stage *Stage) bool { return len(stage.Steps) >= maxFused }):
		return false
	case s.Call.Task.Shift:
		return true
	case slices.ContainsFunc(stages, func(stage *Stage) bool {
		return stage.Root.Role != Compute || !slices.Equal(kinds(s), kinds(stage.Root))
	}):
		return false
	case s.Call.Task.Inline:
		return true
	}
	return once(readers)
}

// once reports whether the readers of a step, if they each computed what they
// read of it, would compute each sample about once in all.
func once(readers []reader) bool {
	if len(readers) != 1 || repeat(readers[0]) > maxRepeat {
		return false
	}
	// A step that is fused wherever it is read passes the question on.
	s := readers[0].step
	return s.Stage != nil || !s.Call.Task.Shift && !s.Call.Task.Inline || once(s.readers())
}

func (s *Step) readers() (readers []reader) {
	for _, out := range s.Out {
		readers = append(readers, out.readers...)
	}
	return readers
}

// kinds lists the kinds of device that have code for a step. Steps fuse only if
// they agree, or one would keep the other from a device.
func kinds(s *Step) []task.Kind {
	var kinds []task.Kind
	for _, v := range s.Call.Task.All() {
		if v.Kind != task.FPGA { // a board takes few calls, and those run apart
			kinds = append(kinds, v.Kind)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// repeat estimates how many times each sample of an input would be computed if
// every tile of its reader computed its own.
func repeat(r reader) float64 {
	in, demand := r.input, r.step.Demand
	typical := []int{512, 128} // the samples in a tile, along the inner dimensions
	if len(in.Pattern.Axes) == 1 {
		typical = []int{512 * 128}
	}
	moves := make([]bool, len(demand))
	times := 1.0
	for d, a := range in.Pattern.Axes {
		samples := 1
		if d < len(typical) {
			samples = typical[d]
		}
		if a.Most(1)*summed(in, d) > samples || in.Stream.Pattern.Axes[d].Extent > samples {
			return stream.Open // one application is already more than a tile
		}
		if step := max(a.Block.Num, -a.Block.Num); step != 0 {
			moves[a.Order] = true
			if n := max(samples*a.Block.Den/step, 1); n < demand[a.Order].Len() {
				times *= max(float64(a.Most(n))*float64(a.Block.Den)/float64(n*step), 1)
			}
		}
	}
	for d, span := range demand {
		if !moves[d] {
			times *= float64(span.Len())
		}
	}
	return times
}

// summed returns how many of its own inputs' samples lie behind each sample of a
// stream that is read whole along a dimension, as a frame's block statistics are.
// For any other walk it returns 1.
func summed(in *Input, d int) int {
	n := 1
	if a := in.Pattern.Axes[d]; a.Block.Num != 0 || a.Extent == 1 {
		return n
	}
	for _, from := range in.Stream.From.In {
		for _, a := range from.Pattern.Axes {
			if a.Order == d {
				n = max(n, a.Block.Num/a.Block.Den/in.Stream.Pattern.Axes[d].Extent)
			}
		}
	}
	return n
}
