package graph

import (
	"context"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A Host runs the graphs that spawning tasks make.
type Host interface {
	// Keep computes every output of a graph, in which no task spawns. Each
	// reader gives the real length, and stays good while anything refers to it.
	Keep(ctx context.Context, g *Graph, inputs map[string]Source) ([]Reader, error)
	Note(text string)
}

// An Expanded graph has no spawning task, and comes with its sources.
type Expanded struct {
	Graph  *Graph
	Inputs map[string]Source
}

// Outline returns what is left of a graph once the spawning tasks that some of
// its outputs need have run, and those tasks in order. It runs nothing: their
// results are sources that can be planned for, but not read.
func Outline(inputs map[string]Source, outputs []Slot) (Expanded, []*Node, error) {
	x := newExpansion(nil, inputs)
	e, err := x.extract(context.Background(), outputs)
	return e, x.outlined, err
}

// Expand runs the spawning tasks that some outputs of a graph need, and returns
// what is left to run. A feed that several runs read is first kept whole.
func Expand(ctx context.Context, host Host, inputs map[string]Source, outputs []Slot) (Expanded, error) {
	outline, x := newExpansion(nil, inputs), newExpansion(host, inputs)
	if _, err := outline.extract(ctx, outputs); err != nil {
		return Expanded{}, err
	}
	for _, n := range outline.shared {
		slot := Slot{Name: n.Slot}
		for i := range n.Types {
			slot.Names, slot.Streams = append(slot.Names, fmt.Sprint(i)), append(slot.Streams, Stream{n, i})
		}
		kept, err := x.keep(ctx, []Slot{slot})
		if err != nil {
			return Expanded{}, err
		}
		x.state(n).reader = kept[0]
	}
	return x.extract(ctx, outputs)
}

// An expansion is the state of one job's spawning tasks.
type expansion struct {
	host   Host // nil for an outline
	inputs map[string]Source
	states map[*Node]*state // of the job's own graph, which is shared and never changes

	// An outline finds the spawning tasks, and the feeds that several runs read.
	outlined, shared []*Node
}

// A state is what is known of a node.
type state struct {
	reader  Reader   // of an input, unless it is a feed that has not been kept
	reads   int      // how many runs read such a feed
	results []Stream // of a spawning task that has run
	running bool
}

func newExpansion(host Host, inputs map[string]Source) *expansion {
	return &expansion{host: host, inputs: inputs, states: map[*Node]*state{}}
}

func (x *expansion) state(n *Node) *state {
	if n.state != nil {
		return n.state
	}
	if x.states[n] == nil {
		x.states[n] = &state{}
		// Any other source goes through a run, whose plan says if it does not fit.
		if r, ok := x.inputs[n.Slot].(Reader); ok && fits(r, n.Types) {
			x.states[n].reader = r
		}
	}
	return x.states[n]
}

func fits(s Source, types []stream.Type) bool {
	return slices.EqualFunc(s.Layout().Members, types, func(m stream.Member, t stream.Type) bool { return identical(m.Type, t) })
}

func identical(a, b stream.Type) bool { return a.Elem == b.Elem && slices.Equal(a.Dims, b.Dims) }

// keep computes some slots now.
func (x *expansion) keep(ctx context.Context, slots []Slot) ([]Reader, error) {
	if len(slots) == 0 {
		return nil, nil
	}
	e, err := x.extract(ctx, slots)
	if err != nil {
		return nil, err
	}
	if x.host != nil {
		return x.host.Keep(ctx, e.Graph, e.Inputs)
	}
	readers := make([]Reader, len(slots))
	for i, slot := range slots {
		readers[i] = retyped{layout: slot.Layout()}
	}
	return readers, nil
}

// resolve returns the stream that stands for s, and runs its task if that spawns.
func (x *expansion) resolve(ctx context.Context, s Stream) (Stream, error) {
	n := s.Node
	if !n.Spawns() {
		return s, nil
	}
	known := x.state(n)
	if known.running {
		return s, fmt.Errorf("%s: task %q: %w", n.At, n.Call.Task.Name, errSpawnInLoop)
	}
	if known.results == nil {
		known.running = true
		results, err := x.spawn(ctx, n)
		if known.running, known.results = false, results; err != nil {
			return s, err
		}
	}
	return x.resolve(ctx, known.results[s.Port])
}

func (x *expansion) spawn(ctx context.Context, n *Node) ([]Stream, error) {
	s := &Scope{expansion: x}
	if s.scope = s; n.graph.scope != nil {
		s.depth = n.graph.scope.depth + 1
	}
	if s.depth == MaxDepth {
		return nil, fmt.Errorf("%s: spawning tasks nest more than the limit of %d deep", n.At, MaxDepth)
	}
	in, err := s.take(ctx, n.At, n.In, n.After)
	if err != nil {
		return nil, err
	}
	if x.host == nil {
		x.outlined = append(x.outlined, n)
		results := make([]Stream, len(n.Types))
		for i, t := range n.Types {
			results[i] = s.result(n, i, retyped{}, min(t.Outer().Size, stream.Open-1))
		}
		return results, nil
	}
	results, err := n.Call.Task.Spawn.(Spawn)(ctx, s, n.Call, in)
	if err != nil {
		return nil, err
	}
	return s.conform(ctx, n, results)
}

// conform gives results exactly the types that the rest of the graph was built for.
// Those that differ at all, as a bounded stream does from an open one, are computed now.
func (s *Scope) conform(ctx context.Context, n *Node, results []Stream) ([]Stream, error) {
	name := n.Call.Task.Name
	if err := s.own(n.At, results...); err != nil || len(results) != len(n.Types) {
		return nil, fmt.Errorf("%s: task %q must give %d streams of its own scope", n.At, name, len(n.Types))
	}
	check := func(got Stream, want stream.Type) error {
		if e := got.Type().Elem; e.WithMax(0) != want.Elem.WithMax(0) || e.Max > want.Elem.Max || !got.Type().SameShape(want) {
			return fmt.Errorf("%s: task %q gave %v where it declared %v; cast the result, or declare its real type", n.At, name, got.Type(), want)
		}
		return nil
	}
	var (
		ports  []int
		unlike []Stream
	)
	for i, want := range n.Types {
		if err := check(results[i], want); err != nil {
			return nil, err
		}
		if !identical(results[i].Type(), want) {
			ports, unlike = append(ports, i), append(unlike, results[i])
		}
	}
	held, err := s.take(ctx, n.At, unlike, nil)
	if err != nil {
		return nil, err
	}
	results = slices.Clone(results)
	for i, from := range held {
		if err := check(from, n.Types[ports[i]]); err != nil {
			return nil, err
		}
		results[ports[i]] = s.result(n, ports[i], retyped{reader: from.Node.state.reader, member: from.Port}, from.Type().Outer().Size)
	}
	return results, nil
}

// result returns a stream with the declared type of an output of n, which r
// gives and which has the given length.
func (s *Scope) result(n *Node, port int, r retyped, length int) Stream {
	declared := n.Types[port]
	r.layout = stream.Single(declared).WithLength(length)
	node := s.source(n.At, n.Call.Task.Name, r)
	node.Types[0] = declared
	return Stream{node, 0}
}
