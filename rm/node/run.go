package node

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
)

func init() { handle(wire.Run, runNeeds, run) }

// tellEvery is how often a client hears of its job's progress.
const tellEvery = 100 * time.Millisecond

// quietTicks is how many of those times pass between calls to a client that wants no news.
const quietTicks = 20

// runNeeds returns what a job needs: to execute in its environment, on its
// devices and any procedure, and to read and write the objects that it names.
func runNeeds(c *Call, q wire.RunRequest) []Need {
	needs := []Need{{c.Environment, wire.Execute}}
	for _, word := range c.devices(q.Settings.On) {
		needs = append(needs, Need{device(word), wire.Execute})
	}
	if q.Task != (wire.Object{}) {
		needs = append(needs, Need{q.Task, wire.Execute})
	}
	for rights, slots := range map[wire.Rights]map[string]wire.Binding{wire.Read: q.Inputs, wire.Write: q.Outputs} {
		for _, b := range slots {
			if b.Object != (wire.Object{}) {
				needs = append(needs, Need{b.Object, rights})
			}
		}
	}
	return needs
}

// devices returns the words for the devices that a job will run on. Auto is all
// of them, or the CPU for a caller who may not use all.
func (c *Call) devices(on []string) []string {
	switch {
	case len(on) > 1 || len(on) == 1 && !strings.EqualFold(on[0], "auto"):
		return on
	case c.may(device(wire.Any), wire.Execute):
		return []string{wire.Any}
	}
	return []string{"cpu"}
}

// settle replaces auto in a request by what the caller may use.
func (c *Call) settle(q *wire.RunRequest) {
	if q.Settings.On = c.devices(q.Settings.On); slices.Equal(q.Settings.On, []string{wire.Any}) {
		q.Settings.On = nil
	}
}

func run(ctx context.Context, c *Call, q wire.RunRequest) (reply wire.RunReply, err error) {
	if err := c.checkDrained(); err != nil {
		return reply, err
	}
	if c.settle(&q); q.Graph == nil {
		q.Graph = part(c.In, q.GraphAt)
	}
	j, err := c.node.newJob(ctx, newID(), c.User, q)
	if err != nil {
		return reply, err
	}
	c.node.working.Add(1)
	j.process, j.attached, c.Answered = c.Process, c.In, c.node.working.Done
	j.tags, j.needs = c.Tags, c.needs
	j.atEnd(j.keepTelling())
	var report *monitor.Report
	if q.Task == (wire.Object{}) {
		report, err = j.execute()
	} else {
		report, err = j.callProcedure(c.may(q.Task, wire.Read))
	}
	reply.Results, j.attached = j.results.take(), nil
	if err = j.finish(err); err != nil {
		return reply, err
	}
	reply.ID, reply.Event = j.ID, j.event()
	reply.Report, err = json.Marshal(report)
	return reply, err
}

// keepTelling sends the client news of the job until the result is called.
func (j *Job) keepTelling() func(error) error {
	ctx, stop := context.WithCancel(j.ctx)
	done, conn, run, wanted := make(chan struct{}), j.process.conn, j.Request.Run, j.Request.Progress
	timer := time.AfterFunc(tellEvery, func() {
		defer close(done)
		// The calls also show whether the client of a job that waits is still there.
		for i, ticks := 1, time.Tick(tellEvery); ctx.Err() == nil; i++ {
			if e := j.event(); wanted || len(e.Warnings) > 0 || i%quietTicks == 0 {
				_, _ = wire.Tell.Call(ctx, conn, wire.Piece{Run: run, Event: e}, wire.Extras{}) // a lost client ends the job
			}
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
	return func(err error) error {
		if stop(); !timer.Stop() {
			<-done
		}
		return err
	}
}

// event returns the job's status, and takes its warnings.
func (j *Job) event() wire.Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	e := wire.Event{Status: j.status, Warnings: j.warnings}
	j.warnings = nil
	return e
}

// execute runs the job's request.
func (j *Job) execute() (*monitor.Report, error) {
	if err := j.bind(); err != nil {
		return nil, err
	}
	return j.compute()
}

// bind ties each slot of the request to its object or to the client.
func (j *Job) bind() (err error) {
	j.Work = rm.Job{Inputs: map[string]graph.Source{}, Outputs: map[string]graph.Writer{}, Select: j.Request.Select}
	if err := j.bindStored(); err != nil {
		return err
	}
	for slot, b := range j.Request.Inputs {
		if b.Object.Kind == wire.Store {
			continue
		}
		if j.Work.Inputs[slot], err = j.source(slot, b); err != nil {
			return err
		}
	}
	for slot, b := range j.Request.Outputs {
		if b.Object.Kind == wire.Store {
			continue
		}
		if j.Work.Outputs[slot], err = j.sink(slot, b); err != nil {
			return err
		}
	}
	if j.Request.Trace && j.process != nil {
		j.Work.Trace = clientTrace{port{job: j, slot: "the trace"}}
	}
	return nil
}

func (j *Job) source(slot string, b wire.Binding) (graph.Source, error) {
	if parent := j.parent(); parent != nil && b.Object.Kind == wire.Job {
		return parent.Work.Inputs[b.Object.Name], nil
	}
	if b.Object != (wire.Object{}) || j.process == nil {
		return j.streamSource(b.Object)
	}
	if !b.Whole.Empty() {
		return holdAll(slot, b.Layout, part(j.attached, b.Whole))
	}
	if b.Feed {
		return clientFeed{port{j, slot, b.Layout}}, nil
	}
	return clientReader{port{j, slot, b.Layout}}, nil
}

func (j *Job) sink(slot string, b wire.Binding) (graph.Writer, error) {
	if parent := j.parent(); parent != nil && b.Object.Kind == wire.Job {
		return parent.Work.Outputs[b.Object.Name], nil
	}
	if b.Object != (wire.Object{}) || j.process == nil {
		return j.streamSink(b.Object)
	}
	w := j.batched(clientWriter{port{job: j, slot: slot}})
	if b.Later {
		w = j.results.writer(slot, w)
	}
	return w, nil
}

// compute decodes the graph of a job whose slots are bound, and runs it.
func (j *Job) compute() (report *monitor.Report, err error) {
	n := j.node
	defer func() {
		for _, b := range j.batches {
			err = cmp.Or(b.flush(), err) // its pieces came before any other failure
		}
		j.batches = nil
	}()
	defer n.survive(&err)
	defer func() {
		if err == nil && report != nil {
			j.reported(report)
		}
	}()
	j.show()
	tasks, packs := n.tasks, []string(nil)
	// The caller's own code is never shown the inside of a procedure.
	if j.process != nil && j.Request.Task == (wire.Object{}) {
		tasks, packs = j.process.code()
	} else if j.code != nil {
		tasks, packs = j.code.code()
	}
	if err := n.turns(j.User).preparing.do(j.ctx, func() error { return j.decode(tasks, packs) }); err != nil {
		return nil, err
	}
	j.Work.Progress = func(p monitor.Progress) {
		j.update(func(s *wire.JobStatus) {
			if s.Done, s.Total = s.Resumed+p.Done, 0; p.Total > 0 {
				s.Total = s.Resumed + p.Total
			}
		})
	}
	j.Work.Waiting = func(why string) {
		j.update(func(s *wire.JobStatus) {
			if s.State, s.Reason = wire.Running, why; why != "" {
				s.State = wire.Waiting
			}
		})
		if why != "" && j.queued != nil {
			j.queued()
		}
	}
	j.Work.Warn = func(text string) { j.update(func(*wire.JobStatus) { j.warnings = append(j.warnings, text) }) }
	if r := j.Request.Settings.Realtime; r != nil {
		j.Work.Realtime = &rm.Realtime{Rate: r.Rate, Drop: r.Drop, Latency: r.Latency}
	}
	if j.Work.Graph == nil {
		return j.delegate(packs)
	}
	if parent := j.parent(); parent != nil && j.writesParent() {
		j.Work.Progress = parent.Work.Progress
	}
	j.Work.Waiting("")
	return n.computeWithinQuota(j)
}

// Manager returns the job's share of this node's devices.
func (n *Node) Manager(j *Job) *rm.Manager {
	if m := n.repairManager(j); m != nil {
		return m
	}
	user, s := n.share(j.User), j.Request.Settings
	if j.heldElsewhere > 0 {
		user.Memory = max(user.Memory-j.heldElsewhere, 1)
	}
	return n.shared.For(
		user,
		rm.Config{
			On: s.On, Threads: s.Threads, Memory: max(s.Memory, 0), DeviceMemory: s.DeviceMemory,
			VerifyAll: s.VerifyAll, HangLimit: s.HangLimit,
		})
}

// ComputeHere runs a job on this node's own devices.
func (n *Node) ComputeHere(ctx context.Context, j *Job) (*monitor.Report, error) {
	return n.Manager(j).Run(ctx, j.Work)
}
