package motion_test

import (
	"fmt"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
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
		{16, 16, 8}, {16, 3, 10}, {4, 35, 8}, {4, 17, 16}, {32, 2, 8}, {64, 1, 16}, {8, 0, 8},
	} {
		calls = append(calls, s.call(t))
	}
	opencltest.Conform(t, 1<<18, calls...)
}

// These windows take many pieces, and are too much work for Oclgrind. It does
// have the least local memory that a device may, so it must accept each tuning.
func TestOpenCLLargeWindows(t *testing.T) {
	if testing.Short() {
		t.Skip("builds are slow")
	}
	for i, s := range []openCLCase{{64, 48, 16}, {32, 50, 8}, {8, 128, 8}} {
		c := s.call(t)
		variants := opencltest.Tunings(t, c)
		for _, d := range append(opencltest.Others(t), opencltest.PoCL(t)) {
			subject := conform.Subject{Device: d, Variant: variants[i%len(variants)]}
			if err := conform.Check(t.Context(), c, subject, conform.Options{Seed: uint64(i), Trials: 4, Samples: 1 << 17}); err != nil {
				t.Error(err)
			}
		}
		for _, v := range variants {
			subject := conform.Subject{Device: opencltest.Oclgrind(t), Variant: v}
			timer, err := conform.NewTimer(t.Context(), c, subject, conform.Workload{Box: stream.BoxOf(1, 1, 1)})
			if err == nil {
				err = timer.Close()
			}
			if err != nil {
				t.Error(err)
			}
		}
	}
}

func TestOpenCLGroupsAreSmall(t *testing.T) {
	for _, block := range picture.Block.Choices {
		for search := range picture.MaxReach + 1 {
			for _, depth := range []int{8, 12, 16} {
				c := openCLCase{block.Int, search, depth}.call(t)
				_, k, err := c.Best(task.OpenCL)
				if err != nil {
					t.Fatal(err)
				}
				for _, tuning := range k.Program.Tunings {
					if items := tuning.Group[0] * tuning.Group[1]; items < 1 || items > 256 {
						t.Errorf("%v at depth %d: %v", c, depth, tuning)
					}
				}
			}
		}
	}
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
