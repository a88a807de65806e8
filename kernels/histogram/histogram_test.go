package histogram_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/histogram"
)

func bind(in stream.Type, bins int, low, high float64, block string) (*task.Call, error) {
	args := task.Args{"bins": task.Int(bins), "low": task.Float(low), "high": task.Float(high), "block": task.Text(block)}
	return histogram.Task.Call(args, in, stream.Type{Elem: stream.U8, Dims: []stream.Dim{in.Outer()}})
}

func call(t *testing.T, in stream.Type, bins int, low, high float64, block string) *task.Call {
	c, err := bind(in, bins, low, high, block)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// In float64, 0.3 is just below 3 × 0.1, where NumPy starts the fourth bin.
func TestEdgesAreNumPys(t *testing.T) {
	c := call(t, stream.Array(stream.F64, 7), 10, 0, 1, "8")
	out, err := conformtest.Apply(c, conformtest.View(c.In[0], 0, 0.3, 0.5, 1, 1.01, -0.01, math.NaN()), conformtest.View[uint8](c.In[1], 1, 1, 1, 1, 1, 1, 1))
	if got, want := stream.Lanes[uint32](out[0].Data), []uint32{1, 0, 1, 0, 0, 1, 0, 0, 0, 1}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestVariants(t *testing.T) {
	for _, e := range []stream.Elem{stream.U8, stream.I8, stream.Sample(10), stream.I16, stream.I32.WithMax(300), stream.F32} {
		conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 7, Samples: 1 << 14},
			call(t, stream.Array(e, 70, 9, stream.Open), 7, -0.5, 100, "2,4,32"), call(t, stream.Array(e, 999), 256, 0, 256, "100"),
			call(t, stream.Array(e, 3, 999), 30, 0, 3, "100,3"))
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, call(t, stream.Array(stream.F32, 70, 9, stream.Open), 300, -0.5, 0.9, "2,4,32"))
}

func TestBadBins(t *testing.T) {
	for _, ends := range [][2]float64{{1, 1}, {2, 1}, {1, 1 + 1e-15}, {-1e308, 1e308}} {
		_, err := bind(stream.Array(stream.F64, 7), 10, ends[0], ends[1], "8")
		if _, ok := errors.AsType[*task.ParamError](err); !ok {
			t.Errorf("%v: got %v", ends, err)
		}
	}
}
