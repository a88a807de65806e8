package spread

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	random "math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/fed/deal"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
)

// inlineBytes is the largest result that travels in its event.
const inlineBytes = 8 << 10

// A session is this node's part in another node's job. It lasts while home keeps
// the call open that gave it the program.
type session struct {
	dealer
	runner
	id     string
	cancel context.CancelCauseFunc
	gate   gate
	// opened is closed once the rest is set, or the session has ended.
	opened  chan struct{}
	program program
	guest   Guest
	stock   stock

	// The dealer's lock guards these.
	asked   []*asking
	results map[int]*piece
	made    int
}

// An asking is an order that is being answered.
type asking struct {
	left   deal.Spans
	events []event
	news   chan struct{}
}

// attend calls do with the session of a job, which it opens if need be. Its context
// ends with the call or the session.
func (s *Service) attend(ctx context.Context, r *reply, a address, do func(context.Context, *session) error) error {
	s.mu.Lock()
	n := s.sessions[a.Job]
	if n == nil && s.guests.enter() {
		n = &session{id: rand.Text(), opened: make(chan struct{}), results: map[int]*piece{}}
		n.service, n.address, n.users = s, a, &n.gate
		n.ctx, n.cancel = context.WithCancelCause(s.life)
		s.sessions[a.Job] = n
		go n.live()
	}
	s.orders++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.orders--
	}()
	if n == nil {
		return context.Cause(s.life)
	}
	return n.serve(ctx, r, do)
}

func (s *session) serve(ctx context.Context, r *reply, do func(context.Context, *session) error) error {
	ctx, cancel := both(ctx, s.ctx)
	defer cancel()
	select {
	case <-s.opened:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !s.gate.enter() {
		return context.Cause(s.ctx)
	}
	defer s.gate.leave()
	defer r.until(ctx)()
	return do(ctx, s)
}

// live opens the session, follows the job, and frees all that the session held.
func (s *session) live() {
	defer s.service.guests.leave()
	read := make(chan struct{})
	s.gate.start(func() {
		s.meetHome()
		s.cancel(cmp.Or(followPath.call(s.ctx, s.service, s.address.Home, s.address, func(r io.Reader) error {
			if err := json.NewDecoder(r).Decode(&s.program); err != nil {
				return err
			}
			s.epoch = time.Now().Add(-s.program.Age)
			close(read)
			_, _ = io.Copy(io.Discard, r) // however it ends, the job is over for this node
			return nil
		}), errOver))
	})
	select {
	case <-read:
		if err := s.open(); err != nil {
			s.cancel(err)
		} else {
			close(s.opened)
		}
	case <-s.ctx.Done():
	}
	<-s.ctx.Done()
	s.service.mu.Lock()
	delete(s.service.sessions, s.address.Job)
	s.service.mu.Unlock()
	s.gate.close()
	// No one is left to hear of a failure to free memory.
	if s.bin != nil {
		_ = s.bin.Close()
	}
	if s.lease != nil {
		_ = s.lease.Close()
	}
	if s.guest.Close != nil {
		s.guest.Close()
	}
}

// meetHome waits a little for the job's home to be in the tree, since a node that has
// just joined may be seen before it sees the others.
func (s *session) meetHome() {
	ctx, cancel := context.WithTimeout(s.ctx, 4*leastBar)
	defer cancel()
	for rack := s.service.rack; ctx.Err() == nil; {
		changed := rack.Changed()
		if _, ok := rack.Tree().Find(s.address.Home); ok {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (s *session) open() (err error) {
	p := &s.program
	v := Visit{User: p.User, Ticket: p.Ticket, Graph: p.Graph, Inputs: map[string]graph.Source{}, Outputs: p.Outputs, Select: p.Select, Allotted: p.Allotted, End: s.cancel}
	for slot, layout := range p.Inputs {
		v.Inputs[slot] = stocked{layout: layout}
	}
	if len(p.Packs) > 0 {
		v.Packs = func() ([]wire.Pack, error) { return s.service.fetchPacks(s.ctx, s.address, p) }
	}
	if s.guest, err = s.service.admit(s.ctx, v); err != nil {
		return err
	}
	s.graph, s.grid, s.roomy = s.guest.Graph, &p.Grid, p.Terms.Roomy
	if s.lease, err = s.guest.Engine(s.ctx, min(p.Room, s.service.config.Room), p.outline(s.graph)); err != nil {
		return err
	}
	if s.bin, err = mem.NewBin(s.lease.Spare(), s.service.config.Scratch, s.lease.Meter()); err != nil {
		return err
	}
	s.own, s.heard = s.queueOwn, s.pass
	s.init(p)
	s.gate.start(s.watch)
	return nil
}

// outline returns all the work of a program, only to plan with.
func (p *program) outline(g *graph.Graph) Work {
	w := Work{Graph: g, Inputs: cut.Shapes(g), Outputs: map[string]graph.Writer{}, Select: p.Select, Boxes: map[string][]stream.Box{}}
	for _, slot := range p.Outputs {
		w.Outputs[slot] = nil
	}
	for _, o := range p.Grid.Outputs {
		w.Boxes[o.Slot] = o.Boxes
	}
	return w
}

func (s *Service) serveOrder(ctx context.Context, r *reply, o order) error {
	return s.attend(ctx, r, o.address, func(ctx context.Context, s *session) error {
		if err := s.check(o); err != nil {
			return err
		}
		a := &asking{left: deal.Spans{o.Units}, news: make(chan struct{}, 1)}
		s.do(func() {
			s.follow(o)
			s.asked = append(s.asked, a)
			s.board.Add(o.Units)
		})
		defer s.do(func() { s.withdraw(a) })
		for {
			select {
			case <-a.news:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			s.mu.Lock()
			events, done := a.events, len(a.left) == 0
			a.events = nil
			s.mu.Unlock()
			for _, e := range events {
				if err := send(r, e); err != nil || e.Last {
					return err
				}
			}
			if done {
				return nil
			} else if err := r.flush(); err != nil {
				return err
			}
		}
	})
}

func (s *session) check(o order) error {
	if o.Units.Lo < 0 || o.Units.Empty() || o.Units.Hi > s.grid.Units() {
		return wire.Errorf(wire.ErrUsage, "the job has no units %v", stream.Box{o.Units})
	}
	return nil
}

// follow takes in what an order says of the job as a whole.
func (s *session) follow(o order) {
	if len(o.Ends.Inputs) > len(s.ends.Inputs) || len(o.Ends.Outputs) > len(s.ends.Outputs) {
		s.ends = o.Ends
	}
	if len(o.Shun) > len(s.shun) {
		s.shun, s.offered = o.Shun, time.Time{}
	}
	s.board.Beat, s.delivered = o.Beat, max(s.delivered, o.Delivered)
	maps.DeleteFunc(s.results, func(_ int, p *piece) bool {
		if p.units.Hi <= s.delivered { // another node was quicker
			p.block.Free()
		}
		return p.units.Hi <= s.delivered
	})
}

// withdraw ends an order, and the work that no other needs.
func (s *session) withdraw(a *asking) {
	s.asked = slices.DeleteFunc(s.asked, func(other *asking) bool { return other == a })
	for _, other := range s.asked {
		for _, units := range other.left {
			a.left.Remove(units)
		}
	}
	for _, units := range a.left {
		s.board.Drop(units)
	}
}

// pass sends a result up with the orders that it answers, a failure with all, and other news with one.
func (s *session) pass(e event) {
	e.Rate = s.board.Rate()
	for _, a := range s.asked {
		if len(a.left) == 0 || e.Result != nil && a.left.Remove(e.Result.Units) == 0 {
			continue
		}
		a.events = append(a.events, e)
		select {
		case a.news <- struct{}{}:
		default:
		}
		if e.Result == nil && !e.Last {
			return
		}
	}
}

// queuePiece queues units, and returns what counts their transfers. The caller holds the lock.
func (s *session) queuePiece(units stream.Span) (*piece, *haul) {
	p, h := s.newPiece(units), &haul{}
	p.inputs = func(ctx context.Context, boxes map[string][]stream.Box) (map[string]graph.Source, func(), error) {
		return s.gather(ctx, boxes, p.ends.Inputs, h)
	}
	return s.queue(p), h
}

// startAccount gives a haul a trace, if the job has one, and returns what ends its account.
func (s *session) startAccount(h *haul) (end func(report json.RawMessage) account) {
	var text bytes.Buffer
	age := time.Since(s.epoch)
	if s.program.Trace {
		h.trace = monitor.NewTrace(&text)
	}
	return func(report json.RawMessage) account {
		a := account{InputBytes: h.bytes, Damaged: h.damaged, Report: report}
		if h.trace != nil {
			_ = h.trace.Close() // a buffer takes everything
			a.Trace, a.TraceAge = text.Bytes(), age
		}
		return a
	}
}

func (s *session) queueOwn(units stream.Span) func(context.Context) {
	p, h := s.queuePiece(units)
	return func(ctx context.Context) {
		end := s.startAccount(h)
		p.trace = h.trace
		if err := s.run(ctx, p); err != nil {
			if ctx.Err() == nil {
				s.do(func() {
					s.board.Drop(stream.Span{Hi: stream.Open})
					s.pass(event{Last: true, Fault: wire.Portable(err).Text, Wrong: p.wrong})
				})
			}
			return
		}
		r := &result{Units: units, Holder: s.board.Self, Sum: xxh3.Hash(p.block.Bytes), Seconds: p.seconds, Account: end(p.report)}
		if r.Sample, r.SampleSum = units.Lo+random.N(units.Len()), r.Sum; units.Len() > 1 {
			r.SampleSum = s.sumOf(p, r.Sample)
		}
		if len(p.block.Bytes) <= inlineBytes {
			r.Data = slices.Clone(p.block.Bytes)
			p.block.Free()
		}
		s.do(func() {
			s.made++
			if r.Name = (resultName{s.address.Job, s.id, s.made}); len(p.block.Bytes) > inlineBytes {
				s.results[s.made] = p
			}
			s.finished(p)
			s.pass(event{Result: r})
		})
	}
}

func (s *Service) serveResult(ctx context.Context, r *reply, name resultName) error {
	lost := wire.Errorf(wire.ErrMissing, "it no longer has a result that it made")
	s.mu.Lock()
	n := s.sessions[name.Job]
	s.mu.Unlock()
	if n == nil || n.id != name.Session {
		return lost
	}
	return n.serve(ctx, r, func(_ context.Context, s *session) error {
		s.mu.Lock()
		p := s.results[name.Number]
		delete(s.results, name.Number)
		s.mu.Unlock()
		if p == nil {
			return lost
		}
		defer p.block.Free()
		r.w.Header().Set("Content-Length", strconv.Itoa(len(p.block.Bytes)))
		_, err := r.Write(p.block.Bytes)
		return err
	})
}

func (s *Service) serveCheck(ctx context.Context, r *reply, o order) error {
	return s.attend(ctx, r, o.address, func(ctx context.Context, s *session) error {
		if err := s.check(o); err != nil {
			return err
		}
		var p *piece
		s.do(func() {
			s.follow(o)
			p, _ = s.queuePiece(o.Units)
		})
		sum, err := s.sample(ctx, p)
		if err != nil {
			return err
		}
		return send(r, sum)
	})
}
