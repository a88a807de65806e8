// Package deal decides which node computes which part of a job. A job is a row of
// units. Each node that has some deals them to itself and to the heads of the
// subtrees below it, which deal theirs again.
//
// It is pure: the caller gives the time in seconds, and does what is decided.
// Package spread does that on real nodes, and package simulate on imagined ones.
// Nothing here is safe for concurrent use.
package deal

import (
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// Terms describe the units of a job.
type Terms struct {
	// First is the size of a node's piece while nothing is measured, and Most what
	// its memory allows.
	First, Most int
	// Round, if set, is a number whose multiples no piece crosses.
	Round int
	// Overlap is the work that each piece repeats, in units.
	Overlap float64
	// Bytes is what one unit reads and writes, and Margin what a piece reads besides
	// that its neighbour reads too.
	Bytes, Margin float64
	// Roomy says that a node has memory to fetch for two pieces while it computes one.
	Roomy bool
	// Longest is the most seconds that a piece should take.
	Longest float64
	// Always has work handed out whether or not that gains.
	Always bool
}

// An Offer is a worker: the dealer's own node, or a subtree.
type Offer struct {
	ID    string
	Nodes int
	// Lanes is its free threads, each counted by its speed where that is known.
	Lanes float64
	// Link is the bytes that it can be sent in a second, or 0 if it needs none.
	Link float64
}

// A Beat is what the top dealer has measured and decided for those below.
type Beat struct {
	// Pace is the units that one lane does in a second, or 0 while unknown.
	Pace float64
	// Piece is the seconds that a piece should take, and Left those until the job ends.
	Piece, Left float64
	// Least, if set, is the fewest units that are worth a piece.
	Least int
	// Runs says that a node may be given several pieces in a row, which share their margins.
	Runs bool
}

// A Task is units that one worker has been given.
type Task struct {
	Worker string
	Span   stream.Span

	left  Spans
	twice bool // another worker has it too
}

type worker struct {
	Offer
	tasks []*Task
	rate  float64 // measured units a second, or 0
	since float64 // when it last finished something, or got work while idle
	// retired says that it gets no more tasks.
	retired bool
}

// A Board is the work of one dealer.
type Board struct {
	Terms
	// Self is the dealer's own node.
	Self string
	// Beat is set by the caller, except on the top board.
	Beat Beat
	// Top is set on the board of the node that has the whole job.
	Top *Top
	// Expecting says that more offers are about to come.
	Expecting bool
	// Taken, if set, hears of units that an idle worker takes from another, or runs twice.
	Taken func(from string, units int, twice bool)
	// Held says that the last Deal left units that lie beyond the window, or are not ready.
	Held bool

	workers []*worker
	todo    Spans
	stopped []*Task
	dealt   bool // another node has been given something
	// starved is when a worker first waited for the source to give it a whole piece, or 0.
	starved float64

	// On the top board, steady is the seconds of a piece far from the end, and finish
	// those until all workers would end together.
	steady, finish float64

	units, seconds float64 // the node's own recent pieces
}

// A Top is what only the node with the whole job knows. Its caller keeps it current.
type Top struct {
	// Delivered is the first unit that is not written, Ready the first that cannot be
	// computed yet, and End the number of units, or stream.Open.
	Delivered, Ready, End int
	// Window, if set, is the most units between Delivered and any that is under way.
	Window int
	// Direct says that the node's own piece needs no buffer if it is next in line.
	Direct bool
}

func (b *Board) find(id string) *worker {
	if i := slices.IndexFunc(b.workers, func(w *worker) bool { return w.ID == id }); i >= 0 {
		return b.workers[i]
	}
	return nil
}

// Join adds a worker, or renews its offer.
func (b *Board) Join(o Offer) {
	if w := b.find(o.ID); w != nil {
		w.Offer, w.retired = o, false
	} else {
		w = &worker{Offer: o}
		if b.workers = append(b.workers, w); o.ID == b.Self && b.seconds > 0 {
			w.rate = b.units / b.seconds
		}
	}
}

// Workers lists those that have joined.
func (b *Board) Workers() (ids []string) {
	for _, w := range b.workers {
		ids = append(ids, w.ID)
	}
	return ids
}

// Nodes counts the nodes of all workers.
func (b *Board) Nodes() (n int) {
	for _, w := range b.workers {
		n += w.Nodes
	}
	return n
}

// Retire lets a worker finish its tasks, and gives it no more.
func (b *Board) Retire(id string) { b.find(id).retired = true }

// Leave removes a worker. It returns how many units that had, which are dealt again.
func (b *Board) Leave(id string) (lost int) {
	w := b.find(id)
	if w == nil {
		return 0
	}
	b.workers = slices.DeleteFunc(b.workers, func(other *worker) bool { return other == w })
	for len(w.tasks) > 0 {
		lost += b.recall(w, w.tasks[0])
	}
	return lost
}

// recall stops a task, and puts back the units that no one else has.
func (b *Board) recall(w *worker, t *Task) int {
	w.tasks = slices.DeleteFunc(w.tasks, func(other *Task) bool { return other == t })
	b.stopped = append(b.stopped, t)
	for _, s := range t.left {
		b.Add(s)
	}
	return t.left.Len()
}

// Add demands units, or demands them again. Those under way are left as they are.
func (b *Board) Add(s stream.Span) {
	b.todo.Add(s)
	for _, w := range b.workers {
		for _, t := range w.tasks {
			for _, under := range t.left {
				if !under.Intersect(s).Empty() {
					b.todo.Remove(under)
					t.twice = false
				}
			}
		}
	}
}

// Drop ends the demand for units.
func (b *Board) Drop(s stream.Span) { b.settle(s, nil, 0) }

// Ran records how long the node itself took over a piece.
func (b *Board) Ran(units int, seconds float64) {
	b.units, b.seconds = b.units/2+float64(units), b.seconds/2+max(seconds, 1e-6)
	if w := b.find(b.Self); w != nil {
		w.rate = b.units / b.seconds
	}
}

// Expect starts the node's own rate at what it was in an earlier job, so that no piece
// is spent on measuring it. The first that ends outweighs that.
func (b *Board) Expect(rate float64) { b.units, b.seconds = rate*shortest, shortest }

// Done records that a worker has finished some units. rate is what its own board's
// Rate gave, or 0 for the node itself.
func (b *Board) Done(id string, s stream.Span, rate, now float64) {
	w := b.find(id)
	if w != nil {
		if w.since = now; rate > 0 {
			w.rate = rate
		}
	}
	b.settle(s, w, now)
}

func (b *Board) settle(s stream.Span, by *worker, now float64) {
	b.todo.Remove(s)
	for _, w := range b.workers {
		w.tasks = slices.DeleteFunc(w.tasks, func(t *Task) bool {
			if t.left.Remove(s); len(t.left) > 0 {
				return false
			}
			if w != by {
				b.stopped = append(b.stopped, t)
			}
			if w != by && by != nil && t.twice && now > w.since { // it lost the race, so it is slower than that
				w.rate, w.since = min(b.rate(w), float64(t.Span.Len())/(now-w.since))/4, now
			}
			return true
		})
	}
}

// rate returns the units that a worker does in a second, or 0 while that is unknown.
func (b *Board) rate(w *worker) float64 {
	rate := w.rate
	if rate == 0 {
		rate = b.Beat.Pace * w.Lanes
	}
	if w.Link > 0 && b.Bytes > 0 {
		return min(rate, w.Link/(b.Bytes+b.Margin/float64(b.run())))
	}
	return rate
}

// Rate returns the units that all workers do in a second.
func (b *Board) Rate() (sum float64) {
	for _, w := range b.workers {
		if !w.retired {
			sum += b.rate(w)
		}
	}
	return sum
}

// takes returns the seconds from the start of n units on a worker to their arrival.
func (b *Board) takes(w *worker, n int) float64 {
	seconds := (float64(max(n, w.Nodes)) + b.Overlap) / b.rate(w)
	if len(w.tasks) > 0 { // its inputs come meanwhile
		return seconds + b.moves(w, n)/2
	}
	return seconds + b.moves(w, n)
}

// moves returns the seconds that the inputs and outputs of n units take over a worker's link.
func (b *Board) moves(w *worker, n int) float64 {
	if w.Link == 0 {
		return 0
	}
	return (float64(n)*b.Bytes + float64(w.Nodes)*b.Margin) / w.Link
}

// busy returns the seconds until a worker has finished its first n tasks.
func (b *Board) busy(w *worker, n int, now float64) float64 {
	if n == 0 {
		return 0
	}
	rate, units := b.rate(w), 0
	if rate == 0 {
		return math.Inf(1)
	}
	for _, t := range w.tasks[:n] {
		units += t.left.Len()
	}
	all, first, silent := float64(units)/rate, float64(w.tasks[0].left.Len())/rate, now-w.since
	step := first
	if w.Nodes > 1 {
		step = max(b.Beat.Piece, float64(w.Nodes)/rate)
		all = max(all, float64(w.Nodes)/rate)
	} else if w.ID != b.Self { // it tells of each piece of a run
		step = min(first, float64(b.Most)/rate)
	}
	grace := lateness + b.moves(w, w.tasks[0].Span.Len())
	if w.rate == 0 {
		grace += opening
	}
	if silent > 2*step+grace { // what is overdue will take as long again
		return silent * max(all/first, 1)
	}
	return all - min(silent, step, all)
}
