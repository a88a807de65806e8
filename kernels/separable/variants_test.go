package separable_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/separable"
)

// args takes names and values in turn.
func args(words ...string) task.Args {
	all := task.Args{}
	for i := 0; i < len(words); i += 2 {
		all[words[i]] = task.Text(words[i+1])
	}
	return all
}

func rates(source, rate int) task.Args {
	return task.Args{"source": task.Int(source), "rate": task.Int(rate)}
}

func TestVariants(t *testing.T) {
	var calls []*task.Call
	add := func(of *task.Task, a task.Args, in ...stream.Type) {
		calls = append(calls, conformtest.Call(t, of, a, in...))
	}
	for _, e := range []stream.Elem{stream.U8, stream.Sample(10), stream.I16, stream.F32, stream.I32.WithMax(1 << 23), stream.F64} {
		picture := stream.Array(e, 700, 200, 3)
		add(separable.Blur, args("sigma", "1.5"), picture)
		add(separable.Blur, args("sigma", "0.5,1,0"), stream.Array(e, 3, 90, 40))
		add(separable.Sharpen, task.Args{"amount": task.Float(1.7)}, picture)
		add(separable.Scale, args("size", "467x133"), picture)
		add(separable.Scale, args("size", "5,301,700", "method", "bicubic"), picture)
		add(separable.Scale, args("size", "90,70,3", "method", "area"), stream.Array(e, 3, 200, 40))
		add(separable.Resample, rates(3, 2), stream.Array(e, 2, stream.Open))
		add(separable.FIR, nil, stream.Array(e, 2, stream.Open), stream.Array(stream.F64, 9))
		add(separable.FIR, nil, stream.Array(e, 2, stream.Open), stream.Array(stream.F64, 100))
	}
	for _, e := range []stream.Elem{stream.I8, stream.U32, stream.I64, stream.U64} {
		add(separable.Sharpen, nil, stream.Array(e, 300))
		add(separable.Blur, args("dtype", "f32"), stream.Array(e, 70, 9))
	}
	add(separable.Scale, task.Args{"size": task.Text("90x50"), "fields": task.Int(2)}, stream.Array(stream.U8, 120, 72))
	add(separable.Blur, args("sigma", "12"), stream.Array(stream.U8, 300, 100))
	add(separable.Blur, args("sigma", "0", "dtype", "u8"), stream.Array(stream.F32, 300, 100))
	add(separable.Scale, args("size", "5000", "method", "bilinear"), stream.Array(stream.U8, 3000))
	add(separable.Resample, rates(44100, 48000), stream.Array(stream.I16, 1, stream.Open))
	add(separable.Resample, rates(8000, 44100), stream.Array(stream.F32, 6, stream.Open))
	conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 7, Samples: 1 << 19}, calls...)
}

// Whole streams span several blocks, and end with short ones.
func TestLargeTiles(t *testing.T) {
	for _, c := range []*task.Call{
		conformtest.Call(t, separable.Sharpen, nil, stream.Array(stream.U8, 1030, 140)),
		conformtest.Call(t, separable.Blur, args("sigma", "5"), stream.Array(stream.U16, 530, 70)),
		conformtest.Call(t, separable.Blur, args("sigma", "17"), stream.Array(stream.U16, 70, 38)),
		conformtest.Call(t, separable.Scale, args("size", "70x19"), stream.Array(stream.U8, 900, 300)),
		conformtest.Call(t, separable.Scale, args("size", "1027x130"), stream.Array(stream.U8, 1500, 200)),
		conformtest.Call(t, separable.Scale, args("size", "1030x300", "method", "bilinear"), stream.Array(stream.F32, 100, 30)),
		conformtest.Call(t, separable.Scale, args("size", "3x2", "method", "area"), stream.Array(stream.U16, 900, 300)),
		conformtest.Call(t, separable.Blur, args("sigma", "1,1,1"), stream.Array(stream.F32, 70, 50, 40)),
		conformtest.Call(t, separable.Resample, rates(44100, 48000), stream.Array(stream.I16, 2, 20000)),
		conformtest.Call(t, separable.Resample, rates(1000, 1001), stream.Array(stream.F64, 3, 5000)),
		conformtest.Call(t, separable.Resample, rates(48000, 16001), stream.Array(stream.F32, 7000)),
		conformtest.Call(t, separable.Resample, rates(7, 9), stream.Array(stream.U8, 41, 1200)),
		conformtest.Call(t, separable.FIR, nil, stream.Array(stream.I16, 19, 2, 600), stream.Array(stream.F32, 65)),
		conformtest.Call(t, separable.FIR, nil, stream.Array(stream.F32, 1, 70000), stream.Array(stream.F32, 20)),
		conformtest.Call(t, separable.FIR, nil, stream.Array(stream.F32, 2, 9000), stream.Array(stream.F32, 1500)),
		conformtest.Call(t, separable.FIR, nil, stream.Array(stream.F64, 1, 5000), stream.Array(stream.F32, 700)),
	} {
		verify(t, c, stream.BoxOf(c.Space...))
	}
}

// The scratch must suit every shape of block, and every phase.
func TestRandomShapes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		var from []int
		var to []string
		for room, rank := 60000.0, 1+r.IntN(3); len(from) < rank; {
			before, after := int(math.Pow(room, r.Float64())), int(math.Pow(room, r.Float64()))
			if r.IntN(3) == 0 {
				after = before
			}
			from, to = append(from, before), slices.Insert(to, 0, strconv.Itoa(after))
			room /= float64(max(before, after))
		}
		in := stream.Array([]stream.Elem{stream.U8, stream.F32, stream.F64}[r.IntN(3)], from...)
		c := conformtest.Call(t, separable.Scale, args("size", strings.Join(to, ","), "method", "area"), in)
		box := stream.BoxOf(c.Space...)
		for d := range box {
			box[d].Lo = r.IntN(box[d].Hi) * r.IntN(2)
		}
		verify(t, c, box)
	}
}

// verify compares the fastest variant with the reference on one tile.
func verify(t *testing.T, c *task.Call, box stream.Box) {
	t.Helper()
	v, _, err := c.Best(task.CPU)
	if err != nil {
		t.Fatal(err)
	}
	timer, err := conform.NewTimer(t.Context(), c, conform.Subject{Device: cpu.Device(1), Variant: v}, conform.Workload{Box: box, Content: conform.Random})
	if err == nil {
		err = errors.Join(timer.Verify(t.Context()), timer.Close())
	}
	if err != nil {
		t.Errorf("%v of %v in %v: %v", c, c.In[0], box, err)
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<16,
		conformtest.Call(t, separable.Scale, args("size", "467x133"), stream.Array(stream.U8, 700, 200, 3)),
		conformtest.Call(t, separable.Sharpen, args("sigma", "0.3,0.5,1"), stream.Array(stream.F32, 300, 40, 9)),
		conformtest.Call(t, separable.FIR, nil, stream.Array(stream.I32, 2, stream.Open), stream.Array(stream.F32, 9)),
		conformtest.Call(t, separable.FIR, nil, stream.Array(stream.I16, 2, stream.Open), stream.Array(stream.F64, 70)),
	)
}

func BenchmarkTasks(b *testing.B) {
	plane, stereo := stream.Array(stream.U8, 1920, 1080), stream.Array(stream.I16, 2, 1<<18)
	for name, c := range map[string]*task.Call{
		"blur":     conformtest.Call(b, separable.Blur, args("sigma", "2"), plane),
		"blur10":   conformtest.Call(b, separable.Blur, args("sigma", "2"), plane.WithElem(stream.Sample(10))),
		"sharpen":  conformtest.Call(b, separable.Sharpen, nil, plane),
		"lanczos":  conformtest.Call(b, separable.Scale, nil, plane),
		"bicubic":  conformtest.Call(b, separable.Scale, args("method", "bicubic"), plane),
		"bilinear": conformtest.Call(b, separable.Scale, args("method", "bilinear"), plane),
		"area":     conformtest.Call(b, separable.Scale, args("method", "area"), plane),
		"blurWide": conformtest.Call(b, separable.Blur, args("sigma", "10"), plane),
		"down10":   conformtest.Call(b, separable.Scale, args("method", "bilinear"), plane.WithElem(stream.Sample(10))),
		"up":       conformtest.Call(b, separable.Scale, args("size", "3840x2160", "method", "bilinear"), plane),
		"up10":     conformtest.Call(b, separable.Scale, args("size", "3840x2160"), plane.WithElem(stream.Sample(10))),
		"quarter":  conformtest.Call(b, separable.Scale, args("size", "480x270", "method", "area"), plane),
		"thumb":    conformtest.Call(b, separable.Scale, args("size", "160x90"), plane),
		"volume":   conformtest.Call(b, separable.Blur, args("sigma", "1,3,3"), stream.Array(stream.F32, 256, 256, 32)),
		"resample": conformtest.Call(b, separable.Resample, rates(44100, 48000), stereo),
		"fir":      conformtest.Call(b, separable.FIR, nil, stereo, stream.Array(stream.F64, 255)),
	} {
		b.Run(name, func(b *testing.B) {
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...), Content: conform.Random})
		})
	}
}
