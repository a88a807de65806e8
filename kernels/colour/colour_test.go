package colour_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/colour"
)

// The results are compared with FFmpeg's through the command, in cmd/accelnode.

const toRGB = "1.164 0 1.793 -248.1 1.164 -0.213 -0.533 76.9 1.164 2.112 0 -289"

// call returns one that takes a picture from one subsampling to another.
func call(tb testing.TB, from, to [2]int, siting string, sizes ...int) *task.Call {
	luma, chroma := stream.Array(stream.U8, sizes...), stream.Array(stream.U8, sizes...)
	for d, scale := range from {
		chroma.Dims[d].Size, chroma.Dims[d].Scale = stream.CeilDiv(sizes[d], scale), scale
	}
	args := task.Args{"across": task.Int(to[0]), "down": task.Int(to[1]), "siting": task.Text(siting)}
	if to == full {
		args["matrix"] = task.Text(toRGB)
	}
	return conformtest.Call(tb, colour.Task, args, luma, chroma, chroma)
}

// deep is like call, for mix_deep_colours.
func deep(tb testing.TB, from, to [2]int, siting string, old, depth int, sizes ...int) *task.Call {
	c := call(tb, from, to, siting, sizes...)
	args, e := maps.Clone(c.Args), stream.Sample(old)
	args["depth"] = task.Int(depth)
	return conformtest.Call(tb, colour.Deep, args, c.In[0].WithElem(e), c.In[1].WithElem(e), c.In[2].WithElem(e))
}

var full, half = [2]int{1, 1}, [2]int{2, 2}

func TestVariants(t *testing.T) {
	calls := []*task.Call{call(t, full, full, "center", 2070, 2), call(t, half, [2]int{4, 1}, "left", 4201, 3)}
	for _, grid := range [][2]int{half, {2, 1}, {4, 1}, {4, 4}} {
		for _, siting := range []string{"center", "topleft"} {
			calls = append(calls, call(t, grid, full, siting, 601, 9, 2), call(t, full, grid, siting, 601, 9, stream.Open))
		}
	}
	for i, grid := range [][2]int{full, half, {2, 1}, half} {
		siting, depths := []string{"center", "center", "left", "topleft"}[i], []int{16, 10, 8, 12, 8}
		calls = append(calls, deep(t, grid, full, siting, depths[i], depths[i+1], 1101, 7, 2), deep(t, full, grid, siting, depths[i+1], depths[i], 1101, 7, 2))
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 16, Trials: 10}, calls...)
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, call(t, half, full, "left", 151, 21, 2), call(t, full, half, "center", 151, 21),
		deep(t, half, full, "center", 10, 10, 151, 21, 2), deep(t, full, half, "left", 16, 8, 151, 21))
}

func TestRefusals(t *testing.T) {
	plane := stream.Array(stream.U8, 8, 8)
	for _, matrix := range []string{"1 2 3", strings.Repeat("4 0 0 0 ", 3), strings.Repeat("3 3 0 0 ", 3), strings.Repeat("1 0 0 NaN ", 3)} {
		if _, err := colour.Task.Call(task.Args{"matrix": task.Text(matrix)}, plane, plane, plane); err == nil || !strings.Contains(err.Error(), "three rows") {
			t.Errorf("%s: got %v", matrix, err)
		}
	}
	for _, other := range []stream.Type{stream.Array(stream.U8, 8), stream.Array(stream.U8, 8, 7), plane.WithElem(stream.U16)} {
		if _, err := colour.Task.Call(nil, plane, plane, other); err == nil || !strings.Contains(err.Error(), `port "third"`) {
			t.Errorf("%v: got %v", other, err)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for name, c := range map[string]*task.Call{
		"rgb": call(b, half, full, "center", 1920, 1080), "rgb10": deep(b, half, full, "center", 10, 10, 1920, 1080),
		"yuv": call(b, full, half, "center", 1920, 1080), "yuv10": deep(b, full, half, "center", 10, 10, 1920, 1080),
	} {
		b.Run(name, func(b *testing.B) {
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Random})
		})
	}
}
