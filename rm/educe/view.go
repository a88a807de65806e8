package educe

import (
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

// mostShown is the most stages of a plan that a view keeps.
const mostShown = 500

// role says whether a stage is the job's source or sink. All else is its own work.
func role(s *plan.Stage) monitor.Cause {
	switch step := s.Root; {
	case step.Role == plan.Write:
		return monitor.Sink
	case step.Role == plan.Read, step.Role == plan.Feed && step.Join == nil:
		return monitor.Source
	}
	return monitor.Kernel
}

// show lets the job's view look in, until the result is called. The engine answers
// between jobs, as it takes any other call.
func (e *engine) show() (stop func()) {
	if e.View == nil || len(e.Plan.Stages) > mostShown {
		return func() {}
	}
	end := e.View.Begin(func(answer func(monitor.Graph)) { e.post(nil, func() { answer(e.graphNow()) }) })
	return func() { end(e.graph()) }
}

// graph returns the stages, with the work that they have finished.
func (e *engine) graph() monitor.Graph {
	g := monitor.Graph{Stages: make([]monitor.Stage, len(e.Plan.Stages))}
	for i, s := range e.Plan.Stages {
		stage := &g.Stages[i]
		stage.Name, stage.Role = e.report.Stages[i].Name, role(s)
		if s.Root.Role == plan.Feed && s.Root.Join != nil {
			stage.Reads = append(stage.Reads, s.Root.Join.Stage.ID)
		}
		for _, in := range s.Stored() {
			if id := in.From.Stage.ID; !slices.Contains(stage.Reads, id) {
				stage.Reads = append(stage.Reads, id)
			}
		}
		if s.Root.Role != plan.Compute {
			stage.Places = []monitor.Place{{BusySeconds: e.report.Stages[i].BusySeconds}}
		}
		for _, u := range e.units {
			if u.runs[i] > 0 {
				stage.Places = append(stage.Places, monitor.Place{Device: u.Info.Name, BusySeconds: u.busy[i].Seconds()})
			}
		}
	}
	return g
}

// graphNow adds what is under way, and where back-off holds the job.
func (e *engine) graphNow() monitor.Graph {
	g := e.graph()
	for _, j := range e.jobs {
		if j.running.Load() > 0 {
			g.Stages[j.stage.ID].Running++
		} else if j.waits > 0 {
			g.Stages[j.stage.ID].Waiting++
		}
	}
	full := func(s *plan.Stage, format string, args ...any) {
		g.Stages[s.ID].Full = true
		g.BackOff = append(g.BackOff, g.Stages[s.ID].Name+" "+fmt.Sprintf(format, args...))
	}
	for _, s := range e.Plan.Sinks {
		if p := e.ports[s.ID]; !p.ended && p.issued-p.delivered >= e.ahead {
			full(s, "has its whole window of %d cells under way", e.ahead)
		}
	}
	if j := e.cramped; j != nil {
		full(j.stage, "waits for memory")
	}
	if e.early {
		g.BackOff = append(g.BackOff, "the next frame is not due yet")
	}
	for i := range g.Stages {
		s := &g.Stages[i]
		s.Held = g.BackOff != nil && s.Running+s.Waiting == 0
	}
	return g
}

// fault notes what a device has done wrong, and tells the view at once.
func (e *engine) fault(u *unit, outcome string, cause error) {
	text := fmt.Sprintf("%s %s: %v", u.Info.Name, outcome, cause)
	e.note("%s", text)
	if e.View != nil && e.View.Fault != nil {
		e.View.Fault(u.Info.Name, text)
	}
}
