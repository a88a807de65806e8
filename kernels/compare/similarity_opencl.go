package compare

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
)

//go:embed similarity.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	p := c.Program("similarity.cl", source, "similarity",
		task.Tuning{Group: [2]int{256, 1}, PerGroup: [2]int{1, 1}}, task.Tuning{Group: [2]int{64, 1}, PerGroup: [2]int{1, 1}})
	p.Needs = task.RoundedDivision
	k := constantsOf(c.In[0].Elem)
	p.Defines.SetInt("WIDTH", c.In[0].Dims[0].Size)
	p.Defines.SetInt("HEIGHT", c.In[0].Dims[1].Size)
	p.Defines.SetInt("DARK", int(k.dark))
	p.Defines.SetInt("FLAT", int(k.flat))
	return task.Kernel{Program: p}, nil
}}
