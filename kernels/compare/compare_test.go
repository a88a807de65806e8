package compare_test

import (
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/compare"
)

// The scores themselves are compared with FFmpeg's in cmd/accelnode.

func call(tb testing.TB, depth int, sizes ...int) *task.Call {
	in := stream.Array(stream.Sample(depth), sizes...)
	return conformtest.Call(tb, compare.Similarity, nil, in, in)
}

func TestVariants(t *testing.T) {
	for _, depth := range []int{8, 10, 16} {
		for _, sizes := range [][]int{{1, 1}, {7, 200, 2}, {8, 8}, {32, 3, 4}, {36, 64, stream.Open}, {43, 67}, {64, 129, 2}, {121, 70, 2}} {
			conformtest.Check(t, cpu.Device(1), conform.Options{Seed: uint64(sizes[0]), Trials: 7, Samples: 1 << 15}, call(t, depth, sizes...))
		}
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, call(t, 8, 43, 70, 2), call(t, 16, 22, 13))
}

func BenchmarkPlane(b *testing.B) {
	for _, c := range []*task.Call{call(b, 8, 1920, 1080), call(b, 10, 1920, 1080)} {
		b.Run(c.In[0].Elem.String(), func(b *testing.B) {
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Smooth})
		})
	}
}
