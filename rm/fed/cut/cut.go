// Package cut decides how a job can be split among nodes: which part of its graph
// goes to them, and along which dimension. It judges each way by tracing pieces
// back through the access patterns, so it needs no rule for any task.
//
// It is pure: it reads no data and runs nothing. A Cut does not change once it is made.
package cut

import (
	"errors"
	"maps"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed/deal"
	"github.com/accelnode/accelnode/rm/plan"
)

const (
	// leastWork is the samples that a job touches before other nodes can help. It is
	// also what the piece that measures a job touches.
	leastWork = 1e8
	// horizon is how many rounds stand for an open length.
	horizon = 4096
	// mostBands is the finest cut of an inner dimension.
	mostBands = 32
	// rowBytes is the least that a round holds of an array of one or two dimensions.
	rowBytes = 4 << 10
	// pieces is how many pieces' inputs and outputs a node has room for.
	pieces = 3
	// leastYield is the least part of a job's work that a cut must hand out, net of what it repeats.
	leastYield = 0.4
)

// Why a job is not split.
var (
	ErrSmall  = errors.New("it is too small to gain")
	ErrSerial = errors.New("its parts depend on each other too much")
)

// A Job is what is to be split.
type Job struct {
	Graph   *graph.Graph
	Inputs  map[string]graph.Source
	Outputs []string
	Select  graph.Selection
	// Room is the bytes that a node has for the inputs and outputs of pieces.
	Room int
	// Realtime asks for each frame to be shared, so that it is done sooner.
	Realtime bool
	// Always asks for a cut however small the job is.
	Always bool
}

// A Cut is a way to split a job.
type Cut struct {
	// Section is the graph that nodes compute pieces of, and Grid cuts its outputs.
	Section *graph.Graph
	Grid    Grid
	Terms   deal.Terms
	// Work is the samples that one more unit of a piece touches.
	Work float64
	// Survey is that of all of the section, with its inputs taken as readers.
	Survey *plan.Survey
	// Tail, unless it is nil, is the serial rest of the job. It has the job's outputs,
	// and takes those of the section as feeds, under the same names.
	Tail *graph.Graph
	// TailInputs lists the job's inputs that the tail reads.
	TailInputs []string

	yield float64
}

// Choose returns the best way to split a job. Time comes before space, unless the
// job is real-time.
func Choose(job Job) (*Cut, error) {
	whole, err := Survey(job.Graph, job.Inputs, job.Outputs, job.Select)
	if err != nil {
		return nil, err
	}
	if whole.Work < leastWork && !job.Always {
		return nil, ErrSmall
	}
	var best *Cut
	for _, c := range job.sections(whole) {
		for _, grid := range job.grids(c) {
			way := *c
			way.Grid = grid
			// A later way must be clearly better.
			if job.judge(&way) && way.yield >= leastYield && (best == nil || way.yield > 1.25*best.yield) {
				best = &way
			}
			if best != nil && (best.yield > 0.8 || job.Realtime && best.Grid.Dim != "") {
				return best, nil
			}
		}
	}
	if best == nil {
		return nil, ErrSerial
	}
	return best, nil
}

// A layoutOnly stands for an input as a reader, to plan with.
type layoutOnly struct {
	graph.Reader
	layout stream.Layout
}

func (l layoutOnly) Layout() stream.Layout { return l.layout }

// Shapes returns a reader that cannot be read for each input of a graph, to plan with.
func Shapes(g *graph.Graph) map[string]graph.Source {
	inputs := map[string]graph.Source{}
	for _, slot := range g.Inputs {
		inputs[slot.Name] = layoutOnly{layout: slot.Layout()}
	}
	return inputs
}

func survey(g *graph.Graph, inputs map[string]graph.Source, outputs []string, selection graph.Selection, boxes map[string][]stream.Box) (*plan.Survey, error) {
	r := plan.Request{Graph: g, Inputs: inputs, Outputs: map[string]graph.Writer{}, Select: selection, Boxes: boxes}
	for _, slot := range outputs {
		r.Outputs[slot] = nil
	}
	return r.Survey()
}

// Survey returns what a selection of some outputs depends on.
func Survey(g *graph.Graph, inputs map[string]graph.Source, outputs []string, selection graph.Selection) (*plan.Survey, error) {
	return survey(g, inputs, outputs, selection, nil)
}

// Bytes returns what a survey of a graph reads and writes.
func Bytes(g *graph.Graph, s *plan.Survey) (bytes float64) {
	count := func(slots []graph.Slot, boxes map[string][]stream.Box) {
		for _, slot := range slots {
			for i, box := range boxes[slot.Name] {
				size := float64(slot.Streams[i].Type().Elem.Size())
				for _, span := range box {
					size *= float64(span.Len())
				}
				bytes += size
			}
		}
	}
	count(g.Inputs, s.Inputs)
	count(g.Outputs, s.Outputs)
	return bytes
}

// Trace returns what some boxes of a graph's outputs depend on.
func Trace(g *graph.Graph, inputs map[string]graph.Source, boxes map[string][]stream.Box) (*plan.Survey, error) {
	return survey(g, inputs, slices.Collect(maps.Keys(boxes)), nil, boxes)
}

func (job Job) fed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(job.Inputs)), func(s graph.Source) bool {
		_, reader := s.(graph.Reader)
		return !reader
	})
}

// sections returns the cuts, without grids, whose section is the whole graph or all
// that comes before its serial nodes.
func (job Job) sections(whole *plan.Survey) (cuts []*Cut) {
	asked := slices.DeleteFunc(slices.Clone(job.Graph.Outputs), func(s graph.Slot) bool { return !slices.Contains(job.Outputs, s.Name) })
	// The engine keeps the deadlines, so a real-time job always has a tail.
	if !whole.Joined && (!whole.Held || !job.fed()) && !job.Realtime {
		if c := section(job.Graph, asked, whole.Outputs); c != nil {
			cuts = append(cuts, c)
		}
	}
	// Streams that move together are split together.
	groups := map[stream.Dim][]graph.Stream{}
	var order []stream.Dim
	for _, s := range frontier(job.Graph, asked) {
		key := stream.Dim{Name: s.Type().Outer().Name, Size: s.Type().Outer().Size / stream.Open}
		if groups[key] = append(groups[key], s); len(groups[key]) == 1 {
			order = append(order, key)
		}
	}
	for _, key := range order {
		for _, seams := range slices.CompactFunc([][]graph.Stream{groups[key], finer(groups[key])}, slices.Equal) {
			if c := job.before(asked, seams); c != nil {
				cuts = append(cuts, c)
			}
		}
	}
	return cuts
}

func section(g *graph.Graph, outputs []graph.Slot, boxes map[string][]stream.Box) *Cut {
	c := &Cut{}
	var err error
	if c.Section, err = part(g, outputs, nil); err == nil {
		c.Survey, err = Trace(c.Section, Shapes(c.Section), boxes)
	}
	if err != nil {
		return nil
	}
	return c
}

// A feedOnly stands for an input as a feed, to plan with.
type feedOnly struct {
	graph.Feed
	layout stream.Layout
}

func (f feedOnly) Layout() stream.Layout { return f.layout }

// FeedShape returns a feed that cannot be read, to plan with.
func FeedShape(l stream.Layout) graph.Source { return feedOnly{layout: l} }

// before returns the cut whose section makes some streams for a tail, or nil if there is none.
func (job Job) before(asked []graph.Slot, seams []graph.Stream) *Cut {
	tail, err := part(job.Graph, asked, seams)
	if err != nil {
		return nil
	}
	wants, err := Survey(tail, Shapes(tail), job.Outputs, job.Select)
	if err != nil {
		return nil
	}
	var slots []graph.Slot
	boxes, feeds := map[string][]stream.Box{}, maps.Clone(job.Inputs)
	if feeds == nil {
		feeds = map[string]graph.Source{}
	}
	for i, s := range seams {
		want := wants.Inputs[seam(i)]
		if want == nil || want[0].Empty() {
			return job.before(asked, slices.Delete(slices.Clone(seams), i, i+1))
		}
		// A feed must tell truly where it ends, and reads past that fold back.
		if box := want[0]; s.Type().Outer().Size == stream.Open {
			box[len(box)-1] = stream.Span{Hi: stream.Open}
		}
		slots = append(slots, graph.Slot{Name: seam(i), Bundle: graph.Single(s)})
		boxes[seam(i)], feeds[seam(i)] = want, FeedShape(graph.Single(s).Layout())
	}
	if _, err := Survey(tail, feeds, job.Outputs, job.Select); err != nil || len(slots) == 0 {
		return nil
	}
	c := section(job.Graph, slots, boxes)
	if c == nil || job.Realtime && slices.ContainsFunc(slots, func(s graph.Slot) bool { return c.Survey.Rates[s.Name] != 1 }) {
		return nil // deadlines count in positions of the source
	}
	c.Tail = tail
	for slot := range job.Inputs {
		if wants.Inputs[slot] != nil {
			c.TailInputs = append(c.TailInputs, slot)
		}
	}
	return c
}

// An Ended is a reader of open length that is known to have so many positions.
type Ended struct {
	graph.Reader
	Length int
}

// End implements plan.Ended.
func (e Ended) End() int { return e.Length }
