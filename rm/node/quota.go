package node

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/monitor"
)

// A holding is how much of a quota a user has taken up through one node.
type holding struct {
	Jobs int `json:"jobs"`
	// Memory is that of the node's own jobs, with what they have promised to other nodes.
	Memory int `json:"memory"`
	// Starting is set while a job there knows what is left of the quota, or is asking, and has
	// yet to take its part. Of two such, the lesser goes first.
	Starting string `json:"starting,omitempty"`
}

const holdingPath fed.Path[string, holding] = "/rack/holding"

const (
	// holdingLimit is how long a job waits to hear what its user holds on another node.
	holdingLimit = 3 * time.Second
	// A job that waits for its turn asks again after a pause, which doubles.
	leastPause, mostPause = 2 * time.Millisecond, 250 * time.Millisecond
)

func (n *Node) holding(_ context.Context, user string) (h holding, _ error) {
	// A job has its memory before it stops starting, so this order misses none.
	n.withAccount(user, func(a *account) { h = holding{a.computing, a.promised - a.visiting, a.starting} })
	h.Memory += n.held(user)
	return h, nil
}

// held returns the memory that a user's jobs and pieces have on this node.
func (n *Node) held(user string) int {
	for _, u := range n.Usage().Users {
		if u.Name == user {
			return u.Devices["cpu"].HeldBytes
		}
	}
	return 0
}

// elsewhere adds up what a user holds through the other nodes, and gives the least Starting.
func (n *Node) elsewhere(ctx context.Context, user string) (all holding) {
	ctx, cancel := context.WithTimeout(ctx, holdingLimit)
	defer cancel()
	var mu sync.Mutex
	n.rack.Tree().Each(n.rack.Self(), func(m fed.Member) {
		h, _ := holdingPath.Call(ctx, n.rack, m.ID, user) // a node that fails holds nothing
		mu.Lock()
		defer mu.Unlock()
		all.Jobs, all.Memory = all.Jobs+h.Jobs, all.Memory+h.Memory
		if h.Starting != "" && (all.Starting == "" || h.Starting < all.Starting) {
			all.Starting = h.Starting
		}
	})
	return all
}

// computeWithinQuota refuses a new job if its user has taken up a quota on all
// nodes together. The job is counted before the others are asked, so two that
// start at once cannot both slip through.
func (n *Node) computeWithinQuota(j *Job) (*monitor.Report, error) {
	if n.rack == nil {
		return n.Compute(j.ctx, j)
	}
	var jobs int
	n.withAccount(j.User, func(a *account) { a.computing++; jobs = a.computing })
	defer n.withAccount(j.User, func(a *account) { a.computing, a.promised, j.promised = a.computing-1, a.promised-j.promised, 0 })
	limits, fresh := n.limits(j.User), j.process != nil || j.queued != nil
	if fresh && limits.Jobs > 0 {
		if jobs += n.elsewhere(j.ctx, j.User).Jobs; jobs > limits.Jobs {
			return nil, fmt.Errorf("%w: %s has %d jobs running or waiting in the rack, the most allowed; wait for one, or cancel one", rm.ErrBusy, j.User, jobs-1)
		}
	}
	if limits.Memory == 0 || j.repairs() {
		return n.Compute(j.ctx, j)
	}
	if err := n.turns(j.User).starting.take(j.ctx, func() { j.Work.Waiting(behind) }); err != nil {
		return nil, err
	}
	j.Work.Granted = sync.OnceFunc(func() {
		n.withAccount(j.User, func(a *account) { a.starting = "" })
		n.turns(j.User).starting.give()
	})
	defer j.Work.Granted()
	if err := j.awaitQuota(int(limits.Memory), fresh); err != nil {
		return nil, err
	}
	j.Work.Waiting("")
	return n.Compute(j.ctx, j)
}

const behind = "behind an earlier job of the same user that has yet to get its memory"

// awaitQuota sets heldElsewhere, at a moment when no other node's job of the user is
// starting. None does from then until Work.Granted, since each says so before it asks.
func (j *Job) awaitQuota(quota int, fresh bool) error {
	n, mark := j.node, j.Status().Started.UTC().Format("20060102150405.000000")+j.ID
	for pause, yielding := leastPause, false; ; pause = min(2*pause, mostPause) {
		promised := 0
		n.withAccount(j.User, func(a *account) {
			if a.starting, promised = mark, a.promised; yielding {
				a.starting = ""
			}
		})
		others := n.elsewhere(j.ctx, j.User)
		j.heldElsewhere = max(others.Memory, 0) + promised
		switch full := j.heldElsewhere >= quota; {
		case full && fresh:
			return wire.Errorf(wire.ErrBusy, "%s holds %s on other nodes, which is all of the quota; wait for a job, or cancel one", j.User, humanize.IBytes(uint64(j.heldElsewhere)))
		case full: // a job that was taken in once is never refused
			yielding = true
			j.Work.Waiting("for memory: the user's quota is in use on other nodes")
		case others.Starting == "" && !yielding:
			return nil
		default:
			if yielding = others.Starting != "" && others.Starting < mark; pause == mostPause {
				j.Work.Waiting(behind)
			}
		}
		select {
		case <-time.After(pause):
		case <-j.ctx.Done():
			return context.Cause(j.ctx)
		}
	}
}

// promise counts memory that the job may take on other nodes, until it ends.
func (j *Job) promise(bytes int) {
	j.node.withAccount(j.User, func(a *account) { a.promised, j.promised = a.promised+bytes, j.promised+bytes })
	j.Work.Granted()
}
