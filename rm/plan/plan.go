// Package plan turns a graph into stages, and cuts each stage into a grid of
// cells, the unit of readiness, and into tiles, the unit of work on a device.
// It also lowers a tile to device operations. It runs nothing and owns no memory.
//
// A Plan does not change once it is built, and is safe for concurrent use.
package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A Role says what a step does. Reading and writing are steps like any other,
// so that one mechanism schedules them all.
type Role uint8

// The roles. Those from Write on are sinks, where demand starts.
const (
	Compute Role = iota // applies a task
	Read                // reads one member of a graph.Reader
	Feed                // reads every member of a graph.Feed
	Write               // delivers an output
	Join                // takes the pieces of a variable-rate output, for a feed to give out
	Hold                // draws a stream, in order, into host memory
)

// A Step makes streams from streams.
type Step struct {
	ID   int // index in Plan.Steps
	Role Role
	Name string
	At   string // file and line
	// Call gives the patterns. Only for Compute does it have a task.
	Call *task.Call
	In   []*Input
	Out  []*Stream
	// Slot and Member say what a step reads or writes, if it does.
	Slot   string
	Member int
	// Demand holds every application that the outputs depend on.
	Demand stream.Box
	// Stage is the stage that this step is the root of. It is nil if the step is
	// fused into the stages that read it, or if nothing demands it.
	Stage *Stage
	// Join is the sink that supplies a feed of variable-rate pieces, or the
	// feed whose length a step follows.
	Join *Step

	loop   *loop
	after  []*Stream
	phase  int
	sparse bool
	ends   Ended // the reader of a Read, if it is one
	// rate is its outermost applications for each outermost sample of a source.
	rate float64
	// Joined says that it depends in any way on the pieces of a variable rate.
	Joined bool
	// paced says that it is a source over time, or moves along with one.
	paced bool
}

// An Input is an edge from a stream to a step.
type Input struct {
	Stream  *Stream
	Pattern stream.Pattern
	// Feedback says that the edge reads a stream that is made later in the
	// order of steps. like is the earlier stream that gives it a length.
	Feedback bool
	like     *Stream
}

// A Stream is one output of a step.
type Stream struct {
	ID      int // index in Plan.Streams
	Type    stream.Type
	From    *Step
	Pattern stream.Pattern // how From writes it
	// Precious says that its cells cannot be made again, because they come from
	// a feed or carry a loop.
	Precious bool

	readers   []reader
	hold      *Step
	cellBytes int
}

type reader struct {
	step  *Step
	input *Input
}

// Used reports whether any step that runs reads the stream.
func (s *Stream) Used() bool { return len(s.readers) > 0 }

// Applications sets dst to the applications of From that write box.
func (s *Stream) Applications(dst, box stream.Box) stream.Box {
	for d := range s.Pattern.Axes {
		if a := &s.Pattern.Axes[d]; a.Block.Num != 0 {
			dst[a.Order] = box[d].Blocks(a.Extent)
		}
	}
	return dst
}

// outerBlock returns the outermost samples that one application writes.
func (s *Stream) outerBlock() int { return s.Pattern.Axes[len(s.Pattern.Axes)-1].Extent }

// A Plan is a graph made ready to run.
type Plan struct {
	// Steps and Stages come after those that they read, feedback aside.
	Steps   []*Step
	Streams []*Stream
	Stages  []*Stage
	Sinks   []*Stage
	// Layouts describe what is selected of each output.
	Layouts map[string]stream.Layout

	// CPU is how stages run on the host's cores.
	CPU *Fit
	// Least is the smallest budget with which the graph runs. Pool is what
	// the budget leaves for cells, after scratch.
	Least, Pool int
	// Ahead is how many cells a sink may have under way on the CPU alone.
	Ahead int
	// Pace is about how many bytes of cells one cell of a sink brings in.
	Pace int

	sizes  Sizes
	budget int
}

// OverAtOnce reports whether the CPU can do all the work, and delivers it in one
// cell of each sink.
func (p *Plan) OverAtOnce() bool {
	return !slices.ContainsFunc(p.Stages, func(s *Stage) bool {
		return p.CPU.Routes[s.ID].Refused != nil || s.Root.Role >= Write && !s.Box(make(stream.Box, len(s.Cell)), 1).Empty()
	})
}

// A Request is what a plan is made for.
type Request struct {
	Graph   *graph.Graph
	Inputs  map[string]graph.Source
	Outputs map[string]graph.Writer
	Select  graph.Selection
	// Boxes, if it lists an output, stands in for Select with a box of each member.
	Boxes   map[string][]stream.Box
	Threads int
	Budget  int // bytes of host memory
	Sizes   Sizes
	// Ahead, if set, asks that a sink may have at least so many cells under way.
	Ahead int
	// FindLeast makes Plan.Least exact even when the budget is ample.
	FindLeast bool
	// Apart, if set, picks the calls that a board is to run, which nothing is fused with.
	Apart func(*task.Call) bool
}

// ErrUsage matches every UsageError.
var ErrUsage = errors.New("wrong usage")

// A UsageError is a request that cannot be met as it stands.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Is makes the error match ErrUsage.
func (UsageError) Is(target error) bool { return target == ErrUsage }

func usage(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

// EmptyOutput returns the error for an output that ends before what is selected of it.
func EmptyOutput(slot string, frames int) error {
	return usage("output %q would be empty: it ends after %d frames", slot, frames)
}

// Build plans a request.
func Build(r Request) (*Plan, error) {
	p, err := outline(r)
	if err != nil {
		return nil, err
	}
	p.fuse(r.Apart)
	return p, p.fitBudget(r)
}

// outline returns a plan with steps and their demands, but no stages.
func outline(r Request) (*Plan, error) {
	p := &Plan{Layouts: map[string]stream.Layout{}}
	if err := p.addSteps(r); err != nil {
		return nil, err
	}
	if err := p.findLoops(); err != nil {
		return nil, err
	}
	if err := p.findPhases(); err != nil {
		return nil, err
	}
	return p, p.findDemand()
}
