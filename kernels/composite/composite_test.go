package composite_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/scene"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/composite"
)

const none = scene.None

func layer(samples, alpha int, path ...scene.Key) scene.Layer {
	return scene.Layer{Samples: samples, Alpha: alpha, Moves: none, Stop: stream.Open, Path: path}
}

func args(s scene.Scene) task.Args { return task.Args{scene.Param: task.Text(s.String())} }

// busy returns a call in which every kind of layer crosses the canvas and its edges.
func busy(t testing.TB, depth int, coverage, straighten bool) *task.Call {
	e, rng := stream.Sample(depth), rand.New(rand.NewPCG(1, uint64(depth)))
	s := scene.Scene{Width: 90, Height: 20, Frames: 6, Coverage: coverage, Straighten: straighten}
	in := []stream.Type{
		stream.Array(e, 100, 22, 6), stream.Array(e, 53, 9, 1), stream.Array(e, 53, 9, 1), stream.Array(e, 17, 5, 3),
		stream.Array(stream.I32.WithMax(20), 2, 4),
	}
	if s.Layers = []scene.Layer{layer(0, none, scene.Key{0, -3, -1})}; straighten {
		s.Layers[0].Start, in = 2, append(in, stream.Array(e, 90, 20, 6))
	}
	key := func(frame int) scene.Key { return scene.Key{frame, rng.IntN(140) - 50, rng.IntN(28) - 8} }
	for i := range 8 {
		l := []scene.Layer{layer(1, 2), layer(2, 1), layer(3, none), layer(3, 3)}[i%4]
		if l.Path = []scene.Key{key(-1), key(2), key(4)}[:1+i%3]; l.Samples == 3 {
			l.Start, l.Stop, l.Moves = 1, 5, 4
		}
		s.Layers = append(s.Layers, l)
	}
	return conformtest.Call(t, composite.Blend, args(s), in...)
}

func TestVariants(t *testing.T) {
	for depth := 8; depth <= 16; depth++ {
		conformtest.Check(t, cpu.Device(1), conform.Options{Samples: 1 << 22}, busy(t, depth, false, depth%2 == 0), busy(t, depth, true, false))
	}
}

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<22, busy(t, 16, false, true), busy(t, 8, true, false))
}

// Every variant gives the nearest whole number to the true blend.
func TestRounding(t *testing.T) {
	for _, depth := range []int{8, 9, 12, 16} {
		const n = 1 << 16
		in, full, rng := stream.Array(stream.Sample(depth), 256, 256, 1), 1<<depth-1, rand.New(rand.NewPCG(2, 3))
		c := conformtest.Call(t, composite.Blend, args(scene.Scene{
			Width: 256, Height: 256, Frames: 1, Layers: []scene.Layer{layer(0, none, scene.Key{}), layer(1, 2, scene.Key{})},
		}), in, in, in)
		tile, size, want := conformtest.Whole(c), in.Elem.Size(), stream.NewView(in.Elem, in.Box())
		put := func(v stream.View, i, sample int) {
			copy(v.Data[i*size:][:size], []byte{byte(sample), byte(sample >> 8)})
		}
		for i := range n {
			under, over, alpha := []int{0, full, rng.IntN(full)}[i%3], []int{0, full, rng.IntN(full)}[i/3%3], i*(full+1)/n
			for port, sample := range []int{under, over, alpha} {
				put(tile.In[port], i, sample)
			}
			put(want, i, int(math.Round(float64(over*alpha+under*(full-alpha))/float64(full))))
		}
		for _, v := range c.Task.All() {
			if k, _ := v.Prepare(c); v.Kind == task.CPU {
				clear(tile.Out[0].Data)
				if err := errors.Join(k.Run(tile), stream.Compare(tile.Out[0], want, in.Elem, 0)); err != nil {
					t.Errorf("%s at %d bits: %v", v.Name, depth, err)
				}
			}
		}
	}
}

func TestAbsentOnlyWhereNothingIsDrawn(t *testing.T) {
	sprite := stream.Array(stream.U8, 3, 2, 1)
	l := layer(0, none, scene.Key{1, -4, 0}, scene.Key{4, 9, 7}, scene.Key{6, 2, 3})
	l.Start, l.Stop = 1, 8
	c := conformtest.Call(t, composite.Blend, args(scene.Scene{Width: 10, Height: 8, Frames: 9, Layers: []scene.Layer{l}}), sprite)
	out, err := conformtest.Apply(c, conformtest.View(sprite, slices.Repeat([]uint8{1}, 6)...))
	if err != nil {
		t.Fatal(err)
	}
	at := make([]int, 3)
	for ok := out[0].Box.First(at); ok; ok = out[0].Box.Next(at) {
		drawn := stream.Row[uint8](out[0], at...)[0] == 1
		box := stream.Box{{Lo: at[0], Hi: at[0] + 1}, {Lo: at[1], Hi: at[1] + 1}, {Lo: at[2], Hi: at[2] + 1}}
		always := stream.Box{box[0], box[1], {Hi: 9}}
		if c.Present(box, nil) != drawn || drawn && !c.Present(always, nil) {
			t.Errorf("at %v, drawn is %t, but present is not", at, drawn)
		}
	}
}

func TestPaint(t *testing.T) {
	out, err := conformtest.Apply(conformtest.Call(t, composite.Paint, task.Args{
		"width": task.Int(41), "height": task.Int(41), "corner": task.Int(99), "top": task.Text("#FF0010"), "bottom": task.Text("#00ff10ff"),
	}))
	if err != nil {
		t.Fatal(err)
	}
	area := 0.0
	for _, a := range out[3].Data {
		area += float64(a) / 255
	}
	if want := math.Pi * 20.5 * 20.5; math.Abs(area-want) > 1 {
		t.Errorf("the disc has an area of %.1f, want %.1f", area, want)
	}
	for y, want := range map[int][3]byte{0: {255, 0, 16}, 10: {191, 64, 16}, 40: {0, 255, 16}} {
		if got := [3]byte{out[0].Data[41*y], out[1].Data[41*y], out[2].Data[41*y]}; got != want {
			t.Errorf("row %d is %v, want %v", y, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	plane := stream.Array(stream.U8, 8, 8, 2)
	late := layer(0, 1, scene.Key{})
	late.Start = 1
	for want, layers := range map[string][]scene.Layer{
		"0 layers":             nil,
		"names the inputs":     {layer(0, 3, scene.Key{})},
		"needs a position":     {layer(0, 1)},
		"give each once":       {layer(0, 1, scene.Key{}, scene.Key{})},
		"past the limit":       {layer(0, 1, scene.Key{0, 1 << 21})},
		"no layer uses input":  {layer(0, 1, scene.Key{})},
		"one depth":            {layer(0, 2, scene.Key{})},
		"starts in two frames": {layer(0, 1, scene.Key{}), late},
	} {
		_, err := composite.Blend.Call(args(scene.Scene{Width: 8, Height: 8, Frames: 2, Layers: layers}), plane, plane, plane.WithElem(stream.U16))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkBlend lays one sprite over a whole plane that fits the cache.
func BenchmarkBlend(b *testing.B) {
	for _, e := range []stream.Elem{stream.U8, stream.U16} {
		b.Run(e.String(), func(b *testing.B) {
			in := stream.Array(e, 512, 128, 1)
			s := scene.Scene{Width: 512, Height: 128, Frames: 1, Layers: []scene.Layer{layer(0, 1, scene.Key{})}}
			conformtest.Bench(b, cpu.Device(1), conformtest.Call(b, composite.Blend, args(s), in, in), conform.Workload{Box: in.Box(), Content: conform.Random})
		})
	}
}
