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

	"golang.org/x/sys/unix"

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
	const line = 64
	each := stream.CeilDiv(c.Scratch+stream.Slack, line) * line
	all, free, err := allocate(c.Lanes*each + c.Memory + stream.Slack)
	if err != nil {
		return nil, err
	}
	scratch := make([][]byte, c.Lanes)
	for i := range scratch {
		scratch[i], all = all[:each:each], all[each:]
	}
	s := start(c.Host, all, scratch)
	s.free = sync.OnceValue(free)
	return s, nil
}

// Start returns a session over the caller's memory, with a lane for each
// scratch. Local and scratch start on a cache line, and include the slack.
func Start(host, local []byte, scratch [][]byte) drivers.Session {
	return start(host, local, scratch)
}

func start(host, local []byte, scratch [][]byte) *session {
	s := &session{lanes: make([]lane, len(scratch)), free: func() error { return nil }}
	s.kernels.Store(new([]task.Kernel))
	for i := range s.lanes {
		s.lanes[i].memory = [...][]byte{drivers.Host: host, drivers.Local: local, drivers.Scratch: scratch[i]}
	}
	s.Lanes = drivers.StartLanes(len(scratch), s.run)
	return s
}

// allocate returns n zero bytes that start on a cache line. Many are mapped, so
// that a short job pays only for the pages that it touches, and leaves no garbage.
func allocate(n int) (b []byte, free func() error, err error) {
	const few = 64 << 10
	if n <= few {
		b = make([]byte, n+63)
		return b[-uintptr(unsafe.Pointer(&b[0]))&63:], func() error { return nil }, nil
	}
	if b, err = unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS); err != nil {
		return nil, nil, fmt.Errorf("map %d bytes of scratch: %w; use fewer threads", n, err)
	}
	return b, func() error { return unix.Munmap(b) }, nil
}

type session struct {
	*drivers.Lanes
	lanes   []lane
	loading sync.Mutex
	kernels atomic.Pointer[[]task.Kernel]
	free    func() error
}

func (s *session) Close() error { return errors.Join(s.Lanes.Close(), s.free()) }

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
