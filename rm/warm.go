package rm

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/place"
)

// mostLoaded is how many kernels a session gathers before it is started afresh.
const mostLoaded = 256

// A warmth keeps host memory and the sessions of devices from one run of a series
// to the next, since starting a worker takes far longer than a small run.
type warmth struct {
	config  Config
	arena   *mem.Arena
	devices map[string]*warmDevice
}

// lend makes a run use what is kept.
func (w *warmth) lend(work *educe.Job) {
	work.NewArena = w.newArena
	w.wrap(work.Devices[1:])
	if discover := work.Discover; discover != nil {
		work.Discover = func(ctx context.Context) []place.Candidate { return w.wrap(discover(ctx)) }
	}
}

func (w *warmth) wrap(candidates []place.Candidate) []place.Candidate {
	for i, c := range candidates {
		info := c.Info()
		if w.devices[info.Name] == nil {
			d := &warmDevice{Device: c.Device, limit: info.Memory}
			if w.config.DeviceMemory > 0 {
				d.limit = min(d.limit, w.config.DeviceMemory)
			}
			if info.Unified {
				d.limit = min(d.limit, w.config.Memory/8)
			}
			w.devices[info.Name] = d
		}
		candidates[i].Device = w.devices[info.Name]
	}
	return candidates
}

func (w *warmth) newArena(size int, shared bool) (_ *mem.Arena, err error) {
	if w.arena == nil || len(w.arena.Bytes) < size+stream.Slack || shared && w.arena.File == nil {
		if err := w.close(); err != nil {
			return nil, err
		}
		// The next plans may leave more of the budget to their cells. Spare pages cost nothing.
		if w.arena, err = mem.NewArena(max(size, min(size+size/8, mem.Shareable()-stream.Slack)), shared); err != nil {
			return nil, err
		}
	}
	return w.arena.Lend(), nil
}

// close stops every device, and then frees the memory that they use.
func (w *warmth) close() (err error) {
	for _, d := range w.devices {
		err = errors.Join(err, d.stop())
	}
	if w.arena != nil {
		err, w.arena = errors.Join(err, w.arena.Close()), nil
	}
	return err
}

// A warmDevice leaves its session open when a run has ended well. It is also
// that session, to one run at a time.
type warmDevice struct {
	drivers.Device
	limit int // on the bytes that it takes for the sake of other runs

	session drivers.Session
	config  drivers.Config

	mu      sync.Mutex
	loaded  map[string]int // kernels, by their programs
	loads   int
	pending int // batches
	failed  bool
}

func (d *warmDevice) Open(ctx context.Context, c drivers.Config) (_ drivers.Session, err error) {
	both := c
	both.Memory, both.Scratch, both.Lanes = max(c.Memory, d.config.Memory), max(c.Scratch, d.config.Scratch), max(c.Lanes, d.config.Lanes)
	if d.session != nil && both.Memory == d.config.Memory && both.Scratch == d.config.Scratch && both.Lanes == d.config.Lanes {
		return d, nil
	}
	if both.Memory+both.Lanes*both.Scratch <= d.limit { // so that graphs which take turns both fit
		c = both
	}
	if err := d.stop(); err != nil {
		return nil, err
	}
	if d.session, err = d.Device.Open(ctx, c); err != nil {
		d.session = nil
		return nil, err
	}
	d.config, d.loaded, d.loads, d.failed = c, map[string]int{}, 0, false
	return d, nil
}

func (d *warmDevice) Load(ctx context.Context, k task.Kernel) (int, error) {
	key, err := json.Marshal(struct {
		Program *task.Program
		Scratch int
	}{k.Program, k.Scratch})
	d.mu.Lock()
	n, known := d.loaded[string(key)]
	d.mu.Unlock()
	if err != nil || known && k.Program != nil {
		return n, err
	}
	n, err = d.session.Load(ctx, k)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.loads++; err != nil {
		d.failed = true
	} else {
		d.loaded[string(key)] = n
	}
	return n, err
}

func (d *warmDevice) Submit(b *drivers.Batch) {
	d.mu.Lock()
	d.pending++
	d.mu.Unlock()
	done := b.Done
	b.Done = func(b *drivers.Batch) {
		d.mu.Lock()
		d.pending, d.failed = d.pending-1, d.failed || b.Err != nil
		d.mu.Unlock()
		b.Done = done
		done(b)
	}
	d.session.Submit(b)
}

func (d *warmDevice) Close() error {
	d.mu.Lock()
	sound := d.pending == 0 && !d.failed && d.loads < mostLoaded
	d.mu.Unlock()
	if sound {
		return nil
	}
	return d.stop()
}

func (d *warmDevice) stop() error {
	session := d.session
	if d.session = nil; session == nil {
		return nil
	}
	return session.Close()
}
