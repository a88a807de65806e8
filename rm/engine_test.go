package rm_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

const frameBytes = 64 * 64

// smallCells makes each frame a cell.
var smallCells = plan.Sizes{Slab: 1}

// A ramp is frames of 64×64 bytes, in which frame t is all t.
type ramp struct {
	frames int
	read   atomic.Int64 // frames
}

func (r *ramp) Layout() stream.Layout {
	return stream.Single(stream.Array(stream.U8, 64, 64, r.frames))
}

func (r *ramp) Read(_ context.Context, _ int, dst stream.View) error {
	r.read.Add(int64(dst.Box[2].Len()))
	dst.Box.Rows(func(at []int) {
		for i := range stream.Row[byte](dst, at...) {
			dst.Data[dst.Offset(at...)+i] = byte(at[2])
		}
	})
	return nil
}

// A pipe gives a ramp as a feed. After its frames, it ends or blocks.
type pipe struct {
	ramp   *ramp
	blocks bool
}

func (pipe) Layout() stream.Layout { return (&ramp{frames: stream.Open}).Layout() }

func (p pipe) Next(ctx context.Context, dst []stream.View) (int, error) {
	switch {
	case dst[0].Box[2].Lo < p.ramp.frames:
		return 1, p.ramp.Read(ctx, 0, dst[0])
	case p.blocks:
		<-ctx.Done()
	}
	return 0, ctx.Err()
}

// increment returns a task that adds 1 to the sum of its inputs, read along t by
// an axis. On a device, it then calls spoil, if that is set.
func increment(frames int, along stream.Axis, spoil func(*task.Tile)) *task.Task {
	compute := func(t *task.Tile) {
		t.Box.Rows(func(at []int) {
			out := stream.Row[byte](t.Out[0], at...)
			for i := range out {
				out[i] = 1
				for _, in := range t.In {
					out[i] += in.Data[in.Offset(at[0]+i, at[1], along.At(at[2], 0))]
				}
			}
		})
	}
	return &task.Task{
		Name: "increment", In: []task.Port{{Name: "in", Many: true}}, Out: []task.Port{{Name: "out"}},
		Reference: func(_ *task.Call, t *task.Tile) error { compute(t); return nil },
		Bind: func(c *task.Call) error {
			for range c.In {
				p := stream.Pointwise(3)
				p.Axes[2], p.Edge.Rule = along, stream.Constant
				c.Read(p)
			}
			c.Write(stream.Array(stream.U8, 64, 64, frames))
			return nil
		},
		Variants: []task.Variant{{Name: "test", Kind: task.OpenCL, Prepare: func(*task.Call) (task.Kernel, error) {
			return task.Kernel{Run: func(t *task.Tile) error {
				if compute(t); spoil != nil {
					spoil(t)
				}
				return nil
			}}, nil
		}}},
	}
}

var sameFrame = stream.Tiled(2, 1, 0)

func check[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// chain returns a job that applies tasks in turn, the first to all the sources.
func chain(tb testing.TB, out graph.Writer, sources []graph.Source, tasks ...*task.Task) rm.Job {
	job := rm.Job{Graph: &graph.Graph{}, Inputs: map[string]graph.Source{}, Outputs: map[string]graph.Writer{"out": out}}
	var streams []graph.Stream
	for i, source := range sources {
		name := string(rune('a' + i))
		job.Inputs[name] = source
		streams = append(streams, check(job.Graph.Input(name, source.Layout()))(tb).Streams...)
	}
	for _, t := range tasks {
		streams = check(job.Graph.Apply(t, nil, streams...))(tb)
	}
	if err := job.Graph.Output("out", graph.Single(streams[0])); err != nil {
		tb.Fatal(err)
	}
	return job
}

func onCPU() *rm.Manager {
	return rm.Open(rm.Config{Threads: 2, Sizes: smallCells, Devices: []drivers.Device{}})
}

// wantFrames checks that frame i of a recording is all value(i).
func wantFrames(t *testing.T, r *recorder, frames int, value func(i int) int) {
	t.Helper()
	var want []byte
	for i := range frames {
		want = append(want, slices.Repeat([]byte{byte(value(i))}, frameBytes)...)
	}
	if !slices.Equal(r.members[0].Bytes(), want) {
		t.Errorf("the %d bytes of output are not the %d frames wanted", r.members[0].Len(), frames)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

func TestSkippedFramesAreNotRead(t *testing.T) {
	source, out := &ramp{frames: 200}, &recorder{}
	everyTenth := stream.Axis{Extent: 1, Step: 1, Block: stream.Whole(10), Order: 2}
	job := chain(t, out, []graph.Source{source}, increment(200, sameFrame, nil), increment(20, everyTenth, nil))
	job.Select = graph.Selection{"t": {Lo: 5, Hi: 15}}
	check(onCPU().Run(t.Context(), job))(t)
	wantFrames(t, out, 10, func(i int) int { return (5+i)*10 + 2 })
	if n := source.read.Load(); n != 10 {
		t.Errorf("read %d frames for 10", n)
	}
}

func TestOverlapIsReadOnce(t *testing.T) {
	source := &ramp{frames: 50}
	job := chain(t, &recorder{}, []graph.Source{source}, increment(50, stream.Tiled(2, 1, 3), nil))
	check(onCPU().Run(t.Context(), job))(t)
	if n := source.read.Load(); n != 50 {
		t.Errorf("read %d frames of 50", n)
	}
}

func TestPointwiseTasksFuse(t *testing.T) {
	step := increment(4, sameFrame, nil)
	job := chain(t, nil, []graph.Source{&ramp{frames: 4}}, step, step, increment(4, stream.Tiled(2, 1, 1), nil))
	var names []string
	for _, s := range check(onCPU().Plan(t.Context(), job))(t).Stages {
		names = append(names, s.Name)
	}
	if want := []string{"read a.data", "increment+increment", "increment", "write out"}; !slices.Equal(names, want) {
		t.Errorf("the stages are %q, want %q", names, want)
	}
}

func TestMemoryDoesNotGrowWithDepth(t *testing.T) {
	const frames, depth = 2, 1200
	out := &recorder{}
	job := chain(t, out, []graph.Source{&ramp{frames: frames}}, slices.Repeat([]*task.Task{increment(frames, sameFrame, nil)}, depth)...)
	report := check(rm.Open(rm.Config{Threads: 1, Memory: 60 * frameBytes, Sizes: smallCells, Devices: []drivers.Device{}}).Run(t.Context(), job))(t)
	wantFrames(t, out, frames, func(i int) int { return i + depth })
	if stages := len(report.Stages) - 2; stages < 100 || report.SpilledBytes > 0 || report.Devices[0].Runs != frames*stages {
		t.Errorf("%d stages took %d runs, and spilled %d bytes", stages, report.Devices[0].Runs, report.SpilledBytes)
	}
}

func TestMemoryDoesNotGrowWithLength(t *testing.T) {
	const frames = 4000
	loop := func(source graph.Source, out graph.Writer) rm.Job {
		g := &graph.Graph{}
		in := check(g.Input("a", source.Layout()))(t).Streams[0]
		state := check(g.Feedback(in))(t)
		before := stream.Axis{Origin: -1, Extent: 1, Step: 1, Block: stream.Whole(1), Order: 2}
		next := check(g.Apply(increment(frames, before, nil), nil, in, state))(t)[0]
		if err := errors.Join(g.Close(state, next), g.Output("out", graph.Single(next))); err != nil {
			t.Fatal(err)
		}
		return rm.Job{Graph: g, Inputs: map[string]graph.Source{"a": source}, Outputs: map[string]graph.Writer{"out": out}}
	}
	for _, source := range []graph.Source{&ramp{frames: frames}, pipe{ramp: &ramp{frames: frames}}} {
		out := &recorder{}
		job := loop(source, out)
		job.Select = graph.Selection{"t": {Lo: frames - 5, Hi: stream.Open}}
		report := check(onCPU().Run(t.Context(), job))(t)
		wantFrames(t, out, 5, func(i int) int { n := frames - 5 + i; return n*(n-1)/2 + n + 1 })
		if report.PeakBytes > 400*frameBytes || report.SpilledBytes > 0 {
			t.Errorf("%T: held %d frames and spilled %d bytes", source, report.PeakBytes/frameBytes, report.SpilledBytes)
		}
	}
}

func TestASlowSinkHoldsBackTheSource(t *testing.T) {
	source := &ramp{frames: 3000}
	var furthest int
	out := &recorder{onWrite: func(_ context.Context, piece []stream.View) error {
		furthest = max(furthest, int(source.read.Load())-piece[0].Box[2].Lo)
		return nil
	}}
	check(onCPU().Run(t.Context(), chain(t, out, []graph.Source{pipe{ramp: source}}, increment(1, sameFrame, nil))))(t)
	if furthest > 100 {
		t.Errorf("the source ran %d frames ahead of the sink", furthest)
	}
}

func openFiles(t *testing.T) int { return len(check(os.ReadDir("/proc/self/fd"))(t)) }

func TestCancellingLeavesNothing(t *testing.T) {
	for name, source := range map[string]graph.Source{
		"blocked pipe": pipe{&ramp{frames: 3}, true}, "endless file": &ramp{frames: stream.Open},
	} {
		t.Run(name, func(t *testing.T) {
			files, device := openFiles(t), &testDevice{kind: task.OpenCL, memory: 1 << 20}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			// The third frame comes out although the pipe has no fourth.
			out := &recorder{onWrite: func(ctx context.Context, piece []stream.View) error {
				if piece[0].Box[2].Lo == 2 {
					cancel()
					<-ctx.Done()
				}
				return ctx.Err()
			}}
			manager := rm.Open(rm.Config{Sizes: smallCells, Devices: []drivers.Device{device}, On: []string{"test"}})
			_, err := manager.Run(ctx, chain(t, out, []graph.Source{source}, increment(1, sameFrame, nil)))
			if !errors.Is(err, context.Canceled) || device.open != 0 || openFiles(t) != files {
				t.Errorf("got %v, with %d sessions and %d more files open", err, device.open, openFiles(t)-files)
			}
		})
	}
}

// A shortPipe promises one frame more than it has.
type shortPipe struct{ pipe }

func (p shortPipe) Layout() stream.Layout { return (&ramp{frames: p.ramp.frames + 1}).Layout() }

func TestAPipeMustKeepToItsStatedLength(t *testing.T) {
	_, err := onCPU().Run(t.Context(), chain(t, &recorder{}, []graph.Source{shortPipe{pipe{ramp: &ramp{frames: 4}}}}, increment(5, sameFrame, nil)))
	wantError(t, err, "ends after 4 of 5 frames")
}

func TestInputsMustEndTogether(t *testing.T) {
	for _, other := range []graph.Source{&ramp{frames: 4}, &ramp{frames: 6}, pipe{ramp: &ramp{frames: 4}}, pipe{ramp: &ramp{frames: 6}}} {
		job := chain(t, &recorder{}, []graph.Source{pipe{ramp: &ramp{frames: 5}}, other}, increment(1, sameFrame, nil))
		_, err := onCPU().Run(t.Context(), job)
		wantError(t, err, "engine_test.go:", "differ in length")
	}
}

func TestInputsMustEndTogetherWithinABlock(t *testing.T) {
	inFours := increment(1, stream.Axis{Extent: 1, Step: 1, Block: stream.Whole(4), Order: 2}, nil)
	job := chain(t, &recorder{}, []graph.Source{pipe{ramp: &ramp{frames: 5}}, pipe{ramp: &ramp{frames: 7}}}, inFours)
	_, err := onCPU().Run(t.Context(), job)
	wantError(t, err, "one ends after 5 frames")
}

func TestTheEarliestFailureIsReported(t *testing.T) {
	failing := increment(100, sameFrame, nil)
	failing.Reference = func(_ *task.Call, t *task.Tile) error {
		if frame := t.Box[2].Lo; frame >= 7 {
			panic("frame " + string(rune('0'+frame)))
		}
		return nil
	}
	for range 20 {
		out := &recorder{}
		_, err := onCPU().Run(t.Context(), chain(t, out, []graph.Source{&ramp{frames: 100}}, failing))
		if wantError(t, err, "frame 7"); out.members[0].Len() != 7*frameBytes {
			t.Fatalf("%d frames came out before frame 7 failed", out.members[0].Len()/frameBytes)
		}
	}
}

func TestRequestsThatCannotBeMet(t *testing.T) {
	step := increment(4, sameFrame, nil)
	for want, change := range map[string]func(*rm.Job, *rm.Config){
		"the least that works":   func(_ *rm.Job, c *rm.Config) { c.Memory = 100 },
		`is named "gpus"`:        func(_ *rm.Job, c *rm.Config) { c.On = []string{"gpus"} },
		"reaches past its end":   func(j *rm.Job, _ *rm.Config) { j.Select = graph.Selection{"x": {Lo: 60, Hi: 70}} },
		"is empty":               func(j *rm.Job, _ *rm.Config) { j.Select = graph.Selection{"t": {Lo: 2, Hi: 2}} },
		"no output has a dim":    func(j *rm.Job, _ *rm.Config) { j.Select = graph.Selection{"z": {Hi: 1}} },
		`but the graph has ["ou`: func(j *rm.Job, _ *rm.Config) { j.Outputs["other"] = nil },
		"has no source":          func(j *rm.Job, _ *rm.Config) { clear(j.Inputs) },
		"but its source has":     func(j *rm.Job, _ *rm.Config) { j.Inputs["a"] = &ramp{frames: 5} },
		"ends after 4 frames": func(j *rm.Job, _ *rm.Config) {
			*j = chain(t, &recorder{}, []graph.Source{pipe{ramp: &ramp{frames: 4}}}, step)
			j.Select = graph.Selection{"t": {Lo: 9, Hi: 12}}
		},
	} {
		job, config := chain(t, &recorder{}, []graph.Source{&ramp{frames: 4}}, step), rm.Config{Devices: []drivers.Device{}}
		change(&job, &config)
		_, err := rm.Open(config).Run(t.Context(), job)
		if wantError(t, err, want); !errors.Is(err, rm.ErrUsage) {
			t.Errorf("%v is not a usage error", err)
		}
	}
}

func TestALoopMustStepBack(t *testing.T) {
	g, source := &graph.Graph{}, &ramp{frames: 4}
	state := check(g.Feedback(check(g.Input("a", source.Layout()))(t).Streams[0]))(t)
	next := check(g.Apply(increment(4, stream.Tiled(2, 1, 1), nil), nil, state))(t)[0]
	job := rm.Job{Graph: g, Inputs: map[string]graph.Source{"a": source}, Outputs: map[string]graph.Writer{"out": nil}}
	if err := g.Output("out", graph.Single(next)); err != nil {
		t.Fatal(err)
	}
	_, err := onCPU().Plan(t.Context(), job)
	wantError(t, err, "never closed")
	if err := g.Close(state, next); err != nil {
		t.Fatal(err)
	}
	_, err = onCPU().Plan(t.Context(), job)
	wantError(t, err, "engine_test.go:", "without stepping back")
}

func TestProgressAndTrace(t *testing.T) {
	job := chain(t, &recorder{}, []graph.Source{&ramp{frames: 9}}, increment(9, sameFrame, nil))
	var seen []monitor.Progress
	var text strings.Builder
	job.Select, job.Trace = graph.Selection{"t": {Lo: 6, Hi: 99}}, &text
	job.Progress = func(p monitor.Progress) { seen = append(seen, p) }
	report := check(onCPU().Run(t.Context(), job))(t)
	if want := []monitor.Progress{{Done: 1, Total: 3}, {Done: 2, Total: 3}, {Done: 3, Total: 3}}; !slices.Equal(seen, want) || report.Frames != 3 {
		t.Errorf("progress was %v, and the report has %d frames", seen, report.Frames)
	}
	var trace struct{ TraceEvents []struct{ Name string } }
	if err := json.Unmarshal([]byte(text.String()), &trace); err != nil {
		t.Fatal(err)
	}
	count := map[string]int{}
	for _, e := range trace.TraceEvents {
		count[e.Name]++
	}
	if count["read a.data"] != 3 || count["increment"] != report.Devices[0].Runs || count["write out"] != 3 {
		t.Errorf("the trace has %v for %d runs", count, report.Devices[0].Runs)
	}
}
