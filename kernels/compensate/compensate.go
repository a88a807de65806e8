// Package compensate declares the task that predicts a plane from an earlier
// one and a motion field.
package compensate

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Task is compensate.
var Task = &task.Task{
	Name: "compensate",
	Doc: `Predict a plane by copying each block from where its vector points.

The block at (x, y) with vector (dx, dy) is the block of old at (x+dx, y+dy).
In a subsampled plane the block shrinks by the subsampling, and the vector is
shifted right arithmetically. Reads outside the frame take the nearest edge
sample.`,
	In: []task.Port{
		{Name: "old", Doc: "The plane to copy from: 8 to 16 bits over x, y, t."},
		{Name: "vectors", Doc: "dx and dy for each block, in luma pixels: i16x2 over x, y, t."},
	},
	Out:       []task.Port{{Name: "prediction", Doc: "A plane of the same type as old."}},
	Params:    []task.Param{picture.Block, picture.Reach(16)},
	Bind:      bind,
	Reference: reference,
	Variants:  []task.Variant{openCL},
	Version:   "1",
}

func bind(c *task.Call) error {
	if err := picture.CheckGrid(c); err != nil {
		return err
	}
	g := picture.GridOf(c)
	c.Read(g.Blocks(g.Reach))
	c.Read(stream.Pointwise(3))
	c.Write(c.In[0], g.Width, g.Height)
	return nil
}

func reference(c *task.Call, t *task.Tile) error {
	g, old, out := picture.GridOf(c), t.In[0], t.Out[0]
	width := g.Width * out.Stride[0]
	var at [3]int
	for ok := t.Box.First(at[:]); ok; ok = t.Box.Next(at[:]) {
		x, y, frame := at[0]*g.Width, at[1]*g.Height, at[2]
		dx, dy := g.Move(stream.Row[int16](t.In[1], at[:]...))
		to, from := out.Data[out.Offset(x, y, frame):], old.Data[old.Offset(x+dx, y+dy, frame):]
		for row := range g.Height {
			copy(to[row*out.Stride[1]:][:width], from[row*old.Stride[1]:])
		}
	}
	return nil
}
