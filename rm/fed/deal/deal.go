package deal

import (
	"cmp"
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// Times, in seconds.
const (
	// shortest is the least that a piece should take, and roundTrip what an order does.
	shortest, roundTrip = 0.02, 0.01
	// lateness is what a piece may take beyond twice its time, and opening what a
	// node may take over its first besides.
	lateness, opening = 0.1, 0.5
	// brief is the least that other nodes must save, to be worth the trouble.
	brief = 0.1
	// patience is how far behind a worker must be to lose work under Terms.Always.
	patience = 2.0
	// forgotten is how long a worker is idle before its measured rate counts no more.
	forgotten = 10.0
)

const (
	// leastGain is the part of a node's own rate that they must add.
	leastGain = 0.15
	// serveRate is about the bytes that one thread reads and encrypts in a second.
	serveRate = 1e9
	// mostTasks is how many a single node has at a time.
	mostTasks = 4
	// runPieces is how many pieces make a run. Longer runs save little more, and their
	// results wait longer to be written.
	runPieces = 2
	// windowPieces is how many pieces' time the workers may run ahead of the output.
	windowPieces = 8
	// declinedPieces is how many pieces' time the node works alone before it thinks again of others that it has declined.
	declinedPieces = 5
)

// Deal returns the tasks to start, and those to stop. Call it after each change,
// and every few hundredths of a second.
func (b *Board) Deal(now float64) (start, stop []*Task) {
	for _, w := range b.workers {
		if len(w.tasks) == 0 && w.ID != b.Self && now-w.since > forgotten {
			w.rate = 0
		}
	}
	b.workers = slices.DeleteFunc(b.workers, func(w *worker) bool { return w.retired && len(w.tasks) == 0 })
	workers, limit := slices.DeleteFunc(slices.Clone(b.workers), func(w *worker) bool { return w.retired }), stream.Open
	if b.Top != nil {
		workers, limit = b.lead(workers, now)
	}
	if b.Always && b.Expecting && !b.dealt { // so that every node gets a piece
		workers = nil
	}
	for {
		tasks := b.next(workers, limit, now)
		if tasks == nil {
			tasks = b.take(workers, now)
		}
		if tasks == nil {
			stop, b.stopped, b.Held = b.stopped, nil, len(b.todo) > 0 && b.todo[0].Lo >= limit
			return start, stop
		}
		start = append(start, tasks...)
	}
}

// Alone reports whether the top board has measured enough to know that the other
// workers would not gain.
func (b *Board) Alone() bool {
	own := b.find(b.Self)
	if b.Always || own == nil || own.rate == 0 {
		return false
	}
	// The first pieces of other nodes start late, and must be checked.
	all, left := b.Rate(), float64(b.todo.Len())/own.rate
	saved := left * (1 - own.rate/all)
	return all < (1+leastGain)*own.rate || !b.dealt && saved < brief+4*b.takes(own, 1) || b.Bytes/serveRate > own.Lanes/own.rate
}

// lead sets the beat. It returns the workers that may be given units, and the first unit that may not be given.
func (b *Board) lead(workers []*worker, now float64) (_ []*worker, limit int) {
	top, own := b.Top, b.find(b.Self)
	if own != nil && own.rate > 0 {
		b.Beat.Pace = own.rate / own.Lanes
	}
	if b.Alone() || !b.Always && own != nil && own.rate == 0 {
		workers = []*worker{own}
	}
	var rate, fastest, nodes, underWay, link float64
	for _, w := range workers {
		rate, fastest, nodes = rate+b.rate(w), max(fastest, b.rate(w)/float64(w.Nodes)), nodes+float64(w.Nodes)
		if link = max(link, w.Link/float64(w.Nodes)); b.rate(w) > 0 {
			underWay += b.rate(w) * b.busy(w, len(w.tasks), now)
		}
	}
	window := windowPieces * nodes * float64(b.First)
	if b.Beat.Piece = b.Longest; rate > 0 {
		// Margins are sent twice, so keep them a small part. Where they could fill home's
		// link, that matters more than giving every node something, and they get runs.
		crowded := link > 0 && rate*(b.Bytes+b.Margin) > link && b.Round == 0 && nodes > 2
		b.Beat.Runs = crowded && b.Margin > 0 && top.Window == 0
		// Pieces shrink toward the end, so that all finish together.
		b.Beat.Left = min(float64(b.todo.Len())/rate, math.MaxInt32)
		piece := min(b.Longest, float64(b.run())/fastest)
		if top.Window > 0 {
			piece = min(piece, float64(top.Window)/rate/3)
		}
		roomy := min(4*b.Margin/max(b.Bytes, 1), float64(b.Most))
		piece, b.Beat.Least = max(piece, min(nodes*roomy/rate, b.Longest)), 0
		if crowded {
			b.Beat.Least = int(min(roomy, float64(b.todo.Len())/nodes))
		}
		b.steady, b.finish = max(piece, nodes/rate), b.Beat.Left+underWay/rate
		b.Beat.Piece = max(min(piece, max(b.Beat.Left/2, shortest)), nodes/rate)
		window = windowPieces * max(rate*b.steady, nodes*float64(b.least()))
	}
	if top.Window > 0 {
		window = min(window, max(float64(top.Window), 3*nodes))
	}
	return workers, min(top.Ready, top.Delivered+int(window)+1)
}

// least returns the size below which a piece repeats too much.
func (b *Board) least() int { return min(max(int(2*b.Overlap), 1), b.Most) }

// run returns the most units that a node is given at a time.
func (b *Board) run() int {
	if b.Beat.Runs {
		return runPieces * b.Most
	}
	return b.Most
}

// next gives the first units that are left to the worker that would finish them first.
func (b *Board) next(workers []*worker, limit int, now float64) []*Task {
	if len(b.todo) == 0 || b.todo[0].Lo >= limit {
		return nil
	}
	free := b.todo[0].Intersect(stream.Span{Hi: limit})
	if len(workers) == 1 && workers[0].ID == b.Self && workers[0].rate > 0 && b.Top != nil && b.Top.Direct && !b.Expecting {
		if len(workers[0].tasks) > 0 || free.Lo == b.Top.Delivered {
			return b.nextAlone(workers[0], now)
		}
	}
	var best *worker
	var size int
	soonest := math.Inf(1)
	for _, w := range workers {
		n := max(b.size(w, now), b.Beat.Least)
		if n > free.Len() && free.Hi < b.todo[0].Hi && b.waits(w, free, n, now) {
			continue
		}
		if n = min(n, free.Len()); !b.hungry(w, n, now) || b.delays(w, n, workers, now) {
			continue
		}
		if at := b.busy(w, len(w.tasks), now); best == nil || at < soonest {
			best, size, soonest = w, n, at
		}
	}
	if best == nil {
		return nil
	}
	pieces := 1 // another node cuts its run itself
	if best.ID == b.Self {
		pieces = stream.CeilDiv(size, b.Most)
	}
	tasks := make([]*Task, pieces)
	for i := range tasks {
		tasks[i] = b.give(best, stream.Span{Lo: free.Lo + size*i/pieces, Hi: free.Lo + size*(i+1)/pieces}, now)
	}
	return tasks
}

// waits reports whether a worker should wait for more than the free units, which
// the window or the source is holding back, since n would suit it.
func (b *Board) waits(w *worker, free stream.Span, n int, now float64) bool {
	if free.Hi < b.Top.Ready {
		return free.Lo > b.Top.Delivered && 2*free.Len() < n
	} else if len(w.tasks) > 0 {
		return true
	}
	b.starved = cmp.Or(b.starved, now)
	return b.Round == 0 && now-b.starved < min(shortest, b.Longest/10)
}

// nextAlone gives the node one long piece at a time, which it writes as it goes.
func (b *Board) nextAlone(own *worker, now float64) []*Task {
	if len(own.tasks) > 0 {
		return nil
	}
	s := b.todo[0].Intersect(stream.Span{Hi: b.Top.Ready})
	longest := b.Longest
	if len(b.workers) > 1 { // the others are known not to gain, which is slower to change than who is there
		longest *= declinedPieces
	}
	if n := max(int(own.rate*longest), b.least()); s.Len() > n+n/2 {
		s.Hi = s.Lo + n
	}
	return []*Task{b.give(own, s, now)}
}

// size returns how many units suit a worker's next task.
func (b *Board) size(w *worker, now float64) int {
	rate := b.rate(w)
	if b.Top == nil && len(b.workers) == 1 && w.ID == b.Self { // the dealer above has chosen
		return b.run()
	} else if rate == 0 {
		return b.First * w.Nodes
	}
	if b.Top != nil && w.Nodes == 1 && w.rate > 0 && !b.Expecting && b.Top.Window == 0 {
		return b.share(w, now)
	}
	n := rate * b.Beat.Piece
	if w.Nodes > 1 || w.rate == 0 {
		n /= 2
	}
	if b.Top != nil && b.Expecting {
		n = min(n, rate*brief)
	}
	least := min(float64(b.least()*w.Nodes), rate*b.Beat.Left)
	return min(max(int(math.Round(max(n, least))), w.Nodes), b.run()*w.Nodes)
}

// share returns the size for a single node whose rate is measured. Near the end that is
// most of what it can do before all are done, and at last all of that, since each piece has a cost.
func (b *Board) share(w *worker, now float64) int {
	const most, lastOverlaps = 0.7, 10
	rate := b.rate(w)
	n := rate * (b.finish - b.busy(w, len(w.tasks), now))
	if n > lastOverlaps*b.Overlap && n > rate*shortest {
		n *= most
	}
	return max(int(math.Round(min(n, max(rate*b.steady, float64(b.least())), float64(b.run())))), 1)
}

// hungry reports whether a worker will run out of work unless it is given n more units now.
func (b *Board) hungry(w *worker, n int, now float64) bool {
	switch {
	case len(w.tasks) == 0, b.Top == nil && len(b.workers) == 1:
		return true
	case b.rate(w) == 0, w.Nodes == 1 && (len(w.tasks) >= mostTasks || w.rate == 0 && (b.Always || len(w.tasks) > 1)):
		return false
	}
	lead := roundTrip + 2*b.moves(w, n)
	if w.Nodes > 1 {
		lead += 1.5 * max(b.Beat.Piece, float64(w.Nodes)/b.rate(w))
	}
	return b.busy(w, len(w.tasks), now) < max(lead, b.Beat.Piece/4)
}

// delays reports whether the job would end sooner if a worker left n units to the others.
func (b *Board) delays(w *worker, n int, workers []*worker, now float64) bool {
	if b.Always || b.rate(w) == 0 || len(workers) == 1 {
		return false
	}
	at := b.busy(w, len(w.tasks), now) + b.takes(w, n)
	left := min(max(b.Beat.Left, b.finish), windowPieces/2*max(b.Beat.Piece, b.steady))
	if at <= left {
		return false
	}
	return slices.ContainsFunc(workers, func(other *worker) bool {
		return other != w && b.rate(other) > 0 && b.busy(other, len(other.tasks), now)+b.takes(other, n) < at
	})
}

func (b *Board) give(w *worker, s stream.Span, now float64) *Task {
	if b.Round > 0 {
		s.Hi = min(s.Hi, (s.Lo/b.Round+1)*b.Round)
	}
	if len(w.tasks) == 0 {
		w.since = now
	}
	b.starved = 0
	t := &Task{Worker: w.ID, Span: s, left: Spans{s}}
	b.todo.Remove(s)
	w.tasks, b.dealt = append(w.tasks, t), b.dealt || w.ID != b.Self
	return t
}

// take gives an idle worker the task that is furthest from done, if it would finish
// that well before the worker that has it. One that has begun is run twice.
func (b *Board) take(workers []*worker, now float64) []*Task {
	var thief *worker
	for _, w := range workers {
		if len(w.tasks) == 0 && b.rate(w) > 0 && (thief == nil || b.takes(w, 1) < b.takes(thief, 1)) {
			thief = w
		}
	}
	if thief == nil {
		return nil
	}
	// Until the end, an idle worker will soon have work of its own.
	gain := max(b.Beat.Piece, lateness)
	if b.Always {
		gain = patience
	} else if b.Top != nil && len(b.todo) == 0 {
		gain = shortest
	}
	var victim *worker
	index, latest := 0, 0.0
	for _, w := range b.workers {
		for i, t := range w.tasks {
			if t.twice || w == thief || i == 0 && w.ID == b.Self && b.Top != nil && b.Top.Direct && t.Span.Lo == b.Top.Delivered {
				continue
			}
			if b.Always && w.rate == 0 && now-w.since < forgotten { // it is let in, however long that takes
				continue
			}
			if at := b.busy(w, i+1, now); at > latest && at > 1.25*b.takes(thief, t.left.Len())+gain {
				victim, index, latest = w, i, at
			}
		}
	}
	if victim == nil {
		return nil
	}
	t := victim.tasks[index]
	s := t.left[0]
	// A task is taken away if it has not begun, or if it is not one piece for the thief.
	if t.twice = index == 0 && len(t.left) == 1 && s.Len() <= b.Most*thief.Nodes; !t.twice {
		b.recall(victim, t)
		s.Hi = min(s.Hi, s.Lo+b.Most*thief.Nodes)
	}
	if b.Taken != nil {
		b.Taken(victim.ID, t.left.Len(), t.twice)
	}
	return []*Task{b.give(thief, s, now)}
}
