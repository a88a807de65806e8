package graph

import (
	"encoding/json"
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Version is the version of the encoding.
const Version = 1

type encoded struct {
	Version int           `json:"version"`
	Nodes   []encodedNode `json:"nodes"`
	Outputs []encodedSlot `json:"outputs"`
}

// An encodedNode has a layout if it is an input, and a task if it is a call.
type encodedNode struct {
	At     string         `json:"at"`
	Slot   string         `json:"slot,omitempty"`
	Layout *stream.Layout `json:"layout,omitempty"`
	Task   string         `json:"task,omitempty"`
	Hash   string         `json:"hash,omitempty"`
	Args   task.Args      `json:"args,omitempty"`
	In     []link         `json:"in,omitempty"`
	After  []link         `json:"after,omitempty"`
}

type encodedSlot struct {
	Name    string   `json:"name"`
	Members []string `json:"members"`
	Streams []link   `json:"streams"`
	Tags    []string `json:"tags,omitempty"`
}

// A link is a node and one of its ports.
type link [2]int

func links(streams []Stream) []link {
	list := make([]link, len(streams))
	for i, s := range streams {
		list[i] = link{s.Node.ID, s.Port}
	}
	return list
}

// Encode returns the graph as JSON. Tasks appear by name and hash.
func (g *Graph) Encode() ([]byte, error) {
	e := encoded{Version: Version}
	for _, n := range g.Nodes {
		e.Nodes = append(e.Nodes, encodedNode{At: n.At, Slot: n.Slot, In: links(n.In), After: links(n.After)})
		if n.Call != nil {
			node := &e.Nodes[n.ID]
			node.Task, node.Hash, node.Args = n.Call.Task.Name, n.Call.Task.Hash(), n.Call.Args
		}
	}
	for _, slot := range g.Inputs {
		e.Nodes[slot.Streams[0].Node.ID].Layout = new(slot.Layout())
	}
	for _, slot := range g.Outputs {
		e.Outputs = append(e.Outputs, encodedSlot{slot.Name, slot.Names, links(slot.Streams), slot.Tags})
	}
	return json.Marshal(e)
}

// Decode builds an encoded graph again from the given tasks, with every check
// that building makes.
func Decode(data []byte, tasks task.Registry) (*Graph, error) {
	var e encoded
	if err := json.Unmarshal(data, &e); err != nil {
		return nil, fmt.Errorf("decode graph: %w", err)
	}
	if e.Version != Version {
		return nil, fmt.Errorf("decode graph: it has version %d, and this program reads version %d", e.Version, Version)
	}
	g := &Graph{}
	if err := g.build(e, tasks); err != nil {
		return nil, fmt.Errorf("decode graph: %w", err)
	}
	g.At = ""
	return g, nil
}

func (g *Graph) build(e encoded, tasks task.Registry) error {
	for _, n := range e.Nodes {
		if err := g.addEncoded(n, tasks); err != nil {
			return err
		}
	}
	for i, n := range e.Nodes {
		if g.At = n.At; g.Nodes[i].IsFeedback() && len(n.In) > 1 {
			if err := g.Close(Stream{g.Nodes[i], 0}, g.streams(n.In)[1]); err != nil {
				return err
			}
		}
		for _, first := range g.streams(n.After) {
			if err := g.After(Stream{g.Nodes[i], 0}, first); err != nil {
				return err
			}
		}
	}
	for _, slot := range e.Outputs {
		if err := g.Output(slot.Name, Bundle{slot.Members, g.streams(slot.Streams), slot.Tags}); err != nil {
			return err
		}
	}
	return nil
}

func (g *Graph) addEncoded(n encodedNode, tasks task.Registry) (err error) {
	g.At = n.At
	switch t := tasks[n.Task]; {
	case n.Layout != nil:
		_, err = g.Input(n.Slot, *n.Layout)
	case n.Task == "" && len(n.In) > 0:
		_, err = g.Feedback(g.streams(n.In)[0])
	case t == nil:
		err = fmt.Errorf("%s: there is no task %q here; load the pack that has it", n.At, n.Task)
	case t.Hash() != n.Hash:
		err = fmt.Errorf("%s: the graph was built with another version of task %q", n.At, n.Task)
	default:
		_, err = g.Apply(t, n.Args, g.streams(n.In)...)
	}
	return err
}

// streams resolves links. One to no node gives a stream that every step refuses.
func (g *Graph) streams(list []link) []Stream {
	streams := make([]Stream, len(list))
	for i, l := range list {
		if l[0] >= 0 && l[0] < len(g.Nodes) {
			streams[i] = Stream{g.Nodes[l[0]], l[1]}
		}
	}
	return streams
}
