package residual_test

import (
	"fmt"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/residual"
)

func TestOpenCL(t *testing.T) {
	call := func(of *task.Task, depth int, sizes ...int) *task.Call {
		in := stream.Array(stream.Sample(depth), sizes...)
		return conformtest.Call(t, of, nil, in, in)
	}
	opencltest.Conform(t, 1<<18,
		call(residual.Subtract, 8, 1920, 1080, stream.Open),
		call(residual.Add, 8, 1920, 50, 6, 5),
		call(residual.Subtract, 16, 20000),
		call(residual.Add, 10, 700, 300),
	)
}

// BenchmarkOpenCL takes one frame of 1080p luma, and 32, which exceed a card's cache.
func BenchmarkOpenCL(b *testing.B) {
	for _, depth := range []int{8, 10} {
		for _, frames := range []int{1, 32} {
			b.Run(fmt.Sprintf("depth=%d/frames=%d", depth, frames), func(b *testing.B) {
				in := stream.Array(stream.Sample(depth), 1920, 1080, frames)
				opencltest.Bench(b, conformtest.Call(b, residual.Subtract, nil, in, in), conform.Workload{Box: in.Box(), Content: conform.Random})
			})
		}
	}
}
