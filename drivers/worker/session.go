package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
)

type device struct {
	command Command
	info    drivers.Info
}

func (d *device) Info() drivers.Info { return d.info }

func (d *device) Open(ctx context.Context, c drivers.Config) (drivers.Session, error) {
	s, err := d.open(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", d.info.Name, err)
	}
	return s, nil
}

func (d *device) open(ctx context.Context, c drivers.Config) (*session, error) {
	if c.HostFile == nil && len(c.Host) > 0 {
		return nil, errors.New("a worker can share host memory only through Config.HostFile")
	}
	if c.Lanes < 1 {
		return nil, errors.New("a session needs at least one lane")
	}
	p, err := start(d.command, c.HostFile, c.Lanes)
	if err != nil {
		return nil, err
	}
	h := hello{Spec: d.command.Spec, Host: len(c.Host), Memory: c.Memory, Scratch: c.Scratch, Lanes: c.Lanes}
	if _, err := p.request(ctx, "opening", buildLimit, h); err != nil {
		p.close()
		return nil, err
	}
	s := &session{process: p}
	s.Lanes = drivers.StartLanes(c.Lanes, s.run)
	return s, nil
}

// A session queues batches in the parent and gives the worker one for each
// lane, so a batch's deadline does not include its wait in the queue.
type session struct {
	*drivers.Lanes
	process *process
	closing sync.Once
}

func (s *session) Load(ctx context.Context, k task.Kernel) (int, error) {
	if k.Program == nil {
		return 0, errors.New("a worker cannot run a Go kernel")
	}
	r, err := s.process.request(ctx, "loading "+k.Program.File, buildLimit, load{k.Program, k.Scratch})
	return r.Kernel, err
}

func (s *session) run(b *drivers.Batch) error {
	// The first free line leads to the thread, queue and scratch that are still in
	// cache. Taking the lines in turn would slow a lone launch.
	lines := s.process.lanes
	for b.Lane = 0; !lines[b.Lane].taken.CompareAndSwap(false, true); {
		b.Lane = (b.Lane + 1) % len(lines) // there is one for each caller
	}
	l, limit := lines[b.Lane], cmp.Or(b.Limit, batchLimit)
	defer l.taken.Store(false)
	l.arm(limit)
	err := l.sendOps(b.Ops)
	if err == nil {
		err = l.receiveOutcome(b)
	}
	l.ticks.Store(0)
	if err != nil {
		return s.process.failure(l, "a batch", limit, err)
	}
	return b.Err
}

func (s *session) Close() error {
	s.closing.Do(s.process.close)
	return s.Lanes.Close()
}
