package fpga

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

type session struct {
	*drivers.Lanes
	device *device
	host   []byte
	memory int // of the board, for each lane
	lanes  []lane
	// life bounds the clients. The first failure ends it, and is its cause.
	life  context.Context
	end   context.CancelCauseFunc
	close func() error

	// mu is shared while the board works, and held alone to change what it runs.
	mu      sync.RWMutex
	loaded  *image.Image
	kernels []*kernel
}

// A kernel is a program, with its image and the way that its rows move.
type kernel struct {
	*task.Program
	image   *image.Image
	in, out []task.Track
	step    int
}

func newSession(d *device, c drivers.Config) *session {
	s := &session{device: d, host: c.Host, memory: cmp.Or(c.Memory, d.kind.Memory), lanes: make([]lane, c.Lanes)}
	for i := range s.lanes {
		s.lanes[i].memory = [...][]byte{drivers.Host: c.Host, drivers.Local: nil, drivers.Scratch: make([]byte, c.Scratch+stream.Slack)}
		s.lanes[i].staged = make([]byte, 2*(board.MaxCredit+s.memory))
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.Lanes = drivers.StartLanes(c.Lanes, s.run)
	s.close = sync.OnceValue(func() error {
		defer func() { <-d.turn }()
		return errors.Join(s.stop(drivers.ErrClosed), s.Lanes.Close())
	})
	return s
}

// Load also puts the kernel's image on the board, so that a board that cannot
// take it says so before it is given work.
func (s *session) Load(ctx context.Context, k task.Kernel) (int, error) {
	if k.Program == nil || k.Program.Core == nil {
		return 0, errors.New("a board runs only cores")
	}
	im, err := s.device.imageFor(k.Program.Core)
	if err != nil {
		return 0, err
	}
	loaded := &kernel{Program: k.Program, image: im, in: tracks(k.Program.In), out: tracks(k.Program.Out), step: k.Program.Step(s.memory)}
	if loaded.step == 0 {
		return 0, fmt.Errorf("%d applications do not fit %d bytes of the board's memory", task.StepsHeld, s.memory)
	}
	defer context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kernels = append(s.kernels, loaded)
	_, err = s.swap(im)
	return len(s.kernels) - 1, err
}

func tracks(ports []task.Access) []task.Track {
	list := make([]task.Track, len(ports))
	for i, p := range ports {
		list[i] = p.Track()
	}
	return list
}

// swap loads an image, and reports whether it had to. The caller holds mu alone.
func (s *session) swap(im *image.Image) (bool, error) {
	if err := context.Cause(s.life); err != nil || s.loaded == im {
		return false, err
	}
	s.loaded = nil
	clients, err := board.Connect(s.life, s.device.bus, im, s.host)
	if err != nil {
		return false, err
	}
	if has := clients[0].Identity().Memory; len(clients) < len(s.lanes) || has < s.memory {
		return false, fmt.Errorf("board %s has %d channels with %d bytes each, which is less than its description says", s.device.is.Name, len(clients), has)
	}
	for i := range s.lanes {
		s.lanes[i].client, s.lanes[i].counted = clients[i], drivers.Counters{}
		if is := s.device.is; is.Fixed || !is.Simulated { // a simulator that loads is a new process
			if err := s.lanes[i].wipe(); err != nil {
				return false, err
			}
		}
	}
	s.loaded = im
	return true, nil
}

func (s *session) run(b *drivers.Batch) error {
	b.Counters = drivers.Counters{}
	l, from := &s.lanes[b.Lane], 0
	for i := range b.Ops {
		if b.Ops[i].Kind != drivers.Run {
			continue
		}
		if err := s.compute(l, b.Ops[from:i], &b.Ops[i], b); err != nil {
			_ = s.stop(err) // err says more
			return context.Cause(s.life)
		}
		from = i + 1
	}
	for i := from; i < len(b.Ops); i++ {
		l.move(&b.Ops[i])
	}
	return nil
}

// compute does a Run, and the operations since the last one.
func (s *session) compute(l *lane, before []drivers.Op, run *drivers.Op, b *drivers.Batch) error {
	s.mu.RLock()
	k := s.kernels[run.Kernel]
	for s.loaded != k.image {
		s.mu.RUnlock()
		s.mu.Lock()
		swapped, err := s.swap(k.image)
		if s.mu.Unlock(); err != nil {
			return err
		}
		if s.mu.RLock(); swapped {
			b.Counters.Swaps++
		}
	}
	defer s.mu.RUnlock()
	began := time.Now() // a swap is set-up, and no part of the work
	l.bind(before, run)
	l.slide(k, run.Box, s.memory)
	err := l.finish(&b.Counters)
	b.Busy += time.Since(began)
	return err
}

// stop takes the bus out of use, so that it touches no buffer of a failed batch.
func (s *session) stop(cause error) error {
	s.end(cause)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loaded = nil
	return s.device.bus.Close()
}

func (s *session) Close() error { return s.close() }
