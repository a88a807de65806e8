package client

import (
	"context"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// A Ref is a stream on the node, for a job to read or write there. Its samples
// never pass through the client.
type Ref struct {
	Object wire.Object
	layout stream.Layout
	// These are for a stored file.
	raw     string
	salvage bool
}

// Ref returns a stream that the caller may read. One that is only to be written
// needs no call: give a Ref with just its Object.
func (c *Client) Ref(ctx context.Context, o wire.Object) (Ref, error) {
	if o.Kind == wire.Store {
		return c.StoredRef(ctx, o, "", false)
	}
	layout, err := Call(ctx, c, wire.Describe, o)
	return NewRef(o, layout), err
}

// NewRef returns a stream whose layout is known already.
func NewRef(o wire.Object, l stream.Layout) Ref { return Ref{Object: o, layout: l} }

// Layout makes it a graph.Source.
func (r Ref) Layout() stream.Layout { return r.layout }

// Begin makes it a graph.Writer, which only Client.Run can use.
func (r Ref) Begin(stream.Layout) error {
	return wire.Errorf(wire.ErrUsage, "%v is on a node, so only a job on that node can write it", r.Object)
}

// Write fails as Begin does.
func (r Ref) Write(context.Context, []stream.View) error { return r.Begin(r.layout) }

// A Stream is a live stream, which several programs can share.
type Stream struct {
	Object wire.Object
	client *Client
}

// Create adds a live stream to this process's environment. The node holds a window
// of its outermost dimension, or with a window of 0, all of it.
func (c *Client) Create(ctx context.Context, name string, l stream.Layout, window int) (Stream, error) {
	return c.Stream(c.Object(wire.Stream, name)), do(ctx, c, wire.CreateStream, wire.NewStream{Name: name, Layout: l, Window: window})
}

// Stream returns a live stream that any process has made.
func (c *Client) Stream(o wire.Object) Stream { return Stream{o, c} }

// Write writes a box of a member. Boxes come in any order, and each element once.
// It waits while the box lies beyond the window.
func (s Stream) Write(ctx context.Context, member int, v stream.View) error {
	for _, part := range split(v) {
		if _, err := exchange(ctx, s.client, wire.WriteStream, wire.Region{Object: s.Object, Member: member, Box: part.Box}, wire.Extras{Send: []stream.View{part}}); err != nil {
			return err
		}
	}
	return nil
}

// Demand waits until a box of a member is written, and fills v with it. It returns
// how many of its outermost positions there are, which is fewer than asked only at
// the end of the stream. From then on, the node keeps what this process has not released.
func (s Stream) Demand(ctx context.Context, member int, v stream.View) (got int, err error) {
	outer := len(v.Box) - 1
	for _, part := range split(v) {
		n, err := exchange(ctx, s.client, wire.DemandStream, wire.Region{Object: s.Object, Member: member, Box: part.Box}, wire.Extras{Receive: []stream.View{part}})
		if err != nil || n == 0 {
			return got, err
		}
		got = part.Box[outer].Lo + n - v.Box[outer].Lo
	}
	return got, nil
}

// Release says that this process will demand nothing before an outermost position.
// The window starts at the least position that any reader has not released.
func (s Stream) Release(ctx context.Context, before int) error {
	return do(ctx, s.client, wire.ReleaseStream, wire.Position{Object: s.Object, At: before})
}

// End gives an open stream its length.
func (s Stream) End(ctx context.Context, length int) error {
	return do(ctx, s.client, wire.EndStream, wire.Position{Object: s.Object, At: length})
}

// split cuts a view into parts that each fit a call, in row-major order.
func split(v stream.View) []stream.View {
	if v.Box.Volume()*v.Stride[0] <= wire.MaxSamples {
		return []stream.View{v}
	}
	d := len(v.Box) - 1
	for v.Box[d].Len() == 1 {
		d--
	}
	first, second := slices.Clone(v.Box), slices.Clone(v.Box)
	first[d].Hi = first[d].Lo + first[d].Len()/2
	second[d].Lo = first[d].Hi
	return append(split(v.Sub(first)), split(v.Sub(second))...)
}
