package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/host/private"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
)

func init() { handle(wire.Drain, asAdmin[wire.DrainRequest], drainNode) }

// drainedFile is there from drain until drain --undo, so that a restart changes nothing.
const drainedFile = "drained"

const drainPath fed.Path[bool, wire.None] = "/rack/drain"

var errDrained = wire.Errorf(wire.ErrBusy, "the node is drained for maintenance; use another, or end that with accelnode drain --undo")

func drainNode(ctx context.Context, c *Call, q wire.DrainRequest) (none wire.None, err error) {
	n := c.node
	if q.Node == "" {
		return n.setDrained(ctx, !q.Undo)
	}
	for _, m := range n.Nodes().Nodes {
		switch {
		case m.ID != q.Node && m.Address != q.Node || m.Absent != "":
		case n.rack == nil || m.ID == n.rack.Self():
			return n.setDrained(ctx, !q.Undo)
		default:
			return drainPath.Call(ctx, n.rack, m.ID, !q.Undo)
		}
	}
	return none, wire.Errorf(wire.ErrMissing, "there is no live node %.80q; give an id or an address from accelnode nodes", q.Node)
}

// setDrained has the node take work again, or else stop taking it, and then waits until it is empty.
func (n *Node) setDrained(ctx context.Context, drained bool) (none wire.None, err error) {
	path := filepath.Join(n.dir, drainedFile)
	if drained {
		err = private.Write(path, nil)
	} else if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return none, err
	}
	n.mu.Lock()
	n.drained = drained
	n.mu.Unlock()
	n.log.Info("maintenance", "drained", drained)
	if err := n.awaitShown(ctx); err != nil || !drained {
		return none, err
	}
	for range 2 { // jobs that end in the first round may store something
		if err := n.empty(ctx); err != nil {
			return none, fmt.Errorf("the node takes no new work, but is not empty: %w", err)
		}
	}
	if !n.Condition().Draining {
		return none, errors.New("the drain was undone meanwhile")
	}
	return none, nil
}

// empty waits for the node's jobs, and moves what it holds to other members.
func (n *Node) empty(ctx context.Context) error {
	emptying, ctx := errgroup.WithContext(ctx)
	for _, empty := range n.emptiers {
		emptying.Go(func() error { return empty(ctx) })
	}
	for _, j := range n.Jobs() {
		emptying.Go(func() error { return j.wait(ctx) })
	}
	return emptying.Wait()
}

// awaitShown waits until the node's own tree says whether it is draining.
func (n *Node) awaitShown(ctx context.Context) error {
	for n.rack != nil {
		changed := n.rack.Changed()
		if self, _ := n.rack.Tree().Find(n.rack.Self()); self.Draining == n.Condition().Draining {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// checkDrained refuses a new job on a drained node. The jobs of one that is under way go on.
func (c *Call) checkDrained() error {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	if c.node.drained && c.parent == nil {
		return errDrained
	}
	return nil
}
