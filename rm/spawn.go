package rm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
)

// mostKept is the most memory that holds streams between runs. They get up to a
// quarter of the budget, and the rest of them go to files.
const mostKept = 64 << 20

// asked returns the outputs that a job asks for.
func (job Job) asked() []graph.Slot {
	return slices.DeleteFunc(slices.Clone(job.Graph.Outputs), func(slot graph.Slot) bool {
		_, ok := job.Outputs[slot.Name]
		return !ok
	})
}

// outline returns the spawning tasks that a job needs, and the job as it will be
// once they have run. With none, that is the job itself.
func (job Job) outline() (Job, []*graph.Node, error) {
	asked := job.asked()
	// The planner says what is wrong with a request for an unknown output.
	if len(asked) < len(job.Outputs) || !slices.ContainsFunc(job.Graph.Nodes, (*graph.Node).Spawns) {
		return job, nil, nil
	}
	rest, spawns, err := graph.Outline(job.Inputs, asked)
	if len(spawns) > 0 {
		job.Graph, job.Inputs = rest.Graph, rest.Inputs
	}
	return job, spawns, err
}

// A series is the runs of one job whose tasks spawn. They go one at a time, and
// share a budget, a report and a trace. It is their graph.Host.
type series struct {
	manager *Manager
	model   *place.Model
	trace   *monitor.Trace
	view    *monitor.View
	shelf   media.Shelf
	warmth  warmth
	report  monitor.Report
	later   time.Duration // for educe.Job
}

func (m *Manager) newSeries(trace *monitor.Trace) *series {
	return &series{manager: m, model: m.model(), trace: trace, warmth: warmth{config: m.config, devices: map[string]*warmDevice{}}}
}

// runSeries runs a job's spawning tasks, and then the rest of it.
func (m *Manager) runSeries(ctx context.Context, job Job, trace *monitor.Trace) (*monitor.Report, error) {
	started := time.Now()
	s := m.newSeries(trace)
	s.view = job.View
	s.shelf.Room, s.shelf.Dir = min(m.config.Memory/4, mostKept), mem.SpillDir(m.config.Scratch)
	s.shelf.Meter = m.config.Meter
	defer s.shelf.Close()
	rest, err := graph.Expand(ctx, s, job.Inputs, job.asked())
	if err == nil {
		job.Graph, job.Inputs = rest.Graph, rest.Inputs
		err = s.run(ctx, job)
	}
	if err = cmp.Or(err, s.warmth.close()); err != nil {
		s.report.Notes = nil // they tell how the job got done
	}
	_, spilled := s.shelf.Usage()
	s.report.Seconds, s.report.SpilledBytes = time.Since(started).Seconds(), s.report.SpilledBytes+spilled
	return &s.report, err
}

// Keep implements graph.Host.
func (s *series) Keep(ctx context.Context, g *graph.Graph, inputs map[string]graph.Source) ([]graph.Reader, error) {
	job := Job{Graph: g, Inputs: inputs, Outputs: map[string]graph.Writer{}, View: s.view}
	var readers []graph.Reader
	for _, slot := range g.Outputs {
		kept := s.shelf.New(slot.Layout())
		job.Outputs[slot.Name], readers = kept, append(readers, kept)
	}
	s.report.SpawnedRuns++
	if err := s.run(ctx, job); err != nil {
		return nil, err
	}
	for i, r := range readers {
		if r.Layout().Members[0].Type.Outer().Size == 0 {
			return nil, fmt.Errorf("%s: the stream made here is empty, and a spawning task cannot hold that", g.Outputs[i].Streams[0].Node.At)
		}
	}
	return readers, nil
}

// Note implements graph.Host.
func (s *series) Note(text string) { s.report.Add(&monitor.Report{Notes: []string{text}}) }

func (s *series) run(ctx context.Context, job Job) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	work, err := s.prepare(ctx, job)
	if errors.Is(err, ErrUsage) && s.shelf.Room > 0 { // it may need the whole budget
		if err = s.shelf.Vacate(); err == nil {
			work, err = s.prepare(ctx, job)
		}
	}
	if err != nil {
		return err
	}
	s.warmth.lend(&work)
	report, err := educe.Run(ctx, work)
	if report != nil {
		err = cmp.Or(err, s.recall(report))
		held, _ := s.shelf.Usage()
		report.PeakBytes += held
		s.report.Add(report)
		s.report.Frames = report.Frames
	}
	return err
}

// recall returns an error if a run found a device wrong that earlier runs relied on.
func (s *series) recall(run *monitor.Report) error {
	for _, now := range run.Devices {
		if now.Wrong && !s.manager.config.VerifyAll && slices.ContainsFunc(s.report.Devices, func(d *monitor.DeviceReport) bool { return d.Name == now.Name && d.Runs > 0 && !d.Wrong }) {
			return fmt.Errorf("%s gave a wrong result after earlier runs of this job had used its unchecked ones; run again without it", now.Name)
		}
	}
	return nil
}

func (s *series) prepare(ctx context.Context, job Job) (educe.Job, error) {
	m := *s.manager
	m.config.Memory -= s.shelf.Room
	// A run knows nothing of the faults of earlier ones, so after any, nothing goes unchecked.
	if slices.ContainsFunc(s.report.Devices, func(d *monitor.DeviceReport) bool { return d.Faults > 0 }) {
		m.config.VerifyAll = true
	}
	job.followed = s.later > 0
	work, err := m.prepare(ctx, job, false)
	work.Model, work.Trace, work.Later = s.model, s.trace, s.later
	return work, err
}
