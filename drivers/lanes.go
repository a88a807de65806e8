package drivers

import (
	"runtime"
	"sync"
	"time"
)

// Lanes is the queue of a Session whose lanes are goroutines. Each takes the
// oldest batch, urgent ones first.
type Lanes struct {
	began          time.Time // times count from it, since one clock is quicker to read than two
	mu             sync.Mutex
	wake           sync.Cond
	urgent, normal Queue[*Batch]
	closed         bool
	inUse          []sync.Mutex // by lane
	running        sync.WaitGroup
	run            func(*Batch) error
}

// StartLanes starts n goroutines that pass batches to run, with Lane and Start
// set. Unless run sets Busy, it is the time that run took.
func StartLanes(n int, run func(b *Batch) error) *Lanes {
	l := &Lanes{began: time.Now(), run: run}
	l.wake.L, l.inUse = &l.mu, make([]sync.Mutex, n)
	for lane := range n {
		l.running.Go(func() { l.serve(lane) })
	}
	return l
}

// Submit queues a batch.
func (l *Lanes) Submit(b *Batch) {
	for lane := 0; b.Brief && lane < len(l.inUse); lane++ {
		if l.inUse[lane].TryLock() {
			l.RunOn(lane, b)
			l.inUse[lane].Unlock()
			b.Done(b)
			return
		}
	}
	l.mu.Lock()
	switch {
	case l.closed:
		l.mu.Unlock()
		b.Err = ErrClosed
		b.Done(b)
		return
	case b.Urgent:
		l.urgent.Push(b)
	default:
		l.normal.Push(b)
	}
	l.mu.Unlock()
	l.wake.Signal()
}

// RunOn runs a batch now, as the given lane, and does not call Done. It serves a
// worker process, which has a goroutine for each lane and never uses Submit.
func (l *Lanes) RunOn(lane int, b *Batch) {
	b.Lane, b.Start, b.Busy = lane, l.began.Add(time.Since(l.began)), 0
	if b.Err = l.run(b); b.Busy == 0 {
		b.Busy = time.Since(b.Start)
	}
}

// Close fails the batches that have not started, and waits for the others.
func (l *Lanes) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.wake.Broadcast()
	l.running.Wait()
	for lane := range l.inUse {
		l.inUse[lane].TryLock() // for good, so that nothing brief runs either
	}
	return nil
}

func (l *Lanes) serve(lane int) {
	// Whoever Done wakes would wait behind a busy lane for the rest of its time
	// slice, so a lane steps aside after this much work.
	const turn = 200 * time.Microsecond
	var worked time.Duration
	for {
		b, closed := l.take()
		if b == nil {
			return
		}
		if closed {
			b.Lane, b.Start, b.Busy, b.Err = lane, time.Now(), 0, ErrClosed
		} else {
			l.inUse[lane].Lock()
			l.RunOn(lane, b)
			l.inUse[lane].Unlock()
		}
		worked += b.Busy
		b.Done(b)
		if worked > turn {
			worked = 0
			runtime.Gosched()
		}
	}
}

// take waits for a batch. It returns nil once the queue is closed and empty.
func (l *Lanes) take() (b *Batch, closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if b = l.urgent.Pop(); b == nil {
			b = l.normal.Pop()
		}
		if b != nil || l.closed {
			return b, l.closed
		}
		l.wake.Wait()
	}
}
