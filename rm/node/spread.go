package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/fed/spread"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/store"
)

// A SpreadConfig is the [spread] table of a Config, which docs/spreading.md describes.
type SpreadConfig struct {
	When    When `toml:"when"`
	Piece   Time `toml:"piece"`
	Recheck int  `toml:"recheck"`
	Room    Size `toml:"room"`
}

// When says which of a node's jobs go to other nodes.
type When struct{ Always, Never bool }

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *When) UnmarshalText(text []byte) error {
	word := strings.ToLower(string(text))
	if *w = (When{word == "always", word == "never"}); *w == (When{}) && word != "auto" {
		return errors.New("give auto, always or never")
	}
	return nil
}

// A ticket tells another node whose job it is asked to work for, and what that may do.
type ticket struct {
	ID       string                 `json:"id"`
	Home     string                 `json:"home"`
	Settings wire.Settings          `json:"settings"`
	Tags     []string               `json:"tags"`
	Needs    []Need                 `json:"needs"`
	Stored   map[string]store.Input `json:"stored,omitempty"`
}

// shareWork has the node's jobs spread over the rack, and takes pieces of other nodes'.
func (n *Node) shareWork() {
	c := n.config.Spread
	service := spread.New(n.life, n.rack, spread.Config{
		Always: c.When.Always, Piece: c.Piece.Duration, Recheck: c.Recheck, Room: int(c.Room), Scratch: n.config.Scratch,
	}, n.admitVisit)
	n.emptiers = append(n.emptiers, service.Empty)
	n.serving.Go(func() {
		<-n.life.Done()
		service.Close()
	})
	n.Compute = func(ctx context.Context, j *Job) (_ *monitor.Report, err error) {
		job := j.spreadJob(ctx)
		var trace *monitor.Trace
		if j.Work.Trace != nil {
			job.Trace = func() *monitor.Trace {
				trace = monitor.NewTrace(j.Work.Trace)
				return trace
			}
		}
		report, err := service.Run(ctx, job)
		if trace != nil {
			err = errors.Join(err, trace.Close())
		}
		return report, err
	}
}

func (j *Job) spreadJob(ctx context.Context) spread.Job {
	n, w := j.node, j.Work
	job := spread.Job{
		Work:   spread.Work{Graph: w.Graph, Inputs: w.Inputs, Outputs: w.Outputs, Select: w.Select, Progress: w.Progress},
		Engine: j.engine, Here: func() (*monitor.Report, error) { return n.ComputeHere(ctx, j) },
		Realtime: w.Realtime != nil, Budget: n.Manager(j).Memory(), Stay: j.whyStay(), User: j.User, View: w.View,
		Packs: cmp.Or(j.process, j.code).readPacks, Settings: fmt.Sprint(j.Request.Settings.On, j.Request.Settings.Threads),
		Fault: func(node, text string) {
			n.log.Warn("another node failed at a job", "node", node, "job", j.ID, "user", j.User, "error", text)
		},
	}
	if quota := int(n.limits(j.User).Memory); quota > 0 && w.Granted != nil {
		job.Quota, job.Held, job.Promise = max(quota-j.heldElsewhere, 1), func() int { return n.held(j.User) }, j.promise
	}
	t := ticket{ID: j.ID, Home: n.rack.Self(), Settings: j.Request.Settings, Tags: j.tags, Needs: j.needs, Stored: map[string]store.Input{}}
	for slot, in := range j.stored {
		if _, ok := w.Inputs[slot].(graph.Reader); !ok {
			continue
		}
		holders := n.holders(in.ID)
		if len(job.Stored) > 0 {
			holders = slices.DeleteFunc(holders, func(id string) bool { return !slices.Contains(job.Holders, id) })
		}
		t.Stored[slot], job.Stored, job.Holders = in, append(job.Stored, slot), holders
	}
	job.Ticket, _ = json.Marshal(t) // all of it was decoded from JSON
	return job
}

// whyStay says why a job must not leave this node, if it must not.
func (j *Job) whyStay() string {
	q, parent := j.Request, j.parent()
	live := func(b wire.Binding) bool { return b.Object.Kind == wire.Stream }
	inexact := func(n *graph.Node) bool {
		return n.Call != nil && slices.ContainsFunc(n.Call.Task.Variants, func(v task.Variant) bool { return v.Tolerance > 0 })
	}
	switch {
	case j.node.config.Spread.When.Never:
		return "this node spreads no jobs"
	case j.repairs():
		return "it repairs the store"
	case q.Task != (wire.Object{}):
		return "it is a protected procedure"
	case slices.ContainsFunc(slices.Collect(maps.Values(q.Inputs)), live),
		parent != nil && slices.ContainsFunc(slices.Collect(maps.Values(parent.Request.Inputs)), live):
		return "it reads a live stream"
	case j.Work.Realtime != nil && j.Work.Realtime.Drop:
		return "it drops late frames"
	case len(q.Settings.On) > 0 && slices.ContainsFunc(j.Work.Graph.Nodes, inexact):
		return "a named device may give results that are only close"
	}
	return ""
}

// A lease is a job's place on this node, as a spread.Lease.
type lease struct {
	*rm.Lease
	job *Job
}

// engine is the job's spread.Engine.
func (j *Job) engine(ctx context.Context, spare int, works ...spread.Work) (spread.Lease, error) {
	var parts []rm.Job
	for _, w := range works {
		parts = append(parts, j.part(w))
	}
	granted, err := j.node.Manager(j).Within(j.allotted).Lease(ctx, spare, parts...)
	if err != nil {
		return nil, err
	}
	l := lease{granted, j}
	l.count(1)
	return l, nil
}

// count adds or takes away the memory of a visit that its home has counted already.
func (l lease) count(sign int) {
	if j := l.job; j.allotted > 0 {
		j.node.withAccount(j.User, func(a *account) { a.visiting += sign * (l.First() + l.Spare()) })
	}
}

func (l lease) Close() error {
	l.count(-1)
	return l.Lease.Close()
}

// part returns some of the job's work as the resource manager takes it.
func (j *Job) part(w spread.Work) rm.Job {
	part := j.Work
	part.Graph, part.Inputs, part.Outputs, part.Select, part.Boxes, part.Progress = w.Graph, w.Inputs, w.Outputs, w.Select, w.Boxes, w.Progress
	if !w.Timed {
		part.Realtime = nil
	}
	return part
}

func (l lease) Spare() int { return l.Lease.Spare }

func (l lease) First() int { return l.Lease.First }

func (l lease) Meter() func(bytes int) error { return l.Lease.Meter }

func (l lease) Run(ctx context.Context, track int, w spread.Work, later time.Duration, trace *monitor.Trace) (report *monitor.Report, err error) {
	defer func() { report = cmp.Or(report, &monitor.Report{}) }() // after a panic too
	defer l.job.node.survive(&err)
	return l.Lease.Run(ctx, track, l.job.part(w), later, trace)
}

// admitVisit lets another node's job in, on the terms of a job of the same user here.
func (n *Node) admitVisit(ctx context.Context, v spread.Visit) (g spread.Guest, err error) {
	j := &Job{User: v.User, node: n, ctx: ctx, allotted: v.Allotted}
	g.Close = func() { _ = j.unwind(nil) } // its endings only free things
	defer n.survive(&err)
	var t ticket
	if err := json.Unmarshal(v.Ticket, &t); err != nil {
		return g, err
	}
	if n.open.Err() != nil {
		return g, errStopping
	}
	j.ID, j.Request = t.ID, wire.RunRequest{Graph: v.Graph, Settings: t.Settings}
	if err := j.authorizeVisit(t, v); err != nil {
		return g, err
	}
	var packs []wire.Pack
	if v.Packs != nil {
		if packs, err = v.Packs(); err != nil {
			return g, err
		}
	}
	if err := j.unpack(packs); err != nil {
		return g, err
	}
	j.Work = rm.Job{Inputs: v.Inputs, Outputs: map[string]graph.Writer{}, Select: v.Select, View: n.viewFor(j.Object())}
	for _, slot := range v.Outputs {
		j.Work.Outputs[slot] = nil
	}
	if err := n.turns(j.User).preparing.do(ctx, func() error { return j.decode(j.code.code()) }); err != nil {
		return g, err
	}
	g.Graph, g.Engine, g.Stored = j.Work.Graph, j.engine, map[string]graph.Source{}
	for slot, in := range t.Stored {
		// What this node cannot open, or what only that one has, comes from the job's home.
		if holders := n.holders(in.ID); slices.Contains(holders, n.rack.Self()) || !slices.Contains(holders, t.Home) {
			if source, done, err := n.openHeld(ctx, in); err == nil {
				g.Stored[slot] = source
				j.onEnd(done)
			}
		}
	}
	return g, nil
}

// authorizeVisit checks a visit's tags, for as long as it lasts. Which devices it may
// use, and whether it may bring code, is for this node's configuration to say.
func (j *Job) authorizeVisit(t ticket, v spread.Visit) error {
	c, err := j.node.inAbsence(j.User, t.Tags, slices.DeleteFunc(t.Needs, func(need Need) bool { return need.Object.Kind == wire.Device }), v.End)
	if err != nil {
		return err
	}
	for _, word := range c.devices(t.Settings.On) {
		c.needs = append(c.needs, Need{device(word), wire.Execute})
	}
	if c.settle(&j.Request); v.Packs != nil {
		c.needs = append(c.needs, Need{device(wire.Any), wire.Write})
	}
	j.onEnd(c.watch()) // first, so that no revocation is missed
	return c.authorize()
}
