package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/store"
)

func init() { handle(wire.Submit, submitNeeds, submit) }

// retryEvery is how often a resumed job tries a queue that is full.
const retryEvery = time.Second

// A submission is what the store keeps of an unfinished job, besides its program.
// Its tags must meet its needs for as long as it runs.
type submission struct {
	Status wire.JobStatus `json:"status"`
	Needs  []Need         `json:"needs"`
	Tags   []string       `json:"tags"`
}

func submitNeeds(c *Call, q wire.RunRequest) []Need {
	needs := runNeeds(c, q)
	if _, packs := c.code(); len(packs) > 0 {
		needs = append(needs, Need{device(wire.Any), wire.Write})
	}
	return needs
}

func checkSubmission(q wire.RunRequest) error {
	for _, slots := range []map[string]wire.Binding{q.Inputs, q.Outputs} {
		for slot, b := range slots {
			if b.Object.Kind != wire.Store {
				return wire.Errorf(wire.ErrUsage, "a submitted job outlives its client, so %.80q must be in the store", slot)
			}
		}
	}
	if len(q.Outputs) == 0 || q.Task != (wire.Object{}) || q.Trace || q.Settings.Realtime != nil {
		return wire.Errorf(wire.ErrUsage, "a submitted job needs a graph and an output, and can have no trace and no deadlines")
	}
	return nil
}

func submit(ctx context.Context, c *Call, q wire.RunRequest) (wire.JobStatus, error) {
	if err := cmp.Or(checkSubmission(q), c.checkDrained()); err != nil {
		return wire.JobStatus{}, err
	}
	c.settle(&q)
	work, err := c.prepareStored(q)
	if err != nil {
		return wire.JobStatus{}, err
	}
	n := c.node
	j, err := n.newJob(n.open, newID(), c.User, q)
	if err != nil {
		work.Close()
		return wire.JobStatus{}, err
	}
	j.update(n.noteNode)
	s := submission{j.Status(), c.needs, c.Tags}
	record, err := json.Marshal(s)
	if err == nil {
		err = work.Submit(j.ID, j.User, record)
	}
	if err != nil {
		work.Close()
		return wire.JobStatus{}, j.finish(err)
	}
	taken, ended := make(chan struct{}), make(chan error, 1)
	j.queued = sync.OnceFunc(func() { close(taken) })
	go func() { ended <- j.runDetached(work, s) }()
	select {
	case <-taken:
	case <-ctx.Done():
		j.cancel(wire.Errorf(wire.ErrCancelled, "its client gave it up before it learned the job's id"))
		err = context.Cause(ctx)
	case err = <-ended:
		if errors.Is(err, errSuspended) || leftToRack(err) {
			err = nil
		}
	}
	if err == nil && n.keeper != nil {
		n.keeper.Insure(s.Status.ID)
	}
	return j.Status(), err
}

// recall enters the submitted jobs in the table, and leaves it to Serve to run
// those that have not ended.
func (n *Node) recall() {
	ended, err := n.store.Ended()
	if err != nil {
		n.log.Error("cannot recall the jobs that have ended", "error", err)
	}
	for _, record := range ended {
		j := &Job{ID: record.ID, User: record.Owner, node: n, cancel: func(error) {}, over: make(chan struct{})}
		_ = json.Unmarshal(record.Status, &j.status) // the store has checked that this is what was written
		close(j.over)
		n.mu.Lock()
		n.jobs[j.ID], n.account(j.User).over = j, append(n.account(j.User).over, j.ID)
		n.mu.Unlock()
	}
	for _, work := range n.store.Pending() {
		run, _ := n.enterSubmitted(work) // the node is not stopping yet
		n.resuming = append(n.resuming, run)
	}
}

// enterSubmitted enters a job in the table that was submitted earlier, perhaps to
// another node. The caller must call run.
func (n *Node) enterSubmitted(work *store.Work) (run func(), err error) {
	var s submission
	_ = json.Unmarshal(work.Job.Status, &s) // the store has checked that this is what was written
	j, err := n.newJob(n.open, work.Job.ID, work.Job.Owner, wire.RunRequest{})
	if err != nil {
		return nil, err
	}
	j.update(func(status *wire.JobStatus) { *status = s.Status })
	return func() {
		n.log.Info("resuming", "job", j.ID, "user", j.User)
		j.update(n.noteNode)
		_ = j.runDetached(work, s) // the table and the log get the error
	}, nil
}

var errSuspended = errors.New("the node is stopping; the job goes on when that starts again")

// runDetached runs a submitted job to its end, or until the node stops.
func (j *Job) runDetached(work *store.Work, s submission) error {
	j.atEnd(func(err error) error {
		defer work.Close()
		if err == nil {
			err = work.Commit(j.record(nil))
		} else if j.node.open.Err() != nil && !errors.Is(err, wire.ErrCancelled) {
			return errSuspended
		}
		if err == nil || errors.Is(err, store.ErrMoved) {
			return err
		}
		if work.Cancelled = errors.Is(err, wire.ErrCancelled); !work.Cancelled && work.Stranded() && j.node.keeper != nil {
			return fmt.Errorf("%w: %w", errStranded, err)
		}
		if lost := work.Abandon(j.record(err)); errors.Is(lost, store.ErrMoved) {
			return lost
		} else if lost != nil {
			return fmt.Errorf("%w; that could not be recorded, so the job will be tried again at the next start: %w", err, lost)
		}
		return err
	})
	return j.finish(classify(j.computeDetached(work, s)))
}

// record returns the status with which the job ends.
func (j *Job) record(err error) json.RawMessage {
	s := j.Status()
	end(&s, err)
	text, _ := json.Marshal(s) // text, numbers and times always encode
	return text
}

func (j *Job) computeDetached(work *store.Work, s submission) (err error) {
	n := j.node
	defer n.survive(&err)
	c, err := n.inAbsence(j.User, s.Tags, s.Needs, j.cancel)
	if err != nil {
		return err
	}
	j.onEnd(c.watch())
	var p program
	if err := cmp.Or(c.authorize(), json.Unmarshal(work.Job.Program, &p)); err != nil {
		return err
	}
	j.Request, j.tags, j.needs = p.Request, s.Tags, s.Needs
	if err := cmp.Or(j.reserve("this job")(len(work.Job.Program)+objectBytes), j.unpack(p.Packs), j.bindWork(work)); err != nil {
		return err
	}
	if j.queued != nil {
		j.watchOutputs()
	}
	_, err = j.compute()
	// A resumed job was taken in once, so it is not refused now.
	for j.queued == nil && j.Work.Graph != nil && errors.Is(err, rm.ErrBusy) {
		j.Work.Waiting(err.Error())
		select {
		case <-time.After(retryEvery):
			j.Work.Waiting("")
			_, err = n.computeWithinQuota(j)
		case <-j.ctx.Done():
			return context.Cause(j.ctx)
		}
	}
	return err
}

// watchOutputs counts the job as taken in once all its outputs have begun.
func (j *Job) watchOutputs() {
	var left atomic.Int64
	left.Store(int64(len(j.Work.Outputs)))
	for slot, w := range j.Work.Outputs {
		j.Work.Outputs[slot] = watchedWriter{w, func() {
			if left.Add(-1) == 0 {
				j.queued()
			}
		}}
	}
}

type watchedWriter struct {
	graph.Writer
	begun func()
}

func (w watchedWriter) Begin(l stream.Layout) error {
	err := w.Writer.Begin(l)
	if err == nil {
		w.begun()
	}
	return err
}
