package replica

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/store"
)

// A Node runs the jobs that a Keeper gives it.
type Node interface {
	// Accepts fails for a job that could not run here.
	Accepts(ctx context.Context, job store.Job) error
	// Start runs a job, and sees to the closing of its work.
	Start(work *store.Work)
	// Running says how a job stands, if it is running or waiting here.
	Running(id string) (wire.JobStatus, bool)
	// Stop ends the run of a job for a cause, if there is one, and waits for that.
	Stop(id string, cause error)
	// Collect tends an owner's objects on this node alone.
	Collect(ctx context.Context, q wire.Collection) (wire.Collected, error)
}

const (
	followCall call[following, wire.None]                = "/jobs/follow"
	statusCall call[[]string, map[string]wire.JobStatus] = "/jobs/status"
	cancelCall call[cancellation, wire.None]             = "/jobs/cancel"
)

// A following asks a node to copy what is saved of a job, as its alternate.
type following struct {
	Job    string         `json:"job"`
	Drafts []store.Object `json:"drafts"`
}

type cancellation struct {
	Job string `json:"job"`
	Why string `json:"why"`
}

func (k *Keeper) serveJobs() {
	followCall.handle(k, func(ctx context.Context, q following) (wire.None, error) {
		job, ok := k.Store.Job(q.Job)
		if !ok || job.Over() || job.Primary == k.self {
			return wire.None{}, store.ErrMoved
		}
		if job.Alternate != k.self {
			if err := k.accepts(ctx, job); err != nil {
				return wire.None{}, err
			}
		}
		return wire.None{}, k.Store.Follow(ctx, q.Drafts)
	})
	statusCall.handle(k, func(_ context.Context, ids []string) (map[string]wire.JobStatus, error) { return k.running(ids), nil })
	cancelCall.handle(k, func(_ context.Context, q cancellation) (wire.None, error) {
		k.Node.Stop(q.Job, wire.Errorf(wire.ErrCancelled, "%s", q.Why))
		return wire.None{}, nil
	})
}

func (k *Keeper) accepts(ctx context.Context, job store.Job) error {
	if !k.usable(k.self) {
		return errDraining
	}
	return k.Node.Accepts(ctx, job)
}

// watchJobs gives a goroutine to each job that this node runs, or should take over.
func (k *Keeper) watchJobs() {
	for {
		moved, changed := k.Rack.Changed(), k.Store.Changed()
		k.look()
		for _, job := range k.Store.Jobs() {
			if !job.Over() && (job.Primary == k.self || k.inherits(job)) {
				k.attend(job.ID)
			}
		}
		select {
		case <-moved:
		case <-changed:
			pause(k.life, tick/10, nil)
		case <-time.After(tick):
		case <-k.life.Done():
			return
		}
	}
}

// inherits reports whether it is this node's turn to take a job over. That of the
// alternate comes at once. If that does not, the others follow one by one.
func (k *Keeper) inherits(job store.Job) bool {
	if !k.lost(job.Primary, 0) || !k.usable(k.self) || k.unreachable(job) != nil {
		return false
	}
	return job.Alternate == k.self || k.lost(job.Primary, k.turn(slices.Index(k.ranked(job.ID, ""), k.self)))
}

// turn returns how long a primary is absent before the node in some place takes its job.
func (k *Keeper) turn(place int) time.Duration {
	return k.RepairAfter + time.Duration(1+place)*retryEvery/2
}

func (k *Keeper) attend(id string) {
	k.mu.Lock()
	idle := !k.leading[id]
	k.leading[id] = true
	k.mu.Unlock()
	if !idle {
		return
	}
	k.spawn(func() {
		if err := k.takeOver(id); err == nil {
			(&leader{Keeper: k}).lead(id)
		} else if !errors.Is(err, store.ErrMoved) {
			k.Log.Debug("cannot take a job over", "job", id, "error", err)
			pause(k.life, retryEvery, nil)
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.leading, id)
	})
}

// takeOver makes this node the primary of a job, unless it is already.
func (k *Keeper) takeOver(id string) error {
	if _, running := k.Node.Running(id); running {
		return nil
	}
	k.Sync()
	job, ok := k.Store.Job(id)
	if job.Primary == k.self {
		return nil
	} else if !ok || job.Over() || !k.inherits(job) {
		return store.ErrMoved
	}
	if err := k.accepts(k.life, job); err != nil {
		return err
	}
	k.Log.Warn("taking a job over", "job", id, "user", job.Owner, "from", job.Primary)
	return k.Store.Assign(job, k.self, "")
}

// unreachable says why an input of a job cannot be read, if no node in the tree has it.
func (k *Keeper) unreachable(job store.Job) error {
	for slot, in := range job.Inputs {
		o, _ := k.Store.Lookup(in.ID)
		// If it has no holders at all, the run fails, and says so.
		if holders := o.Holders(); len(holders) > 0 && !slices.ContainsFunc(holders, k.live) {
			return fmt.Errorf("its input %q is only on nodes that are not in the rack now (%s)", slot, strings.Join(holders, ", "))
		}
	}
	return nil
}

// Stuck says why a job that is not running will not, unless some node returns.
func (k *Keeper) Stuck(job store.Job) error {
	err := k.unreachable(job)
	if err == nil && k.lost(job.Primary, k.turn(len(k.Rack.Tree()))+settling) {
		err = fmt.Errorf("its node %s is not in the rack now, and no other can run it", job.Primary)
	}
	if err != nil {
		return fmt.Errorf("%w; it goes on when that changes, unless you cancel it", err)
	}
	return nil
}

func (k *Keeper) running(ids []string) map[string]wire.JobStatus {
	statuses := map[string]wire.JobStatus{}
	for _, id := range ids {
		if s, ok := k.Node.Running(id); ok {
			statuses[id] = s
		}
	}
	return statuses
}

// Statuses asks the primaries of some jobs how those stand. It leaves out the jobs
// that are not running or waiting on a node that answers.
func (k *Keeper) Statuses(ctx context.Context, jobs []store.Job) map[string]wire.JobStatus {
	ids := map[string][]string{}
	for _, job := range jobs {
		ids[job.Primary] = append(ids[job.Primary], job.ID)
	}
	var mu sync.Mutex
	statuses := k.running(ids[k.self])
	k.each(func(node string) {
		if ids[node] == nil {
			return
		}
		some, _ := statusCall.ask(ctx, k, node, ids[node]) // then they are left out
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(statuses, some)
	})
	return statuses
}

// Interrupt has the primary of a job cancel its run, and returns once the rack's
// news is in. The job is not over if it was not running on a node that answers.
func (k *Keeper) Interrupt(ctx context.Context, job store.Job, why string) {
	if job.Primary == k.self {
		k.Node.Stop(job.ID, wire.Errorf(wire.ErrCancelled, "%s", why))
	} else {
		_, _ = cancelCall.ask(ctx, k, job.Primary, cancellation{job.ID, why}) // the job's record tells
	}
	k.Sync(job.Primary)
}

// Insure names an alternate for a job that was just submitted, if there can be
// one, and returns once another node has the job's record.
func (k *Keeper) Insure(id string) {
	if job, ok := k.Store.Job(id); ok && job.Primary == k.self && job.Alternate == "" {
		k.nameAlternate(job)
	}
	job, _ := k.Store.Job(id)
	k.Sync(job.Alternate)
}

// nameAlternate finds a node that can run a job, and has it copy what is saved.
// The one that the tree names as this node's alternate is asked first.
func (k *Keeper) nameAlternate(job store.Job) {
	self, _ := k.Rack.Tree().Find(k.self)
	for _, node := range k.others(k.ranked(job.ID, self.Alternate)) {
		k.Sync(node)
		if _, err := followCall.ask(k.life, k, node, following{job.ID, k.Store.Saved(job)}); err != nil {
			k.Log.Debug("a node cannot be a job's alternate", "job", job.ID, "node", node, "error", err)
			continue
		}
		if k.Store.Assign(job, k.self, node) == nil {
			k.Log.Info("named an alternate", "job", job.ID, "node", node)
		}
		return
	}
	// One that is only absent may return, and has some of the work.
	if k.live(job.Alternate) {
		_ = k.Store.Assign(job, k.self, "") // or else the next try does
	}
}
