// Package native is the driver for the C kernels of packs. It compiles, loads
// and runs them in a worker process, a thread to a lane.
//
// The device has memory of its own, so a kernel is never shown the job's. Each
// of its memories lies between wide ranges that cannot be touched, and a kernel
// writes its outputs to buffers of their own, whose margins are checked.
// A Device and its sessions are safe for concurrent use.
package native

import (
	"context"
	"fmt"
	"runtime"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/worker"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// name is that of the device, and of its kind of worker.
const name = "native"

// memory is how much a session may ask for. Only what it touches is taken from the host.
const memory = 16 << 30

func init() {
	worker.Register(name, func(string) (drivers.Device, error) { return inWorker{}, nil })
}

// New returns the device, with a lane for each thread.
func New(threads int) drivers.Device {
	return worker.Command{Kind: name}.Device(drivers.Info{
		Name: name, Kind: task.Native, Model: runtime.GOARCH,
		Lanes: threads, Memory: memory, SharesCores: true, Unified: true,
	})
}

// inWorker is the device as its worker sees it. The process ends with the
// session, so nothing is freed.
type inWorker struct{}

func (inWorker) Info() drivers.Info { return New(1).Info() }

func (inWorker) Open(_ context.Context, c drivers.Config) (drivers.Session, error) {
	host, err := isolate(c.Host)
	if err != nil {
		return nil, fmt.Errorf("move host memory out of reach: %w", err)
	}
	local, err := fenced(c.Memory + stream.Slack)
	if err != nil {
		return nil, err
	}
	scratch := make([][]byte, c.Lanes)
	for i := range scratch {
		if scratch[i], err = fenced(c.Scratch + stream.Slack); err != nil {
			return nil, err
		}
	}
	return &session{Session: cpu.Start(host, local, scratch), libraries: libraries{}}, nil
}

// A session is the CPU's, with kernels that call C.
type session struct {
	drivers.Session
	libraries libraries // a worker loads one kernel at a time
	frames    framePool
}

func (s *session) Load(ctx context.Context, k task.Kernel) (int, error) {
	kernel, err := newKernel(k, &s.frames)
	if err != nil {
		return 0, err
	}
	if kernel.function, err = s.libraries.find(ctx, k.Program); err != nil {
		return 0, err
	}
	return s.Session.Load(ctx, task.Kernel{Run: kernel.run})
}
