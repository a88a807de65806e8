package client

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// A run is a job under way, whose data the node asks for.
type run struct {
	Job
	number    int
	ctx       context.Context
	stop      context.CancelFunc
	answering sync.WaitGroup

	mu       sync.Mutex
	layouts  map[string]stream.Layout // of the outputs
	failures []error                  // of its readers and writers
	// How long those have taken, by slot.
	reading, writing map[string]time.Duration
}

func (c *Client) begin(ctx context.Context, job Job) *run {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started++
	r := &run{Job: job, number: c.started, layouts: map[string]stream.Layout{}}
	r.reading, r.writing = map[string]time.Duration{}, map[string]time.Duration{}
	r.ctx, r.stop = context.WithCancel(ctx)
	c.runs[r.number] = r
	return r
}

// end returns once nothing uses the run's readers and writers.
func (c *Client) end(r *run) {
	c.mu.Lock()
	delete(c.runs, r.number)
	c.mu.Unlock()
	r.stop()
	r.answering.Wait()
}

// answer does what the node asks for a run.
func (c *Client) answer(ctx context.Context, request *wire.Request) (json.RawMessage, error) {
	var q wire.Piece
	if err := json.Unmarshal(request.Args, &q); err != nil {
		return nil, err
	}
	c.mu.Lock()
	r := c.runs[q.Run]
	if r != nil {
		r.answering.Add(1)
		defer r.answering.Done()
	}
	c.mu.Unlock()
	if r == nil {
		return nil, wire.Errorf(wire.ErrCancelled, "its client gave it up")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	var err error
	switch request.Op {
	case string(wire.NextInput):
		n, err := r.next(ctx, q, request.Out)
		return wire.Encode(n, r.remember(err))
	case string(wire.ReadInput):
		err = r.read(ctx, q, request.Out)
	case string(wire.BeginOutput):
		err = r.beginOutput(q)
	case string(wire.WriteOutput):
		err = r.write(ctx, q, request.In)
	case string(wire.WriteTrace):
		if r.Trace != nil {
			_, err = r.Trace.Write(request.In)
		}
	case string(wire.Confirm):
		if r.Check != nil {
			err = r.Check()
		}
	case string(wire.Tell):
		r.tell(q.Event)
	default:
		err = wire.Errorf(wire.ErrUsage, "the client has no operation %.40q", request.Op)
	}
	return wire.Encode(wire.None{}, r.remember(err))
}

var errNoSlot = errors.New("the node asked for something that the job does not have")

func (r *run) read(ctx context.Context, p wire.Piece, samples []byte) error {
	reader, ok := r.Inputs[p.Slot].(graph.Reader)
	if !ok {
		return errNoSlot
	}
	members := reader.Layout().Members
	if p.Member < 0 || p.Member >= len(members) {
		return errNoSlot
	}
	views, err := wire.Unpack(samples, members[p.Member:][:1], p.Boxes)
	if err != nil {
		return err
	}
	if !members[p.Member].Type.Box().Contains(views[0].Box) {
		return errNoSlot
	}
	if sparse, ok := reader.(graph.Sparse); ok && !sparse.Present(p.Member, views[0].Box) {
		clear(samples)
		return nil
	}
	defer r.spend(r.reading, p.Slot, time.Now())
	return reader.Read(ctx, p.Member, views[0])
}

func (r *run) next(ctx context.Context, p wire.Piece, samples []byte) (int, error) {
	feed, ok := r.Inputs[p.Slot].(graph.Feed)
	if !ok {
		return 0, errNoSlot
	}
	views, err := wire.Unpack(samples, feed.Layout().Members, p.Boxes)
	if err != nil {
		return 0, err
	}
	defer r.spend(r.reading, p.Slot, time.Now())
	n, err := feed.Next(ctx, slices.Clone(views))
	for _, v := range views { // past the end, the memory holds earlier calls
		clear(v.Data[n*v.Stride[len(v.Stride)-1]:])
	}
	return n, err
}

func (r *run) beginOutput(p wire.Piece) error {
	writer := r.Outputs[p.Slot]
	if writer == nil {
		return errNoSlot
	}
	r.mu.Lock()
	r.layouts[p.Slot] = p.Layout
	r.mu.Unlock()
	return writer.Begin(p.Layout)
}

func (r *run) write(ctx context.Context, p wire.Piece, samples []byte) error {
	r.mu.Lock()
	layout, begun := r.layouts[p.Slot]
	r.mu.Unlock()
	if !begun {
		return errNoSlot
	}
	members := max(len(layout.Members), 1)
	views, err := wire.Unpack(samples, slices.Repeat(layout.Members, len(p.Boxes)/members), p.Boxes)
	if err != nil {
		return err
	}
	defer r.spend(r.writing, p.Slot, time.Now())
	for piece := range slices.Chunk(views, members) {
		if err := r.Outputs[p.Slot].Write(ctx, piece); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) spend(times map[string]time.Duration, slot string, since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	times[slot] += time.Since(since)
}

func (r *run) tell(e wire.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := 0; i < len(e.Warnings) && r.Warn != nil; i++ {
		r.Warn(e.Warnings[i])
	}
	if r.Progress != nil {
		r.Progress(e.Status)
	}
}

// remember keeps an error of a reader or writer, and returns what the node is told.
func (r *run) remember(err error) error {
	if err == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, err)
	return &wire.Error{Text: err.Error(), Ref: len(r.failures)}
}

// recognise returns the error of a job, which is the original if it began here.
func (r *run) recognise(err error) error {
	if e, ok := errors.AsType[*wire.Error](err); ok && e.Ref > 0 && e.Ref <= len(r.failures) {
		return r.failures[e.Ref-1]
	}
	return err
}
