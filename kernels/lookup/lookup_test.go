package lookup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/lookup"
)

func numbers(values, dtype string) task.Args {
	return task.Args{"values": task.Text(values), "dtype": task.Text(dtype)}
}

func TestSamplesOutsideTheTableTakeItsEnds(t *testing.T) {
	made := conformtest.Call(t, lookup.Numbers, numbers("-300 7 9", "i16"))
	table, err := conformtest.Apply(made)
	if err != nil {
		t.Fatal(err)
	}
	in := stream.Array(stream.I64, 5)
	out, err := conformtest.Apply(conformtest.Call(t, lookup.Task, nil, in, made.Out[0]), conformtest.View[int64](in, 1, -1<<63, 2, 1<<40, 0), table[0])
	if got, want := stream.Lanes[int16](out[0].Data), []int16{7, -300, 9, 9, -300}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestVariants(t *testing.T) {
	calls := []*task.Call{conformtest.Call(t, lookup.Numbers, numbers("0.5 1 -2 inf", "f32"))}
	for _, in := range []stream.Elem{stream.U8, stream.Sample(10), stream.I8} {
		for _, entry := range []stream.Elem{stream.U8, stream.U16, stream.F32, stream.U8.WithLanes(3)} {
			for _, size := range []int{100, 1024} {
				calls = append(calls, conformtest.Call(t, lookup.Task, nil, stream.Array(in, 300, 20), stream.Array(entry, size)))
			}
		}
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 10, Samples: 1 << 12}, calls...)
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<13, conformtest.Call(t, lookup.Task, nil, stream.Array(stream.I8, 300, 20), stream.Array(stream.U16.WithLanes(2), 100)))
}

func TestRefusals(t *testing.T) {
	bytes := stream.Array(stream.U8, 8)
	for want, in := range map[string][]stream.Type{
		"cast it":       {bytes.WithElem(stream.F32), bytes},
		"as a file":     {bytes, stream.Array(stream.U8, stream.Open)},
		"one dimension": {bytes, stream.Array(stream.U8, 3, 256)},
	} {
		if _, err := lookup.Task.Call(nil, in...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", in, err, want)
		}
	}
	for _, args := range []task.Args{numbers("1024", "u10"), numbers("-129", "i8"), numbers("1.5", "u8"), numbers("1", "byte"), numbers("", "u8")} {
		if _, err := lookup.Numbers.Call(args); err == nil {
			t.Errorf("%v was accepted", args)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, depth := range []int{8, 10} {
		b.Run(fmt.Sprint("depth=", depth), func(b *testing.B) {
			in := stream.Array(stream.Sample(depth), 1920, 1080)
			c := conformtest.Call(b, lookup.Task, nil, in, stream.Array(in.Elem, 1<<depth))
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: in.Box(), Content: conform.Random})
		})
	}
}
