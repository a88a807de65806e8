package replica

import (
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/store"
)

// overloadLimit is how long a node is overloaded before it hands a job on.
const overloadLimit = 2 * time.Second

// A leader sees one job through, for as long as this node is its primary.
type leader struct {
	*Keeper
	// copied is what the alternate was last given, and when that node had started.
	copied   []int64
	copiedTo time.Time
	// These are the earliest times for another try.
	nextStart, nextNaming, nextCopy, nextHandOver time.Time
	// calm is when the node was last not overloaded.
	calm time.Time
}

func (l *leader) lead(id string) {
	for l.calm = time.Now(); ; {
		moved := l.Rack.Changed()
		status, running := l.Node.Running(id)
		job, ok := l.Store.Job(id)
		switch {
		case job.Primary == l.self:
			l.step(job, status, running)
		case ok && !job.Over() && running && l.ahead(job, status):
			_ = l.Store.Assign(job, l.self, "") // or else the next round does
		default:
			l.Node.Stop(id, store.ErrMoved)
			return
		}
		if !pause(l.life, tick, moved) {
			return
		}
	}
}

// ahead reports whether the run here has come much further than that of a node
// which could not see this one, and so took the job over.
func (l *leader) ahead(job store.Job, here wire.JobStatus) bool {
	there := l.Statuses(l.life, []store.Job{job})[job.ID]
	return here.Done > max(there.Done, there.Resumed)*5/4
}

// due reports whether the time for a try has come, and if so, sets that of the next.
func due(next *time.Time) bool {
	now := time.Now()
	if now.Before(*next) {
		return false
	}
	*next = now.Add(retryEvery)
	return true
}

func (l *leader) step(job store.Job, status wire.JobStatus, running bool) {
	alternate, live := l.Rack.Tree().Find(job.Alternate)
	ready := live && !alternate.Draining
	self, _ := l.Rack.Tree().Find(l.self)
	if !ready || !running || !overloaded(self, alternate, status) {
		l.calm = time.Now()
	}
	if ready && (self.Draining || time.Since(l.calm) > overloadLimit && l.mayUnload()) && due(&l.nextHandOver) && l.handOver(job) {
		return
	}
	if !running && l.unreachable(job) == nil && due(&l.nextStart) {
		if work, err := l.Store.Resume(job); err == nil {
			l.Node.Start(work)
		} else {
			l.Log.Debug("cannot start a job yet", "job", job.ID, "error", err)
			l.nextStart = time.Now().Add(tick)
		}
	}
	if ready {
		l.nextNaming = time.Time{}
		l.update(job, alternate)
	} else if due(&l.nextNaming) {
		l.copied = nil
		l.nameAlternate(job)
	}
}

// overloaded reports whether a job is held up by the others on its node, and the
// alternate would still be no busier than that if it took the job.
func overloaded(self, alternate fed.Member, status wire.JobStatus) bool {
	lanes := func(m fed.Member) int {
		if len(m.Devices) == 0 {
			return 1
		}
		return max(m.Devices[0].Lanes, 1)
	}
	if status.State == wire.Waiting {
		return alternate.Jobs+1 <= self.Jobs-1
	}
	return self.Jobs > lanes(self) && (alternate.Jobs+1)*lanes(self) <= (self.Jobs-1)*lanes(alternate)
}

// mayUnload lets one job at a time leave for overload, so that the next is judged by what that has changed.
func (k *Keeper) mayUnload() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return due(&k.nextUnloading)
}

// update has the alternate copy what has been saved since it last did.
func (l *leader) update(job store.Job, alternate fed.Member) {
	drafts := l.Store.Saved(job)
	var sizes []int64
	for _, o := range drafts {
		sizes = append(sizes, o.Size)
	}
	if slices.Equal(sizes, l.copied) && alternate.Started.Equal(l.copiedTo) || time.Now().Before(l.nextCopy) {
		return
	}
	if _, err := followCall.ask(l.life, l.Keeper, alternate.ID, following{job.ID, drafts}); err != nil {
		l.Log.Debug("a job's alternate is behind", "job", job.ID, "node", alternate.ID, "error", err)
		l.nextCopy = time.Now().Add(retryEvery)
		return
	}
	l.copied, l.copiedTo = sizes, alternate.Started
}

// handOver makes the alternate the primary, with all that the job has written, and reports whether it did.
func (l *leader) handOver(job store.Job) bool {
	follow := func() error {
		_, err := followCall.ask(l.life, l.Keeper, job.Alternate, following{job.ID, l.Store.Saved(job)})
		return err
	}
	err := follow() // the run is not stopped for a node that cannot take it
	if err == nil {
		l.Node.Stop(job.ID, store.ErrMoved)
		err = follow()
	}
	if err == nil {
		err = l.Store.Assign(job, job.Alternate, "")
	}
	if err != nil {
		l.Log.Debug("cannot hand a job over", "job", job.ID, "node", job.Alternate, "error", err)
		return false
	}
	l.Log.Info("handed a job over", "job", job.ID, "user", job.Owner, "to", job.Alternate)
	return true
}
