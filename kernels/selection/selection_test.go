package selection_test

import (
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/selection"
)

// bit is the element of a comparison. Half of its random samples are 0.
var bit = stream.U8.WithMax(1)

func selecting(t testing.TB, values, mask stream.Elem, sizes ...int) *task.Call {
	return conformtest.Call(t, selection.Select, nil, stream.Array(values, sizes...), stream.Array(mask, sizes...))
}

func finding(t testing.TB, sizes ...int) *task.Call {
	return conformtest.Call(t, selection.Positions, nil, stream.Array(bit, sizes...))
}

func TestVariantsConform(t *testing.T) {
	var calls []*task.Call
	for _, sizes := range [][]int{{stream.Open}, {3, 50}, {77, 9, stream.Open}, {5000, 2, 2, 3}} {
		calls = append(calls, finding(t, sizes...), selecting(t, stream.U8, stream.U8, sizes...))
		for _, e := range []stream.Elem{stream.U8, stream.I16, stream.F32, stream.U64, stream.U8.WithLanes(3), stream.F64.WithLanes(2)} {
			calls = append(calls, selecting(t, e, bit, sizes...))
		}
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 12, Samples: 1 << 14}, calls...)
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<14, selecting(t, stream.I16, bit, 301, 20), finding(t, 700, 5, stream.Open))
}

func TestRefusals(t *testing.T) {
	values := stream.Array(stream.F32, 8, 4)
	for want, mask := range map[string]stream.Type{"not_equal(mask, 0)": values, "the shape of f32[x=8 y=4]": stream.Array(bit, 8)} {
		if _, err := selection.Select.Call(nil, values, mask); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", mask, err, want)
		}
	}
}

func BenchmarkSelect(b *testing.B) {
	for _, e := range []stream.Elem{stream.U8, stream.F32} {
		for name, mask := range map[string]stream.Elem{"none": stream.U8.WithMax(0), "half": bit, "most": stream.U8} {
			b.Run(e.String()+"/"+name, func(b *testing.B) {
				c := selecting(b, e, mask, 1920, 1080)
				conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Random})
			})
		}
	}
}
