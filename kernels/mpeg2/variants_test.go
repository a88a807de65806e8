package mpeg2_test

import (
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/mpeg2"
)

// chain returns a call of search, range, transform and slices, joined as in the job.
func chain(tb testing.TB, width, height, frames, qscale, gop, search int) []*task.Call {
	plane := func(e stream.Elem, side int) stream.Type {
		return stream.Array(e, stream.CeilDiv(width, side), stream.CeilDiv(height, side), frames)
	}
	y, c, vector := plane(stream.U8, 1), plane(stream.U8, 2), stream.I16.WithLanes(2)
	args := task.Args{"qscale": task.Int(qscale), "gop": task.Int(gop), "search": task.Int(search)}
	find := conformtest.Call(tb, mpeg2.Search, args, y, y, plane(vector.WithMax(uint64(search)), 16), plane(vector.WithMax(3), 64))
	limit := conformtest.Call(tb, mpeg2.Range, nil, find.Out[0])
	transform := conformtest.Call(tb, mpeg2.Transform, args, y, c, c, y, c, c, find.Out[0], limit.Out[0])
	args = task.Args{"qscale": task.Int(qscale), "gop": task.Int(gop), "width": task.Int(width), "height": task.Int(height)}
	slices := conformtest.Call(tb, mpeg2.Slices, args, transform.Out[3], transform.Out[4], limit.Out[0], stream.Array(stream.U8.WithMax(1), 1, 1, frames))
	return []*task.Call{find, limit, transform, slices}
}

func TestVariants(t *testing.T) {
	for _, calls := range [][]*task.Call{
		chain(t, 96, 80, stream.Open, 1, 200, 9), chain(t, 101, 67, 20, 5, 7, 24), chain(t, 64, 40, 30, 31, 12, 128), chain(t, 7, 3, 9, 2, 3, 1),
		chain(t, 1100, 20, 4, 3, 140, 5), // several batches to a row
	} {
		conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 16}, calls...)
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, chain(t, 85, 70, stream.Open, 2, 133, 12)[:3]...)
}

func TestRefusals(t *testing.T) {
	for _, c := range chain(t, 64, 48, 5, 4, 12, 16) {
		for port := range c.In {
			for _, wrong := range []stream.Type{c.In[port].WithElem(stream.F32), stream.Array(c.In[port].Elem, 9, 9)} {
				in := append([]stream.Type{}, c.In...)
				in[port] = wrong
				if _, err := c.Task.Call(c.Args, in...); err == nil || !strings.Contains(err.Error(), `port "`+c.Task.In[port].Name) {
					t.Errorf("%v with %v at port %d: got %v", c, wrong, port, err)
				}
			}
		}
	}
}

func TestSlicesRefuseASideOf4096(t *testing.T) {
	c := chain(t, 4090, 16, 2, 4, 12, 16)[3]
	_, err := c.Task.Call(task.Args{"width": task.Int(4096), "height": task.Int(16)}, c.In...)
	if err == nil || !strings.Contains(err.Error(), "multiple of 4096") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, c := range chain(b, 1920, 1080, 2, 4, 12, 64) {
		b.Run(c.Task.Name, func(b *testing.B) {
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Smooth})
		})
	}
}
