package motion_test

import (
	"fmt"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/motion"
)

// An openCLCase is a search of one 1080p frame.
type openCLCase struct{ block, search, depth int }

func (s openCLCase) call(tb testing.TB) *task.Call {
	in := stream.Array(stream.Sample(s.depth), 1920, 1080, 2)
	return conformtest.Call(tb, motion.Search, task.Args{"block": task.Int(s.block), "search": task.Int(s.search)}, in, in)
}

func TestOpenCL(t *testing.T) {
	var calls []*task.Call
	for _, s := range []openCLCase{
		{16, 16, 8}, {16, 7, 10}, {4, 128, 8}, {8, 20, 16}, {32, 5, 8}, {64, 2, 16}, {8, 0, 8}, {4, 9, 12},
	} {
		calls = append(calls, s.call(t))
	}
	opencltest.Conform(t, 1<<18, calls...)
}

func BenchmarkOpenCL(b *testing.B) {
	for _, s := range []openCLCase{
		{16, 16, 8}, {4, 16, 8}, {8, 16, 8}, {32, 16, 8}, {64, 16, 8}, {16, 7, 8}, {16, 32, 8}, {16, 128, 8}, {16, 16, 10}, {16, 16, 16},
	} {
		b.Run(fmt.Sprintf("block=%d/search=%d/depth=%d", s.block, s.search, s.depth), func(b *testing.B) {
			c := s.call(b)
			opencltest.Bench(b, c, conform.Workload{Box: stream.BoxOf(c.Space[0], c.Space[1], 1)})
		})
	}
}
