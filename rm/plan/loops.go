package plan

import (
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A loop is a set of steps that all depend on each other.
type loop struct {
	dim  string // along which it steps back
	back int    // the shortest such step
}

// findLoops finds each loop, and the dimension along which it can be computed. It
// also marks the steps that follow a variable rate.
func (p *Plan) findLoops() error {
	sources, readers := make([][]*Step, len(p.Steps)), make([][]*Step, len(p.Steps))
	for _, s := range p.Steps {
		if s.Role == Feed && s.Join != nil {
			sources[s.ID], readers[s.Join.ID] = []*Step{s.Join}, []*Step{s}
		}
		for _, in := range s.In {
			from := in.Stream.From
			sources[s.ID], readers[from.ID] = append(sources[s.ID], from), append(readers[from.ID], s)
		}
	}
	followers := make([][]*Step, len(p.Steps)) // which also take their lengths from a step
	for _, s := range p.Steps {
		followers[s.ID] = append(followers[s.ID], readers[s.ID]...)
		for _, in := range s.In {
			followers[in.like.From.ID] = append(followers[in.like.From.ID], s)
		}
	}
	for _, s := range p.Steps {
		if s.Role == Join {
			for id, reached := range reachable(s, followers) {
				p.Steps[id].Joined = p.Steps[id].Joined || reached
			}
		}
	}
	for _, hold := range p.Steps {
		if hold.Role != Hold || hold.In[0].Stream.From.loop != nil {
			continue
		}
		state := hold.In[0].Stream
		before, after := reachable(state.From, sources), reachable(state.From, readers)
		steps := slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool { return !before[s.ID] || !after[s.ID] })
		if len(steps) == 0 {
			continue // it is held, but no part of a loop
		}
		l := &loop{}
		for _, s := range steps {
			s.loop, s.sparse = l, false
		}
		for _, dim := range slices.Backward(state.Type.Dims) {
			if l.back == 0 {
				l.dim, l.back = dim.Name, stepBack(steps, dim.Name)
			}
		}
		if l.back == 0 {
			return fmt.Errorf("%s: task %q feeds back into itself without stepping back along any dimension; put a delay with a constant fill in the loop", hold.At, state.From.Name)
		}
	}
	return nil
}

// reachable marks the steps that one or more links lead to from start.
func reachable(start *Step, links [][]*Step) []bool {
	seen := make([]bool, len(links))
	for todo := slices.Clone(links[start.ID]); len(todo) > 0; todo = todo[1:] {
		if s := todo[0]; !seen[s.ID] {
			seen[s.ID] = true
			todo = append(todo, links[s.ID]...)
		}
	}
	return seen
}

// stepBack returns the shortest backward step along dim among the edges of a
// loop. It returns 0 if an edge can look forward, or if some way round the loop
// takes no such step.
func stepBack(steps []*Step, dim string) int {
	back := stream.Open
	level := map[*Step][]*Step{} // the edges that do not step back
	for _, s := range steps {
		if s.Role != Compute {
			return 0 // a variable rate hides the positions
		}
		along := s.Out[0].Type.Dim(dim)
		for _, in := range s.In {
			from := in.Stream.From
			if from.loop != s.loop {
				continue
			}
			d := in.Stream.Type.Dim(dim)
			if d < 0 || d != from.Out[0].Type.Dim(dim) {
				return 0
			}
			a, rule := in.Pattern.Axes[d], in.Pattern.Edge.Rule
			reads := a.Map(stream.Span{Hi: 1})
			switch {
			case a.Order != along, a.Block.Num != a.Block.Den, in.Stream.Pattern.Axes[d].Extent != 1,
				reads.Hi > 1, reads.Lo < 0 && (rule == stream.Mirror || rule == stream.Wrap):
				return 0
			case reads.Hi <= 0 && rule == stream.Constant:
				back = min(back, 1-reads.Hi)
			default:
				level[s] = append(level[s], from)
			}
		}
	}
	if cyclic(steps, level) {
		return 0
	}
	return back
}

func cyclic(steps []*Step, links map[*Step][]*Step) bool {
	open := map[*Step]bool{} // true while on the path, false once done
	var visit func(s *Step) bool
	visit = func(s *Step) bool {
		if onPath, seen := open[s]; seen {
			return onPath
		}
		open[s] = true
		found := slices.ContainsFunc(links[s], visit)
		open[s] = false
		return found
	}
	return slices.ContainsFunc(steps, visit)
}

// loopDim returns the dimension of applications along which the step feeds
// back, or -1.
func (s *Step) loopDim() int {
	if s.loop == nil {
		return -1
	}
	return s.Out[0].Type.Dim(s.loop.dim)
}
