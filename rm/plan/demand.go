package plan

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A tracer follows boxes of the sinks' applications back through the graph.
// It keeps one bounding box for each step and stream, and stops at feedback.
type tracer struct {
	plan    *Plan
	lengths *Lengths
	steps   []stream.Box
	streams []stream.Box
	held    []stream.Box // what is read of each stream through feedback
	spare   stream.Box
	// made, if set, holds for each stage how many of its first cells need no inputs any more.
	made []int
}

func (p *Plan) newTracer(l *Lengths) *tracer {
	t := &tracer{plan: p, lengths: l}
	rank := 0
	for _, s := range p.Steps {
		t.steps, rank = append(t.steps, make(stream.Box, len(s.Demand))), max(rank, len(s.Demand))
	}
	for _, s := range p.Streams {
		n := len(s.Type.Dims)
		t.streams, t.held, rank = append(t.streams, make(stream.Box, n)), append(t.held, make(stream.Box, n)), max(rank, n)
	}
	t.spare = make(stream.Box, rank)
	return t
}

// trace fills in everything from the boxes of the sinks. Once there are stages,
// it widens each box to whole cells, since cells are computed whole.
func (t *tracer) trace() {
	for i := range t.streams {
		clear(t.streams[i])
		clear(t.held[i])
	}
	for _, s := range slices.Backward(t.plan.Steps) {
		apps := t.steps[s.ID]
		if s.Role < Write {
			clear(apps)
		}
		for _, out := range s.Out {
			if box := t.streams[out.ID]; !box.Empty() {
				apps.Include(out.Applications(t.spare[:len(apps)], box))
			}
		}
		if apps.Empty() {
			continue
		}
		if s.Stage != nil {
			s.Stage.widen(apps)
			if t.made != nil && s.Role == Compute {
				s.Stage.dropBefore(apps, t.made[s.Stage.ID])
			}
		}
		if t.lengths.clip(s, apps); apps.Empty() {
			continue
		}
		for _, in := range s.In {
			into := t.streams
			if in.Feedback {
				into = t.held
			}
			into[in.Stream.ID].Include(t.reads(s, in, apps))
		}
	}
}

// clip drops the applications past the end of a step, if that is known.
func (l *Lengths) clip(s *Step, apps stream.Box) {
	if n := &l.steps[s.ID]; n.final {
		outer := &apps[len(apps)-1]
		outer.Hi = min(outer.Hi, n.count)
	}
}

// reads returns a box that holds all that apps read of an input.
func (t *tracer) reads(s *Step, in *Input, apps stream.Box) stream.Box {
	rule := in.Pattern.Edge.Rule
	box := in.Pattern.Map(t.spare[:len(in.Pattern.Axes)], apps)
	rule.Hull(box, box, t.lengths.Sizes[in.Stream.ID])
	if rule == stream.Constant || t.lengths.steps[in.Stream.From.ID].final {
		return box
	}
	// The stream may end at any moment, and reads past its end then fold back.
	first := in.outer().Map(stream.Span{Hi: 1})
	overhang := first.Hi
	if rule == stream.Mirror {
		overhang = max(overhang, -first.Lo)
	}
	outer, known := &box[len(box)-1], t.lengths.known(in.Stream)
	if outer.Hi > stream.MaxElems {
		outer.Hi = stream.Open // a read of the last position; scaling it by blocks would overflow
	}
	paced := s.pacedBy(in) && !t.lengths.steps[s.ID].final
	switch {
	case paced && overhang <= 1:
	case rule == stream.Clamp:
		outer.Lo = min(outer.Lo, max(known-1, 0))
	case paced:
		outer.Lo = min(outer.Lo, max(known-overhang, 0))
	default:
		outer.Lo = 0
	}
	return box
}

// findDemand gives each step the box of applications that the outputs depend on.
// A loop's sink demands what the loop reads of itself, until that settles.
func (p *Plan) findDemand() error {
	lengths, err := p.Lengths()
	if err != nil {
		return err
	}
	t := p.newTracer(lengths)
	for round, settled := 0, false; !settled; round++ {
		for _, s := range p.Steps {
			copy(t.steps[s.ID], s.Demand)
		}
		t.trace()
		settled = true
		for _, s := range p.Steps {
			if s.Role == Hold && t.growHold(s, round) {
				settled = false
			}
		}
	}
	for _, s := range p.Steps {
		if s.Role < Write {
			s.Demand = t.steps[s.ID]
		}
		if s.Role == Feed {
			s.Demand = stream.BoxOf(s.Call.Space...) // it cannot skip, and its length may be wanted
		}
		if s.Demand.Empty() {
			continue
		}
		if slices.ContainsFunc(s.Demand[:len(s.Demand)-1], func(s stream.Span) bool { return s.Hi == stream.Open }) {
			return usage("%s: %s would have to run without end along an inner dimension; select a part of it", s.At, s.Name)
		}
		if err := lengths.checkGrowing(s); err != nil {
			return err
		}
		for _, in := range s.In {
			in.Stream.readers = append(in.Stream.readers, reader{s, in})
		}
	}
	return nil
}

// growHold extends the demand of a loop's sink, and reports whether it grew.
func (t *tracer) growHold(hold *Step, round int) bool {
	// A demand that creeps outward for this many rounds takes the whole stream.
	const patience = 64
	state := hold.In[0].Stream
	if t.held[state.ID].Empty() {
		return false
	}
	want := state.Applications(make(stream.Box, len(hold.Demand)), t.held[state.ID])
	if !hold.Demand.Empty() && hold.Demand.Contains(want) {
		return false
	}
	for d := range want {
		if d == state.From.loopDim() {
			want[d].Lo = 0
		} else if round > patience && want[d].Hull(hold.Demand[d]) != hold.Demand[d] {
			want[d] = stream.Span{Hi: hold.Call.Space[d]}
		}
	}
	hold.Demand.Include(want)
	return true
}

// Liveness tells which cells the sinks can still need.
type Liveness struct {
	// What a sink has left is a staircase: the rest of the current row of
	// cells, the later rows, the later planes. Each stair has a tracer.
	stairs []*tracer
}

// Liveness returns a Liveness, which Update makes ready.
func (p *Plan) Liveness(l *Lengths) *Liveness {
	stairs := 1
	for _, s := range p.Sinks {
		stairs = max(stairs, s.stairs())
	}
	live := &Liveness{}
	for range stairs {
		live.stairs = append(live.stairs, p.newTracer(l))
	}
	return live
}

// Update traces all that follows from the cells of each sink from next[i] on,
// leaving out the sinks of phases after the given one. made may be nil, or give for
// each stage how many of its first cells are made or under way.
func (l *Liveness) Update(next, made []int, phase int) {
	for stair, t := range l.stairs {
		t.made = made
		for i, s := range t.plan.Sinks {
			if s.remaining(t.steps[s.Root.ID], next[i], stair); s.Phase() > phase {
				clear(t.steps[s.Root.ID])
			}
		}
		t.trace()
	}
}

// Needed reports whether the sinks may read any of a box of a stream.
func (l *Liveness) Needed(s *Stream, box stream.Box) bool {
	for _, t := range l.stairs {
		if t.streams[s.ID].Overlaps(box) || t.held[s.ID].Overlaps(box) {
			return true
		}
	}
	return false
}
