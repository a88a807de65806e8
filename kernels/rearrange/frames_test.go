package rearrange_test

import (
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/rearrange"
)

func TestFramesRowsAndLanes(t *testing.T) {
	in := stream.Array(stream.U16.WithLanes(2), 1, 2, 2)
	views := []stream.View{conformtest.View[uint16](in, 1, 2, 3, 4, 5, 6, 7, 8), conformtest.View[uint16](in, 9)}
	var calls []*task.Call
	for _, c := range []struct {
		of   *task.Task
		args task.Args
		want []uint16
	}{
		{rearrange.Interleave, nil, []uint16{1, 2, 9, 0, 3, 4, 0, 0, 5, 6, 0, 0, 7, 8, 0, 0}},
		{rearrange.Lane, task.Args{"index": task.Int(1)}, []uint16{2, 4, 6, 8}},
		{rearrange.Retime, task.Args{"take": task.Int(2), "give": task.Int(3)}, []uint16{1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 7, 8}},
	} {
		call := conformtest.Call(t, c.of, c.args, slices.Repeat([]stream.Type{in}, len(c.of.In))...)
		out, err := conformtest.Apply(call, views...)
		if got := stream.Lanes[uint16](out[0].Data); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%v gives %v, %v; want %v", call, got, err, c.want)
		}
		calls = append(calls, conformtest.Call(t, c.of, c.args, slices.Repeat([]stream.Type{stream.Array(in.Elem, 70, 9, 5)}, len(c.of.In))...))
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 2000}, calls...)
	conformtest.Check(t, opencltest.PoCL(t), conform.Options{Samples: 2000, Trials: 4}, calls...)
}
