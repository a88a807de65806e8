// Package quantize declares the tasks of vector quantisation.
package quantize

import (
	"fmt"
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// maxBook is the most numbers in a codebook. Every thread holds a copy.
const maxBook = 1 << 26

// Nearest is nearest_code.
var Nearest = &task.Task{
	Name: "nearest_code",
	Doc: `Find the nearest code for each vector.

The squared distance is summed in order, with one fused multiply-add for each
difference. It is float32 if both inputs are float32 or integers of up to 16
bits, and otherwise float64. The lowest index wins among equals. A vector with
no finite distance, such as one that holds a NaN, gets code -1 and infinity.`,
	In: []task.Port{
		{Name: "vectors", Doc: "Numbers [..., length], or [count] for vectors of one number."},
		{Name: "codebook", Doc: "Numbers [codes, length], or [codes]."},
	},
	Out: []task.Port{
		{Name: "codes", Doc: "An int32 for each vector: the index of its code."},
		{Name: "distances", Doc: "For each vector, the squared distance to that code."},
	},
	Bind: bindNearest,
	Reference: func(c *task.Call, t *task.Tile) error {
		if c.Out[1].Elem == stream.F32 {
			nearest[float32](c, t)
		} else {
			nearest[float64](c, t)
		}
		return nil
	},
	Variants: []task.Variant{nearestOpenCL, nearestOnFPGA},
	Version:  "1",
}

// inner returns how many of a stream's dimensions lie within one vector: 0 or 1.
func inner(t stream.Type) int { return min(len(t.Dims)-1, 1) }

// length returns how many numbers each vector of a stream has.
func length(t stream.Type) int { return t.Box()[:inner(t)].Volume() }

func bindNearest(c *task.Call) error {
	vectors, book := c.In[0], c.In[1]
	precision := stream.F32
	for i, in := range c.In {
		if in.Elem.Lanes != 1 {
			return c.Refuse(i, "one number in each element", "pass an array of numbers")
		}
		if in.Elem.Bits > 16 && in.Elem != stream.F32 {
			precision = stream.F64
		}
	}
	switch codes := book.Outer().Size; {
	case len(book.Dims) > 2 || length(book) != length(vectors):
		return c.Refuse(1, fmt.Sprintf("an array [codes, %d], since each vector has %[1]d numbers", length(vectors)), "give one code in each row")
	case codes > maxBook/length(book):
		return c.Refuse(1, fmt.Sprintf("at most %d numbers", maxBook), "give fewer codes, from a file")
	}
	out := stream.Type{Dims: vectors.Dims[inner(vectors):]}
	rows := stream.Pointwise(len(out.Dims))
	if inner(vectors) > 0 {
		rows.Axes = slices.Insert(rows.Axes, 0, stream.Fixed(vectors.Box()[0]))
	}
	c.Read(rows)
	c.Read(stream.All(book))
	c.Write(out.WithElem(stream.I32.WithMax(uint64(book.Outer().Size))))
	c.Write(out.WithElem(precision))
	return nil
}

// A run is consecutive vectors of a tile, and the room for their results.
type run[F floats.Float] struct {
	vectors   []byte
	stride    int
	codes     []int32
	distances []F
}

// nthRun returns one of the t.Box[1:].Volume() runs of a tile.
func nthRun[F floats.Float](c *task.Call, t *task.Tile, i int) run[F] {
	d, n := inner(c.In[0]), t.Box[0].Len()
	return run[F]{
		picture.Nth(t.In[0], d+1, i), t.In[0].Stride[d],
		stream.Lanes[int32](picture.Nth(t.Out[0], 1, i))[:n], stream.Lanes[F](picture.Nth(t.Out[1], 1, i))[:n],
	}
}

func nearest[F floats.Float](c *task.Call, t *task.Tile) {
	book := t.In[1]
	codes, stride := c.In[1].Outer().Size, book.Stride[inner(c.In[1])]
	n := t.In[0].Box[:inner(c.In[0])].Volume()
	for i := range t.Box[1:].Volume() {
		r := nthRun[F](c, t, i)
		for row := range r.codes {
			r.codes[row], r.distances[row] = -1, F(math.Inf(1))
			for code := range codes {
				if d := distance[F](r.vectors[row*r.stride:], book.Data[code*stride:], c.In[0].Elem, c.In[1].Elem, n); d < r.distances[row] {
					r.codes[row], r.distances[row] = int32(code), d
				}
			}
		}
	}
}

func distance[F floats.Float](a, b []byte, aElem, bElem stream.Elem, n int) (sum F) {
	var x, y [32]F
	for at := 0; at < n; at += len(x) {
		part := min(n-at, len(x))
		floats.Convert(x[:], a[at*aElem.Size():], aElem, part)
		floats.Convert(y[:], b[at*bElem.Size():], bElem, part)
		for i := range part {
			sum = floats.FMA(x[i]-y[i], x[i]-y[i], sum)
		}
	}
	return sum
}
