package monitor

import "slices"

// A Graph is how the stages of a job stand at one moment. One with no stages has
// only the back-off of a rack, which holds all the job's other graphs.
type Graph struct {
	Stages []Stage `json:"stages"`
	// BackOff says why no more work is being started, if that is so.
	BackOff []string `json:"back_off,omitempty"`
}

// A Stage is one of a Graph.
type Stage struct {
	Name string `json:"name"`
	// Role is Source, Kernel or Sink.
	Role   Cause   `json:"role"`
	Reads  []int   `json:"reads,omitempty"` // indexes of stages
	Places []Place `json:"places,omitempty"`
	// Running counts its cells that a device has, and Waiting those that lack an input.
	Running int `json:"running"`
	Waiting int `json:"waiting"`
	// Full says that back-off starts here: the stage has no window or no memory left.
	Full bool `json:"full,omitempty"`
	// Held says that it has nothing under way because of back-off.
	Held bool `json:"held,omitempty"`
}

// A Place is where a stage has worked. Sources and sinks have no device.
type Place struct {
	Node        string  `json:"node,omitempty"`
	Device      string  `json:"device,omitempty"`
	BusySeconds float64 `json:"busy_seconds"`
}

// Merge counts a graph in with the one that has the same stages, or else appends
// a copy. Its places are taken to be on a node, if one is given.
func Merge(graphs []Graph, g Graph, node string) []Graph {
	i := slices.IndexFunc(graphs, func(h Graph) bool {
		return slices.EqualFunc(g.Stages, h.Stages, func(a, b Stage) bool { return a.Name == b.Name && slices.Equal(a.Reads, b.Reads) })
	})
	if i < 0 {
		i, graphs = len(graphs), append(graphs, Graph{Stages: make([]Stage, len(g.Stages))})
	}
	sum := &graphs[i]
	for _, why := range g.BackOff {
		if !slices.Contains(sum.BackOff, why) {
			sum.BackOff = append(sum.BackOff, why)
		}
	}
	for i, s := range g.Stages {
		sum.Stages[i].add(s, node)
	}
	return graphs
}

// Settle moves the back-off of a rack into the graphs that it holds, where it starts at their sinks.
func Settle(graphs []Graph) []Graph {
	i := slices.IndexFunc(graphs, func(g Graph) bool { return len(g.Stages) == 0 })
	if i < 0 {
		return graphs
	}
	why := graphs[i].BackOff
	graphs = slices.Delete(graphs, i, i+1)
	for g := 0; g < len(graphs) && why != nil; g++ {
		graphs[g].BackOff = append(graphs[g].BackOff, why...)
		for i := range graphs[g].Stages {
			s := &graphs[g].Stages[i]
			s.Full, s.Held = s.Full || s.Role == Sink, s.Running+s.Waiting == 0
		}
	}
	return graphs
}

func (s *Stage) add(t Stage, node string) {
	s.Name, s.Role, s.Reads = t.Name, t.Role, t.Reads
	s.Running, s.Waiting = s.Running+t.Running, s.Waiting+t.Waiting
	s.Full, s.Held = s.Full || t.Full, (s.Held || t.Held) && s.Running+s.Waiting == 0
	for _, p := range t.Places {
		if node != "" {
			p.Node = node
		}
		if i := slices.IndexFunc(s.Places, func(q Place) bool { return q.Node == p.Node && q.Device == p.Device }); i >= 0 {
			s.Places[i].BusySeconds += p.BusySeconds
		} else {
			s.Places = append(s.Places, p)
		}
	}
}
