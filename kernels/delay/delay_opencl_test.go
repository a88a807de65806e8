package delay_test

import (
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/delay"
)

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<14,
		conformtest.Call(t, delay.Task, nil, stream.Array(stream.U8.WithLanes(3), 700, 40, stream.Open)),
		conformtest.Call(t, delay.Task, task.Args{"by": task.Int(3)}, stream.Array(stream.F64.WithLanes(16), stream.Open)),
	)
}

func BenchmarkOpenCL(b *testing.B) {
	in := stream.Array(stream.U8, 1920, 1080, 32)
	opencltest.Bench(b, conformtest.Call(b, delay.Task, nil, in), conform.Workload{Box: in.Box(), Content: conform.Random})
}
