package educe

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/plan"
)

// A port is a feed or a sink: a stage whose cells go strictly in order. Each has
// a thread of its own, because a pipe can block for ever.
type port struct {
	stage   *plan.Stage
	session drivers.Session
	loaded  []int
	joint   *joint // for a Join
	last    *job   // the latest job, while it is under way

	issued, delivered int // in cells
	ended             bool
	got               int // positions that a feed's latest read gave
	timing
}

// openHost starts the CPU and the ports, and announces the outputs.
func (e *engine) openHost() (err error) {
	cpu := e.units[0]
	if err := e.open(cpu); err != nil {
		return err
	}
	e.ready(cpu)
	if e.readers, err = e.openReaders(); err != nil {
		return err
	}
	var feeds context.Context
	feeds, e.stopFeeds = context.WithCancel(e.ctx)
	count := e.meter()
	for _, s := range e.Plan.Stages {
		switch step := s.Root; step.Role {
		case plan.Read:
			reader, _ := e.Inputs[step.Slot].(graph.Reader)
			cpu.loaded[step.ID], err = e.readers.Load(e.ctx, task.Kernel{Run: func(t *task.Tile) error {
				count(t)
				return reader.Read(e.ctx, step.Member, t.Out[0])
			}})
		case plan.Feed:
			feed, _ := e.Inputs[step.Slot].(graph.Feed)
			if step.Join != nil {
				feed = e.ports[step.Join.Stage.ID].joint
			}
			err = e.openPort(s, func(p *port, t *task.Tile) error {
				err := p.readFeed(feeds, feed, t)
				if p.got > 0 && step.Join == nil {
					count(t)
				}
				return err
			})
		case plan.Write:
			writer := e.Outputs[step.Slot]
			if e.Realtime != nil && e.Realtime.Drop && s.Timed() {
				writer = &gapless{Writer: writer}
			}
			if err = writer.Begin(e.Plan.Layouts[step.Slot]); err == nil {
				err = e.openPort(s, func(_ *port, t *task.Tile) error {
					count(t)
					return writer.Write(e.ctx, t.In)
				})
			}
		case plan.Join:
			if err = e.openPort(s, func(p *port, t *task.Tile) error { return p.joint.take(t) }); err == nil {
				e.ports[s.ID].joint = newJoint(step)
			}
		case plan.Hold:
			e.ports[s.ID] = &port{stage: s}
		case plan.Compute:
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *engine) openPort(s *plan.Stage, run func(*port, *task.Tile) error) (err error) {
	p := &port{stage: s, loaded: make([]int, s.Root.ID+1)}
	config := drivers.Config{Host: e.arena.Bytes, Scratch: e.Plan.CPU.Routes[s.ID].Scratch, Lanes: 1}
	if p.session, err = e.units[0].Open(e.ctx, config); err != nil {
		return err
	}
	e.ports[s.ID] = p
	p.loaded[s.Root.ID], err = p.session.Load(e.ctx, task.Kernel{Run: func(t *task.Tile) error { return run(p, t) }})
	return err
}

// issue gives a job with its inputs and outputs listed its turn on the port.
func (e *engine) issue(p *port, j *job) error {
	if err := e.issueOnHost(j); err != nil {
		return err
	}
	if j.session = p.session; p.session != nil {
		j.builder.Route, j.builder.Loaded = e.Plan.CPU.Routes[p.stage.ID], p.loaded
		j.add(j.builder.Compute(p.stage, j.box, j.outputOperands()))
	}
	for _, c := range j.outputs {
		e.enter(c)
	}
	return e.enqueue(p, j)
}

// enqueue puts a job after the port's others.
func (e *engine) enqueue(p *port, j *job) error {
	if e.Realtime != nil && p.stage.Timed() && !j.dropped {
		j.issued = time.Now()
		p.underWay++
	}
	j.after(p.last)
	p.last = j
	p.issued++
	e.launch(j)
	return e.poll()
}

// retire notes that a job of a port is no longer under way.
func (e *engine) retire(j *job) *port {
	p := e.ports[j.stage.ID]
	if p.last == j {
		p.last = nil
	}
	if !j.void {
		p.delivered++
	}
	return p
}

// issueSink issues the next cell of a sink, or finds that there is none.
func (e *engine) issueSink(p *port) error {
	if dropped, err := e.keepTime(p); dropped || err != nil {
		return err
	}
	j, err := e.begin(delivering, p.stage, p.issued)
	if err != nil {
		return err
	}
	if p.ended = j.box.Empty(); !p.ended {
		return e.issue(p, j)
	}
	if step := p.stage.Root; p.issued == 0 && step.Role == plan.Write && step.Join == nil {
		count, _ := e.lengths.Count(step)
		return plan.EmptyOutput(step.Slot, count)
	}
	return nil
}

// pump issues the next cell of a feed. If the feed is open, it waits to learn
// how much came.
func (e *engine) pump(p *port) error {
	step := p.stage.Root
	open := step.Call.Space[0] == stream.Open
	e.sweepLazily()
	if step.Join != nil {
		if err := e.fill(e.ports[step.Join.Stage.ID], p.stage.Cell[0]); err != nil {
			return err
		}
	}
	j := e.newJob(feeding, p.stage)
	j.box = p.stage.Box(j.builder.Box(1), p.issued)
	for _, out := range step.Out {
		j.outputs = append(j.outputs, e.newCell(plan.Ref{Stream: out, Cell: p.issued}, j.box))
	}
	if err := e.issue(p, j); err != nil || !open {
		return err
	}
	return e.waitUntil(func() bool { return p.last == nil })
}

func (p *port) readFeed(ctx context.Context, feed graph.Feed, t *task.Tile) (err error) {
	step, want := p.stage.Root, t.Box[0]
	if p.got, err = feed.Next(ctx, t.Out); err == nil && p.got < want.Len() && step.Call.Space[0] != stream.Open {
		return fmt.Errorf("input %q ends after %d of %d frames: %w", step.Slot, want.Lo+p.got, step.Call.Space[0], io.ErrUnexpectedEOF)
	}
	return err
}

// fed passes on what a read of a feed has shown of its length.
func (e *engine) fed(j *job) {
	p, step := e.retire(j), j.stage.Root
	if !j.void && step.Call.Space[0] == stream.Open {
		if err := e.lengths.Grow(step, j.box[0].Lo+p.got, p.got < j.box[0].Len()); err != nil {
			e.fail(j, err)
		}
	}
}

// delivered notes that a cell of a sink is beyond recall.
func (e *engine) delivered(j *job) {
	p := e.retire(j)
	if e.Realtime != nil && p.stage.Timed() {
		e.clockIn(p, j)
	}
	if j.void {
		return
	}
	frames := j.box[len(j.box)-1]
	for _, u := range e.units[1:] {
		if j.unchecked&(1<<u.ID) != 0 {
			u.delivered = u.delivered.Hull(frames)
		}
	}
	if p.stage == e.firstOutput() {
		e.progress(p.stage.Root, frames.Hi)
	}
}
