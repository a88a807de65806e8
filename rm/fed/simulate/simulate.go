// Package simulate runs a job on an imagined rack, event by event. Every decision is
// made by package deal, as on real nodes; only time, links and processors are modelled.
//
// A node fetches the inputs of the next piece or two while it computes one, but for a
// margin that it still holds. A link carries one transfer at a time each way, and a
// message takes a fixed time. The same arguments always give the same result.
package simulate

import (
	"container/heap"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/fed/deal"
)

const (
	// tick is how often a dealer looks at its board when nothing happens, in seconds.
	tick = 0.05
	// jitter is how much longer than usual a piece may take.
	jitter = 0.1
)

// A Node is a machine. The first of a rack is the job's home.
type Node struct {
	// Parent is the index of an earlier node, or -1 at level 0.
	Parent int
	Lanes  int
	// Speed is what each lane does, where the machine that was measured does 1. The dealers are not told.
	Speed float64
	// Link is the bytes that it sends in a second, and also those that it receives.
	Link float64
	// Stalls, if set, is the time from which it finishes nothing.
	Stalls float64
}

// Costs are what a job was measured to take. Times are in seconds.
type Costs struct {
	Terms deal.Terms
	Units int
	// Unit is the time of one unit on one lane, and Piece what each piece adds to that of its units.
	Unit, Piece float64
	// Out is the part of Terms.Bytes that a unit writes.
	Out float64
	// Message is the time from one node to another, and Opening what a node takes to let the job in.
	Message, Opening float64
	// Recheck is as in the configuration.
	Recheck int
	// Scattered has inputs and outputs lie all over the rack. Otherwise they are at home.
	Scattered bool
}

// A Result says how a job went.
type Result struct {
	// Seconds is infinite if the job did not end.
	Seconds float64
	// Ideal is the time if every lane computed only what was needed, all the time.
	Ideal float64
	// Units counts what each node computed, and Taken what idle nodes took or ran twice.
	Units []int
	Taken int
}

// Efficiency returns the ideal time over the real one.
func (r Result) Efficiency() float64 { return r.Ideal / r.Seconds }

// Mixed returns n nodes with 2 to 16 lanes, whose speeds differ by a factor of two:
// four at level 0, and up to eight below each node.
func Mixed(n int, link float64) []Node {
	const roots, fan = 4, 8
	random, nodes := rand.New(rand.NewPCG(1, 1)), make([]Node, n)
	for i := range nodes {
		nodes[i] = Node{Parent: -1, Lanes: 2 << random.IntN(4), Speed: (1 + random.Float64()) / 1.5, Link: link}
		if i >= roots {
			nodes[i].Parent = (i - roots) / fan
		}
	}
	return nodes
}

type world struct {
	Costs
	now     float64
	events  events
	made    int
	random  *rand.Rand
	nodes   []*node
	byID    map[string]*node
	top     deal.Top
	audit   *deal.Audit[stream.Span]
	held    []result // under a check
	arrived deal.Spans
	result  Result
}

type result struct {
	holder *node
	units  stream.Span
}

// Run simulates a job, and gives up long after one node would have had all of it.
func Run(nodes []Node, costs Costs) Result {
	w := &world{Costs: costs, random: rand.New(rand.NewPCG(2, 2)), byID: map[string]*node{}, result: Result{Units: make([]int, len(nodes))}}
	rack := deal.Rack{Shunned: func(string) bool { return false }, Speed: func(string) float64 { return 1 }}
	var rate float64
	for i, spec := range nodes {
		n := &node{Node: spec, world: w, index: i, id: fmt.Sprintf("%04d", i), orders: map[*deal.Task]*order{}}
		m := fed.Member{ID: n.id}
		if m.Devices = []wire.MemberDevice{{Lanes: spec.Lanes}}; spec.Parent >= 0 {
			m.Parent, m.Level = rack.Tree[spec.Parent].ID, rack.Tree[spec.Parent].Level+1
		}
		w.nodes, w.byID[n.id], rack.Tree = append(w.nodes, n), n, append(rack.Tree, m)
		rate += float64(spec.Lanes) * spec.Speed / costs.Unit
	}
	home := w.nodes[0]
	rack.Home, w.result.Ideal = home.id, float64(costs.Units)/rate
	for _, n := range w.nodes {
		n.join(rack)
	}
	w.top, w.audit = deal.Top{Ready: costs.Units, End: costs.Units, Direct: true}, deal.NewAudit[stream.Span](home.id, costs.Recheck)
	home.board.Top, home.opened = &w.top, true
	home.board.Add(stream.Span{Hi: costs.Units})
	home.deal()
	for w.top.Delivered < costs.Units {
		if len(w.events) == 0 || w.now > 60+10*float64(costs.Units)*(costs.Unit+costs.Terms.Bytes/home.Link) {
			w.now = math.Inf(1)
			break
		}
		e, _ := heap.Pop(&w.events).(event)
		w.now = e.at
		e.do()
	}
	w.result.Seconds = w.now
	return w.result
}

// found takes in a result at home, and has samples checked.
func (w *world) found(r result) {
	if w.held = append(w.held, r); r.holder.index != 0 {
		w.audit.Note(r.holder.id, r.units)
	}
	w.release()
}

func (w *world) release() {
	for _, c := range w.audit.Next() {
		w.after(w.Message, func() {
			w.byID[c.Witness].queue(&piece{units: stream.Span{Lo: c.Result.Lo, Hi: c.Result.Lo + 1}, done: func(float64) {
				w.after(w.Message, func() {
					w.audit.Done(c, true, true)
					w.release()
				})
			}})
		})
	}
	held := w.held[:0]
	for _, r := range w.held {
		if !w.audit.Clear(r.holder.id) {
			held = append(held, r)
			continue
		}
		w.transfer(r.holder, w.store(), float64(r.units.Len())*w.Out, func() {
			if w.arrived.Add(r.units); w.arrived[0].Lo == 0 && w.arrived[0].Hi > w.top.Delivered {
				w.top.Delivered = w.arrived[0].Hi
				w.nodes[0].deal()
			}
		})
	}
	w.held = held
}

// store returns the node that has some input, or is to get some output.
func (w *world) store() *node {
	if w.Scattered {
		return w.nodes[w.random.IntN(len(w.nodes))]
	}
	return w.nodes[0]
}

// transfer moves bytes through the queue of each end.
func (w *world) transfer(from, to *node, bytes float64, done func()) {
	if from == to {
		w.after(0, done)
		return
	}
	from.sending = max(from.sending, w.now) + bytes/from.Link
	to.receiving = max(to.receiving, w.now) + bytes/to.Link
	w.after(max(from.sending, to.receiving)-w.now+2*w.Message, done)
}

func (w *world) after(seconds float64, do func()) {
	w.made++
	heap.Push(&w.events, event{w.now + seconds, w.made, do})
}

type event struct {
	at     float64
	number int
	do     func()
}

// events is a heap.Interface.
type events []event

func (q *events) Len() int      { return len(*q) }
func (q *events) Swap(i, j int) { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }

func (q *events) Less(i, j int) bool {
	a, b := &(*q)[i], &(*q)[j]
	return a.at < b.at || a.at == b.at && a.number < b.number
}

func (q *events) Push(x any) {
	e, _ := x.(event)
	*q = append(*q, e)
}

func (q *events) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
