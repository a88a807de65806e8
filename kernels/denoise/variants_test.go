package denoise_test

import (
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/denoise"
)

// A chain is a call of each task, joined as in the job.
type chain struct{ roughness, level, merge, shrink *task.Call }

func newChain(tb testing.TB, depth, width, height, frames, neighbours int) (c chain) {
	plane, trust := stream.Array(stream.Sample(depth), width, height, frames), stream.Array(stream.U8.WithMax(1), neighbours, 1, frames)
	args := task.Args{"depth": task.Int(depth)}
	c.roughness = conformtest.Call(tb, denoise.Roughness, nil, plane, plane)
	c.level = conformtest.Call(tb, denoise.Level, args, append([]stream.Type{trust}, slices.Repeat(c.roughness.Out, neighbours)...)...)
	noise := c.level.Out[0]
	c.merge = conformtest.Call(tb, denoise.Merge, nil, append([]stream.Type{plane, noise, trust}, slices.Repeat([]stream.Type{plane}, neighbours)...)...)
	c.shrink = conformtest.Call(tb, denoise.Shrink, args, c.merge.Out[0], noise)
	return c
}

func (c chain) calls() []*task.Call { return []*task.Call{c.shrink, c.merge, c.roughness, c.level} }

func TestVariants(t *testing.T) {
	for _, c := range []chain{newChain(t, 8, 300, 50, stream.Open, 4), newChain(t, 10, 37, 21, 3, 1), newChain(t, 16, 250, 44, 2, 3)} {
		conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 14}, c.calls()...)
	}
}

func TestOpenCL(t *testing.T) {
	narrow, wide := newChain(t, 8, 300, 50, stream.Open, 2), newChain(t, 16, 150, 44, 2, 3)
	opencltest.Conform(t, 1<<14, wide.shrink, wide.merge, wide.roughness, narrow.level)
}

func BenchmarkPlane(b *testing.B) {
	for _, c := range newChain(b, 8, 1920, 1080, 1, 4).calls() {
		b.Run(c.Task.Name, func(b *testing.B) {
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Smooth})
		})
	}
}
