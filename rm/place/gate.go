package place

import (
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/rm/monitor"
)

const (
	// turn is how long a user keeps a device before the next one has it.
	turn = 4 * time.Millisecond
	// jobTurn is the device time that a job gets before its user's next one. It
	// covers several frames, so that most are used while they are in the cache.
	jobTurn = 40 * time.Millisecond
	// slack is how much device time a user can save up by pausing, and how much
	// work with deadlines can borrow. It covers the gaps between a job's frames.
	slack = 100 * time.Millisecond
	// timedWeight is what a user's work with deadlines gets for each part that
	// the user's other work gets, when both want more than there is.
	timedWeight = 9
	// timedPrice is how much of its time such work is charged. Batch work fills any gap,
	// and so always gets its share, while this needs room above its mean to catch up after
	// a delay. No share is more than a tenth off for that, among two users of one weight.
	timedPrice = 5. / 6
)

// A gate lets batches onto a device's lanes, from the sessions of all jobs.
//
// Each user has a clock that runs with the device time used, divided by the
// user's weight, and the user whose clock is furthest behind goes next. Work with
// deadlines goes before that, earliest first, while its user is within the slack.
// A user's other jobs take turns.
type gate struct {
	lanes int

	mu       sync.Mutex
	running  int
	accounts map[string]*account
	seated   []*account // those with seats
	floor    time.Duration
	last     *account
	busy     time.Duration // of all jobs so far
}

// An account is what one user has at one gate.
type account struct {
	weight float64
	clock  time.Duration
	// lead is how far work with deadlines is ahead of its part within the account.
	lead  time.Duration
	seats []*Seat // in the order of their turns
	use   monitor.Use
}

// A Seat is one job's session at a gate. It is safe for concurrent use.
type Seat struct {
	gate    *gate
	account *account
	session drivers.Session
	lanes   int
	passing sync.WaitGroup // batches between the gate and the session

	// The gate's lock guards the rest.
	running        int
	urgent, normal drivers.Queue[ticket]
	timed          bool
	credit         time.Duration // what is left of its turn
	notOthers      time.Duration // the gate's busy time before it came, and its own
}

type ticket struct {
	batch *drivers.Batch
	due   time.Time
}

func (g *gate) seat(u User, session drivers.Session, lanes int) *Seat {
	g.mu.Lock()
	defer g.mu.Unlock()
	a := entry(g.accounts, u.Name, func() *account { return &account{clock: g.floor} })
	if len(a.seats) == 0 {
		g.seated = append(g.seated, a)
	}
	s := &Seat{gate: g, account: a, session: session, lanes: lanes, credit: jobTurn, notOthers: g.busy}
	a.weight, a.seats = u.Weight, append(a.seats, s)
	return s
}

// Submit passes a batch to the session when its turn comes. A zero due is no
// deadline. The batch's Done must call the seat's.
func (s *Seat) Submit(b *drivers.Batch, due time.Time) {
	s.gate.mu.Lock()
	if s.timed = s.timed || !due.IsZero(); b.Urgent {
		s.urgent.Push(ticket{b, due})
	} else {
		s.normal.Push(ticket{b, due})
	}
	s.gate.admit(b)
}

// Done charges the user for a batch, and gives its lane to the next one.
func (s *Seat) Done(b *drivers.Batch) {
	g, a := s.gate, s.account
	g.mu.Lock()
	g.running--
	s.running--
	s.credit -= b.Busy
	g.busy += b.Busy
	s.notOthers += b.Busy
	a.use.BusySeconds += b.Busy.Seconds()
	if s.timed {
		a.clock += time.Duration(timedPrice * float64(a.scale(b.Busy)))
		a.lead = min(a.lead+b.Busy, 2*slack)
	} else {
		a.clock += a.scale(b.Busy)
		a.lead = max(a.lead-timedWeight*b.Busy, 0)
	}
	g.admit(nil)
}

// Moved counts bytes that went to the device and came from it.
func (s *Seat) Moved(up, down int) {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	s.account.use.Add(monitor.Use{UploadedBytes: up, DownloadedBytes: down})
}

// Others returns how long other jobs have had all the lanes since the seat was taken.
func (s *Seat) Others() time.Duration {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	return (s.gate.busy - s.notOthers) / time.Duration(s.gate.lanes)
}

// Close forgets the batches that wait. The caller then closes the session.
func (s *Seat) Close() {
	g, a := s.gate, s.account
	g.mu.Lock()
	if a.seats = slices.DeleteFunc(a.seats, func(t *Seat) bool { return t == s }); len(a.seats) == 0 {
		g.seated = slices.DeleteFunc(g.seated, func(b *account) bool { return b == a })
	}
	g.mu.Unlock()
	s.passing.Wait()
}

// admit fills the free lanes, and unlocks the gate. Only the caller's own batch
// may run on the caller's goroutine.
func (g *gate) admit(own *drivers.Batch) {
	for g.running < g.lanes {
		s := g.pick()
		if s == nil {
			break
		}
		b := s.queue().Pop().batch
		b.Brief = b.Brief && b == own
		g.running++
		s.running++
		s.passing.Add(1)
		g.mu.Unlock()
		s.session.Submit(b)
		s.passing.Done()
		g.mu.Lock()
	}
	g.mu.Unlock()
}

// pick returns the seat that goes next, or nil if none can.
func (g *gate) pick() *Seat {
	var behind *account
	for _, a := range g.seated {
		if slices.ContainsFunc(a.seats, (*Seat).ready) {
			if a.clock = max(a.clock, g.floor-a.scale(slack)); behind == nil || a.clock < behind.clock {
				behind = a
			}
		}
	}
	if behind == nil {
		return nil
	}
	g.floor = max(g.floor, behind.clock)
	var first *Seat
	for _, a := range g.seated {
		if a.clock <= behind.clock+a.scale(slack) && a.lead < slack {
			first = a.earliest(first)
		}
	}
	if first != nil {
		return first
	}
	if a := g.last; a == nil || a.clock > behind.clock+a.scale(turn) || !slices.ContainsFunc(a.seats, (*Seat).ready) {
		g.last = behind
	}
	if s := g.last.inTurn(); s != nil {
		return s
	}
	return g.last.earliest(nil)
}

func (a *account) scale(busy time.Duration) time.Duration {
	return time.Duration(float64(busy) / a.weight)
}

// earliest returns the ready seat with the earliest deadline, among the
// account's and first, which may be nil.
func (a *account) earliest(first *Seat) *Seat {
	for _, s := range a.seats {
		if s.timed && s.ready() && (first == nil || s.queue().Peek().due.Before(first.queue().Peek().due)) {
			first = s
		}
	}
	return first
}

// inTurn returns the first ready seat without deadlines. One that waits for a read
// keeps its place. One that has had its turn goes to the back, and sits out until it
// has made up for any overrun.
func (a *account) inTurn() *Seat {
	for {
		i := slices.IndexFunc(a.seats, func(s *Seat) bool { return !s.timed && s.ready() })
		if i < 0 {
			a.lead = 0
			return nil
		}
		s := a.seats[i]
		if s.credit > 0 {
			return s
		}
		s.credit += jobTurn
		a.seats = append(slices.Delete(a.seats, i, i+1), s)
	}
}

func (s *Seat) queue() *drivers.Queue[ticket] {
	if s.urgent.Len() > 0 {
		return &s.urgent
	}
	return &s.normal
}

func (s *Seat) ready() bool { return s.running < s.lanes && s.queue().Len() > 0 }

func (g *gate) use(user string) monitor.Use {
	g.mu.Lock()
	defer g.mu.Unlock()
	if a := g.accounts[user]; a != nil {
		return a.use
	}
	return monitor.Use{}
}
