package flow_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
)

func TestOpenCL(t *testing.T) {
	wild := call(t, 1920, 360, 12, 2, 8, 5, 0)
	wild.In[1].Elem.Max = math.MaxInt16 + 1
	opencltest.Conform(t, 1<<18,
		call(t, 1920, 360, 8, 1, 16, 16, 0),
		call(t, 1920, 360, 16, 1, 64, 128, 0),
		call(t, 1920, 360, 8, 4, 4, 33, 0),
		wild,
		call(t, 1920, 360, 8, 2, 8, 16, 1),
		call(t, 1920, 360, 10, 2, 64, 128, 2),
		call(t, 1920, 360, 8, 1, 32, 0, 3),
	)
}

// The kernel finds colours by other arithmetic than the reference.
func TestOpenCLTintsEveryVector(t *testing.T) {
	const reach, side = 128, 257
	everyVector := func(in []stream.View) error {
		for i := range side * side {
			copy(stream.Row[int16](in[1], i%side, i/side, 0), []int16{int16(i%side - reach), int16(i/side - reach)})
		}
		return nil
	}
	// A floor that is right at 16 bits is right at every lesser depth.
	c := call(t, 4*side, 4*side, 16, 4, 4, reach, 1)
	for _, d := range append(opencltest.GPUs(t), opencltest.PoCL(t)) {
		s := conform.Subject{Device: d, Variant: opencltest.Tunings(t, c)[0]}
		timer, err := conform.NewTimer(t.Context(), c, s, conform.Workload{Box: stream.BoxOf(c.Space...), Fill: everyVector})
		if err == nil {
			err = errors.Join(timer.Verify(t.Context()), timer.Close())
		}
		if err != nil {
			t.Errorf("%v: %v", s, err)
		}
	}
}

func BenchmarkOpenCL(b *testing.B) {
	for channel := range 2 {
		b.Run(fmt.Sprintf("channel=%d", channel), func(b *testing.B) {
			c := call(b, 1920, 1080, 8, 1+channel, 16, 16, channel)
			opencltest.Bench(b, c, conform.Workload{Box: stream.BoxOf(c.Space...)})
		})
	}
}
