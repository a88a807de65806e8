package educe

import (
	"errors"
	"fmt"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/place"
)

// maxFaults is how many faults take a device out of use for the rest of a job.
const maxFaults = 3

// These stop the issuing of jobs. The engine's loop handles them.
var (
	errFault  = errors.New("a device failed")
	errFailed = errors.New("a job failed")
)

func (e *engine) trouble() error {
	switch {
	case e.failure != nil:
		return errFailed
	case e.faulty:
		return errFault
	}
	return nil
}

// hangLimit returns how long a batch of a job may take. It doubles with each
// fault, so that work that is merely slow gets done in the end.
func (e *engine) hangLimit(j *job) time.Duration {
	if j.unit == nil || j.unit.ID == 0 {
		return 0
	}
	const margin = 20
	return max(e.HangLimit, margin*j.unit.Predict(j.stage, j.box.Volume())) << j.unit.strikes
}

// blame decides what the error of a job means. On the host it ends the run;
// on another device, the work is done again.
func (e *engine) blame(j *job, err error) {
	var mismatch *stream.MismatchError
	u := j.unit
	switch {
	case j.kind == checking && errors.As(err, &mismatch):
		u, j.subject.report.Wrong = j.subject, true
		err = fmt.Errorf("%s gave a wrong result: %w", j.stage.Name(), err)
	case u == nil || u.ID == 0:
		e.fail(j, err)
		return
	}
	if e.faulty = true; !u.failed {
		u.failed, u.Cause = true, err
	}
}

// fail ends the run with the error of the earliest job that fails, so that the
// message does not depend on timing.
func (e *engine) fail(j *job, err error) {
	switch {
	case e.failure == nil:
	case j.order > e.failureOrder || j.kind == feeding: // feeds are stopped by now
		return
	}
	e.failure, e.failureOrder = err, j.order
	if j.kind == delivering {
		e.failureOrder = 0 // other outputs may be blocked for good
	}
	e.stopFeeds()
}

// firstFailure lets the jobs before the one that failed finish.
func (e *engine) firstFailure() error {
	for e.failureOrder > 0 && !e.idle() {
		if err := e.sleep(); err != nil {
			return err
		}
	}
	return e.failure
}

// unfit takes a device that could not start out of use. If it was named, that
// ends the run, unless it only failed its proof or had already worked.
func (e *engine) unfit(u *unit, err error) {
	u.State, u.Cause = place.Gone, err
	_, u.report.Wrong = errors.AsType[*stream.MismatchError](err)
	if u.Info.Board != nil && !u.report.Wrong && (u.Faults > 0 || errors.Is(err, drivers.ErrSilent)) {
		if u.Faults == 0 {
			u.Faults, u.report.Faults = 1, 1
			e.fault(u, "is not used until it answers", err)
		}
		e.reopenLater(u)
		return
	}
	u.report.Faults++
	if e.failure == nil {
		if e.failure = u.recall(); e.failure != nil {
			return
		}
	}
	if u.Named && u.Faults == 0 && !errors.Is(err, errProof) {
		e.failure = fmt.Errorf("start %s: %w", u.Info.Name, err)
		return
	}
	e.fault(u, "is not used", err)
}

// recover forgets what the failed devices held, restarts them, and moves the
// sinks back to their first undelivered cells, which demands all that was lost.
func (e *engine) recover() error {
	for !e.idle() {
		if err := e.sleep(); err != nil {
			return err
		}
	}
	if e.failure != nil {
		return errFailed
	}
	for _, u := range e.units {
		if !u.failed {
			continue
		}
		if err := e.retireUnit(u); err != nil {
			return err
		}
	}
	e.remove(func(c *cell) bool { return c.rejected || c.filled == 0 && !c.Spilled() })
	for _, s := range e.Plan.Sinks {
		p := e.ports[s.ID]
		p.issued, p.ended = p.delivered, false
	}
	e.faulty = false
	return nil
}

func (e *engine) retireUnit(u *unit) error {
	_ = u.close() // it has failed already, and its Cause says how
	if err := u.recall(); err != nil {
		return err
	}
	e.remove(func(c *cell) bool {
		e.drop(c, u.ID)
		return u.report.Wrong && c.unchecked&(1<<u.ID) != 0
	})
	u.Faults++
	u.strikes++
	u.report.Faults++
	if u.failed, u.State = false, place.Gone; u.report.Wrong || u.strikes == maxFaults {
		e.fault(u, "is out of use, and its work is done again", u.Cause)
		return nil
	}
	e.fault(u, "failed and is restarted, and its work is done again", u.Cause)
	u.State = place.Idle
	e.startUnit(u)
	return nil
}

// recall returns an error if the device has proved wrong after some of its
// unchecked results went out.
func (u *unit) recall() error {
	if !u.report.Wrong || u.delivered.Empty() {
		return nil
	}
	return fmt.Errorf("%s: %w; frames %d to %d were already delivered with its unchecked results, so run again without it",
		u.Info.Name, u.Cause, u.delivered.Lo, u.delivered.Hi-1)
}
