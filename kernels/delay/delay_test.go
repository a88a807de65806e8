package delay_test

import (
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/delay"
)

func TestKnownAnswers(t *testing.T) {
	in := stream.Array(stream.Sample(10), 2, 3)
	for _, tc := range []struct {
		args task.Args
		want []uint16
	}{
		{nil, []uint16{512, 512, 1, 2, 3, 4}},
		{task.Args{"fill": task.Text("zero"), "by": task.Int(2)}, []uint16{0, 0, 0, 0, 1, 2}},
		{task.Args{"fill": task.Text("edge"), "by": task.Int(9)}, []uint16{1, 2, 1, 2, 1, 2}},
		{task.Args{"fill": task.Text("edge"), "by": task.Int(-1)}, []uint16{3, 4, 5, 6, 5, 6}},
		{task.Args{"by": task.Int(0)}, []uint16{1, 2, 3, 4, 5, 6}},
	} {
		c := conformtest.Call(t, delay.Task, tc.args, in)
		out, err := conformtest.Apply(c, conformtest.View[uint16](in, 1, 2, 3, 4, 5, 6))
		if got := stream.Lanes[uint16](out[0].Data); err != nil || !slices.Equal(got, tc.want) {
			t.Errorf("%v = %v, %v; want %v", c, got, err, tc.want)
		}
	}
}

func TestAnyElement(t *testing.T) {
	for e, grey := range map[stream.Elem]uint64{stream.ParamsElem: 128, stream.U64: 1 << 63, stream.I16: 0, stream.F32: 0} {
		c := conformtest.Call(t, delay.Task, nil, stream.Array(e, 9, stream.Open))
		if got := c.Reads[0].Edge.Value; got != grey {
			t.Errorf("grey for %v is %d, want %d", e, got, grey)
		}
		conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 200}, c)
	}
}
