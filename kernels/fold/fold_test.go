package fold_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/fold"
)

func call(tb testing.TB, op, dim string, block int, e stream.Elem, sizes ...int) *task.Call {
	args := task.Args{"op": task.Text(op), "dim": task.Text(dim), "block": task.Int(block)}
	if in := stream.Array(e, sizes...); sizes[in.Dim(dim)] == block || sizes[0] == 1 {
		args["drop"] = task.Int(1)
	}
	return conformtest.Call(tb, fold.Task, args, stream.Array(e, sizes...))
}

func TestVariants(t *testing.T) {
	for _, e := range []stream.Elem{
		stream.U8, stream.Sample(10), stream.U32, stream.I8, stream.I16, stream.I32, stream.I64.WithMax(1 << 50), stream.I64, stream.U64, stream.F32, stream.F64, stream.I16.WithLanes(3),
	} {
		for _, op := range []string{"sum", "min", "max"} {
			conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 7, Samples: 1 << 13},
				call(t, op, "x", 300, e, 300, 5, 4), call(t, op, "x", 3, e, 900), call(t, op, "y", 11, e, 400, 30, 2))
			conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 2, Samples: 1 << 13}, call(t, op, "x", 21, e, 21, 300), call(t, op, "y", 600, e, 3, 1300), call(t, op, "y", 70, e, 1, 900))
		}
	}
}

func TestRunningVariants(t *testing.T) {
	for op, e := range map[string]stream.Elem{"sum": stream.F64, "min": stream.U8, "max": stream.F32} {
		for _, in := range []stream.Type{stream.Array(e, 300, 4, stream.Open), stream.Array(stream.I64, 2)} {
			conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 7, Samples: 1 << 12}, conformtest.Call(t, fold.Running, task.Args{"op": task.Text(op)}, in, in))
		}
	}
}

// Each column holds one pair, in both orders, to meet vector code and its tail.
func TestZerosAndNaNs(t *testing.T) {
	const minus, nan, width = 1 << 31, 0x7fc00000, 34
	one := math.Float32bits(1)
	for _, test := range []struct {
		op         string
		a, b, want uint32
	}{{"min", 0, minus, minus}, {"max", 0, minus, 0}, {"min", one, minus | nan | 5, nan}, {"max", one, nan | 5, nan}} {
		c := call(t, test.op, "y", 2, stream.F32, width, 2, 1)
		for _, v := range fold.Task.All() {
			if k, _ := v.Prepare(c); v.Kind == task.CPU {
				tile := conformtest.Whole(c)
				tile.Scratch = make([]byte, k.Scratch)
				copy(stream.Lanes[uint32](tile.In[0].Data), slices.Concat(slices.Repeat([]uint32{test.a, test.b}, width/2), slices.Repeat([]uint32{test.b, test.a}, width/2)))
				err := k.Run(tile)
				if got := stream.Lanes[uint32](tile.Out[0].Data); err != nil || !slices.Equal(got, slices.Repeat([]uint32{test.want}, width)) {
					t.Errorf("%s: %x gave %x, %v", v.Name, test, got, err)
				}
			}
		}
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, call(t, "sum", "x", 70, stream.F32, 70, 30, 4), call(t, "sum", "y", 70, stream.F32, 1, 900), call(t, "max", "t", 3, stream.I16.WithLanes(2), 70, 30, stream.Open))
}

func BenchmarkPlanes(b *testing.B) {
	for _, e := range []stream.Elem{stream.U8, stream.F32} {
		for _, c := range []*task.Call{call(b, "sum", "x", 1920, e, 1920, 135, 8), call(b, "max", "x", 1920, e, 1920, 135, 8), call(b, "sum", "t", 4, e, 1920, 135, 8)} {
			b.Run(fmt.Sprint(e, c), func(b *testing.B) {
				conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Random})
			})
		}
	}
}
