package denoise_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/denoise"
)

func apply(t *testing.T, c *task.Call, in ...stream.View) stream.View {
	t.Helper()
	out, err := conformtest.Apply(c, in...)
	if err != nil {
		t.Fatal(err)
	}
	return out[0]
}

// paint returns one frame of 16-bit samples, from values in 8-bit steps.
func paint(of stream.Type, value func(x, y int) float64) stream.View {
	v, width := conformtest.View[uint16](of), of.Dims[0].Size
	samples := stream.Lanes[uint16](v.Data)
	for i := range samples {
		samples[i] = uint16(min(max(256*value(i%width, i/width), 0), math.MaxUint16))
	}
	return v
}

func TestNoiseLevel(t *testing.T) {
	const side = 256
	r := rand.New(rand.NewPCG(1, 2))
	white := func(_, _ int) float64 { return 100 + 8*r.NormFloat64() }
	except := func(rows int, value func() float64) func(x, y int) float64 {
		return func(x, y int) float64 {
			if y < rows {
				return value()
			}
			return white(x, y)
		}
	}
	texture := func(x, y int) float64 {
		return 100 + 8*rand.New(rand.NewPCG(uint64(x), uint64(y))).NormFloat64()
	}
	var blotches [side / 2]float64
	c := newChain(t, 16, side, side, 1, 1)
	for name, s := range map[string]struct {
		value        func(x, y int) float64
		trust        uint8
		fine, coarse float64
	}{
		"white noise":           {white, 1, 8, 8},
		"between black bars":    {except(160, func() float64 { return 16 }), 1, 8, 8},
		"under a burnt-out sky": {except(160, func() float64 { return 255 + 8*r.NormFloat64() }), 1, 8, 8},
		"a patch on a flat":     {except(208, func() float64 { return 128 }), 1, 0, 0},
		"texture that stays":    {texture, 1, 0, 0},
		"texture alone":         {texture, 0, 8, 8},
		// Samples of 2x2 have twice the coarse detail of white noise. Nine tenths count, one and a half times.
		"blotches": {func(x, y int) float64 {
			if x%2+y%2 == 0 {
				blotches[x/2] = white(x, y)
			}
			return blotches[x/2]
		}, 1, 0, 21},
	} {
		plane := c.roughness.In[0]
		rough := apply(t, c.roughness, paint(plane, s.value), paint(plane, s.value))
		got := stream.Lanes[uint16](apply(t, c.level, conformtest.View(c.level.In[0], s.trust), rough).Data)
		for i, want := range []float64{s.fine, s.coarse} {
			if math.Abs(float64(got[i])/256-want) > want/8 {
				t.Errorf("%s: the levels are %v in 256ths, want %v and %v", name, got, s.fine, s.coarse)
			}
		}
	}
}

func TestMergeWeighsNeighbours(t *testing.T) {
	c := newChain(t, 8, 1, 1, 1, 1).merge
	for _, s := range []struct {
		neighbour, trust uint8
		mean, share      uint16
	}{
		{104, 1, 102 << 8, 128},
		{104, 0, 100 << 8, 255},
		{100, 1, 100 << 8, 255}, // a copy
		{120, 1, 25901, 227},    // D is 2, so the weight is 1/16
		{123, 1, 100 << 8, 255},
	} {
		out := apply(t, c, conformtest.View[uint8](c.In[0], 100), conformtest.View[uint16](c.In[1], 10<<8, 10<<8),
			conformtest.View(c.In[2], s.trust), conformtest.View(c.In[3], s.neighbour))
		if got := stream.Lanes[uint16](out.Data); got[0] != s.mean || got[1] != s.share {
			t.Errorf("%+v gives %v", s, got)
		}
	}
}

func TestShrinkLosesNothingWithoutNoise(t *testing.T) {
	c, r := newChain(t, 16, 136, 16, 1, 1).shrink, rand.New(rand.NewPCG(3, 4))
	var merged, want []uint16
	for range 136 * 16 {
		v := uint16(r.Uint32())
		merged, want = append(merged, v, 255), append(want, v)
	}
	if got := apply(t, c, conformtest.View(c.In[0], merged...), conformtest.View[uint16](c.In[1])); !slices.Equal(stream.Lanes[uint16](got.Data), want) {
		t.Error("the transform and its inverse change the samples")
	}
}

func TestWrongStreamsAreRefused(t *testing.T) {
	c := newChain(t, 8, 32, 32, 3, 1)
	plane, noise, trust := c.merge.In[0], c.merge.In[1], c.merge.In[2]
	for _, s := range []struct {
		task *task.Task
		in   []stream.Type
		says string
	}{
		{denoise.Roughness, []stream.Type{plane, plane.WithElem(stream.U16)}, "same size and depth"},
		{denoise.Roughness, []stream.Type{stream.Array(stream.U8, 32), plane}, "over x, y and t"},
		{denoise.Level, []stream.Type{trust, plane}, "results of roughness"},
		{denoise.Merge, []stream.Type{plane, noise, trust, plane, plane}, "a flag for each neighbour"},
		{denoise.Merge, []stream.Type{plane, noise, trust, stream.Array(stream.U8, 32, 32, 2)}, "same video"},
		{denoise.Shrink, []stream.Type{plane, noise}, "merge_frames"},
		{denoise.Shrink, []stream.Type{c.shrink.In[0], trust}, "noise_level"},
	} {
		if _, err := s.task.Call(nil, s.in...); err == nil || !strings.Contains(err.Error(), s.says) {
			t.Errorf("%s of %v: %v, want %q", s.task.Name, s.in, err, s.says)
		}
	}
}
