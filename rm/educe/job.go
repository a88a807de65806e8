package educe

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// mostOps bounds the operations that jobs hold on the heap, at about 1 KiB each.
const mostOps = 8192

type jobKind uint8

const (
	computing jobKind = iota
	checking
	reading
	feeding
	delivering // a cell of a sink
	uploading
	downloading
	holding // only draws its inputs into host memory
)

// A job is the batches that one device runs for one cell. Jobs are reused, with
// all their slices, so that issuing one allocates nothing.
type job struct {
	kind    jobKind
	order   int
	stage   *plan.Stage
	box     stream.Box
	unit    *unit // nil for a feed or sink, which has its own session
	session drivers.Session
	seat    *place.Seat // set if its batches pass a gate
	memory  int         // where its cells are
	offer   place.Offer
	subject *unit // whose results a check compares

	refs            []plan.Ref
	inputs, outputs []*cell
	held            []*cell
	made            []want
	downloads       int // bytes that its own batch brings to the host
	unchecked       uint16

	builder  plan.Builder
	operands []drivers.Operand
	batches  []drivers.Batch
	running  atomic.Int32
	done     func(*drivers.Batch)
	ended    time.Time

	// In real time, a job has the deadline of the first frame that needs it.
	due, issued time.Time
	dropped     bool

	waits      int
	dependents []*job
	// void says that the job is not to run, or that it failed.
	void bool
}

func (j *job) use(u *unit) { j.unit, j.session, j.seat = u, u.session, u.seat }

func (j *job) add(ops []drivers.Op) {
	j.batches = append(j.batches, drivers.Batch{Ops: ops, Done: j.done, Urgent: j.kind != computing})
}

// after makes the job wait for another, if there is one.
func (j *job) after(other *job) {
	if other != nil {
		j.waits++
		other.dependents = append(other.dependents, j)
	}
}

func (j *job) read(c *cell, memory int) {
	c.Users++
	j.held = append(j.held, c)
	j.after(c.makers[memory])
}

func (j *job) write(c *cell, memory int) {
	c.Users++
	j.held, j.made = append(j.held, c), append(j.made, want{c, memory})
	c.filled |= 1 << memory
	c.makers[memory] = j
}

// The scheduler starts jobs when they are ready, and takes them back when done.
type scheduler struct {
	jobs     []*job // all, spare or not
	spare    []*job
	issued   int
	underWay int
	ops      int // that the jobs under way hold
	spareOps int // that the spare ones have room for
	// queued counts the cells that the CPU has been given to compute.
	queued     struct{ jobs, tiles int }
	marks      int
	scratchBox stream.Box
	ended      []*job // taken from the inbox, or ended without running

	// faulty is set from a device's fault until the engine has recovered.
	faulty bool
	// failure is the error of the earliest job that failed for good.
	failure      error
	failureOrder int

	inbox struct {
		sync.Mutex
		jobs  []*job
		calls []func()
		full  atomic.Bool
		bell  chan struct{}
	}
}

func (s *scheduler) init() { s.inbox.bell = make(chan struct{}, 1) }

func (s *scheduler) idle() bool { return s.underWay == 0 }

// post hands a finished job or a call to the engine's goroutine, from any other.
func (s *scheduler) post(j *job, call func()) {
	s.inbox.Lock()
	if j != nil {
		s.inbox.jobs = append(s.inbox.jobs, j)
	} else {
		s.inbox.calls = append(s.inbox.calls, call)
	}
	ring := !s.inbox.full.Swap(true)
	s.inbox.Unlock()
	if ring {
		select {
		case s.inbox.bell <- struct{}{}:
		default:
		}
	}
}

func (e *engine) newJob(kind jobKind, s *plan.Stage) *job {
	j := pop(&e.scheduler.spare)
	if j.done == nil {
		e.jobs = append(e.jobs, j)
		j.builder.Lengths, j.builder.Locate, j.builder.Holder = e.lengths, e.locate(j), j.holder
		j.done = func(b *drivers.Batch) {
			if j.seat != nil {
				j.seat.Done(b)
			}
			if j.running.Add(-1) == 0 {
				if j.unit != nil && j.unit.ID != 0 {
					j.ended = time.Now()
				}
				e.post(j, nil)
			}
		}
	}
	e.spareOps -= j.builder.Room()
	j.builder.Reset()
	j.kind, j.stage, j.unit, j.memory, j.offer, j.unchecked, j.void = kind, s, nil, 0, place.Offer{}, 0, false
	j.refs, j.inputs, j.outputs, j.held, j.made = j.refs[:0], j.inputs[:0], j.outputs[:0], j.held[:0], j.made[:0]
	j.seat, j.due, j.dropped, j.downloads = nil, e.due, false, 0
	j.batches, j.dependents = j.batches[:0], j.dependents[:0]
	return j
}

// launch issues a job, which starts once those that it waits for are done.
func (e *engine) launch(j *job) {
	e.underWay++
	e.ops += j.builder.Ops()
	e.issued++
	if j.order = e.issued; j.waits == 0 {
		e.start(j)
	}
}

func (e *engine) start(j *job) {
	// A feed cannot go back, so it carries on through a fault.
	if e.faulty && j.kind != feeding || e.failure != nil && (j.order > e.failureOrder || j.kind == feeding) {
		j.void = true
	}
	if j.void || len(j.batches) == 0 {
		j.batches, e.ended = j.batches[:0], append(e.ended, j)
		return
	}
	if j.park() {
		return
	}
	e.countQueued(j, 1)
	j.running.Store(int32(len(j.batches)))
	limit := e.hangLimit(j)
	j.batches[0].Brief = len(j.batches) == 1 && j.offer.Brief()
	for i := range j.batches {
		j.batches[i].Limit = limit
		j.submit(&j.batches[i])
	}
}

func (e *engine) countQueued(j *job, sign int) {
	if j.kind == computing && j.unit.ID == 0 && len(j.batches) > 0 {
		e.queued.jobs += sign
		e.queued.tiles += sign * len(j.batches)
	}
}

// finish takes back a job, and starts those that waited for it.
func (e *engine) finish(j *job) {
	e.underWay--
	e.ops -= j.builder.Ops()
	e.countQueued(j, -1)
	for i := range j.batches {
		if err := j.batches[i].Err; err != nil && !j.void {
			j.void = true
			e.blame(j, err)
		}
	}
	e.account(j)
	e.leaveBoard(j)
	switch j.kind {
	case feeding:
		e.fed(j)
	case delivering:
		e.delivered(j)
	case checking:
		e.checked(j)
	default:
	}
	for _, w := range j.made {
		if w.cell.makers[w.memory] = nil; j.void {
			e.drop(w.cell, w.memory)
		}
	}
	for _, c := range j.held {
		c.Users--
		e.collect(c)
	}
	for _, next := range j.dependents {
		next.void = next.void || j.void
		if next.waits--; next.waits == 0 {
			e.start(next)
		}
	}
	if e.spareOps > mostOps {
		j.builder.Free()
		j.batches = nil
	}
	e.spareOps += j.builder.Room()
	e.scheduler.spare = append(e.scheduler.spare, j)
}

// receive handles all that has happened, and reports whether anything had.
func (e *engine) receive() bool {
	var calls []func()
	if e.inbox.full.Load() {
		e.inbox.Lock()
		e.ended, calls = append(e.ended, e.inbox.jobs...), e.inbox.calls
		e.inbox.jobs, e.inbox.calls = e.inbox.jobs[:0], nil
		e.inbox.full.Store(false)
		e.inbox.Unlock()
	}
	finished := 0
	for ; finished < len(e.ended); finished++ { // finishing a job can end others
		e.finish(e.ended[finished])
	}
	e.ended = e.ended[:0]
	for _, call := range calls {
		call()
	}
	return finished+len(calls) > 0
}

// sleep blocks until something has happened, or the job is cancelled.
func (e *engine) sleep() error {
	for !e.receive() && e.ctx.Err() == nil {
		<-e.inbox.bell
	}
	return e.ctx.Err()
}

// poll handles what has happened. It returns an error if issuing must stop.
func (e *engine) poll() error {
	e.receive()
	return e.trouble()
}

// wait is like poll, but first blocks until something happens.
func (e *engine) wait() error {
	if err := e.sleep(); err != nil {
		return err
	}
	return e.trouble()
}

func (e *engine) waitUntil(done func() bool) (err error) {
	for err == nil && !done() {
		err = e.wait()
	}
	return err
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
