package quantize

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
)

//go:embed nearest.cl
var nearestSource string

var nearestOpenCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	p := c.Program("nearest.cl", nearestSource, "nearest_code", task.Tuning{Group: [2]int{64, 1}})
	p.Defines.SetInt("LENGTH", length(c.In[0]))
	p.Defines.SetInt("CODES", c.In[1].Outer().Size)
	p.Defines.SetInt("CODE_DIM", inner(c.In[1]))
	return task.Kernel{Program: p}, nil
}}
