package node

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node/live"
)

// A Process is one connection of a user, and the environment that goes with it.
type Process struct {
	User        string
	Environment wire.Object

	node *Node
	conn *wire.Conn
	// parent is the job for whose spawning tasks it works, if it is no client's.
	parent    *Job
	presented atomic.Pointer[presented]

	mu      sync.Mutex
	tasks   task.Registry // with those of its packs
	packs   []string      // folders
	private map[*procedure]*privateState
	reading map[*live.Stream]func() // each stops watching the tags for that
}

// ServeConn serves a user, whom the caller has authenticated, until the
// connection or the node ends. Then it collects all that the process held.
func (n *Node) ServeConn(conn net.Conn, user string) {
	if err := n.admit(user, 1); err != nil {
		n.log.Warn(refused, "user", user, "error", err)
		wire.Refuse(conn, err)
		return
	}
	defer func() { _ = n.admit(user, -1) }() // leaving always works
	n.newProcess(user).serve(conn)
}

func (n *Node) newProcess(user string) *Process {
	return &Process{
		User: user, Environment: wire.Object{Kind: wire.Environment, Owner: user, Name: newID()},
		node: n, tasks: n.tasks, private: map[*procedure]*privateState{}, reading: map[*live.Stream]func(){},
	}
}

func (p *Process) serve(conn net.Conn) {
	n := p.node
	var err error
	if p.conn, err = wire.Accept(conn, n.config.Stall.Duration); err == nil {
		n.mu.Lock()
		n.objects[p.Environment] = resident{home: p, value: p, refund: func() {}}
		n.mu.Unlock()
		defer context.AfterFunc(n.life, func() { p.conn.Close(errStopping) })()
		err = p.conn.Serve(p.dispatch)
		p.collect()
	}
	n.log.Debug("process ended", "environment", p.Environment.String(), "cause", err)
}

// admit changes the count of a user's connections, within its limit.
func (n *Node) admit(user string, more int) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	a, limit := n.account(user), n.limits(user).Connections
	if a.connections+more > limit {
		return fmt.Errorf("%s has the limit of %d connections open; close some", user, limit)
	}
	a.connections += more
	return nil
}

// newID returns a name for a job or a process that no other has had, on any node.
func newID() string { return strings.ToLower(rand.Text()[:12]) }

// collect frees the environment of a process whose calls, and so its jobs, are over.
func (p *Process) collect() {
	for s, stop := range p.reading {
		stop()
		s.Leave(p.Environment.Name)
	}
	if err := os.RemoveAll(p.packFolder()); err != nil {
		p.node.log.Warn("cannot remove the packs of a process", "error", err)
	}
	for _, state := range p.private {
		state.refund()
	}
	for _, o := range append(p.residents(), p.Environment) {
		_ = p.node.evict(o, p) // someone else may have removed it
	}
}

// residents lists the objects in the process's environment.
func (p *Process) residents() []wire.Object {
	p.node.mu.Lock()
	defer p.node.mu.Unlock()
	list := []wire.Object{}
	for o, r := range p.node.objects {
		if r.home == p && o != p.Environment {
			list = append(list, o)
		}
	}
	slices.SortFunc(list, byName)
	return list
}

func byName(a, b wire.Object) int { return strings.Compare(a.String(), b.String()) }
