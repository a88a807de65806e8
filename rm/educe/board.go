package educe

import (
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// A board that cannot be restarted may have been unplugged. It is tried again
// after the first of these pauses, which doubles up to the second.
const firstPause, longestPause = 250 * time.Millisecond, 4 * time.Second

// A rota groups a board's jobs by core, since loading another takes long.
type rota struct {
	core    string
	working int    // jobs for that core
	parked  []*job // for others
	pause   time.Duration
}

func (e *engine) fitBoard(info drivers.Info, named bool) *plan.Fit {
	budget, check := info.Board.Memory, info.Board.Suits // most jobs never start it
	if named {
		check = info.Board.Check
	}
	if e.DeviceMemory > 0 {
		budget = min(budget, e.DeviceMemory/info.Lanes)
	}
	return e.Plan.FitBoard(info.Lanes, budget, check)
}

// core returns the core that a job needs, or "" if it is not for a board.
func (j *job) core() string {
	if j.kind != computing {
		return ""
	}
	return j.unit.Fit.Routes[j.stage.ID].Core
}

// park reports whether a job must wait until its board has done the work for
// another core. The sinks' windows bound that work, so none waits for ever.
func (j *job) park() bool {
	core := j.core()
	if core == "" {
		return false
	}
	r := &j.unit.rota
	if r.working > 0 && r.core != core {
		r.parked = append(r.parked, j)
		return true
	}
	r.core = core
	r.working++
	return false
}

// leaveBoard counts a job that a board has run, and starts the next core's turn.
func (e *engine) leaveBoard(j *job) {
	if len(j.batches) == 0 || j.core() == "" {
		return
	}
	u := j.unit
	for i := range j.batches {
		c := j.batches[i].Counters
		u.report.Board.Add(c)
		u.moved(int(c.BytesIn), int(c.BytesOut))
	}
	if !j.void {
		u.strikes = 0 // a board may come and go any number of times, so long as it works between
	}
	if u.rota.working--; u.rota.working == 0 {
		parked := u.rota.parked
		u.rota.parked = nil
		for _, next := range parked {
			e.start(next)
		}
	}
}

// reopenLater starts a board again after a pause. The others have its work meanwhile.
func (e *engine) reopenLater(u *unit) {
	u.rota.pause = min(max(2*u.rota.pause, firstPause), longestPause)
	timer := time.NewTimer(u.rota.pause)
	e.background.Go(func() {
		defer timer.Stop()
		select {
		case <-e.ctx.Done():
		case <-timer.C:
			e.post(nil, func() {
				u.State = place.Idle
				e.startUnit(u)
			})
		}
	})
}

// reportBoard adds what only a board has to its report.
func (u *unit) reportBoard() {
	b := u.Info.Board
	u.report.PeakBytes, u.report.Board.Simulated = u.Fit.Lanes*u.Fit.Memory, b.Simulated
	if b.Traffic != nil {
		u.report.Board.Traffic = new(b.Traffic())
	}
}

func newDeviceReport(info drivers.Info) *monitor.DeviceReport {
	r := &monitor.DeviceReport{Name: info.Name}
	if info.Board != nil {
		r.Board = &monitor.BoardReport{}
	}
	return r
}
