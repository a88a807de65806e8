package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// MaxDepth is how deep spawning tasks may nest.
const MaxDepth = 32

var errSpawnInLoop = errors.New("a spawning task needs all of its inputs first, so they cannot depend on its result; move it out of the loop")

// A Spawn computes a task by making graphs, and is set as its Task.Spawn.
//
// Its inputs are streams of the scope that can be read any number of times, and
// those from a pipe have their real length. It returns a stream of the scope for
// each output, with the sizes, and within the range, that Bind declared. Those
// need not be computed yet.
type Spawn func(ctx context.Context, s *Scope, c *task.Call, in []Stream) ([]Stream, error)

// IsSpawn makes it a task.Spawner.
func (Spawn) IsSpawn() {}

// Spawns reports whether the node is a call of a spawning task.
func (n *Node) Spawns() bool { return n.Call != nil && n.Call.Task.Spawn != nil }

// A Scope is where one call of a spawning task builds and runs. It is a graph
// that has no slots and lists no nodes, so a stream lasts only while something
// refers to it, and a long loop takes no more memory than a short one.
//
// One goroutine uses it, and only until the Spawn returns.
type Scope struct {
	Graph
	expansion *expansion
	depth     int
	added     int // nodes since the last run
}

func (s *Scope) add(n *Node) error {
	if s.added++; s.added > MaxNodes {
		return fmt.Errorf("%s: more than the limit of %d nodes were added with none computed", n.At, MaxNodes)
	}
	n.graph, n.state = &s.Graph, &state{}
	return nil
}

// Compute runs all that the streams depend on, as one graph, and returns streams
// that hold the results. Those have a known length, and depend on nothing.
func (s *Scope) Compute(ctx context.Context, streams ...Stream) ([]Stream, error) {
	at := s.where()
	if err := s.own(at, streams...); err != nil {
		return nil, err
	}
	s.added = 0
	return s.take(ctx, at, streams, nil)
}

// Read returns a box of a stream, in memory of its own that is outside the job's
// budget. A nil box is all of it. It first computes all of a stream that is not
// an input or a result of Compute.
func (s *Scope) Read(ctx context.Context, of Stream, box stream.Box) (stream.View, error) {
	at := s.where()
	if err := s.own(at, of); err != nil {
		return stream.View{}, err
	}
	s.added = 0
	held, err := s.take(ctx, at, []Stream{of}, nil)
	if err != nil {
		return stream.View{}, err
	}
	t := held[0].Type()
	if box == nil {
		box = t.Box()
	}
	if len(box) != len(t.Dims) || box.Empty() || !t.Box().Contains(box) || box[len(box)-1].Hi == stream.Open {
		return stream.View{}, fmt.Errorf("%s: %v is not a bounded part of %v", at, box, t)
	}
	v := stream.NewView(t.Elem, box)
	return v, held[0].Node.state.reader.Read(ctx, held[0].Port, v)
}

// Constant returns a stream of the samples in v, which holds all of t and must
// not change afterwards.
func (s *Scope) Constant(t stream.Type, v stream.View) (Stream, error) {
	at := s.where()
	if err := t.Check(); err != nil {
		return Stream{}, fmt.Errorf("%s: %w", at, err)
	}
	if len(v.Box) != len(t.Dims) || !v.Box.Contains(t.Box()) || v.Stride[0] != t.Elem.Size() {
		return Stream{}, fmt.Errorf("%s: the view %v does not hold all of %v", at, v.Box, t)
	}
	return Stream{s.source(at, "constant", constant{t, v}), 0}, nil
}

// Note tells the user something once the job has succeeded.
func (s *Scope) Note(format string, args ...any) { s.expansion.host.Note(fmt.Sprintf(format, args...)) }

// source returns a node for the members of a reader.
func (s *Scope) source(at, name string, r Reader) *Node {
	n := &Node{At: at, Slot: name, graph: &s.Graph, state: &state{reader: r}}
	for _, m := range r.Layout().Members {
		n.Types = append(n.Types, m.Type)
	}
	return n
}

// take returns streams of s that can be read and that equal the given ones. Those
// that have no reader yet are computed in one run, along with any in also.
func (s *Scope) take(ctx context.Context, at string, streams, also []Stream) ([]Stream, error) {
	x := s.expansion
	taken, copies := make([]Stream, len(streams)), map[*Node]*Node{}
	var missing []Slot
	for i, given := range slices.Concat(streams, also) {
		from, err := x.resolve(ctx, given)
		if err != nil {
			return nil, err
		}
		switch r := x.state(from.Node).reader; {
		case r == nil:
			missing = append(missing, Slot{fmt.Sprint("result ", len(missing)+1), Single(from)})
		case i < len(streams):
			if copies[from.Node] == nil {
				copies[from.Node] = s.source(from.Node.At, from.Node.Slot, r)
			}
			taken[i] = Stream{copies[from.Node], from.Port}
		}
	}
	results, err := x.keep(ctx, missing)
	if err != nil {
		return nil, err
	}
	for i := range taken {
		if taken[i].Node == nil {
			taken[i], results = Stream{s.source(at, "result", results[0]), 0}, results[1:]
		}
	}
	return taken, nil
}

type constant struct {
	of   stream.Type
	view stream.View
}

func (c constant) Layout() stream.Layout { return stream.Single(c.of) }

func (c constant) Read(_ context.Context, _ int, dst stream.View) error {
	stream.Copy(dst, c.view)
	return nil
}
