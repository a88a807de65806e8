// Package cpu is the driver for the host's own cores. Each lane is a goroutine
// that works directly in host memory, with scratch that stays in its cache.
package cpu

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Device is the CPU, with this many threads.
type Device int

// Info describes the CPU.
func (d Device) Info() drivers.Info {
	return drivers.Info{Name: "cpu", Kind: task.CPU, Model: runtime.GOARCH, Lanes: int(d), SharesCores: true}
}

// Open starts the lanes. The CPU needs no memory of its own, but provides
// c.Memory bytes when asked, so that it can stand in for a device that does.
func (d Device) Open(_ context.Context, c drivers.Config) (drivers.Session, error) {
	scratch := make([][]byte, c.Lanes)
	for i := range scratch {
		scratch[i] = aligned(c.Scratch)
	}
	return Start(c.Host, aligned(c.Memory), scratch), nil
}

// Start returns a session over the caller's memory, with a lane for each
// scratch. Local and scratch start on a cache line, and include the slack.
func Start(host, local []byte, scratch [][]byte) drivers.Session {
	s := &session{lanes: make([]lane, len(scratch))}
	s.kernels.Store(new([]task.Kernel))
	for i := range s.lanes {
		s.lanes[i].memory = [...][]byte{drivers.Host: host, drivers.Local: local, drivers.Scratch: scratch[i]}
	}
	s.Lanes = drivers.StartLanes(len(scratch), s.run)
	return s
}

// aligned allocates n bytes and the slack, starting on a cache line.
func aligned(n int) []byte {
	b := make([]byte, n+stream.Slack+63)
	return b[-uintptr(unsafe.Pointer(&b[0]))&63:]
}

type session struct {
	*drivers.Lanes
	lanes   []lane
	loading sync.Mutex
	kernels atomic.Pointer[[]task.Kernel]
}

type lane struct {
	memory [3][]byte
	views  []stream.View
	tile   task.Tile
	_      [64]byte // keeps lanes on separate cache lines
}

func (s *session) Load(_ context.Context, k task.Kernel) (int, error) {
	if k.Run == nil {
		return 0, errors.New("the CPU runs only Go kernels")
	}
	s.loading.Lock()
	defer s.loading.Unlock()
	kernels := append(*s.kernels.Load(), k)
	s.kernels.Store(&kernels)
	return len(kernels) - 1, nil
}

func (s *session) run(b *drivers.Batch) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // so that a bad address fails one job, not the process
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the kernel panicked: %v\n%s", p, debug.Stack())
		}
	}()
	l := &s.lanes[b.Lane]
	for i := range b.Ops {
		if err := s.apply(l, &b.Ops[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) apply(l *lane, op *drivers.Op) error {
	v := slices.Grow(l.views[:0], len(op.Operands))[:len(op.Operands)]
	for i := range v {
		o := &op.Operands[i]
		v[i].Data, v[i].Box, v[i].Stride = l.memory[o.Memory][o.Offset:], o.Box, o.Stride
	}
	l.views = v
	switch op.Kind {
	case drivers.Copy, drivers.Gather, drivers.Fill:
		op.Move(v[0], v[len(v)-1])
	case drivers.Compare:
		return stream.Compare(v[0], v[1], op.Elem, op.Tolerance)
	case drivers.Run:
		k := &(*s.kernels.Load())[op.Kernel]
		t := &l.tile
		t.Box, t.In, t.Out, t.Scratch = op.Box, v[:op.Inputs], v[op.Inputs:], l.memory[drivers.Scratch][op.Work:][:k.Scratch]
		return k.Run(t)
	}
	return nil
}
