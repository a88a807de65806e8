package educe

import (
	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/place"
)

// leastReaders is how many reads a shared job can have under way, at the least.
const leastReaders = 4

// leastDeviceShare is the device memory that a shared job plans for even if it
// must wait for that.
const leastDeviceShare = 64 << 20

// openReaders returns the session that reads inputs. On a shared machine those
// come from callers, who may stall, so reads get threads of their own and pass no gate.
func (e *engine) openReaders() (drivers.Session, error) {
	cpu := e.units[0]
	if e.Share == nil {
		return cpu.session, nil
	}
	return cpu.Open(e.ctx, drivers.Config{Host: e.arena.Bytes, Lanes: e.readerLanes()})
}

func (e *engine) readerLanes() int {
	if e.Share == nil {
		return e.Plan.CPU.Lanes
	}
	return max(leastReaders, e.Plan.CPU.Lanes/2)
}

// meter returns what counts, on a shared machine, the samples that a source has
// given or a sink has taken. It is for their own threads.
func (e *engine) meter() func(*task.Tile) {
	seat := e.units[0].seat
	if seat == nil {
		return func(*task.Tile) {}
	}
	size := func(views []stream.View) (bytes int) {
		for _, v := range views {
			bytes += v.Box.Volume() * v.Stride[0]
		}
		return bytes
	}
	return func(t *task.Tile) { seat.Moved(size(t.Out), size(t.In)) }
}

// reserveOn waits until a shared job may have the memory that it planned for on a device.
func (e *engine) reserveOn(u *unit, share *place.Share) (err error) {
	if u.grant == nil && u.Info.Memory > 0 {
		bytes := u.Fit.Memory + u.Fit.Lanes*u.Fit.Scratch
		u.grant, err = share.Reserve(e.ctx, u.Info, bytes, bytes)
	}
	return err
}

// reserveNamed reserves the named devices in order, so that two jobs never wait
// for each other's.
func (e *engine) reserveNamed() error {
	for _, u := range e.units {
		if e.Share != nil && u.Named {
			if err := e.reserveOn(u, e.Share); err != nil {
				return err
			}
		}
	}
	return nil
}

// submit passes a batch of a job to its device, on a shared machine in its turn.
func (j *job) submit(b *drivers.Batch) {
	if j.seat != nil {
		j.seat.Submit(b, j.due)
	} else {
		j.session.Submit(b)
	}
}
