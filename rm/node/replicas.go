package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/fed/replica"
	"github.com/accelnode/accelnode/rm/store"
)

// shareStore makes the store and its submitted jobs the rack's.
func (n *Node) shareStore() {
	keeper, err := replica.New(n.life, replica.Config{
		Rack: n.rack, Store: n.store, Node: keptNode{n}, RepairAfter: n.config.Store.RepairAfter.Duration, Log: n.log,
	})
	if err != nil {
		n.log.Error("the store is not shared with the rack until the node starts again", "error", err)
		return
	}
	n.keeper, n.emptiers = keeper, append(n.emptiers, keeper.Empty)
	n.resuming = append(n.resuming, keeper.Keep)
}

// holders returns the live members that have a whole copy of an object.
func (n *Node) holders(id store.ID) []string {
	o, _ := n.store.Lookup(id)
	return slices.DeleteFunc(o.Holders(), func(node string) bool {
		_, live := n.rack.Tree().Find(node)
		return !live
	})
}

// openHeld opens an object as the input of a job, until done is called. It is read from
// this node's own copy, or else from a holder's.
func (n *Node) openHeld(ctx context.Context, in store.Input) (_ graph.Source, done func(), err error) {
	const slot = "stored"
	work, err := n.store.Prepare(store.Recipe{Inputs: map[string]store.Input{slot: in}}, nil)
	if err != nil {
		return nil, nil, err
	}
	b, err := work.Bind(ctx, func(int) error { return nil }) // the job itself has paid for its pictures
	if err != nil {
		work.Close()
		return nil, nil, err
	}
	return b.Inputs[slot], work.Close, nil
}

// A keptNode is a node as a replica.Node.
type keptNode struct{ *Node }

func (n keptNode) Collect(ctx context.Context, q wire.Collection) (wire.Collected, error) {
	after := *cmp.Or(q.ColdAfter, &n.config.Store.ColdAfter.Duration)
	return n.store.Collect(ctx, q.Owner, time.Now().Add(-after), q.Verify)
}

// Accepts checks the job's tags against this node's configuration, and looks for the devices that it names.
func (n keptNode) Accepts(ctx context.Context, job store.Job) error {
	var s submission
	var p program
	if err := cmp.Or(json.Unmarshal(job.Status, &s), json.Unmarshal(job.Program, &p)); err != nil {
		return err
	}
	c, err := n.inAbsence(job.Owner, s.Tags, s.Needs, nil)
	if err != nil {
		return err
	}
	if err := c.authorize(); err != nil || len(p.Request.Settings.On) == 0 {
		return err
	}
	_, err = n.shared.For(n.share(job.Owner), rm.Config{On: p.Request.Settings.On}).Devices(ctx)
	return err
}

func (n keptNode) Start(work *store.Work) {
	if run, err := n.enterSubmitted(work); err == nil {
		n.serving.Go(run)
	} else {
		work.Close() // the node is stopping
	}
}

func (n keptNode) Running(id string) (wire.JobStatus, bool) {
	j, err := n.Job(id)
	if err != nil {
		return wire.JobStatus{}, false
	}
	s := j.Status()
	return s, !s.State.Over()
}

func (n keptNode) Stop(id string, cause error) {
	if j, err := n.Job(id); err == nil {
		j.cancel(cause)
		<-j.over
	}
}

// errStranded ends the run of a job whose input is out of reach, but not the job.
var errStranded = errors.New("it goes on when its input can be read")

// leftToRack reports whether a run has ended with an error that does not end its job.
func leftToRack(err error) bool { return errors.Is(err, store.ErrMoved) || errors.Is(err, errStranded) }

// noteNode has the status of a submitted job say that it runs here, if that is in a rack.
func (n *Node) noteNode(s *wire.JobStatus) {
	if n.keeper != nil {
		s.Node = n.rack.Self()
	}
}

// disown takes a finished run out of the table, as its job has not ended here.
func (n *Node) disown(j *Job, why error) {
	defer n.working.Done()
	n.log.Info("no longer running a job", "id", j.ID, "user", j.User, "reason", wire.Portable(why).Text)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.jobs[j.ID] == j {
		delete(n.jobs, j.ID)
	}
}
