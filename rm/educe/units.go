package educe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// A unit is a device at work for this job. Its ID is also the number of its
// memory in the store. While it is starting, its session and kernels belong to
// the goroutine that starts it.
type unit struct {
	*place.Device
	session drivers.Session
	loaded  []int // its number for the kernel of each step
	report  *monitor.DeviceReport
	// On a shared machine, it has a seat while it has a session.
	seat  *place.Seat
	grant *place.Grant

	cells, runs []int       // how many cells it was given and tiles it finished, by stage
	failed      bool        // a fault awaits recovery
	strikes     int         // faults that count toward maxFaults
	delivered   stream.Span // frames that went out with its unchecked results
	rota        rota
	tally
}

func (u *unit) memoryFor(s *plan.Stage) int {
	if u.Fit.Routes[s.ID].Streamed || u.Info.Board != nil {
		return mem.Host
	}
	return u.ID
}

func (u *unit) close() error {
	if u.seat != nil {
		u.others += u.seat.Others()
		u.seat.Close()
		u.seat = nil
	}
	session := u.session
	if u.session = nil; session == nil {
		return nil
	}
	return session.Close()
}

// The fleet is the state of the devices as a whole.
type fleet struct {
	ahead      int // cells that a sink may have under way
	background sync.WaitGroup
	stopFeeds  context.CancelFunc
	looking    bool // Discover is running
}

func (e *engine) addUnits(candidates []place.Candidate) {
	for _, c := range candidates[:min(len(candidates), mem.MaxMemories-len(e.units))] {
		u := &unit{loaded: make([]int, len(e.Plan.Steps)), cells: make([]int, len(e.Plan.Stages)), runs: make([]int, len(e.Plan.Stages))}
		u.busy = make([]time.Duration, len(e.Plan.Stages))
		fit, info := e.Plan.CPU, c.Info()
		if info.Board != nil {
			fit = e.fitBoard(info, c.Named)
			e.store.Add(0) // no cell fits it
		} else if len(e.units) > 0 {
			fit = e.Plan.Fit(info, e.deviceBudget(info), e.Plan.Ahead+2*info.Lanes)
			e.store.Add(fit.Memory)
		}
		u.Device, u.report = e.placer.Add(c, fit), newDeviceReport(info)
		e.units = append(e.units, u)
	}
}

// deviceBudget returns the bytes that the job may take on a device. One whose
// memory is the host's gets half of what the host's budget can spare.
func (e *engine) deviceBudget(info drivers.Info) int {
	budget := min(cmp.Or(e.DeviceMemory, info.Memory), info.Memory)
	if e.Share != nil {
		budget = min(budget, max(e.Share.Allowance(info), leastDeviceShare))
	}
	if info.Unified {
		budget = min(budget, (e.store.Limit(mem.Host)-e.Plan.Need())/2)
	}
	return budget
}

// startNamed starts each named device that can run any stage, and notes the
// stages that are left to others.
func (e *engine) startNamed() {
	named := slices.DeleteFunc(slices.Clone(e.units), func(u *unit) bool { return !u.Named })
	for _, s := range e.Plan.Stages {
		able := s.Root.Role != plan.Compute || len(named) == 0
		for _, u := range named {
			if u.Able(s) {
				able = true
				e.startUnit(u)
			}
		}
		if u := e.placer.Reference(s); !able && u != nil && (len(named) > 1 || named[0].ID != 0) {
			e.note("%s runs on %s: %v", s.Name(), u.Info.Name, named[len(named)-1].Fit.Routes[s.ID].Refused)
		}
	}
}

// startUnit opens an idle device in the background.
func (e *engine) startUnit(u *unit) {
	if u.State != place.Idle {
		return
	}
	if u.State = place.Starting; u.Info.Unified && u.Faults == 0 {
		e.store.Lend(min(u.Fit.Memory+u.Fit.Lanes*u.Fit.Scratch, e.store.Limit(mem.Host)-e.Plan.Need()))
	} else if u.Info.Board != nil && u.Faults == 0 {
		e.store.Lend(min(u.Fit.Lanes*u.Fit.Scratch, e.store.Limit(mem.Host)-e.Plan.Need()))
	}
	e.background.Go(func() {
		began := time.Now()
		err := e.open(u)
		took := time.Since(began)
		e.post(nil, func() {
			if err != nil {
				e.unfit(u, err)
				return
			}
			u.Start.Observe(took, 1)
			u.report.StartSeconds += took.Seconds()
			e.ready(u)
		})
	})
}

func (e *engine) ready(u *unit) {
	u.rota.pause = 0
	if u.State = place.Ready; u.ID == 0 {
		e.ahead = e.Plan.Ahead
	} else if u.Faults == 0 {
		e.ahead += 2 * u.Fit.Lanes
	}
}

// open starts a session, and loads and proves its kernels.
func (e *engine) open(u *unit) (err error) {
	config := drivers.Config{Host: e.arena.Bytes, HostFile: e.arena.File, Memory: u.Fit.Memory, Scratch: u.Fit.Scratch, Lanes: u.Fit.Lanes}
	var kernels []plan.Kernel
	for _, r := range u.Fit.Routes {
		if r.Refused == nil {
			kernels = append(kernels, r.Kernels...)
		}
	}
	proofs := e.proofs(u, kernels, &config)
	if e.Share != nil {
		if err := e.reserveOn(u, e.Share.Quietly()); err != nil {
			return err
		}
	}
	if u.session, err = u.Open(e.ctx, config); err != nil {
		return err
	}
	if e.Share != nil {
		u.seat = e.Share.Seat(u.Info, u.session, u.Fit.Lanes)
	}
	for i, k := range kernels {
		if u.loaded[k.Step.ID], err = u.session.Load(e.ctx, k.Kernel); err == nil && proofs[i] != nil {
			err = e.prove(u, k, proofs[i])
		}
		if err != nil {
			return errors.Join(fmt.Errorf("%s: %w", k.Step.Name, err), u.close())
		}
	}
	return nil
}

// awaitDevice waits for a device that can run a stage, starting one if need be.
func (e *engine) awaitDevice(s *plan.Stage) error {
	if d := e.placer.Reference(s); d != nil && d.State == place.Gone {
		return e.units[d.ID].failure(s) // nothing else says what is right
	}
	for _, state := range []place.State{place.Starting, place.Idle} {
		for _, u := range e.units {
			if u.State == state && e.placer.Allowed(u.Device, s) {
				e.startUnit(u)
				return e.wait()
			}
		}
	}
	if e.look(); e.looking {
		return e.wait()
	}
	for _, u := range e.units {
		if u.Fit.Routes[s.ID].Refused == nil {
			return u.failure(s)
		}
	}
	last := e.units[len(e.units)-1]
	return fmt.Errorf("%s: no device can run %s: %w", s.Root.At, s.Name(), last.Fit.Routes[s.ID].Refused)
}

// failure returns the error for a stage that needed a device that is gone.
func (u *unit) failure(s *plan.Stage) error {
	return fmt.Errorf("%s on %s: %w", s.Name(), u.Info.Name, u.Cause)
}

// look discovers devices in the background, once.
func (e *engine) look() {
	discover := e.Discover
	if discover == nil {
		return
	}
	e.Discover, e.looking = nil, true
	e.background.Go(func() {
		found := discover(e.ctx)
		e.post(nil, func() {
			e.looking = false
			e.addUnits(found)
		})
	})
}

// overAtOnce reports whether the job ends before any device could be recruited.
func (e *engine) overAtOnce() bool {
	return e.Plan.OverAtOnce() && e.Later == 0 && !slices.ContainsFunc(e.units[1:], func(u *unit) bool { return u.Named })
}

// recruit starts the devices that would pay, now that done of total frames are
// delivered. A job with no known end is taken to be half done.
func (e *engine) recruit(done, total int) {
	if e.arena.File == nil {
		return // no other device can reach the job's memory
	}
	var remaining time.Duration
	for _, u := range e.units {
		if u.Info.SharesCores {
			remaining += time.Duration(u.report.BusySeconds * float64(time.Second) / float64(u.Fit.Lanes))
		}
	}
	if total > 0 {
		remaining = time.Duration(float64(remaining) * float64(total-done) / float64(done+e.ahead/2))
	}
	if remaining += e.Later; place.WorthLooking(remaining) {
		e.look()
	}
	for _, u := range e.units {
		if e.placer.WorthStarting(u.Device, remaining) {
			e.startUnit(u)
		}
	}
}
