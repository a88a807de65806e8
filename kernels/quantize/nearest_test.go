package quantize_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/quantize"
)

// search returns a call on vectors of the given sizes.
func search(t testing.TB, vectors, book stream.Elem, codes int, sizes ...int) *task.Call {
	shape := append(slices.Clone(sizes[:min(len(sizes)-1, 1)]), codes)
	return conformtest.Call(t, quantize.Nearest, nil, stream.Array(vectors, sizes...), stream.Array(book, shape...))
}

func TestNearestKnownAnswers(t *testing.T) {
	c, nan := search(t, stream.F32, stream.F32, 4, 2, 3), float32(math.NaN())
	out, err := conformtest.Apply(c, conformtest.View(c.In[0], 1, 0, 5, 4, 0, nan), conformtest.View(c.In[1], nan, 0, 2, 0, 0, 0, 5, 6))
	if err != nil {
		t.Fatal(err)
	}
	codes, distances := stream.Lanes[int32](out[0].Data), stream.Lanes[float32](out[1].Data)
	if !slices.Equal(codes, []int32{1, 3, -1}) || !slices.Equal(distances, []float32{1, 4, float32(math.Inf(1))}) {
		t.Errorf("got codes %v at %v", codes, distances)
	}
}

func TestNearestVariants(t *testing.T) {
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 15, Trials: 14},
		search(t, stream.F32, stream.F32, 13, 37, 100), search(t, stream.U8, stream.U8, 8, 3, 50, 9, 4), search(t, stream.I16, stream.U16, 1, 2, 100),
		search(t, stream.U16, stream.U16, 30, 500), search(t, stream.F64, stream.F32, 6, 5, 100), search(t, stream.I32, stream.I64, 7, 4, stream.Open))
}

func TestNearestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, search(t, stream.F32, stream.F32, 13, 5, 200, 3), search(t, stream.U8, stream.I32, 9, 300))
}

func TestNearestRefusals(t *testing.T) {
	for _, book := range []stream.Type{stream.Array(stream.F32, 3), stream.Array(stream.F32, 9, 3), stream.Array(stream.F32, 3, 3, 3)} {
		if _, err := quantize.Nearest.Call(nil, stream.Array(stream.F32, 3, 9), book); err == nil || !strings.Contains(err.Error(), "takes an array [codes, 3]") {
			t.Errorf("%v: got %v", book, err)
		}
	}
}

func BenchmarkNearest(b *testing.B) {
	c := search(b, stream.F32, stream.F32, 256, 64, 2048)
	conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: c.Out[0].Box(), Content: conform.Random})
}
