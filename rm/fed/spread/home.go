package spread

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/fed/deal"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
)

// A home is a job that is cut, on the node that was given it.
type home struct {
	dealer
	runner
	origin *origin
	job    Job
	cut    *cut.Cut
	// tapes record the section's inputs that are feeds.
	tapes map[string]*tape
	// writers take the section's outputs. With a tail they are its seams, and each
	// delivery waits for hunger.
	writers map[string]graph.Writer
	seams   map[string]*tape
	hunger  chan struct{}
	round   *mem.Block // gathers the bands of a round

	// The dealer's lock guards the rest. moved is signalled whenever that may have changed.
	moved *sync.Cond
	top   deal.Top
	// failure is what comes after the last unit.
	failure error
	// writing says that the outputs are in use, and retreated that one run has all that is left.
	writing, retreated bool
	frames             int
	directory
}

// runCut runs a job that is cut.
func (s *Service) runCut(ctx context.Context, job Job, c *cut.Cut, room int) (*monitor.Report, error) {
	outline := program{Grid: c.Grid, Terms: c.Terms}
	for _, o := range c.Grid.Outputs {
		outline.Outputs = append(outline.Outputs, o.Slot)
	}
	works := []Work{outline.outline(c.Section)}
	h := &home{job: job, cut: c, tapes: map[string]*tape{}, writers: job.Outputs}
	if c.Tail != nil {
		works = append(works, h.tail(func(_ string, l stream.Layout) graph.Source { return cut.FeedShape(l) }))
	}
	o, err := s.newOrigin(ctx, job, room, s.others(), works...)
	if err != nil {
		return nil, err
	}
	o.program.Grid, o.program.Terms, o.program.Outputs, o.ledger.rack.Along = c.Grid, c.Terms, outline.Outputs, c.Grid.Along()
	h.prepare(o)
	defer h.show()()
	serial, err := h.conduct()
	if err != nil && o.ctx.Err() != nil {
		err = context.Cause(o.ctx)
	}
	report, err := o.close(serial, err)
	if serial == nil {
		report.Frames = h.frames
	}
	h.learn()
	return report, err
}

// tail returns the serial rest of the job, given the source of each of its seams.
func (h *home) tail(seam func(slot string, l stream.Layout) graph.Source) Work {
	w := h.job.Work
	w.Graph, w.Inputs, w.Timed = h.cut.Tail, map[string]graph.Source{}, true
	for _, slot := range h.cut.TailInputs {
		if w.Inputs[slot] = h.job.Inputs[slot]; h.tapes[slot] != nil {
			w.Inputs[slot] = h.tapes[slot].cursor()
		}
	}
	for _, slot := range h.cut.Section.Outputs {
		w.Inputs[slot.Name] = seam(slot.Name, slot.Layout())
	}
	return w
}

func (h *home) prepare(o *origin) {
	c := h.cut
	h.origin, h.moved = o, sync.NewCond(&h.mu)
	h.graph, h.grid, h.lease, h.bin = c.Section, &c.Grid, o.lease, o.bin
	h.service, h.address, h.ctx, h.users, h.epoch = o.service, o.address, o.ctx, &o.users, o.started
	h.own, h.heard, h.settled = h.queueOwn, h.hear, h.settle
	h.init(&o.program)
	h.directory = newDirectory(h.address.Home, h.service.config.Recheck)
	units := c.Grid.Units()
	h.top, h.board.Top = deal.Top{Ready: units, End: units, Direct: c.Tail == nil && c.Grid.Dim == ""}, &h.top
	for slot := range c.Survey.Inputs {
		if feed, ok := h.job.Inputs[slot].(graph.Feed); ok && isFeed(feed) {
			h.tapes[slot] = record(slot, timedFeed{feed, o, slot}, o.bin)
			o.readers[slot], h.top.Ready, h.top.Window = h.tapes[slot], 0, 3*max(c.Terms.Most, c.Terms.Round)
		}
	}
	if pace := h.service.pace(h.kind()); pace > 0 && !c.Terms.Always {
		h.board.Expect(pace / c.Work)
	}
	h.board.Add(stream.Span{Hi: units})
}

// conduct runs the job to its end, and returns the report of its tail, if it has one.
func (h *home) conduct() (*monitor.Report, error) {
	var tail Work
	if h.cut.Tail != nil {
		h.writers, h.seams, h.hunger = map[string]graph.Writer{}, map[string]*tape{}, make(chan struct{})
		tail = h.tail(h.newSeam)
	} else {
		for _, o := range h.grid.Outputs {
			if err := h.writers[o.Slot].Begin(h.cut.Survey.Layouts[o.Slot]); err != nil {
				return nil, err
			}
		}
	}
	h.origin.publish()
	context.AfterFunc(h.ctx, func() { h.do(h.moved.Broadcast) })
	h.users.start(h.watch)
	if len(h.tapes) > 0 {
		h.users.start(h.pump)
	}
	h.do(func() {})
	if h.cut.Tail == nil {
		return nil, h.deliver()
	}
	h.users.start(func() {
		err := h.deliver()
		h.mu.Lock()
		lengths := h.ends.Outputs
		h.mu.Unlock()
		for slot, t := range h.seams {
			known, _, _, _ := t.state()
			if length, ok := lengths[slot]; ok && err == nil {
				known = length
			}
			t.end(known, err)
		}
	})
	return h.lease.Run(h.ctx, 1, tail, 0, h.origin.traceOf(h.address.Home))
}

// newSeam returns the feed through which the tail reads an output of the section.
func (h *home) newSeam(slot string, l stream.Layout) graph.Source {
	t := newTape(l, h.bin, outer(h.cut.Survey.Outputs[slot][0]))
	t.floor = stream.Open
	t.more = func(ctx context.Context, changed <-chan struct{}) error {
		select {
		case h.hunger <- struct{}{}:
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		return nil
	}
	h.writers[slot], h.seams[slot] = t, t
	return t.cursor()
}

// wait returns once something is so, or the job has ended. The caller holds the lock.
func (h *home) wait(so func() bool) error {
	for !so() && h.ctx.Err() == nil {
		h.moved.Wait()
	}
	return context.Cause(h.ctx)
}

// endAt says that there is no unit from one on, but perhaps an error. The caller holds the lock.
func (h *home) endAt(unit int, err error) {
	if unit < h.top.End || unit == h.top.End && h.failure == nil {
		h.top.End, h.top.Ready, h.failure = unit, min(h.top.Ready, unit), err
		h.board.Drop(stream.Span{Lo: unit, Hi: stream.Open})
	}
}

// demand asks for units again, as far as they are still wanted. The caller holds the lock.
func (h *home) demand(units stream.Span) {
	if !h.retreated {
		h.board.Add(units.Intersect(stream.Span{Lo: h.top.Delivered, Hi: h.top.End}))
	}
}

// queuePiece queues units for this node. The caller holds the lock.
func (h *home) queuePiece(units stream.Span) *piece {
	p, inputs := h.newPiece(units), map[string]graph.Source{}
	for slot, reader := range h.origin.readers {
		inputs[slot] = reader
	}
	p.trace = h.origin.traceOf(h.address.Home)
	p.inputs = func(context.Context, map[string][]stream.Box) (map[string]graph.Source, func(), error) {
		return inputs, func() {}, nil
	}
	return h.queue(p)
}

func (h *home) queueOwn(units stream.Span) func(context.Context) {
	next := func() bool { return h.top.Direct && !h.writing && units.Lo == h.top.Delivered }
	// Pieces of a pipe cost copies, which only other nodes can repay.
	if next() && len(h.tapes) > 0 && h.board.Alone() && !h.board.Expecting && len(h.board.Workers()) > 1 && len(h.running) == 0 {
		return h.retreat()
	}
	p, direct := h.queuePiece(units), false
	return func(task context.Context) {
		// A piece that has begun to write the outputs must finish.
		ctx, cancel := context.WithCancel(h.ctx)
		defer cancel()
		stop := context.AfterFunc(task, cancel)
		p.direct = func() map[string]graph.Writer {
			h.mu.Lock()
			defer h.mu.Unlock()
			if direct = next() && stop(); !direct {
				return nil
			}
			h.writing = true
			return h.outlets()
		}
		err := h.run(ctx, p)
		h.origin.book(h.address.Home, "", account{Report: p.report})
		h.do(func() {
			switch {
			case direct && err == nil:
				h.finished(p)
				h.tally(h.address.Home, p.units.Len(), p.seconds)
				h.advance(h.address.Home, units.Hi)
			case err == nil:
				h.finished(p)
				h.tally(h.address.Home, p.units.Len(), p.seconds)
				h.entries = append(h.entries, &entry{result: result{Units: units, Holder: h.address.Home}, block: p.block, here: true})
			case ctx.Err() != nil:
			case errors.Is(err, errDropped): // another node has supplied its first units
				h.board.Drop(units)
				h.demand(units)
			default:
				h.endAt(max(units.Lo, h.top.Delivered), err)
				h.writing = h.writing && !direct
			}
		})
	}
}

// retreat returns what computes all that is left as one run, from the feeds
// themselves. The caller holds the lock.
func (h *home) retreat() func(context.Context) {
	rest := stream.Span{Lo: h.top.Delivered, Hi: h.grid.Units()}
	p, inputs := h.newPiece(rest), maps.Clone(h.job.Inputs)
	h.writing, h.retreated = true, true
	h.board.Drop(rest)
	for slot, t := range h.tapes {
		inputs[slot] = t.cursor()
		t.release(stream.Open)
	}
	p.trace, p.direct = h.origin.traceOf(h.address.Home), h.outlets
	p.inputs = func(context.Context, map[string][]stream.Box) (map[string]graph.Source, func(), error) {
		return inputs, func() {}, nil
	}
	h.queue(p)
	return func(context.Context) {
		before := h.written()
		err := h.run(h.ctx, p)
		h.origin.book(h.address.Home, "", account{Report: p.report})
		h.origin.count(h.address.Home, monitor.NodeReport{Pieces: 1, Units: int(float64(h.written()-before) / h.grid.Outputs[0].Pace)})
		h.do(func() { h.top.End, h.failure, h.writing = h.top.Delivered, err, false })
	}
}
