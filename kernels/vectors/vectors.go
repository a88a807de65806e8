// Package vectors declares the task that turns an array from a file into a
// motion field whose range has been checked.
package vectors

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Task is as_vectors.
var Task = &task.Task{
	Name: "as_vectors",
	Doc: `Turn an array of integers into motion vectors, checking their range.

The array has the NumPy shape [frames, rows, cols, 2], holds dx then dy, and may
have any integer type. A stream that is already i16x2 over x, y, t is checked
too. A vector with |dx| or |dy| above reach is an error that names its frame and
block.`,
	In:        []task.Port{{Name: "array", Doc: "Integers of shape [frames, rows, cols, 2], or motion vectors."}},
	Out:       []task.Port{{Name: "vectors", Doc: "dx and dy for each block: i16x2 over x, y, t."}},
	Params:    []task.Param{picture.Reach(picture.MaxReach)},
	Bind:      bind,
	Reference: reference,
	Version:   "1",
}

func bind(c *task.Call) error {
	in, e := c.In[0], picture.Vector.WithMax(uint64(c.Int("reach")))
	p := stream.Pointwise(3)
	switch {
	case len(in.Dims) == 3 && in.Elem.WithMax(e.Max) == e:
		c.Write(in.WithElem(e))
	case len(in.Dims) == 4 && in.Dims[0].Size == 2 && in.Elem.Kind != stream.Float && in.Elem.Lanes == 1:
		p.Axes = append([]stream.Axis{stream.Fixed(stream.Span{Hi: 2})}, p.Axes...)
		c.Write(stream.Array(e, in.Sizes()[1:]...))
	default:
		return c.Refuse(0, "integers of shape [frames, rows, cols, 2]", "pass the vectors that predict wrote")
	}
	c.Read(p)
	return nil
}

func reference(c *task.Call, t *task.Tile) error {
	switch e := c.In[0].Elem; e.WithLanes(1).WithMax(0) {
	case stream.U8.WithMax(0):
		return convert[uint8](c, t)
	case stream.U16.WithMax(0):
		return convert[uint16](c, t)
	case stream.U32.WithMax(0):
		return convert[uint32](c, t)
	case stream.U64.WithMax(0):
		return convert[uint64](c, t)
	case stream.I8.WithMax(0):
		return convert[int8](c, t)
	case stream.I16.WithMax(0):
		return convert[int16](c, t)
	case stream.I32.WithMax(0):
		return convert[int32](c, t)
	default:
		return convert[int64](c, t)
	}
}

func convert[T stream.Lane](c *task.Call, t *task.Tile) error {
	reach := c.Int("reach")
	// Every lane converts to a float on the correct side of the reach.
	tooLong := func(v T) bool { return float64(v) > float64(reach) || float64(v) < float64(-reach) }
	in := t.In[0]
	pairs := len(in.Box) - 3 // the dimension that counts blocks across
	step, rows := in.Stride[pairs], t.Box[1].Len()
	for i := range rows * t.Box[2].Len() {
		y, frame := t.Box[1].Lo+i%rows, t.Box[2].Lo+i/rows
		from, out := picture.Nth(in, pairs+1, i), stream.Row[int16](t.Out[0], t.Box[0].Lo, y, frame)
		for x := range t.Box[0].Len() {
			v := stream.Lanes[T](from[x*step:])
			if tooLong(v[0]) || tooLong(v[1]) {
				return fmt.Errorf("frame %d: the vector (%v, %v) of the block in row %d, column %d is longer than the limit of %d",
					frame, v[0], v[1], y, t.Box[0].Lo+x, reach)
			}
			out[2*x], out[2*x+1] = int16(v[0]), int16(v[1])
		}
	}
	return nil
}
