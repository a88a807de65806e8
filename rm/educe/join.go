package educe

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/plan"
)

// A joint turns the slots of a variable-rate output into a stream. A sink of its
// own takes the pieces in order, and a feed gives them out again. That sink
// advances only when the feed is short of elements.
type joint struct {
	step *plan.Step // the sink
	rate task.Rate

	mu     sync.Mutex
	joined bytes.Buffer
}

func newJoint(step *plan.Step) *joint {
	slots := step.In[0].Stream
	return &joint{step: step, rate: slots.From.Call.Rates[step.Member]}
}

// take appends the pieces of a tile.
func (j *joint) take(t *task.Tile) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	at, slots := make([]int, len(t.Box)), t.In[0]
	for ok := t.Box.First(at); ok; ok = t.Box.Next(at) {
		piece, err := j.rate.Piece(slots.Data[slots.Offset(at...)+at[0]*(j.rate.Slot()-1):])
		if err != nil {
			from := j.step.In[0].Stream.From
			return fmt.Errorf("%s: task %q: output %q: application %v: %w", from.At, from.Name, from.Call.Task.Out[j.step.Member].Name, at, err)
		}
		j.joined.Write(piece)
	}
	return nil
}

// Layout and Next make the joint a graph.Feed.
func (j *joint) Layout() stream.Layout { return stream.Single(j.rate.Joined()) }

func (j *joint) Next(_ context.Context, dst []stream.View) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	row := stream.Row[byte](dst[0], dst[0].Box[0].Lo)
	return copy(row, j.joined.Next(len(row))) / j.rate.Elem.Size(), nil
}

func (j *joint) elements() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.joined.Len() / j.rate.Elem.Size()
}

// fill advances the sink of a joint until it holds n elements, or has ended.
func (e *engine) fill(sink *port, n int) (err error) {
	for err == nil && sink.joint.elements() < n && (!sink.ended || sink.delivered < sink.issued) {
		if next := e.laggard(sink); sink.ended || next.issued-next.delivered >= e.ahead {
			err = e.wait()
		} else if err = e.issueSink(next); err == nil {
			e.sweepLazily()
		}
	}
	return err
}

// laggard returns the sink to issue so that a joint can advance: its own, unless
// another has fallen behind, and so keeps all that lies between them in memory.
func (e *engine) laggard(joint *port) *port {
	for _, s := range e.Plan.Sinks {
		p := e.ports[s.ID]
		if !p.ended && !s.Root.Joined && s.Root.Role != plan.Join && s.Phase() == joint.stage.Phase() && s.Phase() == e.phase && e.clock(p) < e.clock(joint) {
			return p
		}
	}
	return joint
}
