// Package cut decides how a job can be split among nodes: which part of its graph
// goes to them, and along which dimension. It judges each way by tracing pieces
// back through the access patterns, so it needs no rule for any task.
//
// It is pure: it reads no data and runs nothing. A Cut does not change once it is made.
package cut

import (
	"errors"
	"maps"
	"math"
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

// grids returns the ways to cut the outputs of a section, in order of preference.
func (job Job) grids(c *Cut) (grids []Grid) {
	along := Grid{Bands: 1}
	var bytes float64 // for each position of a source
	for _, slot := range c.Section.Outputs {
		o := Output{Slot: slot.Name, Members: slot.Layout().Members, Boxes: c.Survey.Outputs[slot.Name], Pace: c.Survey.Rates[slot.Name]}
		for i, box := range o.Boxes {
			bytes += float64(box[:len(box)-1].Volume()*o.Members[i].Type.Elem.Size()) * o.Pace
		}
		along.Outputs = append(along.Outputs, o)
	}
	grain := 1.0
	if !job.hasFrames() {
		grain = math.Ceil(rowBytes / max(bytes, 1))
		if work := c.Survey.Work / float64(outer(along.Outputs[0].Boxes[0]).Len()); work > bytes {
			grain = min(grain, math.Ceil(leastWork/100/work)) // a row may sum up a great deal
		}
	}
	if !along.pace(grain) {
		return nil
	}
	across := along
	if across.Outputs = slices.Clone(along.Outputs); !job.Realtime {
		across.Rounds = 1
	}
	if job.Realtime || along.Rounds != stream.Open && !job.fed() {
		dims := along.Outputs[0].Members[0].Type.Dims
		for _, dim := range slices.Backward(dims[:len(dims)-1]) {
			if across.band(dim.Name) {
				grids = append(grids, across)
			}
		}
	}
	if job.Realtime {
		return append(grids, along)
	}
	return append([]Grid{along}, grids...)
}

// hasFrames reports whether an input has frames, each of which is worth a unit.
func (job Job) hasFrames() bool {
	return slices.ContainsFunc(job.Graph.Inputs, func(s graph.Slot) bool { return len(s.Streams[0].Type().Dims) > 2 })
}

// pace sets the rounds and each output's pace, which starts as its rate. A round is
// grain positions of a source. It fails if only some outputs have an end.
func (g *Grid) pace(grain float64) bool {
	open, longest := 0, 1.0
	for _, o := range g.Outputs {
		all := outer(o.Boxes[0])
		if all.Hi == stream.Open {
			open++
		}
		if all.Len() > 1 { // a round holds a whole position of each, such as a total over many frames
			grain, longest = max(grain, 1/o.Pace), max(longest, float64(all.Len())/o.Pace)
		}
	}
	if g.Rounds = int(math.Ceil(longest/grain - 1e-6)); open > 0 {
		g.Rounds = stream.Open
	}
	for i := range g.Outputs {
		if o := &g.Outputs[i]; open > 0 {
			o.Pace = max(o.Pace*grain, 1)
		} else {
			o.Pace = float64(outer(o.Boxes[0]).Len()) / float64(g.Rounds)
		}
	}
	return open == 0 || open == len(g.Outputs)
}

// band cuts each round along a dimension, and reports whether that gives several units.
func (g *Grid) band(dim string) bool {
	g.Dim, g.Bands = dim, mostBands
	for _, o := range g.Outputs {
		for i, m := range o.Members {
			if d := m.Type.Dim(dim); d >= 0 && d < len(m.Type.Dims)-1 {
				g.Bands = min(g.Bands, o.Boxes[i][d].Len())
			}
		}
	}
	return g.Bands > 1
}

// judge sets the terms and the yield of a cut, and reports whether it can work.
func (job Job) judge(c *Cut) bool {
	g := &c.Grid
	sample := stream.Span{Hi: min(g.Units(), horizon)}
	if g.Dim != "" {
		sample, c.Terms.Round = g.Round(min(g.Rounds, horizon)/2*g.Bands), g.Bands
	} else if g.Rounds != stream.Open {
		sample.Hi = g.Rounds
	}
	n := float64(sample.Len())
	all, allBytes := c.cost(sample)
	middle, oneBytes := c.cost(stream.Span{Lo: sample.Lo + sample.Len()/2, Hi: sample.Lo + sample.Len()/2 + 1})
	last, _ := c.cost(stream.Span{Lo: sample.Hi - 1, Hi: sample.Hi})
	one := max(middle, last)
	each := (all - one) / (n - 1)
	if n < 2 || !(each > 0) || one > 1e15 || g.Dim != "" && g.Bytes(g.Boxes(sample, nil)) > 4*job.Room {
		return false
	}
	c.Terms.Overlap, c.Terms.Bytes = max(one/each-1, 0), allBytes/n
	// A table that every piece reads is sent once, so it is no margin.
	_, twoBytes := c.cost(stream.Span{Lo: sample.Lo + sample.Len()/2 - 1, Hi: sample.Lo + sample.Len()/2 + 1})
	if margin := 2*oneBytes - twoBytes; margin < allBytes/4 {
		c.Terms.Margin = max(margin, 0)
	}
	c.Terms.Most = int(min(max(float64(job.Room)/pieces/c.Terms.Bytes, 1), n))
	c.Terms.First = int(min(max(leastWork/each, 1), max(n/16, 1), float64(c.Terms.Most)))
	if job.Always {
		c.Terms.First = 1
	}
	size := min(float64(c.Terms.Most), max(n/4, 1))
	c.yield = size / (size + c.Terms.Overlap) * job.share(c)
	return true
}

// cost returns the samples that some units touch, and the bytes that they read and write.
func (c *Cut) cost(units stream.Span) (work, bytes float64) {
	s, err := Trace(c.Section, Shapes(c.Section), c.Grid.Boxes(units, nil))
	if err != nil {
		return math.Inf(1), 0
	}
	bytes = Bytes(c.Section, s)
	return s.Work + bytes, bytes
}

// share returns the part of the job's work that is in the section.
func (job Job) share(c *Cut) float64 {
	if c.Tail == nil {
		return 1
	}
	inputs := Shapes(c.Tail)
	section := c.Survey
	if c.Grid.Rounds == stream.Open { // both are judged on streams that end
		var err error
		if section, err = Trace(c.Section, Shapes(c.Section), c.Grid.Boxes(stream.Span{Hi: horizon * c.Grid.Bands}, nil)); err != nil {
			return 0
		}
		for slot, source := range inputs {
			end := horizon
			if boxes := section.Outputs[slot]; boxes != nil {
				end = outer(boxes[0]).Hi
			}
			if l := source.Layout(); l.Members[0].Type.Outer().Size == stream.Open {
				inputs[slot] = Ended{layoutOnly{layout: l}, end}
			}
		}
	}
	tail, err := Survey(c.Tail, inputs, job.Outputs, job.Select)
	if err != nil || tail.Work > 1e18 {
		return leastYield * 2 // it cannot be judged, and is seldom much
	}
	return section.Work / (section.Work + tail.Work)
}

// An Ended is a reader of open length that is known to have so many positions.
type Ended struct {
	graph.Reader
	Length int
}

// End implements plan.Ended.
func (e Ended) End() int { return e.Length }
