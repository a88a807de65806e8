package cut

import (
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
)

// serial marks the nodes that must see a stream in order or to its end, and all that follow from them.
func serial(g *graph.Graph) []bool {
	marks := make([]bool, len(g.Nodes))
	for _, n := range g.Nodes {
		marks[n.ID] = n.IsFeedback() || len(n.After) > 0 || n.Call != nil && len(n.Call.Rates) > 0
		for i, in := range n.In {
			marks[n.ID] = marks[n.ID] || marks[in.Node.ID] || outer(n.Call.Reads[i].Axes) == stream.Last()
		}
	}
	return marks
}

func outer[T any](dims []T) T { return dims[len(dims)-1] }

// frontier returns the computed streams that are not serial, and are read by a
// serial node or are part of an output.
func frontier(g *graph.Graph, outputs []graph.Slot) (streams []graph.Stream) {
	marks, seen := serial(g), make([]bool, len(g.Nodes))
	var visit func(list []graph.Stream)
	visit = func(list []graph.Stream) {
		for _, s := range list {
			switch n := s.Node; {
			case !marks[n.ID]:
				if n.Call != nil && !slices.Contains(streams, s) && !slices.Contains(s.Type().Sizes()[:len(s.Type().Dims)-1], stream.Open) {
					streams = append(streams, s)
				}
			case seen[n.ID]:
			case n.IsFeedback():
				seen[n.ID] = true
				visit(n.In[1:]) // the first only gives it a type
			default:
				seen[n.ID] = true
				visit(n.In)
			}
		}
	}
	for _, slot := range outputs {
		visit(slot.Streams)
	}
	return streams
}

// finer replaces each stream that only sums up stretches of a computed one by that
// one, which can be cut into more units.
func finer(streams []graph.Stream) (others []graph.Stream) {
	for _, s := range streams {
		if n := s.Node; len(n.In) == 1 && n.In[0].Node.Call != nil {
			if step := outer(n.Call.Reads[0].Axes).Block; step.Num > step.Den && n.In[0].Type().Outer().Name == s.Type().Outer().Name {
				s = n.In[0]
			}
		}
		if !slices.Contains(others, s) {
			others = append(others, s)
		}
	}
	return others
}

// seam names the slot through which one of the streams between two graphs goes.
func seam(i int) string { return fmt.Sprint("from the rack ", i) }

// A copier builds the part of a graph that some outputs depend on.
type copier struct {
	*graph.Graph
	copies map[graph.Stream]graph.Stream
	// unfinished holds the nodes whose copies lack the edges that may point forward.
	unfinished []*graph.Node
	err        error
}

// part returns a graph with the given outputs, in which each of some streams is an
// input, named by seam.
func part(g *graph.Graph, outputs []graph.Slot, seams []graph.Stream) (*graph.Graph, error) {
	c := &copier{Graph: &graph.Graph{}, copies: map[graph.Stream]graph.Stream{}}
	for _, slot := range g.Inputs { // all of them, for the sake of their tags
		c.input(slot.Name, slot.Bundle)
	}
	for i, s := range seams {
		c.input(seam(i), graph.Single(s))
	}
	for _, slot := range outputs {
		if slot.Streams = c.streams(slot.Streams); c.err == nil {
			c.err = c.Output(slot.Name, slot.Bundle)
		}
	}
	for ; len(c.unfinished) > 0 && c.err == nil; c.unfinished = c.unfinished[1:] {
		n := c.unfinished[0]
		own := c.copies[graph.Stream{Node: n}]
		if n.IsFeedback() {
			if closing := c.streams(n.In[1:]); c.err == nil {
				c.err = c.Close(own, closing[0])
			}
		}
		for _, first := range c.streams(n.After) {
			if c.err == nil {
				c.err = c.After(own, first)
			}
		}
	}
	return c.Graph, c.err
}

func (c *copier) input(name string, b graph.Bundle) {
	c.At = b.Streams[0].Node.At
	made, err := c.Input(name, b.Layout())
	if err != nil {
		c.err = err
	}
	for i, s := range made.Streams {
		c.copies[b.Streams[i]] = s
	}
}

func (c *copier) streams(list []graph.Stream) []graph.Stream {
	copies := make([]graph.Stream, len(list))
	for i, s := range list {
		if _, ok := c.copies[s]; !ok && c.err == nil {
			c.copy(s.Node)
		}
		copies[i] = c.copies[s]
	}
	return copies
}

func (c *copier) copy(n *graph.Node) {
	reads := n.In
	if n.IsFeedback() {
		reads = reads[:1]
	}
	in := c.streams(reads)
	if c.At = n.At; c.err != nil {
		return
	}
	made := make([]graph.Stream, 1)
	if n.IsFeedback() {
		made[0], c.err = c.Feedback(in[0])
	} else {
		made, c.err = c.Apply(n.Call.Task, n.Call.Args, in...)
	}
	for port, s := range made {
		if _, ok := c.copies[graph.Stream{Node: n, Port: port}]; !ok {
			c.copies[graph.Stream{Node: n, Port: port}] = s
		}
	}
	c.unfinished = append(c.unfinished, n)
}
