package node

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/store"
)

const (
	// askEvery is how often a wait for the rack's jobs asks after them, besides when there is news.
	askEvery = time.Second
	// stuckLimit is how long such a wait bears with a job that cannot go on.
	stuckLimit = 3 * time.Second
)

// hearOfJobs brings the records of the rack's jobs up to date, so that their owners are known.
func (n *Node) hearOfJobs() {
	if n.keeper != nil {
		n.keeper.Sync()
	}
}

// rackJob returns the record of a job that was submitted to any node of the rack.
func (n *Node) rackJob(id string) (job store.Job, ok bool) {
	if n.keeper != nil {
		job, ok = n.store.Job(id)
	}
	return job, ok
}

func objectOf(job store.Job) wire.Object {
	return wire.Object{Kind: wire.Job, Owner: job.Owner, Name: job.ID}
}

// rackJobs returns the submitted jobs of the rack that the caller may read, and that have some ids, if any are given.
func (c *Call) rackJobs(ids []string) []store.Job {
	if c.node.keeper == nil {
		return nil
	}
	return slices.DeleteFunc(c.node.store.Jobs(), func(job store.Job) bool {
		return len(ids) > 0 && !slices.Contains(ids, job.ID) || !c.may(objectOf(job), wire.Read)
	})
}

// recorded returns the status that is on record for a job.
func recorded(job store.Job) wire.JobStatus {
	var s submission
	if job.Over() {
		_ = json.Unmarshal(job.Status, &s.Status) // the store has checked that this is what was written
	} else {
		_ = json.Unmarshal(job.Status, &s) // likewise
	}
	return s.Status
}

// rackStatuses says how some jobs of the rack stand, and why one of them cannot go on.
func (n *Node) rackStatuses(ctx context.Context, jobs []store.Job) (statuses []wire.JobStatus, stuck error) {
	live := n.keeper.Statuses(ctx, jobs)
	if slices.ContainsFunc(jobs, func(job store.Job) bool { _, ok := live[job.ID]; return !ok && !job.Over() }) {
		n.keeper.Sync() // it may just have ended
	}
	for _, asked := range jobs {
		job, ok := n.store.Job(asked.ID)
		if !ok {
			continue // so many have ended since that it is forgotten
		}
		s, running := live[job.ID]
		if job.Over() || !running {
			s = recorded(job)
		}
		if !job.Over() {
			s.Node, s.Alternate = job.Primary, job.Alternate
		}
		if !job.Over() && !running {
			s.State, s.Reason = wire.Waiting, "it is moving to another node"
			if err := n.keeper.Stuck(job); err != nil {
				s.Reason, stuck = err.Error(), fmt.Errorf("job %s cannot go on: %w", job.ID, err)
			}
		}
		statuses = append(statuses, s)
	}
	return statuses, stuck
}

// awaitRack says how some jobs of the rack stand, and with wait, how they have ended.
func (c *Call) awaitRack(ctx context.Context, jobs []store.Job, wait bool) ([]wire.JobStatus, error) {
	for n, moving := c.node, time.Now(); len(jobs) > 0; {
		changed := n.store.Changed()
		statuses, stuck := n.rackStatuses(ctx, jobs)
		switch {
		case !wait || !slices.ContainsFunc(statuses, func(s wire.JobStatus) bool { return !s.State.Over() }):
			return statuses, nil
		case stuck == nil:
			moving = time.Now()
		case time.Since(moving) > stuckLimit:
			return nil, stuck
		}
		select {
		case <-changed:
		case <-time.After(askEvery):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		for i, job := range jobs {
			if now, ok := n.store.Job(job.ID); ok {
				jobs[i] = now
			}
		}
		jobs = slices.DeleteFunc(jobs, func(job store.Job) bool { return !c.may(objectOf(job), wire.Read) }) // a tag may have gone
	}
	return nil, nil
}

// cancelInRack ends a submitted job wherever it is.
func (c *Call) cancelInRack(ctx context.Context, job store.Job, why string) (wire.JobStatus, error) {
	n := c.node
	if err := c.check(Need{objectOf(job), wire.Write}); err != nil { // its owner may have been unknown at first
		return wire.JobStatus{}, err
	}
	if !job.Over() {
		n.keeper.Interrupt(ctx, job, why)
	}
	if now, ok := n.store.Job(job.ID); ok && !now.Over() {
		s := recorded(now)
		end(&s, wire.Errorf(wire.ErrCancelled, "%s", why))
		text, _ := json.Marshal(s) // text, numbers and times always encode
		if err := n.store.Cancel(now, text); err != nil {
			return wire.JobStatus{}, err
		}
	}
	if now, ok := n.store.Job(job.ID); ok {
		job = now
	}
	return recorded(job), nil
}
