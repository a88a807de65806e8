package spread

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
)

// A runner computes a job's pieces on this node, one at a time and in the order in
// which they were queued. One more may get its inputs meanwhile, or two in turn where
// there is room, so that a transfer which is held up does not leave the node idle.
type runner struct {
	graph *graph.Graph
	grid  *cut.Grid
	lease Lease
	bin   *mem.Bin
	roomy bool

	queueing sync.Mutex
	last     turn
}

// A turn is a piece's place in the queue. Its channels close as the next piece may get its
// inputs, as far as memory goes; as it has its own; as it starts to compute; and as it ends.
type turn struct{ room, gathered, started, ended chan struct{} }

// A piece is some units, and all that it takes to compute them.
type piece struct {
	units stream.Span
	ends  ends
	later time.Duration
	trace *monitor.Trace
	// inputs returns the sources for some boxes of the outputs, and what frees them.
	inputs func(ctx context.Context, boxes map[string][]stream.Box) (map[string]graph.Source, func(), error)
	// direct, if set, may return writers that stand in for a block.
	direct func() map[string]graph.Writer

	prior, own turn

	// These are set by run.
	block   *mem.Block
	seconds float64
	report  json.RawMessage
	wrong   bool // a device has been found wrong
}

// queue gives a piece its turn. The caller must run it.
func (r *runner) queue(p *piece) *piece {
	r.queueing.Lock()
	defer r.queueing.Unlock()
	p.prior, p.own = r.last, turn{gathered: make(chan struct{}), started: make(chan struct{}), ended: make(chan struct{})}
	if p.own.room = p.own.started; r.roomy {
		p.own.room = p.prior.started
	}
	r.last = p.own
	return p
}

func await(c chan struct{}) {
	if c != nil {
		<-c
	}
}

// run computes a piece. Unless it fails or is direct, the caller frees its block.
func (r *runner) run(ctx context.Context, p *piece) error {
	defer close(p.own.ended)
	await(p.prior.room)
	await(p.prior.gathered)
	start, boxes := time.Now(), r.grid.Boxes(p.units, p.ends.Outputs)
	inputs, free, err := p.inputs(ctx, boxes)
	fetching := time.Since(start)
	close(p.own.gathered)
	await(p.prior.ended)
	if close(p.own.started); err != nil {
		return err
	}
	defer free()
	start = time.Now()
	if err = r.compute(ctx, p, withEnds(inputs, p.ends.Inputs), boxes); err != nil {
		p.block.Free()
		p.block = nil
	}
	p.seconds = max(time.Since(start), fetching).Seconds()
	return err
}

func (r *runner) compute(ctx context.Context, p *piece, inputs map[string]graph.Source, boxes map[string][]stream.Box) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var writers map[string]graph.Writer
	if p.direct != nil {
		writers = p.direct()
	}
	if writers == nil {
		if p.block, err = r.bin.Take(r.grid.Bytes(boxes)); err != nil {
			return err
		}
		defer p.block.Rest()
		writers = map[string]graph.Writer{}
		for slot, views := range r.grid.Views(boxes, p.block.Bytes) {
			writers[slot] = collector(views)
		}
	}
	if maps.DeleteFunc(writers, func(slot string, _ graph.Writer) bool { return boxes[slot] == nil }); len(writers) == 0 {
		return nil
	}
	report, err := r.lease.Run(ctx, 0, Work{Graph: r.graph, Inputs: inputs, Outputs: writers, Boxes: boxes}, p.later, p.trace)
	p.report, _ = json.Marshal(report) // its numbers are finite
	p.wrong = err != nil && slices.ContainsFunc(report.Devices, func(d *monitor.DeviceReport) bool { return d.Wrong })
	return err
}

// withEnds tells the engine where the readers of open length end.
func withEnds(inputs map[string]graph.Source, lengths cut.Lengths) map[string]graph.Source {
	inputs = maps.Clone(inputs)
	for slot, length := range lengths {
		if reader, ok := inputs[slot].(graph.Reader); ok {
			inputs[slot] = cut.Ended{Reader: reader, Length: length}
		}
	}
	return inputs
}

// A collector is a writer that fills a view of each member.
type collector []stream.View

func (collector) Begin(stream.Layout) error { return nil }

func (c collector) Write(_ context.Context, piece []stream.View) error {
	for i, v := range piece {
		stream.Copy(c[i], v)
	}
	return nil
}

// sumOf returns the checksum that one of a piece's units would have by itself.
func (r *runner) sumOf(p *piece, unit int) uint64 {
	views := r.grid.Views(r.grid.Boxes(p.units, p.ends.Outputs), p.block.Bytes)
	boxes, sum := r.grid.Boxes(stream.Span{Lo: unit, Hi: unit + 1}, p.ends.Outputs), xxh3.New()
	for _, o := range r.grid.Outputs {
		for i, box := range boxes[o.Slot] {
			for run := range wire.Runs(views[o.Slot][i].Sub(box)) {
				_, _ = sum.Write(run) // a hash takes everything
			}
		}
	}
	return sum.Sum64()
}

// sample computes a queued piece of one unit, and returns its checksum.
func (r *runner) sample(ctx context.Context, p *piece) (uint64, error) {
	if err := r.run(ctx, p); err != nil {
		return 0, err
	}
	defer p.block.Free()
	return xxh3.Hash(p.block.Bytes), nil
}

// chop cuts a box into boxes of about so many elements, in row-major order.
func chop(box stream.Box, most int) (boxes []stream.Box) {
	d := len(box) - 1
	for d > 0 && box[d].Len() == 1 {
		d--
	}
	if box.Volume() <= max(most, 1) {
		return []stream.Box{box}
	}
	step := max(most/box[:d].Volume(), 1)
	for lo := box[d].Lo; lo < box[d].Hi; lo += step {
		part := slices.Clone(box)
		part[d] = stream.Span{Lo: lo, Hi: min(lo+step, box[d].Hi)}
		boxes = append(boxes, chop(part, most)...)
	}
	return boxes
}
