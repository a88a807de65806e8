package opencl

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl/cl"
	"github.com/accelnode/accelnode/drivers/worker"
	"github.com/accelnode/accelnode/host/task"
)

// gap is the spare bytes around each memory in the session's buffer, and their
// alignment. It is at least stream.Slack.
const gap = 256

// A localDevice is a device in the process that has loaded its runtime. Its
// session frees nothing on Close, because the worker ends with it.
type localDevice struct{ description }

func (d *localDevice) Info() drivers.Info { return d.description.Info }

// A session keeps device memory and every lane's scratch in one buffer, so that
// a view is just an offset and a launch sets one argument.
type session struct {
	*drivers.Lanes
	info     drivers.Info
	config   drivers.Config
	context  cl.Context
	memory   cl.Buffer
	lanes    []lane
	compiler *compiler
	mover    *kernel // for Gather, Fill and copies within the device
	spinning atomic.Bool

	loading sync.Mutex
	kernels atomic.Pointer[[]*kernel]
}

func (d *localDevice) Open(_ context.Context, c drivers.Config) (drivers.Session, error) {
	info := d.Info()
	if need := c.Memory + c.Lanes*c.Scratch; need > info.Memory || c.Lanes > info.Lanes {
		return nil, fmt.Errorf("it offers %d bytes and %d lanes, not %d and %d", info.Memory, info.Lanes, need, c.Lanes)
	}
	restoreSignals := worker.SaveSignals()
	defer restoreSignals()
	devices, err := cl.Devices(d.Runtime.Library)
	if err != nil {
		return nil, err
	}
	if d.Index >= len(devices) || identity(devices[d.Index]) != d.Identity {
		return nil, errors.New("it has changed or gone; run accelnode devices to look again")
	}
	s := &session{info: info, config: c, lanes: make([]lane, c.Lanes)}
	s.kernels.Store(new([]*kernel))
	if s.context, err = devices[d.Index].NewContext(); err != nil {
		return nil, err
	}
	if err := s.allocate(); err != nil {
		return nil, err
	}
	s.compiler = newCompiler(devices[d.Index], s.context, d.description, restoreSignals)
	if s.mover, err = s.newKernel(moverProgram(info), moverLongs); err != nil {
		return nil, err
	}
	s.Lanes = drivers.StartLanes(c.Lanes, func(b *drivers.Batch) error { return s.lanes[b.Lane].run(b) })
	return s, nil
}

func (s *session) allocate() (err error) {
	padded := func(n int) int { return (n + 2*gap - 1) / gap * gap }
	size := gap + padded(s.config.Memory)
	for i := range s.lanes {
		l := &s.lanes[i]
		l.session, l.number, l.scratch = s, i, size
		size += padded(s.config.Scratch)
		if l.queue, err = s.context.NewQueue(); err != nil {
			return err
		}
	}
	// Runtimes commit memory at its first use, so use it now.
	first := &s.lanes[0]
	if s.memory, err = s.context.NewBuffer(size); err == nil {
		err = errors.Join(first.track(first.queue.Clear(s.memory, size)), first.wait())
	}
	if err != nil {
		return fmt.Errorf("allocate %d bytes: %w (lower --device-memory)", size, err)
	}
	return nil
}

func (s *session) Load(_ context.Context, k task.Kernel) (int, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	loaded, err := s.newKernel(k.Program, 0)
	if err != nil {
		return 0, err
	}
	kernels := append(*s.kernels.Load(), loaded)
	s.kernels.Store(&kernels)
	return len(kernels) - 1, nil
}
