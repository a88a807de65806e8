package client

import (
	"context"
	"io"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// Put stores all of data, in place of any object of that name, and returns once
// it is durable. format is the extension of the file, in lower case. size lets
// the node refuse early what would pass a quota, and is 0 if it is unknown.
func (c *Client) Put(ctx context.Context, o wire.Object, format string, size int64, data io.Reader) (wire.Stored, error) {
	job := Job{Inputs: map[string]graph.Source{wire.BytesSlot: byteFeed{data}}}
	return c.transfer(ctx, wire.PutStored, wire.Transfer{Object: o, Format: format, Size: size}, job)
}

// Get writes the bytes of a stored object to w.
func (c *Client) Get(ctx context.Context, o wire.Object, w io.Writer) (wire.Stored, error) {
	job := Job{Outputs: map[string]graph.Writer{wire.BytesSlot: byteWriter{w}}}
	return c.transfer(ctx, wire.GetStored, wire.Transfer{Object: o}, job)
}

// GetStream gives w the stored output of a job, which Stat says has the layout.
func (c *Client) GetStream(ctx context.Context, o wire.Object, layout stream.Layout, w graph.Writer) error {
	if layout.Members[0].Type.Outer().Size == 0 { // as a variable rate may give; no graph can read that
		return w.Begin(layout.WithLength(stream.Open))
	}
	g := &graph.Graph{}
	streams, err := g.Input(o.Name, layout)
	if err == nil {
		err = g.Output(o.Name, streams)
	}
	if err != nil {
		return err
	}
	return c.Run(ctx, Job{
		Name: "get " + o.Name, Graph: g, Settings: wire.Settings{On: []string{"cpu"}},
		Inputs: map[string]graph.Source{o.Name: NewRef(o, layout)}, Outputs: map[string]graph.Writer{o.Name: w},
	})
}

func (c *Client) transfer(ctx context.Context, op wire.Op[wire.Transfer, wire.Stored], q wire.Transfer, job Job) (wire.Stored, error) {
	r := c.begin(ctx, job)
	q.Run = r.number
	stored, err := Call(ctx, c, op, q)
	c.end(r)
	return stored, r.recognise(err)
}

type byteFeed struct{ data io.Reader }

func (byteFeed) Layout() stream.Layout { return wire.BytesLayout() }

// Next does without io.ReadFull, which hides a reader's own ErrUnexpectedEOF.
func (f byteFeed) Next(_ context.Context, dst []stream.View) (n int, err error) {
	for n < len(dst[0].Data) {
		got, err := f.data.Read(dst[0].Data[n:])
		if n += got; err == io.EOF {
			break
		} else if err != nil {
			return 0, err
		}
	}
	return n, nil
}

type byteWriter struct{ to io.Writer }

func (byteWriter) Begin(stream.Layout) error { return nil }

func (w byteWriter) Write(_ context.Context, piece []stream.View) error {
	_, err := w.to.Write(piece[0].Data)
	return err
}

// Stat describes a stored object.
func (c *Client) Stat(ctx context.Context, o wire.Object) (wire.Stored, error) {
	if err := wire.CheckName(o.Name); err != nil {
		return wire.Stored{}, err
	}
	list, err := Call(ctx, c, wire.ListStored, o)
	if err != nil {
		return wire.Stored{}, err
	}
	return list.Objects[0], nil
}

// Stored lists the stored objects of an owner.
func (c *Client) Stored(ctx context.Context, owner string) (wire.Listing, error) {
	return Call(ctx, c, wire.ListStored, wire.Object{Kind: wire.Store, Owner: owner, Name: wire.Any})
}

// Collect frees what has no name in the store, and tends an owner's objects.
func (c *Client) Collect(ctx context.Context, q wire.Collection) (wire.Collected, error) {
	return Call(ctx, c, wire.Collect, q)
}

// StoredRef is Ref for a stored file that needs the Raw or Salvage of media.Options.
func (c *Client) StoredRef(ctx context.Context, o wire.Object, raw string, salvage bool) (Ref, error) {
	r := Ref{Object: o, raw: raw, salvage: salvage}
	var err error
	r.layout, err = Call(ctx, c, wire.DescribeStored, r.binding())
	return r, err
}

func (r Ref) binding() wire.Binding {
	return wire.Binding{Object: r.Object, Raw: r.raw, Salvage: r.salvage}
}

// Submit starts a job whose inputs and outputs are all Refs to the store. The job
// outlives the client, and goes on after a restart of the node.
func (c *Client) Submit(ctx context.Context, job Job) (wire.JobStatus, error) {
	q, err := job.Request()
	if err != nil {
		return wire.JobStatus{}, err
	}
	return Call(ctx, c, wire.Submit, q)
}
