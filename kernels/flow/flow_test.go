package flow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/flow"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

func call(t testing.TB, w, h, depth, scale, block, reach, channel int) *task.Call {
	plane := stream.Array(stream.Sample(depth), w/scale, h/scale, 1)
	plane.Dims[0].Scale, plane.Dims[1].Scale = scale, scale
	field := stream.Array(picture.Vector.WithMax(uint64(reach)), stream.CeilDiv(w, block), stream.CeilDiv(h, block), 1)
	return conformtest.Call(t, flow.Draw, task.Args{"block": task.Int(block), "reach": task.Int(reach), "channel": task.Int(channel)}, plane, field)
}

func TestLineCrossesBlocks(t *testing.T) {
	c := call(t, 8, 4, 8, 1, 4, 4, 0)
	plane := conformtest.View[uint8](c.In[0], slices.Repeat([]byte{'.'}, 32)...)
	plane.Data[8+3] = 200
	out, err := conformtest.Apply(c, plane, conformtest.View[int16](c.In[1], 0, 0, -4, -2))
	want := strings.NewReplacer("#", "\xff", "o", "\x00").Replace("..#....." + "...o#..." + ".....##." + "........")
	if err != nil || string(out[0].Data) != want {
		t.Errorf("got %q, %v; want %q", out[0].Data, err, want)
	}
}

func TestColourShowsDirection(t *testing.T) {
	for channel, want := range map[int][]uint16{1: {512, 640, 512}, 2: {512, 512, 384}, 3: {1, 2, 3}} {
		c := call(t, 12, 4, 10, 4, 4, 6, channel)
		out, err := conformtest.Apply(c, conformtest.View[uint16](c.In[0], 1, 2, 3), conformtest.View[int16](c.In[1], 0, 0, 6, 0, 0, -6))
		if got := stream.Lanes[uint16](out[0].Data); err != nil || !slices.Equal(got, want) {
			t.Errorf("channel %d: got %v, %v; want %v", channel, got, err, want)
		}
	}
}

func TestAnyTiling(t *testing.T) {
	var calls []*task.Call
	for _, block := range picture.Block.Choices {
		for i, channel := range []int{0, 0, 0, 1, 2, 3} {
			calls = append(calls, call(t, 640, 360, 8+i%2*4, 1<<(i%3), block.Int, [...]int{128, 16, 0, 5, 33}[len(calls)%5], channel))
		}
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 7, Samples: 1 << 16}, calls...)
}

func BenchmarkFrame(b *testing.B) {
	for channel := range 2 {
		b.Run(fmt.Sprintf("channel=%d", channel), func(b *testing.B) {
			c := call(b, 1920, 1080, 8, 1+channel, 16, 16, channel)
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...)})
		})
	}
}
