package plan

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A Survey is what a request depends on, found without cutting anything.
type Survey struct {
	// Layouts describe what is selected of each output.
	Layouts map[string]stream.Layout
	// Outputs holds the selected box of each member of a slot, and Inputs a box
	// that holds all that is read of each member of a reader.
	Inputs, Outputs map[string][]stream.Box
	// Rates holds the outermost positions of each output for each of a source.
	Rates map[string]float64
	// Work counts the samples that tasks touch. It is vast if they have no end.
	Work float64
	// Held says that some stream is drawn in order, as for a loop, and Joined that
	// one has a variable rate.
	Held, Joined bool

	plan *Plan
}

// Survey finds what the request depends on. It refuses what Build refuses, but for the budget.
func (r Request) Survey() (*Survey, error) {
	p, err := outline(r)
	if err != nil {
		return nil, err
	}
	s := &Survey{Layouts: p.Layouts, Outputs: map[string][]stream.Box{}, Rates: map[string]float64{}, plan: p}
	s.Inputs = s.inputs(func(step *Step) stream.Box { return step.Demand })
	for _, step := range p.Steps {
		switch step.Role {
		case Compute:
			s.Work += step.work()
		case Write:
			for _, in := range step.In {
				s.Outputs[step.Slot] = append(s.Outputs[step.Slot], in.Pattern.Map(make(stream.Box, len(in.Pattern.Axes)), step.Demand))
			}
			s.Rates[step.Slot] = step.rate
		case Hold:
			s.Held = true
		case Join:
			s.Joined = true
		case Read, Feed:
		}
	}
	return s, nil
}

func (s *Survey) inputs(demand func(*Step) stream.Box) map[string][]stream.Box {
	boxes := map[string][]stream.Box{}
	for _, step := range s.plan.Steps {
		if step.Role == Read {
			boxes[step.Slot] = append(boxes[step.Slot], demand(step))
		}
	}
	return boxes
}

func (s *Step) work() float64 {
	if s.Call.Task.Shift {
		return 0
	}
	var each float64
	for _, pattern := range slices.Concat(s.Call.Reads, s.Call.Writes) {
		samples := 1.0
		for _, a := range pattern.Axes {
			samples *= float64(a.Extent)
		}
		each += samples
	}
	for _, span := range s.Demand {
		each *= float64(span.Len())
	}
	return each
}

// A Growth follows the lengths of a survey's streams while some of its readers are
// still being filled from feeds. It is for one goroutine, and for no held stream.
type Growth struct {
	survey  *Survey
	lengths *Lengths
	// One tracer takes the streams to be endless. The other knows that they may end.
	endless, wary *tracer
}

// Grow starts with nothing known of the named inputs whose lengths are open.
func (s *Survey) Grow(fed []string) (*Growth, error) {
	endless, err := s.plan.Lengths()
	if err != nil {
		return nil, err
	}
	lengths, _ := s.plan.Lengths() // as above
	g := &Growth{s, lengths, s.plan.newTracer(endless), s.plan.newTracer(lengths)}
	for _, slot := range fed {
		g.set(slot, 0, false)
	}
	return g, lengths.spread()
}

func (g *Growth) set(slot string, count int, ended bool) {
	for _, s := range g.survey.plan.Steps {
		if s.Role == Read && s.Slot == slot && s.Call.Space[len(s.Call.Space)-1] == stream.Open {
			g.lengths.set(s, count, ended)
		}
	}
}

// Fed records that an input has count positions so far.
func (g *Growth) Fed(slot string, count int, ended bool) error {
	g.set(slot, count, ended)
	return g.lengths.spread()
}

// Lacking names an input of which more must be read before some outermost span of
// each output can be computed as if the streams were endless, or their ends are
// known. If there is none, it returns what those spans read.
func (g *Growth) Lacking(spans map[string]stream.Span) (slot string, reads map[string][]stream.Box) {
	reads = g.trace(g.endless, spans)
	for _, s := range g.survey.plan.Steps {
		apps := g.endless.steps[s.ID]
		if count, final := g.lengths.Count(s); !final && !apps.Empty() && count < apps[len(apps)-1].Hi {
			return g.lengths.Lagging(s).Slot, nil
		}
	}
	return "", reads
}

// Live returns all that some spans of the outputs may read, wherever the feeds end.
// Like the result of Lacking, it holds until the next call.
func (g *Growth) Live(spans map[string]stream.Span) map[string][]stream.Box {
	return g.trace(g.wary, spans)
}

func (g *Growth) trace(t *tracer, spans map[string]stream.Span) map[string][]stream.Box {
	for _, s := range g.survey.plan.Steps {
		if apps := t.steps[s.ID]; s.Role == Write {
			copy(apps, s.Demand)
			apps[len(apps)-1] = spans[s.Slot]
		}
	}
	t.trace()
	return g.survey.inputs(func(s *Step) stream.Box { return t.steps[s.ID] })
}

// Length returns how many outermost positions of an output are known to exist, and
// whether that is all.
func (g *Growth) Length(slot string) (int, bool) {
	steps := g.survey.plan.Steps
	return g.lengths.Count(steps[slices.IndexFunc(steps, func(s *Step) bool { return s.Role == Write && s.Slot == slot })])
}
