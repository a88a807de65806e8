package compensate_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
)

// A block's row has 16, 8, 4, 2, 1 and 128 bytes.
func TestOpenCL(t *testing.T) {
	wild := shape{1921, 1079, 8, 1, 1, 4, 2}.call(t, 3)
	wild.In[1].Elem.Max = math.MaxInt16 + 1
	opencltest.Conform(t, 1<<20,
		shape{1921, 1079, 8, 1, 1, 16, 16}.call(t, stream.Open),
		shape{1921, 1079, 10, 2, 2, 8, 7}.call(t, stream.Open),
		wild,
		shape{1921, 1079, 16, 4, 2, 4, 0}.call(t, 2),
		shape{1921, 1079, 8, 4, 1, 4, 33}.call(t, 2),
		shape{1921, 1079, 12, 1, 4, 64, 128}.call(t, 2),
	)
}

// BenchmarkOpenCL predicts one plane of 1080p, and 32, which exceed a card's cache.
func BenchmarkOpenCL(b *testing.B) {
	for _, s := range []shape{
		{1920, 1080, 8, 1, 1, 16, 16}, {1920, 1080, 8, 2, 2, 16, 16}, {1920, 1080, 10, 1, 1, 16, 16}, {1920, 1080, 8, 1, 1, 4, 16},
	} {
		for _, frames := range []int{1, 32} {
			b.Run(fmt.Sprintf("block=%d/scale=%d/depth=%d/frames=%d", s.block, s.scaleX, s.depth, frames), func(b *testing.B) {
				c := s.call(b, frames)
				opencltest.Bench(b, c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Random})
			})
		}
	}
}
