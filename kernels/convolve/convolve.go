// Package convolve declares convolution with a dense kernel, in any number of
// dimensions. It follows SciPy's ndimage.convolve with mode="nearest".
package convolve

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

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

var (
	ports = []task.Port{{Name: "in", Doc: "Numbers, over any dimensions."}, {Name: "kernel", Doc: "Numbers, over as many dimensions."}}

	dtypeParam = task.Param{Name: "dtype", Doc: `The type of the result, such as "f32". "same" is that of in.`, Default: task.Text("same")}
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
	In:     ports,
	Out:    []task.Port{{Name: "out", Doc: "A stream of the same shape as in."}},
	Params: []task.Param{dtypeParam},
	Bind:   bind,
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
	e, err := check(c)
	if err == nil {
		declare(c, e, slices.Repeat([]int{1}, len(c.In[0].Dims)))
	}
	return err
}

// check returns the element of the result, if the inputs suit.
func check(c *task.Call) (none stream.Elem, _ error) {
	in, kernel := c.In[0], c.In[1]
	for i, t := range c.In {
		if t.Elem.Lanes != 1 || len(t.Dims) > maxRank {
			return none, c.Refuse(i, fmt.Sprintf("single numbers over at most %d axes", maxRank), "pass a plain array")
		}
	}
	switch {
	case len(kernel.Dims) != len(in.Dims):
		return none, c.Refuse(1, fmt.Sprintf(`%d axes, like port "in"`, len(in.Dims)), "give it a length of 1 along each axis that is to be left alone")
	case kernel.Outer().Size > maxTaps || kernel.Box().Volume() > maxTaps:
		return none, c.Refuse(1, fmt.Sprintf("at most %d weights", maxTaps), "give a smaller kernel")
	}
	return result(c)
}

// declare gives a call its ports, where an application makes a block of the result.
func declare(c *task.Call, e stream.Elem, block []int) {
	var window stream.Pattern
	for d, size := range c.In[1].Sizes() {
		window.Axes = append(window.Axes, stream.Axis{Origin: size/2 - (size - 1), Extent: block[d] + size - 1, Step: 1, Block: stream.Whole(block[d]), Order: d})
	}
	c.Read(window)
	c.Read(stream.All(c.In[1]))
	c.Write(c.In[0].WithElem(e), block...)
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

// A walk is the state of a pass over a tile's blocks. It lies in scratch, so that a tile allocates nothing.
type walk struct {
	grid, apps, reach        [maxRank]stream.Span
	at, size, stride, narrow [maxRank]int
}

const walkBytes = int(unsafe.Sizeof(walk{}))

func walkIn(scratch []byte) *walk {
	clear(scratch[:walkBytes])
	return (*walk)(unsafe.Pointer(&scratch[0]))
}

// rowsOf returns the rows in each sheet of v, the bytes between them, and the
// sheets, where a row spans some dimensions.
func rowsOf(v stream.View, rank int) (rows, stride, sheets int) {
	if len(v.Box) == rank {
		return 1, 0, 1
	}
	return v.Box[rank].Len(), v.Stride[rank], v.Box[rank+1:].Volume()
}

// load converts a box of the input into a window.
func load[F floats.Float](window, in stream.View, widen func(dst []F, src []byte)) {
	rank, width := picture.Joined(in.Box, window, in)
	rows, stride, sheets := rowsOf(in, rank)
	_, step, _ := rowsOf(window, rank)
	for i := range sheets {
		to, from := picture.Nth(window, rank+1, i), picture.Nth(in, rank+1, i)
		for y := range rows {
			widen(stream.Lanes[F](to[y*step:])[:width], from[y*stride:])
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
	nan, dst := floats.Canonical(T(math.NaN())), dst[:len(sums)]
	for i, sum := range sums {
		if dst[i] = T(sum); sum != sum { //nolint:gocritic // math.IsNaN would widen each sum
			dst[i] = nan
		}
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
