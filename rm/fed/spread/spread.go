// Package spread runs one job on the nodes of a rack. docs/spreading.md is the manual.
//
// The node that was given the job is its home. It cuts the job with package cut,
// and deals pieces down the tree with package deal. A piece is a graph and a box,
// which a node runs through its own engine. It fetches the inputs from their holder,
// and keeps the result until home fetches that, to write the outputs in order.
// Whatever is lost, late or damaged is demanded again, so only home's own errors
// fail a job.
//
// A Service is safe for concurrent use. Nothing that one job has sent to a node
// can be reached through another, but for the same user's packs.
package spread

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

// The defaults of a Config.
const (
	DefaultPiece   = 2 * time.Second
	DefaultRecheck = 32
	DefaultRoom    = 256 << 20
)

// realtimePiece is the most seconds that a piece of a real-time job should take.
const realtimePiece = 0.02

// A Config says how a node spreads its own jobs. Each zero value stands for the default.
type Config struct {
	// Always has jobs spread whether or not that gains.
	Always bool
	// Piece is the longest that a piece should take.
	Piece time.Duration
	// Recheck has one in so many of a node's pieces sampled and computed again.
	Recheck int
	// Room is the most bytes that a job keeps in memory for inputs and results of pieces.
	Room int
	// Scratch is the folder for what does not fit there.
	Scratch string
}

// Work is a graph with its data, as the engine takes it.
type Work struct {
	Graph    *graph.Graph
	Inputs   map[string]graph.Source
	Outputs  map[string]graph.Writer
	Select   graph.Selection
	Boxes    map[string][]stream.Box
	Progress func(monitor.Progress)
	// Timed says that the job's deadlines, if it has any, are this work's.
	Timed bool
}

// An Engine waits for a job's place on this node: a track for each of some works,
// and up to spare bytes besides.
type Engine func(ctx context.Context, spare int, works ...Work) (Lease, error)

// A Lease is such a place.
type Lease interface {
	// Spare returns the bytes that were granted besides.
	Spare() int
	// First returns the bytes of the first track.
	First() int
	// Meter returns the mem.Meter for what goes to the scratch folder instead.
	Meter() func(bytes int) error
	// Run takes one work at a time on each track. later is how long the track will be
	// busy afterwards. The report adds up the track's runs, and holds until its next.
	Run(ctx context.Context, track int, w Work, later time.Duration, trace *monitor.Trace) (*monitor.Report, error)
	Close() error
}

// A Job is work that this node has been given.
type Job struct {
	Work
	Engine Engine
	// Here runs all of it on this node, as if there were no rack.
	Here func() (*monitor.Report, error)
	// Trace, if set, takes the spans of all nodes. It is called once, unless Here is.
	Trace    func() *monitor.Trace
	Realtime bool
	// Budget, if positive, is the most memory that it may have on a node.
	Budget int
	// Quota, if positive, is the most that it may have on all nodes, together with its
	// user's other work on this one. Held then returns what the user has on this one,
	// and Promise is told what other nodes may take, unless Here is called.
	Quota   int
	Held    func() int
	Promise func(bytes int)
	// Settings names all besides its graph that its speed depends on.
	Settings string
	// Stay, if set, says why the job must not leave this node.
	Stay string

	// Fault is told of each that another node has. It must not block.
	Fault func(node, text string)
	// View, if set, is shown where back-off holds the dealing of pieces.
	View *monitor.View

	// User and Ticket tell other nodes whose job it is, and what that may do.
	User   string
	Ticket json.RawMessage
	// Packs returns the kernel packs that the graph needs.
	Packs func() ([]wire.Pack, error)
	// Stored lists the inputs that other nodes open for themselves, and Holders the
	// nodes that have all of those.
	Stored, Holders []string
}

// A Visit is another node's job, as it asks to run here.
type Visit struct {
	User    string
	Ticket  json.RawMessage
	Graph   json.RawMessage
	Inputs  map[string]graph.Source // only to plan with
	Outputs []string
	Select  graph.Selection
	// Allotted, if positive, is the most memory that it may have here.
	Allotted int
	// Packs fetches the job's kernel packs. It is nil if there are none.
	Packs func() ([]wire.Pack, error)
	// End stops the job's work here, as when a tag is revoked.
	End context.CancelCauseFunc
}

// A Guest is a visit that has been let in.
type Guest struct {
	Graph  *graph.Graph
	Engine Engine
	// Stored holds the inputs that the node has opened for itself.
	Stored map[string]graph.Source
	// Close is set even if the visit is refused.
	Close func()
}

// A Service spreads a node's jobs, and works for those of other nodes.
type Service struct {
	rack   fed.Rack
	config Config
	life   context.Context
	admit  func(context.Context, Visit) (Guest, error)
	// guests lets sessions start, until the service closes.
	guests gate

	mu       sync.Mutex
	homes    map[string]*origin
	sessions map[string]*session
	orders   int // being answered
	links    map[string]*link
	speeds   map[string]float64 // of a lane of each node, where this one's is 1
	paces    map[uint64]float64 // by kind of job
	packs    []keptPack
}

// New serves a rack until life ends, after which the caller calls Close. admit
// judges each job of another node by this one's configuration.
func New(life context.Context, r fed.Rack, c Config, admit func(context.Context, Visit) (Guest, error)) *Service {
	c.Piece, c.Recheck, c.Room = cmp.Or(c.Piece, DefaultPiece), cmp.Or(c.Recheck, DefaultRecheck), cmp.Or(c.Room, DefaultRoom)
	s := &Service{
		rack: r, config: c, life: life, admit: admit,
		homes: map[string]*origin{}, sessions: map[string]*session{}, links: map[string]*link{}, speeds: map[string]float64{},
		paces: map[uint64]float64{},
	}
	followPath.serve(s, s.serveFollow)
	readPath.serve(s, s.serveRead)
	packPath.serve(s, s.servePack)
	probePath.serve(s, serveProbe)
	orderPath.serve(s, s.serveOrder)
	resultPath.serve(s, s.serveResult)
	checkPath.serve(s, s.serveCheck)
	wholePath.serve(s, s.serveWhole)
	return s
}

// Close waits until all that other nodes' jobs held here is freed.
func (s *Service) Close() { s.guests.close() }

// Empty waits until the node has no pieces of other nodes' jobs under way.
func (s *Service) Empty(ctx context.Context) error {
	for ticks := time.Tick(tick); ; {
		s.mu.Lock()
		orders := s.orders
		s.mu.Unlock()
		if orders == 0 {
			return nil
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A staying error says why a job runs on its home alone, before any of it has run.
type staying struct{ why string }

func (s staying) Error() string { return s.why }

// Run computes a job's outputs, on as many nodes as gain.
func (s *Service) Run(ctx context.Context, job Job) (*monitor.Report, error) {
	report, err := s.spread(ctx, job)
	stay, ok := errors.AsType[staying](err)
	if !ok {
		return report, err
	}
	if report, err = job.Here(); report != nil {
		report.Rack = &monitor.RackReport{Why: stay.why}
		s.describe(report.Rack.Node(s.rack.Self()), report)
	}
	return report, err
}

func (s *Service) spread(ctx context.Context, job Job) (*monitor.Report, error) {
	piped := false
	for _, source := range job.Inputs {
		if _, sparse := source.(graph.Sparse); sparse {
			job.Stay = "an input is sparse"
		}
		piped = piped || isFeed(source)
	}
	// A file can be split later, when a node joins, at no cost until then.
	if len(s.rack.Tree()) < 2 && (piped || job.Realtime) {
		job.Stay = "there is no other node"
	}
	if job.Stay != "" {
		return nil, staying{job.Stay}
	}
	room := s.config.Room
	if job.Budget > 0 {
		room = min(room, job.Budget/4)
	}
	if job.Quota > 0 {
		room = min(room, job.Quota/4/min(max(len(s.rack.Tree()), 1), mostRooms))
	}
	c, err := cut.Choose(cut.Job{
		Graph: job.Graph, Inputs: job.Inputs, Outputs: slices.Collect(maps.Keys(job.Outputs)), Select: job.Select,
		Room: room, Realtime: job.Realtime, Always: s.config.Always,
	})
	switch {
	case errors.Is(err, cut.ErrSerial) && !piped && !job.Realtime && len(s.rack.Tree()) > 1:
		return s.runSerial(ctx, job)
	case err != nil: // the engine says what is wrong, if anything is
		return nil, staying{err.Error()}
	}
	if c.Terms.Longest, c.Terms.Always = s.config.Piece.Seconds(), s.config.Always; job.Realtime {
		c.Terms.Longest = min(c.Terms.Longest, realtimePiece)
	}
	return s.runCut(ctx, job, c, room)
}

// lease takes a job's place on its home. If the parts do not fit there, the whole may.
func (job Job) lease(ctx context.Context, spare int, works ...Work) (Lease, error) {
	l, err := job.Engine(ctx, spare, works...)
	if errors.Is(err, plan.ErrUsage) {
		return nil, staying{"its parts do not fit its memory"}
	}
	return l, err
}

func isFeed(source graph.Source) bool {
	_, reader := source.(graph.Reader)
	return !reader
}

// describe fills in a node's entry from the report of what its engine did.
func (s *Service) describe(n *monitor.NodeReport, r *monitor.Report) {
	more := &monitor.NodeReport{}
	if m, ok := s.rack.Tree().Find(n.ID); ok {
		more.Address = m.Address
	}
	for _, d := range r.Devices {
		own := *d // adding up reports changes them
		if d.Board != nil {
			own.Board = new(*d.Board)
		}
		more.Devices, more.BusySeconds = append(more.Devices, &own), more.BusySeconds+d.BusySeconds
	}
	n.Add(more)
}

// A gate counts those who use something, so that it is freed only after them.
type gate struct {
	mu     sync.Mutex
	closed bool
	users  sync.WaitGroup
}

// enter reports whether the gate is open. If so, the caller calls leave.
func (g *gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.users.Add(1)
	}
	return !g.closed
}

func (g *gate) leave() { g.users.Done() }

// start runs a function as a user, unless the gate is closed.
func (g *gate) start(do func()) {
	if g.enter() {
		go func() {
			defer g.leave()
			do()
		}()
	}
}

func (g *gate) close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.users.Wait()
}
