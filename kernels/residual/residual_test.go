package residual_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/residual"
)

func apply[T uint8 | uint16](t *testing.T, of *task.Task, depth int, a, b, want []T) {
	t.Helper()
	in := stream.Array(stream.Sample(depth), len(a))
	out, err := conformtest.Apply(conformtest.Call(t, of, nil, in, in), conformtest.View(in, a...), conformtest.View(in, b...))
	if got := stream.Lanes[T](out[0].Data); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s(%v, %v) = %v, %v; want %v", of.Name, a, b, got, err, want)
	}
}

func roundTrip[T uint8 | uint16](t *testing.T, depth int, a, b, difference []T) {
	t.Helper()
	apply(t, residual.Subtract, depth, a, b, difference)
	apply(t, residual.Add, depth, difference, b, a)
}

func TestKnownAnswers(t *testing.T) {
	roundTrip(t, 8, []uint8{7, 0, 255, 10}, []uint8{7, 255, 0, 13}, []uint8{128, 129, 127, 125})
	roundTrip(t, 10, []uint16{7, 0, 1023, 600}, []uint16{7, 1023, 0, 88}, []uint16{512, 513, 511, 0})
	roundTrip(t, 16, []uint16{7, 0, 65535}, []uint16{7, 65535, 0}, []uint16{32768, 32769, 32767})
}

func TestVariants(t *testing.T) {
	for _, of := range []*task.Task{residual.Subtract, residual.Add} {
		var calls []*task.Call
		for depth := 8; depth <= 16; depth++ {
			in := stream.Array(stream.Sample(depth), []int{300, 50, 6, stream.Open}[:1+(depth+2)%4]...)
			calls = append(calls, conformtest.Call(t, of, nil, in, in))
		}
		conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 14}, calls...)
	}
}

// Each width up to two vectors has its own mix of stores.
func TestEveryNarrowWidth(t *testing.T) {
	for _, of := range []*task.Task{residual.Subtract, residual.Add} {
		for _, e := range []stream.Elem{stream.U8, stream.Sample(10)} {
			in := stream.Array(e, 66, 3)
			c := conformtest.Call(t, of, nil, in, in)
			v, _, err := c.Best(task.CPU)
			for width := 1; width <= 66 && err == nil; width++ {
				var timer *conform.Timer
				timer, err = conform.NewTimer(t.Context(), c, conform.Subject{Device: cpu.Device(1), Variant: v},
					conform.Workload{Box: stream.BoxOf(width, 3), Content: conform.Random})
				if err == nil {
					err = errors.Join(timer.Verify(t.Context()), timer.Close())
				}
			}
			if err != nil {
				t.Errorf("%v of %v: %v", c, e, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	a, halved := stream.Array(stream.U8, 8, 8), stream.Array(stream.U8, 8, 8)
	halved.Dims[0].Scale = 2
	for _, b := range []stream.Type{a.WithElem(stream.Sample(10)), stream.Array(stream.U8, 8, 9), stream.Array(stream.U8, 8), halved} {
		if _, err := residual.Add.Call(nil, a, b); err == nil || !strings.Contains(err.Error(), `port "b" takes u8[x=8 y=8]`) {
			t.Errorf("%v: got %v", b, err)
		}
	}
	for _, e := range []stream.Elem{stream.I16, stream.U32, stream.U8.WithMax(200), stream.U8.WithMax(0), stream.U8.WithLanes(2)} {
		if _, err := residual.Subtract.Call(nil, a.WithElem(e), a.WithElem(e)); err == nil || !strings.Contains(err.Error(), "8 to 16 bits") {
			t.Errorf("%v: got %v", e, err)
		}
	}
}

// BenchmarkFrames takes 16 frames of 1080p luma, which exceed the cache.
func BenchmarkFrames(b *testing.B) {
	for _, of := range []*task.Task{residual.Subtract, residual.Add} {
		for _, depth := range []int{8, 10} {
			b.Run(fmt.Sprintf("%s/depth=%d", of.Name, depth), func(b *testing.B) {
				in := stream.Array(stream.Sample(depth), 1920, 1080, 16)
				conformtest.Bench(b, cpu.Device(1), conformtest.Call(b, of, nil, in, in), conform.Workload{Box: in.Box(), Content: conform.Flat})
			})
		}
	}
}
