package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// keptRoom is the most memory that holds streams between the runs of a spawning task.
const keptRoom = 64 << 20

// A Job is a graph, or a protected procedure, with its data.
type Job struct {
	// Name is what status shows.
	Name  string
	Graph *graph.Graph
	Task  wire.Object
	// Script made the graph. A job that outlives its client needs it, if that spawns.
	Script wire.Script
	// Inputs and Outputs are bound to the slots by name, and may be Refs. Only
	// the outputs named here are computed.
	Inputs   map[string]graph.Source
	Outputs  map[string]graph.Writer
	Select   graph.Selection
	Settings wire.Settings

	// The rest is optional. The functions are called one at a time, and must not block.

	// Progress hears how the job stands, several times a second and at its end.
	Progress func(wire.JobStatus)
	// Warn hears what the user should know at once.
	Warn func(text string)
	// Report gets the JSON of a monitor.Report for each graph that has run.
	Report func(json.RawMessage)
	// Spent hears, before each Report, how long the job's own readers and writers took, by slot.
	Spent func(inputs, outputs map[string]time.Duration)
	// Trace receives a trace of the last of those, which Perfetto opens.
	Trace io.Writer
	// Check comes last, before stored outputs get their names. An error fails the job.
	Check func() error
	// Scratch is the folder for what spawning tasks keep, and Meter is as for media.Shelf.
	Scratch string
	Meter   func(bytes int) error
}

// Run computes the job's outputs on the node. Its readers and writers stay in
// this process, and are not used after Run returns.
//
// Tasks that spawn run here too, and each graph that they make is a job on the node.
func (c *Client) Run(ctx context.Context, job Job) error {
	if job.Graph == nil || !slices.ContainsFunc(job.Graph.Nodes, (*graph.Node).Spawns) {
		return c.runGraph(ctx, job)
	}
	var asked []graph.Slot
	for _, slot := range job.Graph.Outputs {
		if _, ok := job.Outputs[slot.Name]; ok {
			asked = append(asked, slot)
		}
	}
	s := &series{client: c, job: job, shelf: media.Shelf{Room: keptRoom, Dir: job.Scratch, Meter: job.Meter}}
	if job.Settings.Memory > 0 {
		s.shelf.Room = min(keptRoom, job.Settings.Memory/4)
	}
	defer s.shelf.Close()
	rest, err := graph.Expand(ctx, s, job.Inputs, asked)
	if err != nil {
		return err
	}
	job.Graph, job.Inputs = rest.Graph, rest.Inputs
	return c.runGraph(ctx, job)
}

// A series is the graph.Host of a job whose tasks spawn.
type series struct {
	client *Client
	job    Job
	shelf  media.Shelf
}

func (s *series) Keep(ctx context.Context, g *graph.Graph, inputs map[string]graph.Source) ([]graph.Reader, error) {
	job := Job{Name: s.job.Name, Graph: g, Inputs: inputs, Outputs: map[string]graph.Writer{}, Settings: s.job.Settings, Report: s.job.Report, Spent: s.job.Spent}
	job.Settings.Realtime = nil
	var readers []graph.Reader
	for _, slot := range g.Outputs {
		kept := s.shelf.New(slot.Layout())
		job.Outputs[slot.Name], readers = kept, append(readers, kept)
	}
	return readers, s.client.runGraph(ctx, job)
}

func (s *series) Note(text string) {
	if s.job.Warn != nil {
		s.job.Warn(text)
	}
}

// Request returns the job as the node is told of it.
func (job Job) Request() (q wire.RunRequest, err error) {
	q = wire.RunRequest{
		Name: job.Name, Task: job.Task, Script: job.Script, Inputs: map[string]wire.Binding{}, Outputs: map[string]wire.Binding{},
		Select: job.Select, Settings: job.Settings, Trace: job.Trace != nil, Progress: job.Progress != nil,
	}
	for slot, source := range job.Inputs {
		switch source := source.(type) {
		case Ref:
			q.Inputs[slot] = source.binding()
		case graph.Reader:
			q.Inputs[slot] = wire.Binding{Layout: source.Layout()}
		case graph.Feed:
			q.Inputs[slot] = wire.Binding{Layout: source.Layout(), Feed: true}
		default:
			return q, wire.Errorf(wire.ErrUsage, "the source of input %q is neither a graph.Reader nor a graph.Feed", slot)
		}
	}
	for slot, writer := range job.Outputs {
		ref, _ := writer.(Ref)
		_, later := writer.(*media.Memory)
		if q.Outputs[slot] = (wire.Binding{Object: ref.Object, Later: later}); writer == nil {
			return q, wire.Errorf(wire.ErrUsage, "output %q has no writer", slot)
		}
	}
	if (job.Graph == nil) == (job.Task == wire.Object{}) {
		return q, wire.Errorf(wire.ErrUsage, "a job needs either a graph or a task")
	}
	if job.Graph != nil {
		if q.Graph, err = job.Graph.Encode(); err != nil {
			return q, fmt.Errorf("encode the graph: %w", err)
		}
	}
	return q, nil
}

// attach returns the samples of a request, and has it point to them: its graph, and
// the small inputs that are in memory, where nobody can tell when they are read.
func (job Job) attach(q *wire.RunRequest) []byte {
	samples, room := []byte(q.Graph), wire.MaxWhole
	q.Graph, q.GraphAt = nil, stream.Span{Hi: len(samples)}
	for slot, b := range q.Inputs {
		if m, ok := job.Inputs[slot].(*media.Memory); ok && wire.Claim(&room, b.Layout) {
			b.Whole.Lo, samples = len(samples), wire.AppendPacked(samples, m.Views())
			b.Whole.Hi = len(samples)
			q.Inputs[slot] = b
		}
	}
	return samples
}

func (c *Client) runGraph(ctx context.Context, job Job) error {
	q, err := job.Request()
	if err != nil {
		return err
	}
	r := c.begin(ctx, job)
	q.Run = r.number
	samples := job.attach(&q)
	reply, err := exchange(ctx, c, wire.Run, q, wire.Extras{Send: wire.Bytes(samples)})
	c.end(r)
	if err != nil {
		return r.recognise(err)
	}
	if job.Spent != nil {
		job.Spent(r.reading, r.writing)
	}
	for _, result := range reply.Results {
		if err = r.beginOutput(result.Piece); err == nil && len(result.Samples) > 0 {
			err = r.write(ctx, result.Piece, result.Samples)
		}
		if err != nil {
			return err
		}
	}
	if r.tell(reply.Event); job.Report != nil {
		job.Report(reply.Report)
	}
	return nil
}
