package pack_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/native"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels"
)

func TestPortsBecomeTypesAndPatterns(t *testing.T) {
	tasks := task.Registry{}
	packtest.Load(t, write(t, `[[task]]
		name = "mine"
		c = "k.c"
		param = [{ name = "n", default = 4, choices = [2, 4] }, { name = "flip", default = true }]
		input = [
			{ name = "a", type = ["u8", "u16(10-bit)"], edge = "constant", fill = 300, axes = [{ block = "n", margin = 1 }, { block = 3, per = 2 }] },
			{ name = "b", type = "i16x2", like = "a", edge = "mirror", axes = [{ origin = "b.width - 1", extent = 2, step = "-1 if flip else 1", block = -1, order = 1 }, { whole = true }] },
			{ name = "c", type = "f32", rank = 1, edge = "constant", fill = -0.5 },
		]
		output = [
			{ name = "small", like = "b", size = ["a.size[0] // n", "a.height"] },
			{ name = "large", type = "f64", size = ["a.width // 2", 20, "a.frames"], block = [2] },
		]`), tasks)
	a, c := stream.Array(stream.Sample(9), 40, 20, stream.Open), stream.Array(stream.F32, 7)
	b := a.WithElem(stream.I16.WithLanes(2).WithMax(16))
	call := conformtest.Call(t, tasks["mine"], nil, a, b, c)
	frames := stream.Tiled(2, 1, 0)
	reads := []stream.Pattern{
		{Axes: []stream.Axis{stream.Tiled(0, 4, 1), {Extent: 2, Step: 1, Block: stream.Ratio{Num: 3, Den: 2}, Order: 1}, frames}, Edge: stream.Edge{Rule: stream.Constant, Value: 300}},
		{Axes: []stream.Axis{{Origin: 39, Extent: 2, Step: -1, Block: stream.Whole(-1), Order: 1}, stream.Fixed(stream.Span{Hi: 20}), frames}, Edge: stream.Edge{Rule: stream.Mirror}},
		{Axes: stream.Pointwise(1).Axes, Edge: stream.Edge{Rule: stream.Constant, Value: uint64(math.Float32bits(-0.5))}},
	}
	out := []stream.Type{stream.Array(stream.I16.WithLanes(2), 10, 20, stream.Open), stream.Array(stream.F64, 20, 20, stream.Open)}
	if !reflect.DeepEqual(call.Reads, reads) || !reflect.DeepEqual(call.Out, out) {
		t.Errorf("got %+v and %v\nwant %+v and %v", call.Reads, call.Out, reads, out)
	}

	open := stream.Array(stream.Sample(9), 40, stream.Open)
	for want, in := range map[string][]stream.Type{
		`"a" takes u8 or u16(10-bit)`:   {a.WithElem(stream.U16), b, c},
		`can hold its fill of 300`:      {a.WithElem(stream.U8), b, c},
		`"a" takes at least 2`:          {c.WithElem(a.Elem), b, c},
		`"b" takes the shape of port`:   {a, stream.Array(b.Elem, 40, 21, 1), c},
		`"b" takes i16x2`:               {a, a.WithElem(stream.I16), c},
		`"c" takes a stream of rank 1,`: {a, b, a.WithElem(c.Elem)},
		`"b" takes all of y at once`:    {open, open.WithElem(b.Elem), c},
	} {
		_, err := tasks["mine"].Call(nil, in...)
		says(t, err, want)
	}
}

func TestWhenLimitsAVariant(t *testing.T) {
	tasks := kernels.Registry()
	packtest.Load(t, write(t, `[[variant]]
		task = "motion_search"
		c = "k.c"
		scratch = "block * block"
		when = ["block in (8, 16)", "new.dtype == 'u8'"]`), tasks)
	best := func(block int, e stream.Elem) (task.Kernel, error) {
		luma := stream.Array(e, 64, 64, 2)
		_, k, err := conformtest.Call(t, tasks["motion_search"], task.Args{"block": task.Int(block)}, luma, luma).Best(task.Native)
		return k, err
	}
	if k, err := best(8, stream.U8); err != nil || k.Scratch != 64 {
		t.Errorf("got %d bytes of scratch and %v", k.Scratch, err)
	}
	_, err := best(4, stream.U8)
	says(t, err, `pack.toml:5: when = "block in (8, 16)" is false`)
	_, err = best(8, stream.U16)
	says(t, err, `new.dtype == 'u8'" is false`)
}

// checkExpected compares a variant with an example's expected files.
func checkExpected(t *testing.T, e pack.Example, s conform.Subject) error {
	want, err := e.Expected(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s.Variant.Tolerance = e.Tolerance
	timer, err := conform.NewTimer(t.Context(), e.Call, s, conform.Workload{
		Box: stream.BoxOf(e.Call.Space...), Want: want, Fill: func(in []stream.View) error { return e.Fill(t.Context(), in) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return errors.Join(timer.Verify(t.Context()), timer.Close())
}

func TestExpectedFilesAndTolerance(t *testing.T) {
	t.Setenv("ACCELNODE_CACHE", t.TempDir())
	files := packtest.Files{
		pack.Manifest: `[[task]]
			name = "thirds"
			opencl = "k.cl"
			reference = "expected"
			tolerance = 1e-3
			tuning = { group = [4, 1], defines = ["PARTS=3"] }
			input = { name = "a", type = "f32", edge = "wrap", axes = { extent = 2 } }
			output = { name = "out", like = "a", type = "f32x2" }
			example = [{ inputs = "in.npy", expected = "near.npy" }, { inputs = "in.npy", expected = "far.npy" }]`,
		"k.cl":     "KERNEL(thirds) { position p = ITEM(); if (INSIDE(p)) for (int i = 0; i < 2; i++) OUT(0, p)[i] = *IN_AT(0, p, i, 0, 0) / PARTS; }",
		"in.npy":   packtest.Floats("(3,)", 1, 2, 3),
		"near.npy": packtest.Floats("(3, 2)", .3333, .6667, .6667, 1, 1, .3333),
		"far.npy":  packtest.Floats("(3, 2)", .3333, .6667, .6667, 1, 1, .33),
	}
	p := packtest.Load(t, files.Write(t), task.Registry{})
	s := conform.Subject{Device: opencltest.PoCL(t), Variant: p.Examples[0].Call.Task.Variants[0]}
	if err := checkExpected(t, p.Examples[0], s); err != nil || s.Variant.Tolerance != 1e-3 {
		t.Errorf("got %v, with a tolerance of %v", err, s.Variant.Tolerance)
	}
	says(t, checkExpected(t, p.Examples[1], s), "the element at [2]")

	files["far.npy"] = files["in.npy"]
	_, err := pack.Load(files.Write(t), task.Registry{})
	says(t, err, `pack.toml:9: expected: "far.npy" holds f32[x=3], but the stream is f32x2[x=3]`)
}

func TestScaffoldAndHologramAgreeWithTheirC(t *testing.T) {
	t.Setenv("ACCELNODE_CACHE", t.TempDir())
	dir := filepath.Join(t.TempDir(), "my-blur")
	if name, err := pack.Scaffold(dir, kernels.Registry()); name != "my_blur" || err != nil {
		t.Fatal(name, err)
	}
	tasks := task.Registry{}
	calls := []*task.Call{
		packtest.Load(t, dir, tasks).Examples[1].Call,
		packtest.Load(t, "../../examples/hologram", tasks).Examples[1].Call,
	}
	opencltest.Each(t, func(t *testing.T, d drivers.Device) {
		for _, c := range calls {
			reference := conform.Subject{Device: native.New(1), Variant: c.Task.Variants[0]}
			o := conform.Options{Reference: &reference, Trials: 7, Samples: 1 << 13}
			conformtest.Check(t, d, o, c)
		}
	})
}

func TestScaffoldRefuses(t *testing.T) {
	dir := write(t, "the user's own")
	_, err := pack.Scaffold(dir, kernels.Registry())
	says(t, err, "already exists")
	for _, name := range []string{"add", "3d", "for", "a b"} {
		if _, err := pack.Scaffold(filepath.Join(dir, name), kernels.Registry()); !errors.Is(err, pack.ErrName) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	text, _ := os.ReadFile(filepath.Join(dir, pack.Manifest))
	if entries, _ := os.ReadDir(dir); len(entries) != 2 || string(text) != "the user's own" {
		t.Errorf("the folder now holds %v, and the manifest %q", entries, text)
	}
}
