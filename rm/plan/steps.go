package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// addSteps makes a step for each node that a requested output depends on, and a
// sink for each such output and each feedback stream.
func (p *Plan) addSteps(r Request) error {
	outputs, err := requested(r)
	if err != nil {
		return err
	}
	made := map[graph.Stream]*Stream{}
	var edges []edge
	nodes, used := ancestors(r.Graph, outputs)
	for _, n := range nodes {
		var out []*Stream
		switch {
		case n.IsFeedback() && len(n.In) < 2:
			return fmt.Errorf("%s: the feedback stream is never closed", n.At)
		case n.IsFeedback():
		case n.Call != nil:
			step := p.add(&Step{Name: n.Call.Task.Name, At: n.At, Call: n.Call})
			out, edges = slices.Clone(step.Out), append(edges, edge{step, n.In, n.After})
			for port := range out {
				if _, variable := n.Call.Rates[port]; variable && used[graph.Stream{Node: n, Port: port}] {
					out[port] = p.addJoin(step, port)
				}
			}
		default:
			if out, err = p.addSource(r, n); err != nil {
				return err
			}
		}
		for port, s := range out {
			made[graph.Stream{Node: n, Port: port}] = s
		}
	}
	for _, slot := range outputs {
		step, err := p.addOutput(slot, r.Select, r.Boxes[slot.Name])
		if err != nil {
			return err
		}
		edges = append(edges, edge{step, slot.Streams, nil})
	}
	for _, e := range edges {
		p.connect(e, made)
	}
	return nil
}

// An edge list waits until every step exists, since feedback points forward.
type edge struct {
	step      *Step
	in, after []graph.Stream
}

func (p *Plan) connect(e edge, made map[graph.Stream]*Stream) {
	for i, s := range e.in {
		in := &Input{Stream: made[s], Pattern: e.step.Call.Reads[i], Feedback: s.Node.IsFeedback()}
		if in.Feedback {
			in.Stream = made[s.Node.In[1]]
			in.Stream.Precious = true
			p.addHold(in.Stream)
		}
		for s.Node.IsFeedback() {
			s = s.Node.In[0]
		}
		in.like = made[s]
		e.step.In = append(e.step.In, in)
	}
	for _, s := range e.after {
		first := made[s].From
		if first.Role == Feed { // it is joined
			first = first.Join.In[0].Stream.From
		}
		hold := p.addHold(first.Out[0])
		hold.Demand, e.step.after = stream.BoxOf(hold.Call.Space...), append(e.step.after, first.Out[0])
	}
	if pacers := e.step.pacers(); len(pacers) > 0 {
		e.step.Join = pacers[0].like.From.Join
		like, step := pacers[0].like, pacers[0].outer().Block
		e.step.rate = like.From.rate * float64(like.outerBlock()) * float64(step.Den) / float64(step.Num)
		e.step.paced = slices.ContainsFunc(pacers, func(in *Input) bool { return in.like.From.paced })
	}
}

func (p *Plan) add(s *Step) *Step {
	s.ID, s.rate, s.sparse = len(p.Steps), 1, s.Call.Present != nil
	s.Demand = make(stream.Box, len(s.Call.Space))
	for i, t := range s.Call.Out {
		out := &Stream{ID: len(p.Streams), Type: t, From: s, Pattern: s.Call.Writes[i], Precious: s.Role == Feed}
		s.Out, p.Streams = append(s.Out, out), append(p.Streams, out)
		s.paced = (s.Role == Read || s.Role == Feed) && t.Outer().Name == "t"
	}
	p.Steps = append(p.Steps, s)
	return s
}

func requested(r Request) ([]graph.Slot, error) {
	var slots []graph.Slot
	var names []string
	for _, slot := range r.Graph.Outputs {
		names = append(names, slot.Name)
		if _, ok := r.Outputs[slot.Name]; ok {
			slots = append(slots, slot)
		}
	}
	if len(slots) == 0 || len(slots) < len(r.Outputs) {
		return nil, usage("the outputs %q were asked for, but the graph has %q", slices.Sorted(maps.Keys(r.Outputs)), names)
	}
	for _, dim := range slices.Sorted(maps.Keys(r.Select)) {
		if !slices.ContainsFunc(slots, func(slot graph.Slot) bool {
			return slices.ContainsFunc(slot.Streams, func(s graph.Stream) bool { return s.Type().Dim(dim) >= 0 })
		}) {
			return nil, usage("no output has a dimension %s to select from", dim)
		}
	}
	return slots, nil
}

// ancestors returns the nodes that the outputs depend on, in the graph's order,
// and which of their streams are read.
func ancestors(g *graph.Graph, outputs []graph.Slot) ([]*graph.Node, map[graph.Stream]bool) {
	seen, used := make([]bool, len(g.Nodes)), map[graph.Stream]bool{}
	var visit func(streams []graph.Stream, read bool)
	visit = func(streams []graph.Stream, read bool) {
		for _, s := range streams {
			if used[s] = used[s] || read; !seen[s.Node.ID] {
				seen[s.Node.ID] = true
				visit(s.Node.In, true)
				visit(s.Node.After, false)
			}
		}
	}
	for _, slot := range outputs {
		visit(slot.Streams, true)
	}
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *graph.Node) bool { return !seen[n.ID] }), used
}

func (p *Plan) addSource(r Request, n *graph.Node) ([]*Stream, error) {
	source := r.Inputs[n.Slot]
	if source == nil {
		return nil, usage("input %q has no source", n.Slot)
	}
	members := source.Layout().Members
	if !slices.EqualFunc(members, n.Types, func(m stream.Member, t stream.Type) bool {
		return m.Type.Elem == t.Elem && slices.Equal(m.Type.Dims, t.Dims)
	}) {
		return nil, usage("input %q was built for %v, but its source has %v", n.Slot, n.Types, members)
	}
	var out []*Stream
	switch source.(type) {
	case graph.Reader:
		for i, m := range members {
			call := &task.Call{Space: m.Type.Sizes()}
			call.Write(m.Type)
			if sparse, ok := source.(graph.Sparse); ok {
				call.Present = func(box stream.Box, _ func(int) bool) bool { return sparse.Present(i, box) }
			}
			step := p.add(&Step{Role: Read, Name: "read " + n.Slot + "." + m.Name, At: n.At, Call: call, Slot: n.Slot, Member: i})
			step.ends, _ = source.(Ended)
			out = append(out, step.Out...)
		}
	case graph.Feed:
		call := &task.Call{Out: n.Types, Space: []int{n.Types[0].Outer().Size}}
		for _, t := range n.Types {
			if slices.Contains(t.Sizes()[:len(t.Dims)-1], stream.Open) || t.Outer().Size != call.Space[0] {
				return nil, usage("input %q is a feed, so its members need one length and bounded inner dimensions, not %v", n.Slot, n.Types)
			}
			call.Writes = append(call.Writes, framewise(t.Box()))
		}
		out = p.add(&Step{Role: Feed, Name: "read " + n.Slot, At: n.At, Call: call, Slot: n.Slot}).Out
	default:
		return nil, usage("the source of input %q is neither a graph.Reader nor a graph.Feed", n.Slot)
	}
	return out, nil
}

// framewise returns the pattern of applications along one dimension, each of
// which touches one outermost position and all the rest of box.
func framewise(box stream.Box) stream.Pattern {
	var p stream.Pattern
	for _, s := range box[:len(box)-1] {
		p.Axes = append(p.Axes, stream.Fixed(s))
	}
	p.Axes = append(p.Axes, stream.Tiled(0, 1, 0))
	return p
}

func (p *Plan) addOutput(slot graph.Slot, selection graph.Selection, boxes []stream.Box) (*Step, error) {
	layout := slot.Layout()
	call := &task.Call{}
	var demand stream.Box
	for i, m := range layout.Members {
		box, err := choose(m.Type, selection, len(layout.Members) > 1)
		if boxes != nil {
			box = slices.Clone(boxes[i])
		} else if err != nil {
			return nil, usage("output %q: %v", slot.Name, err)
		}
		call.In = append(call.In, m.Type)
		if len(layout.Members) == 1 {
			call.Reads, call.Space, demand = []stream.Pattern{stream.Pointwise(len(box))}, m.Type.Sizes(), box
		} else {
			call.Reads = append(call.Reads, framewise(box))
			if size := m.Type.Outer().Size; i == 0 || size == stream.Open {
				call.Space, demand = []int{size}, box[len(box)-1:]
			}
		}
		layout.Members[i].Type = m.Type.WithElem(m.Type.Elem)
		for d, s := range box {
			layout.Members[i].Type.Dims[d].Size = s.Len()
		}
	}
	if call.Space[len(call.Space)-1] == stream.Open {
		layout = layout.WithLength(stream.Open)
	}
	p.Layouts[slot.Name] = layout
	step := p.add(&Step{Role: Write, Name: "write " + slot.Name, At: slot.Streams[0].Node.At, Call: call, Slot: slot.Name})
	step.Demand = demand
	return step, nil
}

// choose returns the box of a stream that a selection picks. In a bundle, it
// must not split a sample, or the planes would no longer fit together.
func choose(t stream.Type, selection graph.Selection, aligned bool) (stream.Box, error) {
	box := t.Box()
	if _, region := selection["y"]; region && len(box) == 1 && t.Dims[0].Name == "x" && t.Dims[0].Size == stream.Open {
		return box, nil // a list, such as positions gives, has no columns of a picture
	}
	for d, dim := range t.Dims {
		outer := d == len(box)-1
		if s, ok := selection[dim.Name]; ok {
			s.Hi = min(s.Hi, stream.Open)
			samples := stream.Span{Lo: max(s.Lo, 0), Hi: s.Hi}.Blocks(dim.Scale)
			box[d] = box[d].Intersect(samples)
			switch {
			case s.Lo < 0 || s.Empty():
				return nil, fmt.Errorf("the selection %d:%d of %s is empty or negative", s.Lo, s.Hi, dim.Name)
			case box[d].Empty(), !outer && s.Hi != stream.Open && samples.Hi > dim.Size:
				return nil, fmt.Errorf("the selection %v of %s reaches past its end, at %d", stream.Box{s}, dim.Name, dim.Size*dim.Scale)
			case aligned && (s.Lo%dim.Scale != 0 || s.Hi%dim.Scale != 0 && samples.Hi < dim.Size):
				return nil, fmt.Errorf("the selection %d:%d of %s must align with chroma: use multiples of %d", s.Lo, s.Hi, dim.Name, dim.Scale)
			}
		}
		if !outer && box[d].Hi == stream.Open {
			return nil, fmt.Errorf("its inner dimension %s has no end; select a part of it", dim.Name)
		}
	}
	return box, nil
}

// addHold gives a stream a sink of its own, once. For a feedback stream, that
// cuts the loop: each cell is either in host memory or still demanded by the sink.
func (p *Plan) addHold(s *Stream) *Step {
	if s.hold == nil {
		s.hold = p.addSink(Hold, "hold ", s)
	}
	return s.hold
}

// addJoin returns the joined stream of a variable-rate output.
func (p *Plan) addJoin(from *Step, port int) *Stream {
	join := p.addSink(Join, "join ", from.Out[port])
	join.Member, join.Demand = port, stream.BoxOf(from.Call.Space...)
	call := &task.Call{Space: []int{stream.Open}}
	call.Write(from.Call.Rates[port].Joined())
	return p.add(&Step{Role: Feed, Name: "joined " + from.Name, At: from.At, Call: call, Join: join}).Out[0]
}

// addSink adds a sink with the same applications as the step that makes s.
func (p *Plan) addSink(role Role, verb string, s *Stream) *Step {
	pattern := stream.Pattern{Axes: s.Pattern.Axes, Edge: stream.Edge{Rule: stream.Constant}}
	call := &task.Call{In: []stream.Type{s.Type}, Reads: []stream.Pattern{pattern}, Space: s.From.Call.Space}
	step := p.add(&Step{Role: role, Name: verb + s.From.Name, At: s.From.At, Call: call})
	step.In = []*Input{{Stream: s, Pattern: pattern, like: s}}
	return step
}
