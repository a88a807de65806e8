package quantize_test

import (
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

// sums returns the call that totals the results of a search.
func sums(t testing.TB, search *task.Call) *task.Call {
	return conformtest.Call(t, quantize.Sums, nil, slices.Concat(search.In, search.Out)...)
}

func TestSumsKnownAnswers(t *testing.T) {
	c := sums(t, search(t, stream.U8, stream.F32, 3, 2, 4))
	out, err := conformtest.Apply(c,
		conformtest.View[uint8](c.In[0], 1, 2, 9, 9, 3, 7, 50, 60), conformtest.View[float32](c.In[1], 1, 1, 20, 20, 50, 61),
		conformtest.View[int32](c.In[2], 0, -1, 0, 2), conformtest.View[float32](c.In[3], 1, 99, 40, 1))
	if err != nil {
		t.Fatal(err)
	}
	if got := stream.Lanes[float64](out[0].Data); !slices.Equal(got, []float64{2, 0, 1, 41, 0, 1, 2, 7, 0, 0, 0, -1}) {
		t.Errorf("got %v", got)
	}
}

func TestSumsVariants(t *testing.T) {
	var calls []*task.Call
	for _, c := range []*task.Call{
		search(t, stream.F32, stream.F32, 13, 37, 1000), search(t, stream.U8, stream.U8, 8, 3, 50, 90, 2), search(t, stream.I16, stream.F32, 1, 6, 3000),
		search(t, stream.U16, stream.U16, 30, 20000), search(t, stream.F64, stream.F64, 6, 64, 300), search(t, stream.I32, stream.F64, 7, 40, stream.Open),
	} {
		calls = append(calls, sums(t, c))
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 15, Trials: 7}, calls...)
}

func TestSumsOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<14, sums(t, search(t, stream.F32, stream.F32, 5, 70, 9, 20)))
}

func TestSumsRefuseOtherResults(t *testing.T) {
	c := search(t, stream.F32, stream.F32, 3, 2, 4)
	if _, err := quantize.Sums.Call(nil, c.In[0], c.In[1], c.Out[1], c.Out[0]); err == nil || !strings.Contains(err.Error(), "results of nearest_code") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSums(b *testing.B) {
	c := sums(b, search(b, stream.F32, stream.F32, 256, 64, 4096))
	conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Random})
}
