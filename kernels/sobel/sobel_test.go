package sobel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/sobel"
)

func call(tb testing.TB, e stream.Elem, scale float64, sizes ...int) *task.Call {
	return conformtest.Call(tb, sobel.Task, task.Args{"scale": task.Float(scale)}, stream.Array(e, sizes...))
}

func TestAStepGivesFourTimesItsHeight(t *testing.T) {
	c := call(t, stream.U8, 1, 5, 1)
	out, err := conformtest.Apply(c, conformtest.View[uint8](c.In[0], 0, 0, 10, 10, 200))
	if want := []byte{0, 40, 40, 255, 255}; err != nil || !slices.Equal(out[0].Data, want) {
		t.Errorf("got %v, %v; want %v", out[0].Data, err, want)
	}
}

func TestThereIsOneNaN(t *testing.T) {
	c := call(t, stream.F32, 1, 1, 1)
	for _, v := range sobel.Task.All() {
		if k, _ := v.Prepare(c); v.Kind == task.CPU {
			tile := conformtest.Whole(c)
			tile.Scratch = make([]byte, k.Scratch)
			stream.Fill(tile.In[0], stream.F32, uint64(math.Float32bits(float32(math.Inf(1)))), []int{0, 0})
			if err := k.Run(tile); err != nil || stream.Lanes[uint32](tile.Out[0].Data)[0] != 0x7fc00000 {
				t.Errorf("%s: got % x, %v", v.Name, tile.Out[0].Data, err)
			}
		}
	}
}

func TestVariants(t *testing.T) {
	for _, e := range []stream.Elem{stream.U8, stream.Sample(10), stream.U16, stream.F32} {
		conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 15}, call(t, e, 1, 300, 20), call(t, e, 0.177, 70, 9, stream.Open))
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, call(t, stream.U8, 0.25, 300, 40, 3), call(t, stream.F32, 1, 300, 40))
}

func BenchmarkPlane(b *testing.B) {
	for _, e := range []stream.Elem{stream.U8, stream.U16, stream.F32} {
		b.Run(e.String(), func(b *testing.B) {
			c := call(b, e, 1, 1920, 1080)
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: c.In[0].Box(), Content: conform.Smooth})
		})
	}
}
