package educe

import (
	"time"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

// A tally is where the time of a unit's lanes went.
type tally struct {
	busy             []time.Duration // computing, by stage
	checking, moving time.Duration
	others           time.Duration // for which other jobs had all of them
	// Streamed tiles copy these bytes themselves.
	streamedUp, streamedDown int
}

// reportLoads says how much of its lanes' time each part of the job took.
func (e *engine) reportLoads() {
	r := e.report
	for i, s := range e.Plan.Stages {
		l := monitor.Load{Cause: role(s), Name: s.Root.Slot, BusySeconds: r.Stages[i].BusySeconds, Lanes: 1}
		switch {
		case s.Root.Role == plan.Compute:
			continue
		case s.Root.Role == plan.Read:
			l.Lanes = e.readerLanes()
		case l.Cause == monitor.Kernel:
			l.Name, l.Device = r.Stages[i].Name, "a thread of its own"
		}
		r.Bear(l)
	}
	for _, u := range e.units {
		l := monitor.Load{Cause: monitor.Kernel, Device: u.Info.Name, Lanes: 1, OthersSeconds: u.others.Seconds()}
		if u.Info.Kind == task.CPU || u.Info.Kind == task.Native || u.Info.Board != nil {
			l.Lanes = u.Fit.Lanes
		}
		bus, copying := u.moving.Seconds(), u.copying()
		for i, s := range e.Plan.Stages {
			l.Name, l.BusySeconds, l.Loop = r.Stages[i].Name, u.busy[i].Seconds()*(1-copying), s.Loop() != ""
			r.Bear(l)
			bus += u.busy[i].Seconds() * copying
		}
		l.Name, l.BusySeconds, l.Loop = monitor.Checks, u.checking.Seconds(), false
		r.Bear(l)
		l.Cause, l.Name, l.BusySeconds, l.OthersSeconds = monitor.Bus, "", bus, 0
		r.Bear(l)
	}
}

// copying returns the part of the time of the unit's tiles that went on their own
// transfers. A board counts its core's cycles; another device has measured its bus.
func (u *unit) copying() float64 {
	var all time.Duration
	for _, busy := range u.busy {
		all += busy
	}
	switch b := u.report.Board; {
	case all == 0 || b != nil && b.Cycles == 0:
		return 0
	case b == nil:
		return min(float64(u.Upload.Predict(u.streamedUp)+u.Download.Predict(u.streamedDown))/float64(all), 1)
	case u.Info.Simulated():
		return max(1-float64(b.Busy)/float64(b.Cycles), 0)
	default:
		return max(1-float64(b.Busy)/(u.Info.Board.ClockMHz*1e6)/all.Seconds(), 0)
	}
}
