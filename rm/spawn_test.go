package rm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
)

// spawning returns a task that gives what another does. An odd way computes the
// result at once, and a way from 2 goes through another call of itself.
func spawning(name string, of *task.Task) *task.Task {
	t := &task.Task{Name: name, In: of.In, Out: of.Out, Params: append([]task.Param{{Name: "way", Default: task.Int(0)}}, of.Params...)}
	t.Bind = func(c *task.Call) error {
		inner, err := of.Call(task.Args{"spec": c.Args["spec"]}, c.In...)
		if err == nil {
			c.Out = inner.Out
		}
		return err
	}
	t.Spawn = graph.Spawn(func(ctx context.Context, s *graph.Scope, c *task.Call, in []graph.Stream) ([]graph.Stream, error) {
		next, args := of, task.Args{"spec": c.Args["spec"]}
		if c.Int("way") >= 2 {
			next, args["way"] = t, task.Int(c.Int("way")-2)
		}
		out, err := s.Apply(next, args, in...)
		if err != nil || c.Int("way")%2 == 0 {
			return out, err
		}
		return s.Compute(ctx, out...)
	})
	return t
}

func addOne(_ *task.Call, t *task.Tile) error {
	for i := range t.Box[0].Len() {
		t.Out[0].Data[i] = t.In[0].Data[i] + 1
	}
	return nil
}

// raise adds 1 to each byte of a stream of one dimension, on any device.
var raise = &task.Task{
	Name: "raise", In: []task.Port{{Name: "in"}}, Out: []task.Port{{Name: "out"}}, Reference: addOne,
	Bind: func(c *task.Call) error {
		c.Read(stream.Pointwise(1))
		c.Write(c.In[0])
		return nil
	},
	Variants: []task.Variant{{Name: "test", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		return task.Kernel{Run: func(t *task.Tile) error { return addOne(c, t) }}, nil
	}}},
}

type body func(ctx context.Context, s *graph.Scope, in graph.Stream) (graph.Stream, error)

// spawner returns a task whose one output is like its one input.
func spawner(run body) *task.Task {
	return &task.Task{
		Name: "spawner", In: raise.In, Out: raise.Out,
		Bind: func(c *task.Call) error {
			c.Write(c.In[0])
			return nil
		},
		Spawn: graph.Spawn(func(ctx context.Context, s *graph.Scope, _ *task.Call, in []graph.Stream) ([]graph.Stream, error) {
			out, err := run(ctx, s, in[0])
			return []graph.Stream{out}, err
		}),
	}
}

// countUp raises a stream until its first byte is 200, and calls each after every run.
func countUp(each func()) body {
	return func(ctx context.Context, s *graph.Scope, now graph.Stream) (graph.Stream, error) {
		for {
			first, err := s.Read(ctx, now, stream.BoxOf(1))
			if err != nil || first.Data[0] == 200 {
				return now, err
			}
			next, err := s.Apply(raise, nil, now)
			if err == nil {
				next, err = s.Compute(ctx, next...)
			}
			if err != nil {
				return now, err
			}
			now = next[0]
			each()
		}
	}
}

// spawnJob returns a job over some bytes, whose output "out" goes through a
// spawning task, and whose output "plain" does not.
func spawnJob(t *testing.T, data []byte, run body) (rm.Job, *media.Memory) {
	t.Helper()
	source, out := media.NewMemory(stream.Single(stream.Array(stream.U8, len(data)))), new(media.Memory)
	copy(source.View(0).Data, data)
	g := &graph.Graph{}
	in, err := g.Input("in", source.Layout())
	if err != nil {
		t.Fatal(err)
	}
	made, err := g.Apply(spawner(run), nil, in.Streams...)
	if err := errors.Join(err, g.Output("out", graph.Single(made[0])), g.Output("plain", in)); err != nil {
		t.Fatal(err)
	}
	return rm.Job{Graph: g, Inputs: map[string]graph.Source{"in": source}, Outputs: map[string]graph.Writer{"out": out}}, out
}

func TestALongLoopHoldsLittle(t *testing.T) {
	const size = 256 << 10
	for _, memory := range []int{1 << 30, size} {
		var files int
		var heap uint64
		job, out := spawnJob(t, make([]byte, size), countUp(func() {
			open, _ := os.ReadDir("/proc/self/fd")
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			files, heap = max(files, len(open)), max(heap, stats.HeapAlloc)
		}))
		var trace bytes.Buffer
		if memory > size {
			job.Trace = &trace
		}
		report, err := rm.Open(rm.Config{Memory: memory, Devices: []drivers.Device{}, Scratch: t.TempDir()}).Run(t.Context(), job)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(out.View(0).Data, bytes.Repeat([]byte{200}, size)) || report.SpawnedRuns != 200 || len(report.Stages) > 6 {
			t.Errorf("got %d after %d runs of %d stages", out.View(0).Data[0], report.SpawnedRuns, len(report.Stages))
		}
		// All the results would take 50 MiB, or 200 files.
		if report.PeakBytes > min(memory, 8<<20) || heap > 30<<20 || files > 50 || (report.SpilledBytes > 0) != (memory == size) {
			t.Errorf("in %d bytes, it held %d, with a heap of %d and %d files, and spilled %d", memory, report.PeakBytes, heap, files, report.SpilledBytes)
		}
		if n := strings.Count(trace.String(), `"name":"raise"`); job.Trace != nil && (n < 200 || !json.Valid(trace.Bytes())) {
			t.Errorf("the trace has %d runs, or is not JSON", n)
		}
	}
}

// A countedDevice counts how often it is opened.
type countedDevice struct {
	*testDevice
	opened int
}

func (d *countedDevice) Open(ctx context.Context, c drivers.Config) (drivers.Session, error) {
	d.opened++
	return d.testDevice.Open(ctx, c)
}

func TestADeviceStaysOpenUntilItFails(t *testing.T) {
	for faults := range 2 {
		d := &countedDevice{testDevice: &testDevice{kind: task.OpenCL, memory: 1 << 30, fails: func(batch int) bool { return faults > 0 && batch == 100 }}}
		job, out := spawnJob(t, []byte{150, 7}, countUp(func() {}))
		report, err := rm.Open(rm.Config{Devices: []drivers.Device{d}, On: []string{"test"}}).Run(t.Context(), job)
		if err != nil || !bytes.Equal(out.View(0).Data, []byte{200, 57}) {
			t.Fatalf("got %v, %v", out.View(0).Data, err)
		}
		// The end of a run may cut a restart short.
		if used := report.Devices[1]; d.opened < 1+faults || d.opened > 1+2*faults || d.open != 0 || used.Faults != faults || used.Runs < 49 {
			t.Errorf("it was opened %d times and left with %d sessions: %+v", d.opened, d.open, used)
		}
	}
}

func TestOnlyARunThatNeedsItSpawns(t *testing.T) {
	job, _ := spawnJob(t, []byte{1, 2, 3}, func(context.Context, *graph.Scope, graph.Stream) (graph.Stream, error) {
		t.Error("the task ran")
		return graph.Stream{}, errInjected
	})
	m := rm.Open(rm.Config{Devices: []drivers.Device{}})
	if p, err := m.Plan(t.Context(), job); err != nil || !strings.Contains(p.String(), "first: spawner() at spawn_test.go") {
		t.Errorf("the plan is %v, %v", p, err)
	}
	job.Select = graph.Selection{"x": {Lo: 5, Hi: 6}}
	if _, err := m.Run(t.Context(), job); !errors.Is(err, rm.ErrUsage) {
		t.Errorf("a selection past the end gave %v", err)
	}
	job.Select, job.Outputs = nil, map[string]graph.Writer{"plain": new(media.Memory)}
	if _, err := m.Run(t.Context(), job); err != nil {
		t.Error(err)
	}
}

func TestAResultIsComputedOnlyWhereItIsSelected(t *testing.T) {
	job, out := spawnJob(t, []byte{1, 2, 3}, func(_ context.Context, s *graph.Scope, in graph.Stream) (graph.Stream, error) {
		s.Note("seen %v", in.Type())
		raised, err := s.Apply(raise, nil, in)
		return raised[0], err
	})
	job.Select = graph.Selection{"x": {Lo: 1, Hi: 2}}
	report, err := rm.Open(rm.Config{Devices: []drivers.Device{}}).Run(t.Context(), job)
	if err != nil || !bytes.Equal(out.View(0).Data, []byte{3}) || report.SpawnedRuns != 0 || !slices.Equal(report.Notes, []string{"seen u8[x=3]"}) {
		t.Errorf("got %v, %+v, %v", out.View(0).Data, report, err)
	}
}

func TestASpawnedLoopIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job, _ := spawnJob(t, []byte{0}, countUp(cancel))
	if report, err := rm.Open(rm.Config{Devices: []drivers.Device{}}).Run(ctx, job); !errors.Is(err, context.Canceled) || report.SpawnedRuns > 2 {
		t.Errorf("got %v after %d runs", err, report.SpawnedRuns)
	}
}

func TestMistakesOfSpawningTasks(t *testing.T) {
	var endless body
	endless = func(_ context.Context, s *graph.Scope, in graph.Stream) (graph.Stream, error) {
		out, err := s.Apply(spawner(endless), nil, in)
		return out[0], err
	}
	constant := func(of stream.Type, box stream.Box) body {
		return func(_ context.Context, s *graph.Scope, _ graph.Stream) (graph.Stream, error) {
			return s.Constant(of, stream.NewView(of.Elem, box))
		}
	}
	for want, run := range map[string]body{
		"limit of 32 deep":                       endless,
		"gave u8[x=4] where it declared u8[x=3]": constant(stream.Array(stream.U8, 4), stream.BoxOf(4)),
		"gave i8[x=3] where it declared u8[x=3]": constant(stream.Array(stream.I8, 3), stream.BoxOf(3)),
		"does not hold all of u8[x=3]":           constant(stream.Array(stream.U8, 3), stream.BoxOf(2)),
		"streams of its own scope": func(context.Context, *graph.Scope, graph.Stream) (graph.Stream, error) {
			other, err := new(graph.Graph).Input("other", stream.Single(stream.Array(stream.U8, 3)))
			return other.Streams[0], err
		},
		"[0:4] is not a bounded part": func(ctx context.Context, s *graph.Scope, in graph.Stream) (graph.Stream, error) {
			_, err := s.Read(ctx, in, stream.BoxOf(4))
			return in, err
		},
		"move it out of the loop": func(_ context.Context, s *graph.Scope, in graph.Stream) (graph.Stream, error) {
			before, _ := s.Feedback(in)
			spawned, _ := s.Apply(spawner(endless), nil, before)
			raised, _ := s.Apply(raise, nil, spawned...)
			return raised[0], s.Close(before, raised[0])
		},
	} {
		job, _ := spawnJob(t, []byte{1, 2, 3}, run)
		_, err := rm.Open(rm.Config{Devices: []drivers.Device{}}).Run(t.Context(), job)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "spawn_test.go:") {
			t.Errorf("got %v, want %q with its line", err, want)
		}
	}
}

func TestADeviceThatTurnsWrongFailsASeries(t *testing.T) {
	wrong, sound := *raise, true
	wrong.Variants = []task.Variant{{Name: "test", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		spoil := map[bool]byte{false: 1}[sound]
		return task.Kernel{Run: func(t *task.Tile) error {
			defer func() { t.Out[0].Data[0] += spoil }()
			return addOne(c, t)
		}}, nil
	}}}
	job, _ := spawnJob(t, []byte{1}, func(ctx context.Context, s *graph.Scope, in graph.Stream) (graph.Stream, error) {
		first := check(s.Compute(ctx, check(s.Apply(&wrong, nil, in))(t)...))(t)
		sound = false
		return check(s.Apply(&wrong, nil, first...))(t)[0], nil
	})
	_, err := rm.Open(rm.Config{Devices: []drivers.Device{&testDevice{kind: task.OpenCL, memory: 1 << 30}}, On: []string{"test"}}).Run(t.Context(), job)
	wantError(t, err, "wrong result after earlier runs")
}
