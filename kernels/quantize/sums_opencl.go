package quantize

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:embed sums.cl
var sumsSource string

var sumsOpenCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	p := c.Program("sums.cl", floats.Source+sumsSource, "code_sums", task.Tuning{Group: [2]int{64, 1}, PerGroup: [2]int{1, 1}})
	width, height := sides(c)
	for name, n := range map[string]int{
		"LENGTH": length(c.In[0]), "CODES": c.In[1].Outer().Size, "CODE_DIM": inner(c.In[1]), "WIDTH": width, "HEIGHT": height,
	} {
		p.Defines.SetInt(name, n)
	}
	return task.Kernel{Program: p}, nil
}}
