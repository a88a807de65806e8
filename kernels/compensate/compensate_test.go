package compensate_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/compensate"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// A shape is a call on one frame of w by h luma pixels.
type shape struct{ w, h, depth, scaleX, scaleY, block, reach int }

func (s shape) call(t testing.TB, frames int) *task.Call {
	plane := stream.Array(stream.Sample(s.depth), stream.CeilDiv(s.w, s.scaleX), stream.CeilDiv(s.h, s.scaleY), frames)
	plane.Dims[0].Scale, plane.Dims[1].Scale = s.scaleX, s.scaleY
	field := stream.Array(picture.Vector.WithMax(uint64(s.reach)), stream.CeilDiv(s.w, s.block), stream.CeilDiv(s.h, s.block), frames)
	return conformtest.Call(t, compensate.Task, task.Args{"block": task.Int(s.block), "reach": task.Int(s.reach)}, plane, field)
}

func TestKnownAnswer(t *testing.T) {
	// Halved chroma, 3 by 2: (-1, 1) becomes (-1, 0), and (-3, -1) becomes (-2, -1).
	c := shape{5, 4, 8, 2, 2, 4, 3}.call(t, 1)
	out, err := conformtest.Apply(c, conformtest.View[uint8](c.In[0], 1, 2, 3, 4, 5, 6), conformtest.View[int16](c.In[1], -1, 1, -3, -1))
	if want := []byte{1, 1, 1, 2, 4, 4, 1, 2}; err != nil || !slices.Equal(out[0].Data, want) {
		t.Errorf("got %v, %v; want %v", out[0].Data, err, want)
	}
}

func TestVariants(t *testing.T) {
	var calls []*task.Call
	for _, block := range picture.Block.Choices {
		for i := range 18 {
			depth := [...]int{8, 10, 8, 16}[i%4]
			reach := [...]int{0, 1, 7, 16, 33}[len(calls)%5]
			calls = append(calls, shape{1921, 1079, depth, 1 << (i / 2 % 3), 1 << (i / 6), block.Int, reach}.call(t, stream.Open))
		}
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 6, Samples: 1 << 16}, calls...)
	conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 7, Samples: 1 << 21}, shape{1920, 1080, 12, 1, 1, 16, 128}.call(t, 9))
}

func TestVectorsPastTheReachAreClamped(t *testing.T) {
	c := shape{64 << 10, 64, 8, 1, 1, 4, 2}.call(t, 2)
	c.In[1].Elem.Max = math.MaxInt16 + 1
	conformtest.Check(t, cpu.Device(1), conform.Options{}, c)
}

// Rows of more blocks, and strides of more bytes, than one call of the assembly takes.
func TestHugeRows(t *testing.T) {
	c := shape{1100 * 4, 4, 8, 1, 1, 4, 128}.call(t, 1)
	field := conformtest.View[int16](c.In[1])
	for i := range 1100 {
		copy(stream.Row[int16](field, i, 0, 0), []int16{int16(i%257 - 128), int16(i % 3)})
	}
	for _, stride := range []int{5000, 9 << 20} {
		// Only the six lines that these vectors reach are held.
		old := stream.View{Data: make([]byte, 6*stride), Box: stream.Box{{Lo: -128, Hi: 4528}, {Hi: 6}, {Hi: 1}}, Stride: []int{1, stride, 0}}
		old.Box.Rows(func(at []int) {
			for x := range old.Box[0].Len() {
				old.Data[at[1]*stride+x] = byte(x + 37*at[1])
			}
		})
		var want []byte
		for _, v := range c.Task.All() {
			if v.Kind != task.CPU {
				continue
			}
			out := conformtest.View[uint8](c.Out[0])
			k, err := v.Prepare(c)
			if err == nil {
				err = k.Run(&task.Tile{Box: field.Box, In: []stream.View{old, field}, Out: []stream.View{out}})
			}
			if want == nil {
				want = out.Data
			}
			if err != nil || !slices.Equal(out.Data, want) {
				t.Errorf("%s at stride %d differs from the reference: %v", v.Name, stride, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	video, vector := stream.Array(stream.U8, 100, 60, 5), picture.Vector.WithMax(16)
	field, found := stream.Array(vector, 7, 4, 5), stream.Array(vector, 7, 4, 5)
	found.Dims[0].Scale = 8
	thirds := video.WithElem(stream.U8)
	thirds.Dims[1].Scale = 3
	for want, in := range map[string][]stream.Type{
		"they fit a block size of 8":        {video, stream.Array(vector, 13, 8, 5)},
		"no block size fits":                {video, stream.Array(vector, 7, 5, 5)},
		"found for blocks of 8":             {video, found},
		`has 5 frames, but "vectors" has 4`: {video, stream.Array(vector, 7, 4, 4)},
		"as_vectors(vectors, reach = 16)":   {video, field.WithElem(vector.WithMax(17))},
		"convert an array with as_vectors":  {video, stream.Array(stream.I16, 2, 7, 4, 5)},
		"unsigned samples of 8 to 16 bits":  {video.WithElem(stream.F32), field},
		"its y is subsampled by 3":          {thirds, field},
		"t whose frames have a known size":  {stream.Array(stream.U8, 100, 60), field},
	} {
		if _, err := compensate.Task.Call(nil, in...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkFrames predicts 16 frames of one plane of 1080p, which exceed the cache.
func BenchmarkFrames(b *testing.B) {
	for _, s := range []shape{
		{1920, 1080, 8, 1, 1, 16, 16}, {1920, 1080, 8, 2, 2, 16, 16}, {1920, 1080, 10, 1, 1, 16, 16},
		{1920, 1080, 8, 1, 1, 4, 16}, {1920, 1080, 8, 2, 2, 4, 16}, {1920, 1080, 8, 1, 1, 64, 16},
	} {
		b.Run(fmt.Sprintf("block=%d/scale=%d/depth=%d", s.block, s.scaleX, s.depth), func(b *testing.B) {
			c := s.call(b, 16)
			conformtest.Bench(b, cpu.Device(1), c, conform.Workload{Box: stream.BoxOf(c.Space...)})
		})
	}
}
