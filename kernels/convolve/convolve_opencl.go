package convolve

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:embed convolve.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	group := [2]int{32, 8}
	if len(c.Space) == 1 {
		group = [2]int{256, 1}
	}
	p := c.Program("convolve.cl", floats.Source+source, "convolve", task.Tuning{Group: group, PerGroup: [2]int{4 * group[0], group[1]}})
	if c.In[0].Elem.Kind != stream.Float || c.Out[0].Elem.Kind != stream.Float {
		p.Needs = task.Doubles // for the sums
	}
	p.Defines.SetInt("ROWS", c.In[1].Box()[1:].Volume())
	p.Defines.SetFloat("NEGLIGIBLE", negligible)
	return task.Kernel{Program: p}, nil
}}
