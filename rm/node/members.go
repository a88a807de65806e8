package node

import (
	"context"
	"net"
	"os"
	"slices"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/tag"
)

func init() {
	handle(wire.Nodes, atHome[wire.None](wire.Read), func(_ context.Context, c *Call, _ wire.None) (wire.NodesReply, error) {
		return c.node.Nodes(), nil
	})
	handle(wire.Admissions, asAdmin[wire.None], admissions)
	handle(wire.Expel, asAdmin[string], expel(false))
	handle(wire.Retire, asAdmin[string], expel(true))
}

// asAdmin gives the needs of an operation that concerns every user.
func asAdmin[Q any](*Call, Q) []Need {
	return []Need{{wire.Object{Kind: wire.Environment, Owner: wire.Any, Name: wire.Any}, wire.Write}}
}

var errAlone = wire.Errorf(wire.ErrMissing, "this node is in no rack; start it with --listen, after accelnode cluster init or with a token")

// Federate makes the node a member of a rack. Call it before Serve.
func (n *Node) Federate(r fed.Rack) {
	n.rack = r
	n.shareRules()
	surveyPath.Handle(r, n.survey)
	n.shareStore()
	n.shareWork()
}

// shareRules makes revocations, weights and quotas the same here as on the other
// members, before any user is served, and keeps them so.
func (n *Node) shareRules() {
	n.revocations = fed.NewMirror(n.rack, "revocations", n.tags.Revocations, func(theirs tag.Revocations) error {
		changed, err := n.tags.Merge(theirs)
		if changed {
			n.recheck()
		}
		return err
	})
	n.revocations.CatchUp(n.life)
	n.serving.Go(func() { n.revocations.Keep(n.life) })
	if err := n.mirrorTerms(); err != nil {
		n.log.Error("cannot keep the rack's weights and quotas", "error", err)
	}
	holdingPath.Handle(n.rack, n.holding)
	drainPath.Handle(n.rack, n.setDrained)
	n.serving.Go(n.surveyDevices)
}

func (n *Node) spreadRevocations(ctx context.Context) {
	if n.rack != nil {
		n.revocations.Spread(ctx)
	}
}

// TagKey returns the key of the rack's tags, for a node that joins.
func (n *Node) TagKey() []byte { return n.tags.Key() }

// AdoptTagKey takes the key of a rack that the node is joining. Call it before Serve.
func (n *Node) AdoptTagKey(key []byte) error { return n.tags.Adopt(key) }

// SaltTags takes the rack's secret for granted tags, and ends the calls under way that need older ones.
func (n *Node) SaltTags(salt string) error {
	changed, err := n.tags.Salt(salt)
	if changed {
		n.recheck()
	}
	return err
}

// ServeRemote is ServeConn for a connection that Serve is to wait for.
func (n *Node) ServeRemote(conn net.Conn, user string) {
	n.mu.Lock()
	open := n.open.Err() == nil
	if open {
		n.serving.Add(1)
		defer n.serving.Done()
	}
	n.mu.Unlock()
	if open {
		n.ServeConn(conn, user)
	} else {
		wire.Refuse(conn, errStopping)
	}
}

// Nodes returns the rack as this node sees it. One that is alone is all of its rack.
func (n *Node) Nodes() wire.NodesReply {
	if n.rack == nil {
		n.surveyDevices()
		host, _ := os.Hostname() // Linux always has one
		return wire.NodesReply{Self: n.self(), Nodes: []wire.Member{{ID: n.self(), Host: host, Condition: n.Condition()}}}
	}
	reply := wire.NodesReply{Self: n.rack.Self(), Nodes: n.rack.Tree()}
	if r, ok := n.rack.(fed.Registry); ok {
		reply.Nodes = slices.Concat(reply.Nodes, r.Absent())
	}
	return reply
}

func admissions(_ context.Context, c *Call, _ wire.None) ([]wire.Admission, error) {
	if r, ok := c.node.rack.(fed.Registry); ok {
		return r.Admissions(), nil
	}
	return nil, errAlone
}

func expel(trusted bool) func(context.Context, *Call, string) ([]wire.Admission, error) {
	return func(ctx context.Context, c *Call, who string) ([]wire.Admission, error) {
		r, ok := c.node.rack.(fed.Registry)
		if !ok {
			return nil, errAlone
		}
		removed, err := r.Expel(ctx, who, trusted)
		for _, a := range removed {
			c.node.log.Info("removed", "id", a.ID, "role", a.Role, "name", a.Name, "by", c.User, "trusted", trusted)
		}
		return removed, err
	}
}
