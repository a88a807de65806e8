package cut

import (
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
)

// grids returns the ways to cut the outputs of a section, in order of preference.
func (job Job) grids(c *Cut) (grids []Grid) {
	along := Grid{Bands: 1}
	var bytes float64 // for each position of a source
	for _, slot := range c.Section.Outputs {
		o := Output{Slot: slot.Name, Members: slot.Layout().Members, Boxes: c.Survey.Outputs[slot.Name], Pace: c.Survey.Rates[slot.Name]}
		for i, box := range o.Boxes {
			bytes += float64(box[:len(box)-1].Volume()*o.Members[i].Type.Elem.Size()) * o.Pace
		}
		along.Outputs = append(along.Outputs, o)
	}
	grain := 1.0
	if !job.hasFrames() {
		grain = math.Ceil(rowBytes / max(bytes, 1))
		if work := c.Survey.Work / float64(outer(along.Outputs[0].Boxes[0]).Len()); work > bytes {
			grain = min(grain, math.Ceil(leastWork/100/work)) // a row may sum up a great deal
		}
	}
	if !along.pace(grain) {
		return nil
	}
	across := along
	if across.Outputs = slices.Clone(along.Outputs); !job.Realtime {
		across.Rounds = 1
	}
	if job.Realtime || along.Rounds != stream.Open && !job.fed() {
		dims := along.Outputs[0].Members[0].Type.Dims
		for _, dim := range slices.Backward(dims[:len(dims)-1]) {
			if across.band(dim.Name) {
				grids = append(grids, across)
			}
		}
	}
	if job.Realtime {
		return append(grids, along)
	}
	return append([]Grid{along}, grids...)
}

// hasFrames reports whether an input has frames, each of which is worth a unit.
func (job Job) hasFrames() bool {
	return slices.ContainsFunc(job.Graph.Inputs, func(s graph.Slot) bool { return len(s.Streams[0].Type().Dims) > 2 })
}

// pace sets the rounds and each output's pace, which starts as its rate. A round is
// grain positions of a source. It fails if only some outputs have an end.
func (g *Grid) pace(grain float64) bool {
	open, longest := 0, 1.0
	for _, o := range g.Outputs {
		all := outer(o.Boxes[0])
		if all.Hi == stream.Open {
			open++
		}
		if all.Len() > 1 { // a round holds a whole position of each, such as a total over many frames
			grain, longest = max(grain, 1/o.Pace), max(longest, float64(all.Len())/o.Pace)
		}
	}
	if g.Rounds = int(math.Ceil(longest/grain - 1e-6)); open > 0 {
		g.Rounds = stream.Open
	}
	for i := range g.Outputs {
		if o := &g.Outputs[i]; open > 0 {
			o.Pace = max(o.Pace*grain, 1)
		} else {
			o.Pace = float64(outer(o.Boxes[0]).Len()) / float64(g.Rounds)
		}
	}
	return open == 0 || open == len(g.Outputs)
}

// band cuts each round along a dimension, and reports whether that gives several units.
func (g *Grid) band(dim string) bool {
	g.Dim, g.Bands = dim, mostBands
	for _, o := range g.Outputs {
		for i, m := range o.Members {
			if d := m.Type.Dim(dim); d >= 0 && d < len(m.Type.Dims)-1 {
				g.Bands = min(g.Bands, o.Boxes[i][d].Len())
			}
		}
	}
	return g.Bands > 1
}

// judge sets the terms and the yield of a cut, and reports whether it can work.
func (job Job) judge(c *Cut) bool {
	g := &c.Grid
	sample := stream.Span{Hi: min(g.Units(), horizon)}
	if g.Dim != "" {
		sample, c.Terms.Round = g.Round(min(g.Rounds, horizon)/2*g.Bands), g.Bands
	} else if g.Rounds != stream.Open {
		sample.Hi = g.Rounds
	}
	n := float64(sample.Len())
	all, allBytes := c.cost(sample)
	middle, oneBytes := c.cost(stream.Span{Lo: sample.Lo + sample.Len()/2, Hi: sample.Lo + sample.Len()/2 + 1})
	last, _ := c.cost(stream.Span{Lo: sample.Hi - 1, Hi: sample.Hi})
	one := max(middle, last)
	each := (all - one) / (n - 1)
	if n < 2 || !(each > 0) || one > 1e15 || g.Dim != "" && g.Bytes(g.Boxes(sample, nil)) > 4*job.Room {
		return false
	}
	c.Work, c.Terms.Overlap, c.Terms.Bytes = each, max(one/each-1, 0), allBytes/n
	// A table that every piece reads is sent once, so it is no margin.
	_, twoBytes := c.cost(stream.Span{Lo: sample.Lo + sample.Len()/2 - 1, Hi: sample.Lo + sample.Len()/2 + 1})
	if margin := 2*oneBytes - twoBytes; margin < allBytes/4 {
		c.Terms.Margin = max(margin, 0)
	}
	c.Terms.Most = int(min(max(float64(job.Room)/pieces/c.Terms.Bytes, 1), n))
	// That is the inputs of three pieces, the result of one, and one more on its way out.
	out := float64(g.Bytes(g.Boxes(stream.Span{Lo: sample.Lo, Hi: sample.Lo + 1}, nil)))
	c.Terms.Roomy = float64(c.Terms.Most)*(pieces*c.Terms.Bytes-out)+pieces*c.Terms.Margin <= float64(job.Room)
	c.Terms.First = int(min(max(leastWork/each, 1), max(n/16, 1), float64(c.Terms.Most)))
	if job.Always {
		c.Terms.First = 1
	}
	size := min(float64(c.Terms.Most), max(n/4, 1))
	c.yield = size / (size + c.Terms.Overlap) * job.share(c)
	return true
}

// cost returns the samples that some units touch, and the bytes that they read and write.
func (c *Cut) cost(units stream.Span) (work, bytes float64) {
	s, err := Trace(c.Section, Shapes(c.Section), c.Grid.Boxes(units, nil))
	if err != nil {
		return math.Inf(1), 0
	}
	bytes = Bytes(c.Section, s)
	return s.Work + bytes, bytes
}

// share returns the part of the job's work that is in the section.
func (job Job) share(c *Cut) float64 {
	if c.Tail == nil {
		return 1
	}
	inputs := Shapes(c.Tail)
	section := c.Survey
	if c.Grid.Rounds == stream.Open { // both are judged on streams that end
		var err error
		if section, err = Trace(c.Section, Shapes(c.Section), c.Grid.Boxes(stream.Span{Hi: horizon * c.Grid.Bands}, nil)); err != nil {
			return 0
		}
		for slot, source := range inputs {
			end := horizon
			if boxes := section.Outputs[slot]; boxes != nil {
				end = outer(boxes[0]).Hi
			}
			if l := source.Layout(); l.Members[0].Type.Outer().Size == stream.Open {
				inputs[slot] = Ended{layoutOnly{layout: l}, end}
			}
		}
	}
	tail, err := Survey(c.Tail, inputs, job.Outputs, job.Select)
	if err != nil || tail.Work > 1e18 {
		return leastYield * 2 // it cannot be judged, and is seldom much
	}
	return section.Work / (section.Work + tail.Work)
}
