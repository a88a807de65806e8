package convolve_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/convolve"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

// The results are compared with SciPy's through the command, in cmd/accelnode.

func call(t testing.TB, in, weights stream.Elem, dtype string, kernel ...int) *task.Call {
	return conformtest.Call(t, convolve.Task, task.Args{"dtype": task.Text(dtype)},
		stream.Array(in, []int{700, 90, 9, 5, 3}[:len(kernel)]...), stream.Array(weights, kernel...))
}

func TestVariants(t *testing.T) {
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 17, Trials: 14},
		call(t, stream.F32, stream.F32, "same", 3, 3, 3), call(t, stream.F32, stream.F64, "same", 70),
		call(t, stream.F32, stream.I8, "f64", 1, 1), call(t, stream.F64, stream.F64, "same", 2, 1, 3, 2, 2),
		call(t, stream.U8, stream.F64, "same", 4, 5), call(t, stream.I8, stream.F32, "f32", 2, 2),
		call(t, stream.U16, stream.F32, "same", 3, 2, 2), call(t, stream.I16, stream.I16, "i32", 5),
		call(t, stream.U64, stream.F64, "same", 2, 2), call(t, stream.I32, stream.I64, "i16", 3),
		call(t, stream.U32, stream.F32, "same", 1, 3), call(t, stream.I16, stream.I8, "i64", 3, 3))
	thin := func(in stream.Elem, sizes, kernel []int) *task.Call {
		return conformtest.Call(t, convolve.Task, nil, stream.Array(in, sizes...), stream.Array(stream.F32, kernel...))
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 16, Trials: 7},
		thin(stream.F32, []int{3, 20000}, []int{3, 3}), thin(stream.U8, []int{3, 900, 9}, []int{1, 3, 2}),
		thin(stream.I32, []int{4, 4, 2000}, []int{3, 2, 3}), thin(stream.F64, []int{1, 20000}, []int{1, 5}))
}

func TestFFTIsCloseToSums(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, sizes := range [][2][]int{{{3000}, {70}}, {{150, 131}, {8, 5}}, {{3, 40, 30}, {1, 4, 3}}, {{2, 2}, {5, 3}}} {
		for _, e := range []stream.Elem{stream.F32, stream.F64} {
			types := []stream.Type{stream.Array(stream.U8, sizes[0]...), stream.Array(stream.U8, sizes[1]...)}
			var inputs []stream.View
			for _, in := range types {
				v := stream.NewView(in.Elem, in.Box())
				for i := range v.Data {
					v.Data[i] = byte(r.IntN(16))
				}
				inputs = append(inputs, v)
			}
			run := func(of *task.Task) []float64 {
				c := conformtest.Call(t, of, task.Args{"dtype": task.Text(e.String())}, types...)
				tile, out := conformtest.Whole(c), stream.NewView(e, types[0].Box())
				for i, in := range inputs {
					stream.Gather(tile.In[i], in, stream.Clamp, types[i].Sizes())
				}
				if err := of.Reference(c, tile); err != nil {
					t.Fatal(err)
				}
				stream.Copy(out, tile.Out[0])
				results := make([]float64, out.Box.Volume())
				floats.Convert(results, out.Data, e, len(results))
				return results
			}
			want := run(convolve.Task)
			limit := slices.Max(want) * map[int]float64{32: 1e-6, 64: 2e-15}[e.Bits]
			for i, got := range run(convolve.FFT) {
				if !(math.Abs(got-want[i]) <= limit) {
					t.Fatalf("%v in %v: result %d is %v, want %v", sizes, e, i, got, want[i])
				}
			}
			c := conformtest.Call(t, convolve.FFT, task.Args{"dtype": task.Text(e.String())}, types...)
			conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 16, Trials: 2}, c)
		}
	}
	if _, err := convolve.FFT.Call(nil, stream.Array(stream.U8, 9), stream.Array(stream.F32, 3)); err == nil || !strings.Contains(err.Error(), "f32 or f64") {
		t.Errorf("a result of u8 gave %v", err)
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<16, call(t, stream.F32, stream.F32, "same", 3, 2, 2, 2), call(t, stream.U16, stream.F64, "same", 4))
}

func TestRefusals(t *testing.T) {
	in := stream.Array(stream.U8, 9, 9)
	for want, kernel := range map[string]stream.Type{
		"2 axes": stream.Array(stream.F32, 3), "at most 4194304 weights": stream.Array(stream.F32, 3, stream.Open),
		"single numbers": stream.Array(stream.F32.WithLanes(2), 3, 3),
	} {
		if _, err := convolve.Task.Call(nil, in, kernel); err == nil || !strings.Contains(err.Error(), `port "kernel" takes `+want) {
			t.Errorf("%v: got %v", kernel, err)
		}
	}
}

func BenchmarkVolume(b *testing.B) {
	for _, e := range []stream.Elem{stream.F32, stream.U16} {
		for _, n := range []int{3, 5} {
			b.Run(fmt.Sprintf("%v/size=%d", e, n), func(b *testing.B) {
				c := call(b, e, stream.F32, "same", n, n, n)
				conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(512, 64, 8), Content: conform.Random})
			})
		}
	}
}
