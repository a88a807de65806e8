package rm_test

import (
	"bytes"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
)

// countdown gives, for frame t, t%4 bytes of the value t.
func countdown(least, most int) *task.Task {
	return &task.Task{
		Name: "countdown", In: []task.Port{{Name: "in"}}, Out: []task.Port{{Name: "pieces"}},
		Bind: func(c *task.Call) error {
			c.Read(stream.Pattern{Axes: []stream.Axis{stream.Fixed(stream.Span{Hi: 1}), stream.Fixed(stream.Span{Hi: 1}), stream.Tiled(0, 1, 0)}})
			c.WriteBetween(task.Rate{Elem: stream.U8, Least: least, Most: most}, c.In[0].Dims[2:])
			return nil
		},
		Reference: func(c *task.Call, t *task.Tile) error {
			for frame := t.Box[0].Lo; frame < t.Box[0].Hi; frame++ {
				c.Emit(t, 0, bytes.Repeat(stream.Row[byte](t.In[0], 0, 0, frame), frame%4), frame)
			}
			return nil
		},
	}
}

func TestVariableRatePiecesJoinInOrder(t *testing.T) {
	for _, source := range []graph.Source{&ramp{frames: 6}, pipe{ramp: &ramp{frames: 6}}} {
		out := &recorder{}
		check(onCPU().Run(t.Context(), chain(t, out, []graph.Source{source}, countdown(0, 3))))(t)
		if got := out.members[0].Bytes(); !bytes.Equal(got, []byte{1, 2, 2, 3, 3, 3, 5}) {
			t.Errorf("%T: got %v", source, got)
		}
	}
}

func TestALoopMayTakeOnlyItsLengthFromAVariableRate(t *testing.T) {
	count := &task.Task{
		Name: "count", In: make([]task.Port, 2), Out: make([]task.Port, 1),
		Bind: func(c *task.Call) error {
			first := stream.Fixed(stream.Span{Hi: 1})
			c.Read(stream.Pattern{Axes: []stream.Axis{first, first, stream.Tiled(0, 1, 0)}})
			p := stream.Pointwise(1)
			p.Axes[0].Origin, p.Edge.Rule = -1, stream.Constant
			c.Read(p)
			c.Write(c.In[1])
			return nil
		},
		Reference: func(_ *task.Call, t *task.Tile) error {
			for i := range t.Box[0].Len() {
				t.Out[0].Data[i] = t.In[1].Data[i] + 1
			}
			return nil
		},
	}
	g, source, out := &graph.Graph{}, &ramp{frames: 6}, &recorder{}
	pieces := check(g.Apply(countdown(0, 3), nil, check(g.Input("a", source.Layout()))(t).Streams...))(t)[0]
	state := check(g.Feedback(pieces))(t)
	ticks := pipe{ramp: &ramp{frames: 7}}
	next := check(g.Apply(count, nil, check(g.Input("b", ticks.Layout()))(t).Streams[0], state))(t)[0]
	if err := errors.Join(g.Close(state, next), g.Output("out", graph.Single(next))); err != nil {
		t.Fatal(err)
	}
	job := rm.Job{Graph: g, Inputs: map[string]graph.Source{"a": source, "b": ticks}, Outputs: map[string]graph.Writer{"out": out}}
	check(rm.Open(rm.Config{Sizes: smallCells, Devices: []drivers.Device{}}).Run(t.Context(), job))(t)
	if got := out.members[0].Bytes(); !bytes.Equal(got, []byte{1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("got %v", got)
	}
}

func TestABrokenBoundIsAnError(t *testing.T) {
	for want, step := range map[string]*task.Task{
		"application [3]: it gave 3 elements, but declared 0 to 2": countdown(0, 2),
		"application [0]: it gave 0 elements, but declared 1 to 3": countdown(1, 3),
	} {
		_, err := onCPU().Run(t.Context(), chain(t, &recorder{}, []graph.Source{&ramp{frames: 6}}, step))
		wantError(t, err, `task "countdown": output "pieces"`, want)
	}
}

// A flash is a ramp of which only one frame is present.
type flash struct {
	*ramp
	frame int
}

func (f flash) Present(_ int, box stream.Box) bool {
	return box[2].Lo <= f.frame && f.frame < box[2].Hi
}

func TestAbsentRegionsCostNothing(t *testing.T) {
	source, out := flash{&ramp{frames: 500}, 7}, &recorder{}
	step := increment(500, sameFrame, nil)
	bind := step.Bind
	step.Bind = func(c *task.Call) error {
		c.Present = func(_ stream.Box, input func(int) bool) bool { return input(0) }
		return bind(c)
	}
	report := check(onCPU().Run(t.Context(), chain(t, out, []graph.Source{source}, step)))(t)
	wantFrames(t, out, 500, func(i int) int { return map[int]int{7: 8}[i] })
	if reads, runs := source.read.Load(), report.Devices[0].Runs; reads != 1 || runs != 1 || report.PeakBytes > 8*frameBytes {
		t.Errorf("one present frame took %d reads, %d runs and %d bytes", reads, runs, report.PeakBytes)
	}
}

func TestOrderingHoldsWithNoSharedStream(t *testing.T) {
	var done atomic.Int64
	first, later := increment(300, sameFrame, nil), increment(300, sameFrame, nil)
	first.Reference = func(_ *task.Call, t *task.Tile) error { done.Add(int64(t.Box.Volume())); return nil }
	later.Reference = func(*task.Call, *task.Tile) error {
		if done.Load() != 300*frameBytes {
			return errors.New("it started too soon")
		}
		return nil
	}
	job := chain(t, &recorder{}, []graph.Source{&ramp{frames: 300}}, later)
	g, other := job.Graph, &ramp{frames: 300}
	job.Inputs["other"] = other
	out := check(g.Apply(first, nil, check(g.Input("other", other.Layout()))(t).Streams...))(t)
	if err := g.After(g.Outputs[0].Streams[0], out[0]); err != nil {
		t.Fatal(err)
	}
	check(onCPU().Run(t.Context(), job))(t)
	if err := g.After(out[0], g.Outputs[0].Streams[0]); err != nil {
		t.Fatal(err)
	}
	_, err := onCPU().Run(t.Context(), job)
	wantError(t, err, "waits for the end of a stream that depends on it")
}

func TestTheLastFrameOfAPipeTakesLittleMemory(t *testing.T) {
	out := &recorder{}
	last := increment(1, stream.Last(), nil)
	last.Bind = func(c *task.Call) error {
		p := stream.Pointwise(3)
		p.Axes[2] = stream.Last()
		c.Read(p)
		c.Write(stream.Array(stream.U8, 64, 64, 1))
		return nil
	}
	job := chain(t, out, []graph.Source{pipe{ramp: &ramp{frames: 3000}}}, last)
	report := check(onCPU().Run(t.Context(), job))(t)
	wantFrames(t, out, 1, func(int) int { return 3000 })
	if report.PeakBytes > 200*frameBytes {
		t.Errorf("held %d frames", report.PeakBytes/frameBytes)
	}
}

func TestReadsPastTheEndOfAPipeFoldBack(t *testing.T) {
	// At this length the pipe's last frame is swept as soon as it is not needed.
	const frames, ahead = 128, 200
	for rule, want := range map[stream.Rule]func(int) int{
		stream.Clamp:  func(int) int { return frames },
		stream.Mirror: func(i int) int { return max(2*frames-1-i-ahead, i+ahead-2*frames) + 1 },
	} {
		along, out := stream.Axis{Origin: ahead, Extent: 1, Step: 1, Block: stream.Whole(1), Order: 2}, &recorder{}
		step := increment(1, along, nil)
		bind := step.Bind
		step.Bind = func(c *task.Call) error {
			defer func() { c.Reads[0].Edge.Rule = rule }()
			return bind(c)
		}
		check(onCPU().Run(t.Context(), chain(t, out, []graph.Source{pipe{ramp: &ramp{frames: frames}}}, step)))(t)
		wantFrames(t, out, frames, want)
	}
}
