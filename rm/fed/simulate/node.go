package simulate

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed/deal"
)

// A node does what a session of package spread does.
type node struct {
	Node
	world *world
	index int
	id    string
	board deal.Board
	// orders holds the tasks that it has given out, and asked the orders that it has been given.
	orders map[*deal.Task]*order
	asked  []*order

	opened, ticking    bool
	pieces             []*piece      // the first computes, and those after it fetch in turn
	stock              []stream.Span // the units of the pieces whose inputs it holds
	sending, receiving float64       // when its link is free
}

// An order is a task on its way: to another node, or as a piece, to the dealer's own queue.
type order struct {
	task     *deal.Task
	from, to *node
	left     deal.Spans
	piece    *piece
	stopped  bool
}

type piece struct {
	units stream.Span
	done  func(seconds float64)

	fetching, fetched, running bool
	fetchSeconds               float64
}

func (n *node) join(rack deal.Rack) {
	w := n.world
	n.board = deal.Board{Terms: w.Terms, Self: n.id, Taken: func(_ string, units int, _ bool) { w.result.Taken += units }}
	own, below := rack.Offers(n.id)
	n.board.Join(own)
	for _, o := range below {
		o.Link = min(n.Link, w.byID[o.ID].Link) * float64(o.Nodes)
		n.board.Join(o)
	}
}

func (n *node) stalled() bool { return n.Stalls > 0 && n.world.now >= n.Stalls }

func (n *node) deal() {
	w := n.world
	start, stop := n.board.Deal(w.now)
	for _, t := range start {
		o := &order{task: t, from: n, to: w.byID[t.Worker], left: deal.Spans{t.Span}}
		if n.orders[t] = o; o.to == n {
			o.piece = &piece{units: t.Span, done: func(seconds float64) {
				n.board.Ran(t.Span.Len(), seconds)
				n.hear(o, result{n, t.Span}, 0)
			}}
			n.queue(o.piece)
		} else {
			beat := n.board.Beat
			w.after(w.Message, func() { o.to.take(o, beat) })
		}
	}
	for _, t := range stop {
		n.stop(n.orders[t])
	}
	if !n.ticking && len(n.orders) > 0 && len(n.board.Workers()) > 1 {
		n.ticking = true
		w.after(tick, func() {
			if n.ticking = false; !n.stalled() {
				n.deal()
			}
		})
	}
}

func (n *node) stop(o *order) {
	if o == nil {
		return
	}
	delete(n.orders, o.task)
	if o.stopped = true; o.piece != nil {
		n.pieces = slices.DeleteFunc(n.pieces, func(p *piece) bool { return p == o.piece })
		n.work()
		return
	}
	n.world.after(n.world.Message, func() {
		if i := slices.Index(o.to.asked, o); i >= 0 && !o.to.stalled() {
			o.to.asked = slices.Delete(o.to.asked, i, i+1)
			for _, units := range o.left {
				o.to.board.Drop(units)
			}
			for _, other := range o.to.asked {
				for _, units := range other.left {
					o.to.board.Add(units)
				}
			}
			o.to.deal()
		}
	})
}

// take is given an order.
func (n *node) take(o *order, beat deal.Beat) {
	switch {
	case o.stopped || n.stalled():
	case !n.opened:
		n.world.after(n.world.Opening, func() {
			n.opened = true
			n.take(o, beat)
		})
	default:
		n.board.Beat, n.asked = beat, append(n.asked, o)
		n.board.Add(o.task.Span)
		n.deal()
	}
}

// hear is told of a result of an order that it gave, and passes that up.
func (n *node) hear(of *order, r result, rate float64) {
	w := n.world
	if of.stopped || n.stalled() {
		return
	}
	if of.piece != nil || len(of.left) == 0 {
		delete(n.orders, of.task)
	}
	if n.board.Done(of.to.id, r.units, rate, w.now); n.index == 0 {
		w.found(r)
	}
	rate = n.board.Rate()
	n.asked = slices.DeleteFunc(n.asked, func(o *order) bool {
		if o.left.Remove(r.units) > 0 {
			w.after(w.Message, func() { o.from.hear(o, r, rate) })
		}
		return len(o.left) == 0
	})
	n.deal()
}

func (n *node) queue(p *piece) {
	n.pieces = append(n.pieces, p)
	n.work()
}

// gather returns the bytes that the piece at some place in the queue must fetch. From
// then on the node holds only its inputs, and those of the pieces before it.
func (n *node) gather(at int) float64 {
	w, units := n.world, n.pieces[at].units
	bytes := float64(units.Len()) * (w.Terms.Bytes - w.Out)
	if !slices.ContainsFunc(n.stock, func(held stream.Span) bool { return held.Hi == units.Lo }) {
		bytes += w.Terms.Margin
	}
	n.stock = n.stock[:0]
	for _, p := range n.pieces[:at+1] {
		n.stock = append(n.stock, p.units)
	}
	return bytes
}

// work starts what can start of the first pieces.
func (n *node) work() {
	w, active := n.world, 2
	if w.Terms.Roomy {
		active++
	}
	for i, p := range n.pieces[:min(len(n.pieces), active)] {
		if !p.fetching && (i == 0 || n.pieces[i-1].fetched) {
			start := w.now
			p.fetching = true
			w.transfer(w.store(), n, n.gather(i), func() {
				p.fetched, p.fetchSeconds = true, w.now-start
				n.work()
			})
		}
		if i == 0 && p.fetched && !p.running {
			p.running = true
			seconds := (w.Piece + float64(p.units.Len())*w.Unit) / (float64(n.Lanes) * n.Speed) * (1 + jitter*(w.random.Float64()-0.5))
			w.after(seconds, func() {
				if len(n.pieces) > 0 && n.pieces[0] == p && !n.stalled() {
					n.pieces = n.pieces[1:]
					w.result.Units[n.index] += p.units.Len()
					p.done(max(seconds, p.fetchSeconds))
					n.work()
				}
			})
		}
	}
}
