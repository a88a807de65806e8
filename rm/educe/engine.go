// Package educe turns the demand of a plan's sinks into runs on devices. It
// follows access patterns backward and stops at cells that exist or are under way.
//
// One goroutine, the caller of Run, makes every decision. It issues jobs in one
// order, earliest output first, and gives each all of its memory as it does so.
// Jobs then run in any order, as their inputs become ready. When memory or a
// sink's window is full, issuing waits; once nothing is under way, it evicts.
// Since any one job fits the budget, nothing deadlocks.
//
// An element is written once, so after a fault the lost cells are simply
// demanded again. Run returns only when its goroutines have ended.
package educe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// A Job is a plan with all that it takes to run it.
type Job struct {
	Plan    *plan.Plan
	Inputs  map[string]graph.Source
	Outputs map[string]graph.Writer

	// Devices starts with the CPU.
	Devices []place.Candidate
	// Discover, if set, finds more devices. It runs in the background, and
	// only for a job that is long enough to gain.
	Discover func(context.Context) []place.Candidate
	Model    *place.Model
	// DeviceMemory, if positive, caps the bytes taken on each device.
	DeviceMemory int
	VerifyAll    bool
	// HangLimit is the least time that a batch gets before it counts as hung.
	HangLimit time.Duration
	SpillDir  string
	Meter     mem.Meter // of spills; it may be nil
	// NewArena, if set, stands in for mem.NewArena.
	NewArena func(size int, shared bool) (*mem.Arena, error)

	// Share, if set, is the job's place on a shared machine.
	Share *place.Share
	// Realtime, if set, has its rate. Warn is told at once if that cannot be met.
	Realtime *Realtime
	Warn     func(text string)

	// Later is how long the devices will be kept busy after this run, which makes
	// them worth starting.
	Later time.Duration

	Progress func(monitor.Progress)
	Trace    *monitor.Trace
	View     *monitor.View
}

type engine struct {
	Job
	ctx     context.Context
	started time.Time
	report  *monitor.Report

	lengths *plan.Lengths
	arena   *mem.Arena
	store   *mem.Store[*cell]
	placer  *place.Placer
	units   []*unit // by place.Device.ID
	ports   []*port // by stage; nil except for feeds and sinks
	directory
	scheduler
	fleet
	timetable
	readers drivers.Session
	wants   []want
	trimmed int  // the least bytes held since the last trim
	phase   int  // of the sink that is being issued
	cramped *job // one that waits for memory
}

// Run computes the outputs. The report is nil only if the engine could not start.
func Run(ctx context.Context, job Job) (*monitor.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	e, err := newEngine(ctx, job)
	if err != nil {
		return nil, err
	}
	// Memory that no worker will share can have huge pages.
	shared := !e.overAtOnce() && (job.Discover != nil || slices.ContainsFunc(e.placer.Devices[1:], e.placer.Prospect))
	if job.NewArena == nil {
		job.NewArena = mem.NewArena
	}
	if e.arena, err = job.NewArena(e.arenaSize(shared), shared); err != nil {
		return nil, err
	}
	e.store.Attach(e.arena)
	context.AfterFunc(ctx, func() { e.post(nil, func() {}) }) // wakes the engine
	defer e.show()()
	err = e.run()
	cancel()
	if closing := e.close(); err == nil {
		err = closing
	}
	if err != nil {
		e.report.Notes = nil // they tell how the job got done
	}
	return e.finishReport(), err
}

func newEngine(ctx context.Context, job Job) (*engine, error) {
	lengths, err := job.Plan.Lengths()
	if err != nil {
		return nil, err
	}
	e := &engine{
		Job: job, ctx: ctx, started: time.Now(), report: newReport(job.Plan), lengths: lengths,
		store:  mem.NewStore[*cell](job.Plan.Pool, job.SpillDir, job.Meter),
		placer: place.New(job.Plan, job.Model), ports: make([]*port, len(job.Plan.Stages)),
	}
	e.directory.init(job.Plan, lengths)
	e.scheduler.init()
	e.addUnits(job.Devices)
	return e, nil
}

// Place returns the placer that Run would start with.
func Place(ctx context.Context, job Job) (*place.Placer, error) {
	e, err := newEngine(ctx, job)
	if err != nil {
		return nil, err
	}
	return e.placer, nil
}

func (e *engine) run() error {
	if err := e.reserveNamed(); err != nil {
		return err
	}
	if err := e.openHost(); err != nil {
		return err
	}
	e.judgeRate()
	e.startNamed()
	for {
		err := e.demandAll()
		if errors.Is(err, errFault) {
			err = e.recover()
			if err == nil {
				continue
			}
		}
		if errors.Is(err, errFailed) {
			return e.firstFailure()
		}
		return err
	}
}

// demandAll issues every cell of every sink, and waits for them.
func (e *engine) demandAll() error {
	for {
		sink := e.earliest()
		if sink == nil {
			return e.waitUntil(e.idle)
		}
		if phase := sink.stage.Phase(); phase != e.phase {
			if err := e.waitUntil(e.idle); err != nil {
				return err
			}
			e.phase = phase
		}
		// Back-off: a sink that is far enough ahead holds up all the others.
		if err := e.waitUntil(func() bool { return sink.issued-sink.delivered < e.ahead }); err != nil {
			return err
		}
		if err := e.issueSink(sink); err != nil {
			return err
		}
		e.sweepLazily()
	}
}

// earliest returns the sink whose next cell comes first, or nil if all are issued.
func (e *engine) earliest() (sink *port) {
	var least float64
	for _, s := range e.Plan.Sinks {
		p := e.ports[s.ID]
		if p.ended || s.Root.Role == plan.Join {
			continue
		}
		if clock := e.clock(p); sink == nil || cmp.Or(cmp.Compare(s.Phase(), sink.stage.Phase()), cmp.Compare(clock, least)) < 0 {
			sink, least = p, clock
		}
	}
	return sink
}

// clock returns how far through the sources a sink is. After a variable rate,
// only the sink that joins the pieces can tell.
func (e *engine) clock(p *port) float64 {
	for p.stage.Root.Join != nil {
		p = e.ports[p.stage.Root.Join.Stage.ID]
	}
	return p.stage.Clock(p.issued)
}

// close stops every device before it frees the memory that they use.
func (e *engine) close() error {
	e.background.Wait()
	var errs []error
	for _, u := range e.units {
		if errs = append(errs, u.close()); u.grant != nil {
			u.grant.Close()
		}
	}
	if e.Share != nil && e.readers != nil {
		errs = append(errs, e.readers.Close())
	}
	for _, p := range e.ports {
		if p != nil && p.session != nil {
			errs = append(errs, p.session.Close())
		}
	}
	return errors.Join(append(errs, e.store.Close(), e.arena.Close())...)
}
