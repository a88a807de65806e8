package graph

import (
	"context"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// An extraction copies the nodes that some streams depend on into a new graph,
// across scopes, with each spawning task replaced by its results.
type extraction struct {
	*expansion
	Expanded
	ctx    context.Context
	copies map[*Node]*Node
	// unfinished holds the nodes whose copies lack the edges that may point forward.
	unfinished []*Node
}

func (x *expansion) extract(ctx context.Context, outputs []Slot) (Expanded, error) {
	e := &extraction{expansion: x, Expanded: Expanded{&Graph{}, map[string]Source{}}, ctx: ctx, copies: map[*Node]*Node{}}
	for _, slot := range outputs {
		var err error
		if slot.Streams, err = e.streams(slot.Streams); err != nil {
			return Expanded{}, err
		}
		e.Graph.Outputs = append(e.Graph.Outputs, slot)
	}
	// Closing a loop or adding an order may bring in more nodes.
	for len(e.unfinished) > 0 {
		from, n := e.unfinished[0], e.copies[e.unfinished[0]]
		e.unfinished = e.unfinished[1:]
		closing, err := e.streams(from.In[len(n.In):])
		if err == nil {
			n.After, err = e.streams(from.After)
		}
		if err != nil {
			return Expanded{}, err
		}
		n.In = append(n.In, closing...)
		n.After = slices.DeleteFunc(n.After, func(first Stream) bool { return first.Node.Call == nil }) // it is computed already
	}
	return e.Expanded, nil
}

func (e *extraction) streams(list []Stream) ([]Stream, error) {
	copies := make([]Stream, len(list))
	for i, s := range list {
		s, err := e.resolve(e.ctx, s)
		if err == nil && e.copies[s.Node] == nil {
			err = e.copy(s.Node)
		}
		if err != nil {
			return nil, err
		}
		copies[i] = Stream{e.copies[s.Node], s.Port}
	}
	return copies, nil
}

func (e *extraction) copy(from *Node) (err error) {
	n := &Node{At: from.At, Types: from.Types, Call: from.Call}
	switch {
	case from.IsFeedback():
		n.In, err = e.streams(from.In[:1])
	case from.Call != nil:
		n.In, err = e.streams(from.In)
	default:
		e.bind(n, from)
		e.list(n)
	}
	if err != nil {
		return err
	}
	e.copies[from], e.unfinished = n, append(e.unfinished, from)
	return e.Graph.add(n)
}

// bind gives an input a slot of its own, and its source.
func (e *extraction) bind(n, from *Node) {
	n.Slot = from.Slot
	for i := len(e.Inputs) + 1; ; i++ {
		if _, taken := e.Inputs[n.Slot]; !taken {
			break
		}
		n.Slot = fmt.Sprint(from.Slot, " ", i)
	}
	known := e.state(from)
	if known.reader == nil {
		if e.Inputs[n.Slot] = nil; from.state == nil { // a scope has no slots
			e.Inputs[n.Slot] = e.inputs[from.Slot]
		}
		if known.reads++; known.reads == 2 && e.Inputs[n.Slot] != nil {
			e.shared = append(e.shared, from)
		}
		return
	}
	e.Inputs[n.Slot] = known.reader
	// The tasks that read a stream of unknown length were bound for a feed.
	if layout := known.reader.Layout(); from.Types[0].Outer().Size == stream.Open && layout.Members[0].Type.Outer().Size != stream.Open {
		r := &replay{reader: known.reader, layout: stream.Layout{Members: slices.Clone(layout.Members)}, length: layout.Members[0].Type.Outer().Size}
		for i, t := range from.Types {
			r.layout.Members[i].Type = t
		}
		e.Inputs[n.Slot] = r
	}
}

// list adds the slot of an input, with the tags of its source, so that the graph encodes.
func (e *extraction) list(n *Node) {
	slot := Slot{Name: n.Slot}
	if source := e.Inputs[n.Slot]; source != nil {
		slot.Tags = source.Layout().Tags
	}
	for i := range n.Types {
		slot.Names, slot.Streams = append(slot.Names, fmt.Sprint(i)), append(slot.Streams, Stream{n, i})
	}
	e.Graph.Inputs = append(e.Graph.Inputs, slot)
}

// A retyped reader gives one member of another under a type that holds it.
type retyped struct {
	reader Reader
	layout stream.Layout
	member int
}

func (r retyped) Layout() stream.Layout { return r.layout }

func (r retyped) Read(ctx context.Context, _ int, dst stream.View) error {
	return r.reader.Read(ctx, r.member, dst)
}

// A replay gives a reader as a feed of unknown length.
type replay struct {
	reader Reader
	layout stream.Layout
	length int
}

func (r *replay) Layout() stream.Layout { return r.layout }

func (r *replay) Next(ctx context.Context, dst []stream.View) (n int, err error) {
	for i := 0; i < len(dst) && err == nil; i++ {
		v := dst[i]
		v.Box = slices.Clone(v.Box)
		outer := &v.Box[len(v.Box)-1]
		*outer = outer.Intersect(stream.Span{Hi: r.length})
		if n = outer.Len(); n > 0 {
			err = r.reader.Read(ctx, i, v)
		}
	}
	return n, err
}
