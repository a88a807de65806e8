// Package convolve declares convolution with a dense kernel, in any number of
// dimensions. It follows SciPy's ndimage.convolve with mode="nearest".
package convolve

import (
	"fmt"
	"math"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

const (
	maxRank = 32
	maxTaps = 1 << 22
	// negligible is the greatest weight that is skipped, as in SciPy.
	negligible = 0x1p-52
)

// Task is convolve.
var Task = &task.Task{
	Name: "convolve",
	Doc: `Convolve an array with a kernel of the same rank.

out[i] = Σ kernel[k] × in[i + size/2 - k] along every axis, where reads outside
take the nearest sample. Terms are added in the order of in. A weight that is NaN,
or at most 2^-52 in magnitude, is skipped. From float32 to float32, each term is a
float32 fused multiply-add. Otherwise each is a float64 product and sum, and an
integer result is cut toward zero and wraps around.`,
	In: []task.Port{
		{Name: "in", Doc: "Numbers, over any dimensions."},
		{Name: "kernel", Doc: "Numbers, over as many dimensions."},
	},
	Out: []task.Port{{Name: "out", Doc: "A stream of the same shape as in."}},
	Params: []task.Param{
		{Name: "dtype", Doc: `The type of the result, such as "f32". "same" is that of in.`, Default: task.Text("same")},
	},
	Bind: bind,
	Reference: func(c *task.Call, t *task.Tile) error {
		if single(c) {
			reference[float32](c, t)
		} else {
			reference[float64](c, t)
		}
		return nil
	},
	Variants: []task.Variant{openCL, onFPGA},
	Version:  "1",
}

// single reports whether a call computes in float32.
func single(c *task.Call) bool { return c.In[0].Elem == stream.F32 && c.Out[0].Elem == stream.F32 }

func bind(c *task.Call) error {
	in, kernel := c.In[0], c.In[1]
	for i, t := range c.In {
		if t.Elem.Lanes != 1 || len(t.Dims) > maxRank {
			return c.Refuse(i, fmt.Sprintf("single numbers over at most %d axes", maxRank), "pass a plain array")
		}
	}
	switch {
	case len(kernel.Dims) != len(in.Dims):
		return c.Refuse(1, fmt.Sprintf(`%d axes, like port "in"`, len(in.Dims)), "give it a length of 1 along each axis that is to be left alone")
	case kernel.Outer().Size > maxTaps || kernel.Box().Volume() > maxTaps:
		return c.Refuse(1, fmt.Sprintf("at most %d weights", maxTaps), "give a smaller kernel")
	}
	e, err := result(c)
	if err != nil {
		return err
	}
	window := stream.Pointwise(len(in.Dims))
	for d, size := range kernel.Sizes() {
		window.Axes[d].Origin, window.Axes[d].Extent = size/2-(size-1), size
	}
	c.Read(window)
	c.Read(stream.All(kernel))
	c.Write(in.WithElem(e))
	return nil
}

// result returns the element of the output. It has its full range, since sums wrap.
func result(c *task.Call) (stream.Elem, error) {
	e, ok := expr.ParseType(c.Text("dtype"))
	if c.Text("dtype") == "same" {
		e, ok = c.In[0].Elem, true
	}
	if !ok {
		return e, &task.ParamError{Param: c.Task.Params[0], Value: c.Args["dtype"], Want: "same, or a type such as u8, i16, f32 or f64"}
	}
	e, _ = expr.ParseType(fmt.Sprint(e.Kind, e.Bits))
	return e, nil
}

// eachTap visits the weights that count, in order. Each comes with the memory
// of a window from its sample on.
func eachTap[F floats.Float](kernel stream.View, e stream.Elem, window stream.View, visit func(weight F, samples []byte)) {
	width, rows := kernel.Box[0].Len(), kernel.Box[1:].Volume()
	var weight [1]float64
	for i := range rows {
		row, samples := picture.Nth(kernel, 1, rows-1-i), picture.Under(window, kernel.Box, 1, i)
		for x := range width {
			if floats.Convert(weight[:], row[(width-1-x)*e.Size():], e, 1); math.Abs(weight[0]) > negligible {
				visit(F(weight[0]), samples[x*window.Stride[0]:])
			}
		}
	}
}

func reference[F floats.Float](c *task.Call, t *task.Tile) {
	const width = 256
	in, out := t.In[0], t.Out[0]
	var samples, room [width]F
	for i := range t.Box[1:].Volume() {
		for x := 0; x < t.Box[0].Len(); x += width {
			window := stream.View{Data: picture.Under(in, t.Box, 1, i)[x*in.Stride[0]:], Stride: in.Stride}
			sums := room[:min(width, t.Box[0].Len()-x)]
			clear(sums)
			eachTap(t.In[1], c.In[1].Elem, window, func(weight F, from []byte) {
				floats.Convert(samples[:], from, c.In[0].Elem, len(sums))
				for j, sum := range sums {
					if floats.Size[F]() == 4 {
						sums[j] = floats.FMA(samples[j], weight, sum)
					} else {
						sums[j] = sum + F(samples[j]*weight) //nolint:unconvert // the conversion forbids fusing
					}
				}
			})
			store(picture.Nth(out, 1, i)[x*out.Stride[0]:], c.Out[0].Elem, sums)
		}
	}
}

// store writes sums as elements of the result.
func store[F floats.Float](dst []byte, e stream.Elem, sums []F) {
	switch {
	case e == stream.F32:
		round(stream.Lanes[float32](dst), sums)
	case e == stream.F64:
		round(stream.Lanes[float64](dst), sums)
	case e.Bits == 8:
		cut(dst, sums)
	case e.Bits == 16:
		cut(stream.Lanes[uint16](dst), sums)
	case e.Bits == 32:
		cut(stream.Lanes[uint32](dst), sums)
	default:
		cut(stream.Lanes[uint64](dst), sums)
	}
}

func round[T, F floats.Float](dst []T, sums []F) {
	for i, sum := range sums {
		dst[i] = floats.Canonical(T(sum))
	}
}

// cut keeps the low bits of each sum's whole part. A sum gives 0 if it is far
// out of range: past 2^31 for up to 16 bits, and otherwise past any 64-bit integer.
func cut[T uint8 | uint16 | uint32 | uint64, F floats.Float](dst []T, sums []F) {
	small := uint64(^T(0)) <= math.MaxUint16
	for i, sum := range sums {
		switch {
		case small && math.Abs(float64(sum)) >= 0x1p31:
			dst[i] = 0
		case sum >= -0x1p63 && sum < 0x1p63:
			dst[i] = T(int64(sum))
		case sum > 0 && sum < 0x1p64:
			dst[i] = T(uint64(sum))
		default:
			dst[i] = 0
		}
	}
}
