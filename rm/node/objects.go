package node

import (
	"context"
	"slices"

	"github.com/accelnode/accelnode/host/wire"
)

func init() {
	handle(wire.List, onObject(wire.Read), list)
	handle(wire.Remove, onObject(wire.Write), func(_ context.Context, c *Call, o wire.Object) (wire.None, error) {
		if o.Kind == wire.Store {
			return wire.None{}, c.node.store.Remove(o.Owner, o.Name)
		}
		return wire.None{}, c.node.evict(o, nil)
	})
}

// objectBytes is charged for each object besides its data, which bounds their number.
const objectBytes = 64 << 10

// A resident is an object in the environment of a process.
type resident struct {
	home *Process
	// value is closed when the object goes.
	value  interface{ Close(cause error) }
	refund func()
}

// Close ends the process, and so all that it holds.
func (p *Process) Close(cause error) { p.conn.Close(cause) }

// lodge adds an object that takes some bytes to the process's environment. It
// makes the value only once the user's quota has room for it.
func (p *Process) lodge(kind wire.Kind, name string, bytes int, value func() interface{ Close(error) }) error {
	if err := wire.CheckName(name); err != nil {
		return err
	}
	n, o := p.node, wire.Object{Kind: kind, Owner: p.User, Name: name}
	refund, err := n.charge(p.User, bytes+objectBytes, o.String())
	if err != nil {
		return err
	}
	r := resident{p, value(), refund}
	n.mu.Lock()
	_, taken := n.objects[o]
	if !taken {
		n.objects[o] = r
	}
	n.mu.Unlock()
	if taken {
		refund()
		return wire.Errorf(wire.ErrUsage, "%v exists already; remove it, or choose another name", o)
	}
	return nil
}

// find returns the value of an object in any process's environment.
func find[T any](n *Node, o wire.Object) (T, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	value, ok := n.objects[o].value.(T)
	if !ok {
		return value, missing(o)
	}
	return value, nil
}

func missing(o wire.Object) error {
	return wire.Errorf(wire.ErrMissing, "there is no %v for this; an object goes when the process that made it ends", o)
}

// evict removes an object, unless from is set and is not its home.
func (n *Node) evict(o wire.Object, from *Process) error {
	n.mu.Lock()
	r, ok := n.objects[o]
	if ok = ok && (from == nil || r.home == from); ok {
		delete(n.objects, o)
	}
	n.mu.Unlock()
	if !ok {
		return missing(o)
	}
	r.value.Close(wire.Errorf(wire.ErrMissing, "%v was removed, or its process has ended", o))
	r.refund()
	return nil
}

// list gives the objects in an environment, or the environments that a pattern covers.
func list(_ context.Context, c *Call, o wire.Object) ([]wire.Object, error) {
	if o.Kind != wire.Environment || o.Name != wire.Any {
		p, err := find[*Process](c.node, o)
		if err != nil {
			return nil, err
		}
		return p.residents(), nil
	}
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	found := []wire.Object{}
	for other := range c.node.objects {
		if o.Covers(other) {
			found = append(found, other)
		}
	}
	slices.SortFunc(found, byName)
	return found, nil
}
