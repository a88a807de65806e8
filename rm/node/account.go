package node

import (
	"context"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/mem"
)

// An account is what one user holds. The node's lock guards its counts.
type account struct {
	connections, held, computing int
	// In a rack, promised is the memory that its jobs may take on other nodes, visiting
	// what other nodes' jobs have here by such a promise, and starting is as in a holding.
	promised, visiting int
	starting           string
	// over holds the ids of its finished jobs, oldest first.
	over  []string
	turns turns
}

// account returns a user's account. The caller holds the node's lock.
func (n *Node) account(user string) *account {
	if n.accounts[user] == nil {
		n.accounts[user] = &account{turns: turns{newTurn(), newTurn(), newTurn()}}
	}
	return n.accounts[user]
}

func (n *Node) withAccount(user string, use func(*account)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	use(n.account(user))
}

// limits returns a user's settings. Root and the node's own user could take any
// right, so they have all of them.
func (n *Node) limits(user string) User {
	u := n.terms.Load().apply(user, n.config.Users[user].or(n.config.Default))
	if user == n.operator || user == "root" {
		u.LoadCode, u.Admin, u.Devices = new(true), new(true), []string{wire.Any}
	}
	return u
}

// charge counts bytes of the node's own memory against a user's quota, until
// refund is first called.
func (n *Node) charge(user string, bytes int, what string) (refund func(), err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	a, quota := n.account(user), int(n.limits(user).Objects)
	if bytes > quota-a.held {
		return nil, wire.Errorf(wire.ErrBusy, "%s takes %s, and %s has %s left of a quota of %s; end other work, or ask for more under objects in the node's configuration",
			what, humanize.IBytes(uint64(bytes)), user, humanize.IBytes(uint64(quota-a.held)), humanize.IBytes(uint64(quota)))
	}
	a.held += bytes
	return sync.OnceFunc(func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		a.held -= bytes
	}), nil
}

// meter counts a user's files in the scratch folder.
func (n *Node) meter(user string) mem.Meter { return n.shared.Meter(n.share(user)) }

// turns keep one user from filling the machine with workers.
type turns struct {
	preparing turn // a script or a graph
	spawning  turn
	starting  turn // under a rack's memory quota
}

func (n *Node) turns(user string) turns {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.account(user).turns
}

// A turn is a lock that can be given up on.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

// take waits for the turn, and calls slow if that lasts. The caller then calls give.
func (t turn) take(ctx context.Context, slow func()) error {
	for late := time.After(mostPause); ; {
		select {
		case t <- struct{}{}:
			return nil
		case <-late:
			slow()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (t turn) give() { <-t }

// do calls work while it has the turn.
func (t turn) do(ctx context.Context, work func() error) error {
	if err := t.take(ctx, func() {}); err != nil {
		return err
	}
	defer t.give()
	return work()
}
