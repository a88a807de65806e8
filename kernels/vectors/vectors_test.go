package vectors_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/vectors"
)

// convert passes two frames of 2 by 1 blocks through as_vectors.
func convert[T stream.Lane](t *testing.T, e stream.Elem, lanes ...T) ([]int16, error) {
	t.Helper()
	in := stream.Array(e, 2, 2, 1, 2)
	if e.Lanes == 2 {
		in = stream.Array(e, 2, 1, 2)
	}
	c := conformtest.Call(t, vectors.Task, task.Args{"reach": task.Int(100)}, in)
	if got := c.Out[0].String(); got != "i16x2(±100)[x=2 y=1 t=2]" {
		t.Errorf("%v becomes %s", in, got)
	}
	out, err := conformtest.Apply(c, conformtest.View(in, lanes...))
	return stream.Lanes[int16](out[0].Data), err
}

func check[T stream.Lane](t *testing.T, e stream.Elem, least int16, bad ...T) {
	t.Helper()
	got, err := convert(t, e, 1, 2, 3, 4, T(least), 100, 0, 7)
	if want := []int16{1, 2, 3, 4, least, 100, 0, 7}; err != nil || !slices.Equal(got, want) {
		t.Errorf("%v: got %v, %v; want %v", e, got, err, want)
	}
	for _, v := range append(bad, 101) {
		for _, lanes := range [][]T{{6: v}, {7: v}} {
			if _, err := convert(t, e, lanes...); err == nil || !strings.HasPrefix(err.Error(), "frame 1:") || !strings.Contains(err.Error(), "row 0, column 1") {
				t.Errorf("%v: %v gives %v", e, v, err)
			}
		}
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1000},
		conformtest.Call(t, vectors.Task, nil, stream.Array(e.WithLanes(1).WithMax(128), 2, 30, 20, stream.Open)))
}

func TestEveryIntegerType(t *testing.T) {
	check[uint8](t, stream.U8, 0, 255)
	check[uint16](t, stream.U16, 0, 65535)
	check[uint32](t, stream.U32, 0, 1<<16)
	check[uint64](t, stream.U64, 0, math.MaxUint64)
	check[int8](t, stream.I8, -100, -101, -128)
	check[int16](t, stream.I16, -100, -101, math.MinInt16)
	check[int16](t, stream.I16.WithLanes(2), -100, -101)
	check[int32](t, stream.I32, -100, 1<<16)
	check[int64](t, stream.I64, -100, 1<<32, math.MinInt64)
}

func TestRefusals(t *testing.T) {
	for _, in := range []stream.Type{stream.Array(stream.F32, 2, 3, 4, 5), stream.Array(stream.I16, 3, 3, 4, 5), stream.Array(stream.U32, 3, 4, 5)} {
		if _, err := vectors.Task.Call(nil, in); err == nil || !strings.Contains(err.Error(), "[frames, rows, cols, 2]") {
			t.Errorf("%v: got %v", in, err)
		}
	}
}
