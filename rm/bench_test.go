package rm_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/plan"
)

// nothing is a source and a sink that move no bytes.
type nothing struct{ length int }

func (n nothing) Layout() stream.Layout                      { return stream.Single(stream.Array(stream.U8, n.length)) }
func (nothing) Read(context.Context, int, stream.View) error { return nil }
func (nothing) Begin(stream.Layout) error                    { return nil }
func (nothing) Write(context.Context, []stream.View) error   { return nil }

// emptyTask does no work. Its variants differ with the kind, so that a chain of
// alternate kinds is not fused.
func emptyTask(kind task.Kind) *task.Task {
	return &task.Task{
		Name: "empty", In: make([]task.Port, 1), Out: make([]task.Port, 1),
		Bind: func(c *task.Call) error {
			c.Read(stream.Pointwise(1))
			c.Write(c.In[0])
			return nil
		},
		Reference: func(*task.Call, *task.Tile) error { return nil },
		Variants:  []task.Variant{{Kind: kind}},
	}
}

// emptyRuns runs about n empty runs: a chain of a read, eight tasks and a write,
// in which each run depends on the last and has a cell of its own.
func emptyRuns(tb testing.TB, n, threads int) {
	var tasks []*task.Task
	for range 4 {
		tasks = append(tasks, emptyTask(task.OpenCL), emptyTask(task.Native))
	}
	source := nothing{stream.CeilDiv(n, len(tasks)+2)}
	manager := rm.Open(rm.Config{Threads: threads, Sizes: plan.Sizes{Slab: 1}, Devices: []drivers.Device{}})
	report := check(manager.Run(tb.Context(), chain(tb, source, []graph.Source{source}, tasks...)))(tb)
	if runs := report.Devices[0].Runs; runs != source.length*len(tasks) {
		tb.Fatalf("%d runs for %d cells", runs, source.length)
	}
}

// BenchmarkEmptyTask is the engine's whole cost for one run: demand, placement,
// memory, lowering, running and freeing. Runs this brief stay on the scheduling
// thread, except for the write.
func BenchmarkEmptyTask(b *testing.B) {
	b.ReportAllocs()
	emptyRuns(b, b.N, 1)
}

func TestRunsDoNotAllocate(t *testing.T) {
	const runs = 200_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	emptyRuns(t, runs, 2)
	runtime.ReadMemStats(&after)
	if n := after.Mallocs - before.Mallocs; n > runs/8 {
		t.Errorf("%d runs made %d allocations; only start-up should", runs, n)
	}
}
