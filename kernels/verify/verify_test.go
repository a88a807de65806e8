package verify_test

import (
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/verify"
)

func TestVerify(t *testing.T) {
	values, sums := stream.Array(stream.U8.WithLanes(2), 3), stream.Array(stream.U64, 3)
	c := conformtest.Call(t, verify.Task, task.Args{"message": task.Text("100% wrong")}, values, sums, sums)
	value, expected := conformtest.View[uint8](values, 1, 2, 3, 4, 5, 6), conformtest.View[uint64](sums, 7, 8, 9)
	if out, err := conformtest.Apply(c, value, expected, expected); err != nil || !slices.Equal(out[0].Data, value.Data) {
		t.Errorf("got %v, %v; want %v", out[0].Data, err, value.Data)
	}

	// The frame's number does not count from the start of the tile.
	box, actual := stream.Box{{Lo: 1, Hi: 3}}, conformtest.View[uint64](sums, 7, 8, 9+1<<63)
	err := verify.Task.Reference(c, &task.Tile{
		Box: box, In: []stream.View{value.Sub(box), expected.Sub(box), actual.Sub(box)}, Out: []stream.View{stream.NewView(values.Elem, box)},
	})
	if want := "frame 2: 100% wrong"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestRefusals(t *testing.T) {
	sums := stream.Array(stream.U64, 3)
	for _, actual := range []stream.Type{stream.Array(stream.U32, 3), stream.Array(stream.U64, 4), stream.Array(stream.U64, 1, 3)} {
		if _, err := verify.Task.Call(nil, sums, sums, actual); err == nil {
			t.Errorf("%v was accepted", actual)
		}
	}
}
