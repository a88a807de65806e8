package node

import (
	"context"
	"io"
	"path/filepath"
	"regexp"
	"time"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/store"
)

func init() {
	handle(wire.PutStored, func(_ *Call, q wire.Transfer) []Need { return []Need{{inStore(q.Object), wire.Write}} }, putStored)
	handle(wire.GetStored, func(_ *Call, q wire.Transfer) []Need { return []Need{{inStore(q.Object), wire.Read}} }, getStored)
	handle(wire.ListStored, func(_ *Call, o wire.Object) []Need { return []Need{{inStore(o), wire.Read}} }, listStored)
	handle(wire.DescribeStored, func(_ *Call, q wire.Binding) []Need { return []Need{{inStore(q.Object), wire.Read}} }, describeStored)
	handle(wire.Collect, func(_ *Call, q wire.Collection) []Need {
		return []Need{{inStore(wire.Object{Owner: q.Owner, Name: wire.Any}), wire.Write}}
	}, collect)
}

// tendEvery is the longest time between two looks for cold objects.
const tendEvery = time.Hour

// A StoreConfig is the [store] table of a Config, which docs/store.md describes.
type StoreConfig struct {
	ColdDir     string `toml:"cold_dir"`
	ColdAfter   Time   `toml:"cold_after"`
	RepairAfter Time   `toml:"repair_after"`
	KeepFree    Size   `toml:"keep_free"`
}

// inStore returns the stored object of a name, whatever kind the caller gave it.
func inStore(o wire.Object) wire.Object {
	o.Kind = wire.Store
	return o
}

func (n *Node) openStore() (err error) {
	c := store.Config{
		Dir: filepath.Join(n.dir, "store"), ColdDir: n.config.Store.ColdDir, Scratch: n.config.Scratch, Meter: n.meter,
		Quota: func(owner string) int64 { return int64(n.limits(owner).Store) }, KeepFree: int64(n.config.Store.KeepFree),
		Remake: n.remake, Log: n.log,
	}
	if c.ColdDir == "" {
		c.ColdDir = filepath.Join(n.dir, "cold")
	}
	n.store, err = store.Open(c)
	return err
}

// Store returns the node's store. Calls of it are not checked against any tag.
func (n *Node) Store() *store.Store { return n.store }

// tend moves cold objects until the node stops.
func (n *Node) tend() {
	after := n.config.Store.ColdAfter.Duration
	for ticks := time.Tick(min(max(after, time.Second), tendEvery)); ; {
		done, _ := n.store.Collect(n.open, wire.Any, time.Now().Add(-after), false) // it fails only when the node stops
		for _, failure := range done.Failures {
			n.log.Warn("cannot tend an object", "error", failure)
		}
		if done.Moved > 0 {
			n.log.Info("objects went cold", "count", done.Moved, "bytes", done.MovedBytes, "compressed", done.ColdBytes)
		}
		select {
		case <-ticks:
		case <-n.open.Done():
			return
		}
	}
}

func collect(ctx context.Context, c *Call, q wire.Collection) (wire.Collected, error) {
	done, err := keptNode{c.node}.Collect(ctx, q)
	if err == nil && c.node.keeper != nil {
		c.node.keeper.Collect(ctx, q, &done)
	}
	return done, err
}

func (n *Node) described(o store.Object) wire.Stored {
	var nodes, absent []string
	if n.keeper != nil {
		nodes, absent = o.Holders(), n.keeper.Absent(o.Holders())
	}
	return wire.Stored{
		Name: o.Name, ID: string(o.ID), Size: o.Size, Format: o.Format, Layout: o.Layout, Recipe: o.RecipeSize > 0,
		Cold: o.Cold, ColdSize: o.ColdSize, Created: o.Created, Used: o.Used, Nodes: nodes, Absent: absent,
	}
}

func listStored(_ context.Context, c *Call, q wire.Object) (wire.Listing, error) {
	s, list := c.node.store, wire.Listing{Objects: []wire.Stored{}}
	if q.Name != wire.Any {
		o, err := s.Find(q.Owner, q.Name)
		return wire.Listing{Objects: []wire.Stored{c.node.described(o)}}, err
	}
	for _, o := range s.List(q.Owner) {
		list.Objects = append(list.Objects, c.node.described(o))
	}
	list.Used, list.Quota = s.Usage(q.Owner)
	return list, nil
}

func describeStored(ctx context.Context, c *Call, q wire.Binding) (layout stream.Layout, err error) {
	r, err := c.node.store.Read(q.Object.Owner, q.Object.Name)
	if err != nil {
		return layout, err
	}
	defer r.Close()
	holder := &Job{node: c.node, User: c.User}
	defer func() { err = holder.unwind(err) }()
	err = c.node.turns(c.User).preparing.do(ctx, func() error {
		in, err := r.Input(ctx, q.Raw, q.Salvage, holder.reserve("decoding this picture"))
		if err != nil {
			return err
		}
		layout = in.Source().Layout()
		return in.Close()
	})
	return layout, err
}

// reserve returns a function that counts bytes against the user's quota until the job ends.
func (j *Job) reserve(what string) func(bytes int) error {
	return func(bytes int) error {
		refund, err := j.node.charge(j.User, bytes, what)
		if err == nil {
			j.onEnd(refund)
		}
		return err
	}
}

// A transfer reads or writes bytes that a client holds.
type transfer struct{ port }

// transfer returns the port of a transfer, whose buffer counts until refund is called.
func (c *Call) transfer(ctx context.Context, q wire.Transfer) (_ *transfer, refund func(), err error) {
	j := &Job{node: c.node, process: c.Process, ctx: ctx, Request: wire.RunRequest{Run: q.Run}}
	refund, err = c.node.charge(c.User, store.TransferSize, "this transfer")
	return &transfer{port{j, wire.BytesSlot, wire.BytesLayout()}}, refund, err
}

func (t *transfer) Read(b []byte) (int, error) {
	n, err := clientFeed{t.port}.Next(t.job.ctx, wire.Bytes(b))
	if err == nil && n < len(b) {
		err = io.EOF
	}
	return n, err
}

func (t *transfer) Write(b []byte) (int, error) {
	if err := (clientWriter{t.port}).Write(t.job.ctx, wire.Bytes(b)); err != nil {
		return 0, err
	}
	return len(b), nil
}

func putStored(ctx context.Context, c *Call, q wire.Transfer) (wire.Stored, error) {
	if q.Format != wire.Folder && !regexp.MustCompile(`^\.[a-z0-9]{1,16}$`).MatchString(q.Format) {
		q.Format = "" // no format has such an extension
	}
	t, refund, err := c.transfer(ctx, q)
	if err != nil {
		return wire.Stored{}, err
	}
	defer refund()
	o, err := c.node.store.Put(q.Object.Owner, q.Object.Name, q.Format, q.Size, t)
	return c.node.described(o), err
}

func getStored(ctx context.Context, c *Call, q wire.Transfer) (wire.Stored, error) {
	t, refund, err := c.transfer(ctx, q)
	if err != nil {
		return wire.Stored{}, err
	}
	defer refund()
	r, err := c.node.store.Read(q.Object.Owner, q.Object.Name)
	if err != nil {
		return wire.Stored{}, err
	}
	defer r.Close()
	if err = (clientWriter{t.port}).Begin(t.layout); err == nil {
		err = r.Send(ctx, t)
	}
	return c.node.described(r.Object), err
}
