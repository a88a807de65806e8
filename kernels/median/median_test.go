package median_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/median"
)

func call(tb testing.TB, e stream.Elem, size string, sizes ...int) *task.Call {
	return conformtest.Call(tb, median.Task, task.Args{"size": task.Text(size)}, stream.Array(e, sizes...))
}

func TestFloatsHaveOneOrder(t *testing.T) {
	const nan, inf, minus = 0x7fc00001, 0x7f800000, 1 << 31
	one := math.Float32bits(1)
	c := call(t, stream.F32, "3", 7)
	out, err := conformtest.Apply(c, conformtest.View(c.In[0], nan, one, inf, minus, 0, minus|nan, minus|one))
	want := []uint32{nan, inf, one, 0, minus, minus | one, minus | one}
	if got := stream.Lanes[uint32](out[0].Data); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %x, %v; want %x", got, err, want)
	}
}

func TestVariants(t *testing.T) {
	elems := []stream.Elem{stream.U8, stream.Sample(10), stream.U16, stream.I16, stream.F32, stream.I8, stream.U32, stream.F64, stream.U64, stream.Sample(12), stream.U8.WithLanes(3)}
	for i, size := range []string{"3,1,1", "1,1,5", "3", "5", "3,3,3", "1", "2", "7", "2,5,8", "16", "1,1,255", "1,45,41"} {
		for j, e := range elems {
			c := call(t, e, size, 1100, 9, stream.Open)
			window := 1
			for _, a := range c.Reads[0].Axes {
				window *= a.Extent
			}
			for _, v := range median.Task.Variants {
				if _, err := v.Prepare(c); err != nil || v.Kind != task.CPU {
					continue
				}
				o := conform.Options{Seed: uint64(i*len(elems) + j), Trials: 7, Samples: min(window*400, 1<<15)}
				if j == 0 && window < 100 {
					o.Samples = window * 3000
				}
				if err := conform.Check(t.Context(), c, conform.Subject{Device: cpu.Device(1), Variant: v}, o); err != nil {
					t.Error(err)
				}
			}
		}
	}
}

// Rows with large windows are cut into strips.
func TestWideRows(t *testing.T) {
	for _, c := range []*task.Call{call(t, stream.U8, "9", 1030, 3), call(t, stream.U8, "70", 1030), call(t, stream.U8, "255", 3, 2), call(t, stream.Sample(11), "13", 530, 2)} {
		v, _, err := c.Best(task.CPU)
		if err != nil {
			t.Fatal(err)
		}
		timer, err := conform.NewTimer(t.Context(), c, conform.Subject{Device: cpu.Device(1), Variant: v}, conform.Workload{Box: c.In[0].Box(), Content: conform.Smooth})
		if err == nil {
			err = errors.Join(timer.Verify(t.Context()), timer.Close())
		}
		if err != nil {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, call(t, stream.F32, "3", 300, 40, 3), call(t, stream.Sample(10).WithLanes(2), "2,1,3", 300, 40, 3))
}

func TestBadSizes(t *testing.T) {
	for size, want := range map[string]string{"0": "1 to 255", "256": "1 to 255", "2.5": "whole", "": "whole", "3,3": "or 3 of them", "99,99,99": "at most 65025"} {
		_, err := median.Task.Call(task.Args{"size": task.Text(size)}, stream.Array(stream.U8, 8, 8, 8))
		if _, ok := errors.AsType[*task.ParamError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("size %q: got %v", size, err)
		}
	}
}

// BenchmarkPlane takes a 1080p plane.
func BenchmarkPlane(b *testing.B) {
	fastest := *median.Task
	fastest.Reference, fastest.Variants = nil, fastest.Variants[len(fastest.Variants)-1:]
	for _, e := range []stream.Elem{stream.U8, stream.Sample(10), stream.Sample(12), stream.U16, stream.F32, stream.F64} {
		for _, size := range []string{"3", "5", "7", "9", "15", "31"} {
			b.Run(fmt.Sprintf("%v/%s", e, size), func(b *testing.B) {
				c := call(b, e, size, 1920, 1080)
				c.Task = &fastest
				conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: c.In[0].Box(), Content: conform.Smooth})
			})
		}
	}
}
