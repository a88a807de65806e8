// Package graph joins tasks by streams. Every step of building is checked as it
// is taken, so a graph that was built without error has sound types and shapes.
//
// A graph is plain data with named slots for its inputs and outputs: Encode and
// Decode carry it between processes. Build it from one goroutine; after that it
// is safe for concurrent use.
package graph

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// MaxNodes is the most inputs, calls and feedback streams that a graph holds.
const MaxNodes = 100_000

// A Graph is a set of nodes in which each follows those that it reads, except
// for the stream that closes a feedback loop. The zero value is an empty graph.
type Graph struct {
	Nodes           []*Node
	Inputs, Outputs []Slot
	// At, if set, is the file and line that errors give for the next steps.
	// Otherwise they give the caller's place in Go.
	At string
	// Author, if set, is the front end that is building the graph.
	Author Author

	scope *Scope // if this is the graph of one
}

// An Author is a front end, such as a running script. Its operators are given
// only streams, and reach it through Stream.Graph.
type Author interface {
	// At returns the file and line that it has reached.
	At() string
	// Tasks returns the tasks that it can call.
	Tasks() task.Registry
}

// A Node makes streams. It is an input slot, a call, or a feedback stream.
type Node struct {
	ID    int // index in Graph.Nodes
	At    string
	Types []stream.Type // of the streams that it makes
	Slot  string        // the name of an input slot
	Call  *task.Call
	// In holds a call's inputs. For a feedback stream it holds the stream
	// that gives its type, then the one that closes it.
	In []Stream
	// After holds streams that are computed whole before a call starts.
	After []Stream

	read  bool
	graph *Graph
	state *state // only in a scope
}

// IsFeedback reports whether the node stands for a stream that is made later.
func (n *Node) IsFeedback() bool { return n.Call == nil && len(n.In) > 0 }

// IsRead reports whether any call so far reads a stream of the node.
func (n *Node) IsRead() bool { return n.read }

// A Stream is one output of a node.
type Stream struct {
	Node *Node
	Port int
}

// Type returns the stream's element and shape.
func (s Stream) Type() stream.Type { return s.Node.Types[s.Port] }

// Graph returns the graph that holds the stream.
func (s Stream) Graph() *Graph { return s.Node.graph }

// A Bundle is streams that travel together, such as the planes of a video.
type Bundle struct {
	Names   []string
	Streams []Stream
	Tags    []string
}

// Single returns the bundle of one array.
func Single(s Stream) Bundle { return Bundle{Names: []string{stream.Data}, Streams: []Stream{s}} }

// Member returns the named stream, if the bundle has it.
func (b Bundle) Member(name string) (Stream, bool) {
	if i := slices.Index(b.Names, name); i >= 0 {
		return b.Streams[i], true
	}
	return Stream{}, false
}

// Layout returns the names and types of the bundle's streams.
func (b Bundle) Layout() stream.Layout {
	l := stream.Layout{Tags: b.Tags}
	for i, s := range b.Streams {
		l.Members = append(l.Members, stream.Member{Name: b.Names[i], Type: s.Type()})
	}
	return l
}

// A Slot is a named input or output.
type Slot struct {
	Name string
	Bundle
}

// Input adds an input slot.
func (g *Graph) Input(name string, layout stream.Layout) (Bundle, error) {
	n := &Node{At: g.where(), Slot: name}
	if err := checkSlot(g.Inputs, name, layout); err != nil {
		return Bundle{}, fmt.Errorf("%s: input %q: %w", n.At, name, err)
	}
	b := Bundle{Tags: layout.Tags}
	for i, m := range layout.Members {
		n.Types = append(n.Types, m.Type)
		b.Names, b.Streams = append(b.Names, m.Name), append(b.Streams, Stream{n, i})
	}
	if err := g.add(n); err != nil {
		return Bundle{}, err
	}
	g.Inputs = append(g.Inputs, Slot{name, b})
	return b, nil
}

// Apply adds a call of a task, and returns its outputs.
func (g *Graph) Apply(t *task.Task, args task.Args, in ...Stream) ([]Stream, error) {
	n := &Node{At: g.where(), In: slices.Clone(in)}
	if err := g.own(n.At, in...); err != nil {
		return nil, err
	}
	types := make([]stream.Type, len(in))
	for i, s := range in {
		types[i], s.Node.read = s.Type(), true
	}
	call, err := t.Call(args, types...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.At, err)
	}
	n.Call, n.Types = call, slices.Clone(call.Out)
	for i, rate := range call.Rates {
		n.Types[i] = rate.Joined()
	}
	out := make([]Stream, len(call.Out))
	for i := range out {
		out[i] = Stream{n, i}
	}
	return out, g.add(n)
}

// After orders two tasks that share no stream: the call that makes later starts
// only once all of first is computed, whether or not any output reads first.
func (g *Graph) After(later, first Stream) error {
	at := g.where()
	if err := g.own(at, later, first); err != nil {
		return err
	}
	if later.Node.Call == nil || first.Node.Call == nil {
		return fmt.Errorf("%s: only the outputs of tasks can be ordered", at)
	}
	later.Node.After = append(later.Node.After, first)
	return nil
}

// Feedback adds a stream with the type and length of like, which tasks can read
// before Close says what it is.
func (g *Graph) Feedback(like Stream) (Stream, error) {
	n := &Node{At: g.where(), In: []Stream{like}}
	if err := g.own(n.At, like); err != nil {
		return Stream{}, err
	}
	n.Types = []stream.Type{like.Type()}
	return Stream{n, 0}, g.add(n)
}

// Close makes a feedback stream stand for an output of a task.
func (g *Graph) Close(feedback, value Stream) error {
	at := g.where()
	if err := g.own(at, feedback, value); err != nil {
		return err
	}
	want, got := feedback.Type(), value.Type()
	switch {
	case !feedback.Node.IsFeedback() || len(feedback.Node.In) > 1:
		return fmt.Errorf("%s: only a feedback stream can be closed, and only once", at)
	case value.Node.Spawns():
		return fmt.Errorf("%s: %w", at, errSpawnInLoop)
	case value.Node.Call == nil || len(value.Node.Call.Rates) > 0:
		return fmt.Errorf("%s: a loop must be closed with the output of a fixed-rate task", at)
	case want.Elem != got.Elem || !want.SameShape(got):
		return fmt.Errorf("%s: the loop was opened as %v but is closed with %v; open it like a stream of that type", at, want, got)
	}
	feedback.Node.In = append(feedback.Node.In, value)
	return nil
}

// Output adds an output slot. The first is the one that users get by default.
func (g *Graph) Output(name string, b Bundle) error {
	at := g.where()
	if err := g.own(at, b.Streams...); err != nil {
		return err
	}
	if len(b.Names) != len(b.Streams) {
		return fmt.Errorf("%s: output %q has %d names for %d streams", at, name, len(b.Names), len(b.Streams))
	}
	if err := checkSlot(g.Outputs, name, b.Layout()); err != nil {
		return fmt.Errorf("%s: output %q: %w", at, name, err)
	}
	// How an input stored its samples says nothing of new ones, nor a still of a video.
	fresh, long := b.Streams[0].Node.Slot == "", b.Streams[0].Type().Outer().Size > 1
	b.Tags = slices.DeleteFunc(slices.Clone(b.Tags), func(tag string) bool {
		return fresh && (strings.HasPrefix(tag, stream.DtypeTag) || strings.HasPrefix(tag, stream.ValidBitsTag)) || long && tag == stream.SingleTag
	})
	g.Outputs = append(g.Outputs, Slot{name, b})
	return nil
}

func checkSlot(others []Slot, name string, layout stream.Layout) error {
	if name == "" || slices.ContainsFunc(others, func(s Slot) bool { return s.Name == name }) {
		return fmt.Errorf("each slot needs a name of its own")
	}
	return layout.Check()
}

func (g *Graph) add(n *Node) error {
	if g.scope != nil {
		return g.scope.add(n)
	}
	if len(g.Nodes) == MaxNodes {
		return fmt.Errorf("%s: the graph has more than the limit of %d nodes", n.At, MaxNodes)
	}
	n.ID, n.graph = len(g.Nodes), g
	g.Nodes = append(g.Nodes, n)
	return nil
}

func (g *Graph) own(at string, streams ...Stream) error {
	for _, s := range streams {
		if n := s.Node; n == nil || !g.holds(n) || s.Port < 0 || s.Port >= len(n.Types) {
			return fmt.Errorf("%s: a stream does not belong to this graph", at)
		}
	}
	return nil
}

func (g *Graph) holds(n *Node) bool {
	return g.scope != nil && n.graph == g || n.ID < len(g.Nodes) && g.Nodes[n.ID] == n
}

// where returns the place that called the exported method that called it.
func (g *Graph) where() string {
	if g.At != "" {
		return g.At
	}
	_, file, line, _ := runtime.Caller(2)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}
