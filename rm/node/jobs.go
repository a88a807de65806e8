package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/store"
)

// mostOver is how many of each user's finished jobs the table remembers.
const mostOver = 100

// A Job is an entry of the node's table.
type Job struct {
	ID, User string
	// Request and Work are set while the job lasts. Work holds the decoded graph
	// and its data, from the time of Node.Compute.
	Request wire.RunRequest
	Work    rm.Job

	node    *Node
	process *Process // nil if the job is detached from its caller
	ctx     context.Context
	cancel  context.CancelCauseFunc
	over    chan struct{}
	endings []func(error) error

	attached []byte // the samples of its request
	results  results
	batches  []*batchWriter

	code   *Process // holds the tasks and packs of a detached job
	queued func()   // if set, is called once the job has been taken in
	// Other nodes that work for it check its tags against its needs, and open its stored inputs.
	tags   []string
	needs  []Need
	stored map[string]store.Input
	// heldElsewhere is the memory that its user had on other nodes when it began, and promised what it may take there.
	heldElsewhere, promised int
	allotted                int  // if positive, the part of a quota that its home has given this node
	repairing               bool // it computes a damaged fragment again

	mu       sync.Mutex
	status   wire.JobStatus
	warnings []string
	insight  *insight
	objects  []wire.Object // that it reads or writes
}

// newJob enters a job in the table. It lasts no longer than ctx, and the caller
// must finish it.
func (n *Node) newJob(ctx context.Context, id, user string, q wire.RunRequest) (*Job, error) {
	j := &Job{ID: id, User: user, Request: q, node: n, over: make(chan struct{})}
	j.status = wire.JobStatus{
		ID: id, User: user, Name: fmt.Sprintf("%.*s", wire.MaxName, q.Name),
		State: wire.Waiting, Reason: "its graph is being checked", Started: time.Now(),
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.open.Err() != nil {
		return nil, errStopping
	}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	n.jobs[id] = j
	n.working.Add(1)
	return j, nil
}

// Object returns the name by which tags know the job.
func (j *Job) Object() wire.Object { return wire.Object{Kind: wire.Job, Owner: j.User, Name: j.ID} }

// Status says how the job stands.
func (j *Job) Status() wire.JobStatus {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.status
}

func (j *Job) update(change func(*wire.JobStatus)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.status)
}

// atEnd arranges for a call when the job is finished, latest first. It is given
// the job's error so far, and returns the error from then on.
func (j *Job) atEnd(ending func(error) error) { j.endings = append(j.endings, ending) }

// onEnd is atEnd for a call that only frees something.
func (j *Job) onEnd(free func()) {
	j.atEnd(func(err error) error {
		free()
		return err
	})
}

// finish frees the job's environment, and records and returns how it ended.
func (j *Job) finish(err error) error {
	if err != nil && j.ctx.Err() != nil {
		err = context.Cause(j.ctx)
	}
	if errors.Is(err, context.Canceled) {
		err = wire.Errorf(wire.ErrCancelled, "its client gave it up")
	}
	err = j.unwind(err)
	j.cancel(nil)
	j.Request, j.Work, j.process, j.code, j.endings = wire.RunRequest{}, rm.Job{}, nil, nil, nil
	j.tags, j.needs, j.stored = nil, nil, nil
	j.update(func(s *wire.JobStatus) { end(s, err) })
	close(j.over)
	if leftToRack(err) {
		j.node.disown(j, err)
	} else {
		j.node.retire(j)
	}
	return err
}

// unwind makes the calls that atEnd arranged.
func (j *Job) unwind(err error) error {
	for _, ending := range slices.Backward(j.endings) {
		err = ending(err)
	}
	return err
}

// end makes a status say how its job ended.
func end(s *wire.JobStatus, err error) {
	s.State, s.Reason, s.Ended = wire.Done, "", time.Now()
	if err != nil {
		s.State, s.Reason = wire.Failed, wire.Portable(err).Text
	}
	if errors.Is(err, wire.ErrCancelled) {
		s.State = wire.Cancelled
	}
}

// retire logs a finished job, and forgets its user's oldest if there are too many.
func (n *Node) retire(j *Job) {
	defer n.working.Done()
	s := j.Status()
	n.seen.ended(j, s)
	n.log.Info("job", "id", s.ID, "user", s.User, "name", s.Name, "state", string(s.State), "took", s.Ended.Sub(s.Started), "reason", s.Reason)
	n.mu.Lock()
	defer n.mu.Unlock()
	a := n.account(j.User)
	if a.over = append(a.over, j.ID); len(a.over) > mostOver {
		delete(n.jobs, a.over[0])
		a.over = a.over[1:]
	}
}

// Jobs returns the table, oldest first.
func (n *Node) Jobs() []*Job {
	n.mu.Lock()
	jobs := slices.Collect(maps.Values(n.jobs))
	n.mu.Unlock()
	slices.SortFunc(jobs, func(a, b *Job) int { return a.Status().Started.Compare(b.Status().Started) })
	return jobs
}

// Job returns an entry of the table.
func (n *Node) Job(id string) (*Job, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if j := n.jobs[id]; j != nil {
		return j, nil
	}
	return nil, wire.Errorf(wire.ErrMissing, "there is no job %.40q; accelnode status lists the jobs", id)
}

func (j *Job) wait(ctx context.Context) error {
	select {
	case <-j.over:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
