package rearrange_test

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
	"github.com/accelnode/accelnode/kernels/rearrange"
)

func along(dim string) task.Args { return task.Args{"dim": task.Text(dim)} }

func every(dim string, n int) task.Args { return task.Args{"dim": task.Text(dim), "by": task.Int(n)} }

func TestKnownAnswers(t *testing.T) {
	in := stream.Array(stream.U8, 3, 2)
	for _, c := range []struct {
		of     *task.Task
		args   task.Args
		inputs int
		want   []uint8
	}{
		{rearrange.Crop, task.Args{"start": task.Int(1)}, 1, []uint8{2, 3, 5, 6}},
		{rearrange.Flip, along("x"), 1, []uint8{3, 2, 1, 6, 5, 4}},
		{rearrange.Flip, along("y"), 1, []uint8{4, 5, 6, 1, 2, 3}},
		{rearrange.Transpose, nil, 1, []uint8{1, 4, 2, 5, 3, 6}},
		{rearrange.Decimate, nil, 1, []uint8{1, 3, 4, 6}},
		{rearrange.Concatenate, along("x"), 2, []uint8{1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6}},
		{rearrange.Concatenate, along("y"), 2, []uint8{1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6}},
	} {
		call := conformtest.Call(t, c.of, c.args, slices.Repeat([]stream.Type{in}, c.inputs)...)
		out, err := conformtest.Apply(call, slices.Repeat([]stream.View{conformtest.View[uint8](in, 1, 2, 3, 4, 5, 6)}, c.inputs)...)
		if err != nil || !slices.Equal(out[0].Data, c.want) {
			t.Errorf("%v gives %v, %v; want %v", call, out[0].Data, err, c.want)
		}
		for _, present := range []bool{false, true} {
			if call.Present(in.Box(), func(i int) bool { return present && i == c.inputs-1 }) != present {
				t.Errorf("%v does not follow an input whose presence is %t", call, present)
			}
		}
	}
}

func TestVariants(t *testing.T) {
	for _, e := range []stream.Elem{stream.U8, stream.U16, stream.F32, stream.I64, stream.U8.WithLanes(3), stream.F64.WithLanes(2)} {
		in := stream.Array(e, 401, 150, 5)
		calls := []*task.Call{
			conformtest.Call(t, rearrange.Crop, task.Args{"start": task.Int(7)}, in),
			conformtest.Call(t, rearrange.Flip, along("x"), in),
			conformtest.Call(t, rearrange.Flip, along("t"), in),
			conformtest.Call(t, rearrange.Transpose, nil, in),
			conformtest.Call(t, rearrange.Transpose, task.Args{"other": task.Text("t")}, stream.Array(e, 90, 3, 70)),
			conformtest.Call(t, rearrange.Concatenate, along("x"), stream.Array(e, 9, 150, 5), in, in),
		}
		for by := 2; by <= 5; by++ {
			calls = append(calls, conformtest.Call(t, rearrange.Decimate, every("x", by), in))
		}
		conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 10, Samples: 1 << 13}, calls...)
	}
}

func TestOpenCL(t *testing.T) {
	in := stream.Array(stream.U16.WithLanes(2), 90, 60, 4)
	opencltest.Conform(t, 1<<13,
		conformtest.Call(t, rearrange.Concatenate, along("y"), stream.Array(in.Elem, 90, 3, 4), in, in),
		conformtest.Call(t, rearrange.Transpose, nil, in.WithElem(stream.F32)),
	)
}

func TestRefusals(t *testing.T) {
	file, pipe := stream.Array(stream.U8, 8, 6, 4), stream.Array(stream.U8, 8, 6, stream.Open)
	for _, c := range []struct {
		of   *task.Task
		args task.Args
		in   []stream.Type
		want string
	}{
		{rearrange.Flip, along("z"), []stream.Type{file}, `no dimension "z"`},
		{rearrange.Flip, along("t"), []stream.Type{pipe}, "as a file"},
		{rearrange.Transpose, along("t"), []stream.Type{pipe}, "as a file"},
		{rearrange.Crop, along("t"), []stream.Type{pipe}, "as a file"},
		{rearrange.Crop, task.Args{"stop": task.Int(9)}, []stream.Type{file}, "0:9 is not a part of x"},
		{rearrange.Concatenate, along("t"), []stream.Type{file, pipe}, "as a file"},
		{rearrange.Concatenate, nil, []stream.Type{file, file.WithElem(stream.U16)}, "cast them"},
		{rearrange.Concatenate, nil, []stream.Type{pipe, file, stream.Array(stream.U8, 8, 6, 5)}, "differ only along x"},
	} {
		if _, err := c.of.Call(c.args, c.in...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s%v of %v: got %v, want %q", c.of.Name, c.args, c.in, err, c.want)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, of := range []*task.Task{rearrange.Flip, rearrange.Transpose, rearrange.Decimate} {
		for _, e := range []stream.Elem{stream.U8, stream.F32} {
			b.Run(fmt.Sprintf("%s/%v", of.Name, e), func(b *testing.B) {
				c := conformtest.Call(b, of, nil, stream.Array(e, 1920, 1080))
				conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: c.Out[0].Box(), Content: conform.Flat})
			})
		}
	}
}
