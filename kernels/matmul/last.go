package matmul

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

//go:embed last.cl
var lastSource string

// Last is matmul_last.
var Last = &task.Task{
	Name: "matmul_last",
	Doc:  "Take the last step of a product that was made in steps.",
	In:   []task.Port{{Name: "steps", Doc: "float32 [steps, m, n]."}},
	Out:  []task.Port{{Name: "product", Doc: "float32 [m, n]."}},
	Bind: func(c *task.Call) error {
		in := c.In[0]
		if len(in.Dims) != 3 || in.Elem != stream.F32 {
			return c.Refuse(0, "float32 over three axes", "pass the result of matmul_onto")
		}
		c.Read(stream.Pattern{Axes: append(stream.Pointwise(2).Axes, stream.Last())})
		c.Write(stream.Type{Elem: in.Elem, Dims: in.Dims[:2]})
		return nil
	},
	Reference: func(_ *task.Call, t *task.Tile) error {
		stream.Copy(t.Out[0], stream.View{Data: t.In[0].Data, Box: t.Box, Stride: t.In[0].Stride[:2]})
		return nil
	},
	Variants: []task.Variant{{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		return task.Kernel{Program: c.Program("last.cl", lastSource, "matmul_last")}, nil
	}}},
	Version: "1",
}
