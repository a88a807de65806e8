// Package sobel declares the task that finds edges in pictures.
package sobel

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Task is sobel.
var Task = &task.Task{
	Name: "sobel",
	Doc: `Give the strength of the edge at each sample.

out = scale * sqrt(gx*gx + gy*gy) in float32, where gx and gy come from the 3x3
Sobel kernels along x and y. Whole samples are then rounded down and limited to
their depth, as in FFmpeg's sobel.`,
	In:  []task.Port{{Name: "in", Doc: "Samples of 8 to 16 bits, or float32, over x, y and any other dimensions."}},
	Out: []task.Port{{Name: "out", Doc: "A stream of the same type."}},
	Params: []task.Param{
		{Name: "scale", Doc: "The gain, from 0 to 65535.", Default: task.Float(1)},
		picture.EdgeParam,
	},
	Bind:      bind,
	Reference: reference,
	Variants:  []task.Variant{openCL},
	Version:   "1",
}

// quietNaN stands for every NaN, because devices differ in which they make.
const quietNaN = 0x7fc00000

func bind(c *task.Call) error {
	in := c.In[0]
	if len(in.Dims) < 2 || in.Elem != stream.F32 && picture.CheckSamples(c, 0) != nil {
		return c.Refuse(0, "samples of 8 to 16 bits, or f32, over two or more dimensions", "pass a plane of a video, or cast an array to f32")
	}
	if scale := c.Float("scale"); scale < 0 || scale > math.MaxUint16 {
		return &task.ParamError{Param: c.Task.Params[0], Value: c.Args["scale"], Want: "from 0 to 65535"}
	}
	p := stream.Pointwise(len(in.Dims))
	p.Axes[0], p.Axes[1], p.Edge = stream.Tiled(0, 1, 1), stream.Tiled(1, 1, 1), picture.Edge(c)
	c.Read(p)
	c.Write(in)
	return nil
}

func reference(c *task.Call, t *task.Tile) error {
	e, scale := c.In[0].Elem, float32(c.Float("scale"))
	switch e.Bits {
	case 8:
		gradients(t, scale, func(v float32) uint8 { return uint8(min(v, float32(e.Max))) })
	case 16:
		gradients(t, scale, func(v float32) uint16 { return uint16(min(v, float32(e.Max))) })
	default:
		gradients(t, scale, func(v float32) float32 {
			if math.IsNaN(float64(v)) {
				return math.Float32frombits(quietNaN)
			}
			return v
		})
	}
	return nil
}

func gradients[T uint8 | uint16 | float32](t *task.Tile, scale float32, store func(float32) T) {
	pitch := t.In[0].Stride[1]
	picture.EachRow(t, nil, func(row, in []byte) {
		a, b, c := stream.Lanes[T](in), stream.Lanes[T](in[pitch:]), stream.Lanes[T](in[2*pitch:])
		out := stream.Lanes[T](row)
		for x := range out {
			// The kernels share the differences along the two diagonals.
			falling, rising := float32(c[x+2])-float32(a[x]), float32(a[x+2])-float32(c[x])
			across, down := float32(b[x+2])-float32(b[x]), float32(c[x+1])-float32(a[x+1])
			gx, gy := (falling+rising)+(across+across), (falling-rising)+(down+down)
			out[x] = store(scale * float32(math.Sqrt(float64(float32(gx*gx)+float32(gy*gy)))))
		}
	})
}
