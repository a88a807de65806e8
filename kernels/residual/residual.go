// Package residual declares subtract and add. They wrap around at the samples'
// depth, so that each undoes the other exactly.
package residual

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Subtract is subtract.
var Subtract = declare("subtract", -1, `Take the difference of two streams, centred on grey.

out = (a - b + 2^(depth-1)) mod 2^depth. Nothing is lost: add(out, b) is a.`)

// Add is add.
var Add = declare("add", 1, `Add a difference that is centred on grey to a stream.

out = (a + b - 2^(depth-1)) mod 2^depth, which undoes subtract.`)

// declare returns the task a + sign×b + grey. Modulo 2^depth, adding grey and
// subtracting it are the same.
func declare(name string, sign int, doc string) *task.Task {
	return &task.Task{
		Name: name,
		Doc:  doc,
		In: []task.Port{
			{Name: "a", Doc: "Samples of 8 to 16 bits, over any dimensions."},
			{Name: "b", Doc: "Samples of the same depth and shape."},
		},
		Out:  []task.Port{{Name: "out", Doc: "A stream of the same type as a."}},
		Bind: bind,
		Reference: func(c *task.Call, t *task.Tile) error {
			if e := c.In[0].Elem; e.Bits == 8 {
				eachSheet(t, func(s sheet) { reference[uint8](s, sign, e) })
			} else {
				eachSheet(t, func(s sheet) { reference[uint16](s, sign, e) })
			}
			return nil
		},
		Variants: []task.Variant{openCL(sign)},
		Version:  "1",
	}
}

func bind(c *task.Call) error {
	a, b := c.In[0], c.In[1]
	if err := picture.CheckSamples(c, 0); err != nil {
		return err
	}
	sameScale := func(x, y stream.Dim) bool { return x.Scale == y.Scale }
	if a.Elem != b.Elem || !a.SameShape(b) || !slices.EqualFunc(a.Dims, b.Dims, sameScale) {
		return c.Refuse(1, a.String()+`, like port "a"`, "pass streams of the same depth, size and subsampling")
	}
	c.Read(stream.Pointwise(len(a.Dims)))
	c.Read(stream.Pointwise(len(a.Dims)))
	c.Write(a)
	return nil
}

func reference[T uint8 | uint16](s sheet, sign int, e stream.Elem) {
	grey := T(picture.Grey(e))
	for y := range s.height {
		out := stream.Lanes[T](s.out[y*s.outStride:][:s.width])
		a := stream.Lanes[T](s.a[y*s.aStride:][:s.width])
		b := stream.Lanes[T](s.b[y*s.bStride:][:s.width])
		for x := range out {
			out[x] = (a[x] + T(sign)*b[x] + grey) & T(e.Max)
		}
	}
}

// A sheet is the two innermost dimensions of a tile. Its width and strides are
// in bytes.
type sheet struct {
	out, a, b                   []byte
	outStride, aStride, bStride int
	width, height               int
}

func eachSheet(t *task.Tile, visit func(sheet)) {
	out, a, b := t.Out[0], t.In[0], t.In[1]
	s := sheet{width: t.Box[0].Len() * out.Stride[0], height: 1}
	if len(t.Box) > 1 {
		s.outStride, s.aStride, s.bStride, s.height = out.Stride[1], a.Stride[1], b.Stride[1], t.Box[1].Len()
	}
	for i := range t.Box[min(2, len(t.Box)):].Volume() {
		s.out, s.a, s.b = picture.Nth(out, 2, i), picture.Nth(a, 2, i), picture.Nth(b, 2, i)
		visit(s)
	}
}
