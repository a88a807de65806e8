package rm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A judgedSource gives the judge's arrays to the engine.
type judgedSource struct{ members []*array }

// judging guards the arrays, which fill in as they are read.
var judging sync.Mutex

func (s *judgedSource) Layout() (l stream.Layout) {
	for i, a := range s.members {
		l.Members = append(l.Members, stream.Member{Name: fmt.Sprint("m", i), Type: a.streamType()})
	}
	return l
}

func (a *array) fill(dst stream.View, box stream.Box) {
	judging.Lock()
	defer judging.Unlock()
	at := make([]int, len(box))
	for ok := box.First(at); ok; ok = box.Next(at) {
		copy(dst.Data[dst.Offset(at...):], a.element(at))
	}
}

type judgedReader struct{ *judgedSource }

func (r judgedReader) Read(_ context.Context, member int, dst stream.View) error {
	if a := r.members[member]; !stream.BoxOf(a.Sizes...).Contains(dst.Box) {
		return fmt.Errorf("read %v of an array of %v", dst.Box, a.Sizes)
	}
	r.members[member].fill(dst, dst.Box)
	return nil
}

func (r judgedReader) Present(member int, box stream.Box) bool {
	for d, b := range r.members[member].present {
		if box[d].Hi <= b[0] || box[d].Lo > b[1] {
			return false
		}
	}
	return true
}

type judgedFeed struct {
	*judgedSource
	next int
}

func (f *judgedFeed) Next(_ context.Context, dst []stream.View) (n int, err error) {
	for i, v := range dst {
		box := slices.Clone(v.Box)
		if box[len(box)-1].Lo != f.next {
			return 0, fmt.Errorf("asked for %v of a feed that is at %d", box, f.next)
		}
		box.Clip(stream.BoxOf(f.members[i].Sizes...))
		f.members[i].fill(v, box)
		n = box[len(box)-1].Len()
	}
	f.next += n
	return n, nil
}

// A recorder appends each member to a buffer, as a file writer would.
type recorder struct {
	layout  stream.Layout
	members []bytes.Buffer
	onWrite func(ctx context.Context, piece []stream.View) error
}

func (r *recorder) Begin(l stream.Layout) error {
	r.layout, r.members = l, make([]bytes.Buffer, len(l.Members))
	return nil
}

func (r *recorder) Write(ctx context.Context, piece []stream.View) error {
	for i, v := range piece {
		v.Box.Rows(func(at []int) { r.members[i].Write(stream.Row[byte](v, at...)) })
	}
	if r.onWrite != nil {
		return r.onWrite(ctx, piece)
	}
	return nil
}

// A testDevice has memory of its own, is slow, and fails when told to. It
// refuses what real devices cannot do.
type testDevice struct {
	kind   task.Kind
	memory int
	// fails gets the number of each batch, and says whether it fails.
	fails func(batch int) bool
	lacks task.Arithmetic
	// firstLaunch is how long the first batch would take. It hangs under a shorter limit.
	firstLaunch time.Duration

	mu      sync.Mutex
	batches int
	open    int // sessions
}

var errInjected = errors.New("an injected fault")

func (d *testDevice) Info() drivers.Info {
	return drivers.Info{Name: "test", Kind: d.kind, Lanes: 3, Memory: d.memory, Lacks: d.lacks}
}

func (d *testDevice) Open(ctx context.Context, c drivers.Config) (drivers.Session, error) {
	if c.Memory+c.Lanes*c.Scratch > d.memory || c.HostFile == nil {
		return nil, fmt.Errorf("the device cannot give %d + %d×%d bytes", c.Memory, c.Lanes, c.Scratch)
	}
	inner, err := cpu.Device(c.Lanes).Open(ctx, c)
	s := &testSession{Session: inner, device: d, host: c.Host}
	s.lanes = drivers.StartLanes(c.Lanes, s.run)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open++
	return s, err
}

type testSession struct {
	drivers.Session
	device *testDevice
	host   []byte
	lanes  *drivers.Lanes
}

func (s *testSession) Submit(b *drivers.Batch) { s.lanes.Submit(b) }

func (s *testSession) Close() error {
	err := errors.Join(s.lanes.Close(), s.Session.Close())
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	s.device.open--
	return err
}

func (s *testSession) run(b *drivers.Batch) error {
	d := s.device
	d.mu.Lock()
	d.batches++
	fails := d.fails != nil && d.fails(d.batches) || d.batches == 1 && b.Limit < d.firstLaunch
	d.mu.Unlock()
	if rand.N(50) == 0 {
		time.Sleep(200 * time.Microsecond)
	}
	for _, op := range b.Ops {
		if op.Kind != drivers.Copy && slices.ContainsFunc(op.Operands, func(o drivers.Operand) bool { return o.Memory == drivers.Host }) {
			panic(fmt.Sprintf("only a copy can reach host memory: %+v", op))
		}
		if to := op.Operands[0]; fails && op.Kind == drivers.Copy && to.Memory == drivers.Host {
			s.host[to.Offset] ^= 0xff // a failed batch may leave anything in its outputs
		}
	}
	if fails {
		return errInjected
	}
	done := make(chan error)
	s.Session.Submit(&drivers.Batch{Ops: b.Ops, Done: func(b *drivers.Batch) { done <- b.Err }})
	return <-done
}
