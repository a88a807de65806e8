// Package lineage traces frames through a graph: how fast each stream moves beside
// an input, and which frames an output first needs. It keeps no state.
package lineage

import (
	"math/big"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// outer returns the axis of a pattern's outermost dimension, and whether it moves
// forward with the outermost applications of a call.
func outer(c *task.Call, p stream.Pattern) (stream.Axis, bool) {
	a := p.Axes[len(p.Axes)-1]
	return a, a.Block.Num > 0 && a.Order == len(c.Space)-1
}

// regular reports whether a node's patterns tell all of what each frame depends on.
func regular(n *graph.Node) bool {
	return !n.IsFeedback() && len(n.After) == 0 && (n.Call == nil || !n.Spawns() && len(n.Call.Rates) == 0)
}

// Steps returns, for each stream that moves along with an input, how many of
// the input's frames pass with each of its own.
func Steps(g *graph.Graph, input string) map[graph.Stream]*big.Rat {
	found := map[graph.Stream]*big.Rat{}
	for _, n := range g.Nodes {
		var step *big.Rat // of an application
		switch {
		case n.IsFeedback():
			step = found[n.In[0]]
		case n.Call == nil && n.Slot == input:
			step = big.NewRat(1, 1)
		case n.Call != nil && !n.Spawns() && len(n.Call.Rates) == 0:
			for i, in := range n.In {
				if a, moves := outer(n.Call, n.Call.Reads[i]); moves && found[in] != nil && step == nil {
					step = new(big.Rat).Mul(found[in], big.NewRat(int64(a.Block.Num), int64(a.Block.Den)))
				}
			}
		}
		for port := 0; step != nil && port < len(n.Types); port++ {
			block := 1
			if n.Call != nil {
				a, _ := outer(n.Call, n.Call.Writes[port])
				block = max(a.Block.Num, 1)
			}
			found[graph.Stream{Node: n, Port: port}] = new(big.Rat).Mul(step, big.NewRat(1, int64(block)))
		}
	}
	return found
}

// FirstFrames returns, for each node that some outputs depend on, the first of its
// outermost applications that they need, if they start at a frame.
func FirstFrames(g *graph.Graph, outputs []graph.Slot, frame int) map[*graph.Node]int {
	first := map[*graph.Node]int{}
	need := func(s graph.Stream, position int) {
		if s.Node.Call != nil && regular(s.Node) {
			a, _ := outer(s.Node.Call, s.Node.Call.Writes[s.Port])
			position /= max(a.Block.Num, 1)
		}
		if known, ok := first[s.Node]; !ok || position < known {
			first[s.Node] = max(position, 0)
		}
	}
	for _, slot := range outputs {
		for _, s := range slot.Streams {
			if dim := s.Type().Outer(); dim.Name == "t" {
				need(s, frame/dim.Scale)
			} else {
				need(s, 0)
			}
		}
	}
	for _, n := range slices.Backward(g.Nodes) {
		app, needed := first[n]
		switch {
		case !needed:
			continue
		case !regular(n):
			for _, n := range g.Nodes {
				first[n] = 0
			}
			return first
		}
		for i, in := range n.In {
			a, moves := outer(n.Call, n.Call.Reads[i])
			// Reads past the end of the video fold back, at most as far as they reach.
			read, own := a.Map(stream.Span{Lo: app, Hi: app + 1}), a.Block.Times(app)
			switch rule := n.Call.Reads[i].Edge.Rule; {
			case !moves || rule == stream.Wrap:
				need(in, 0)
			case rule == stream.Mirror:
				need(in, min(read.Lo, own-read.Len()-max(a.Origin, 0)))
			default:
				need(in, min(read.Lo, own))
			}
		}
	}
	return first
}
