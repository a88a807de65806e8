package matmul

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:embed matmul.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	p := c.Program("matmul.cl", floats.Source+source, "matmul",
		task.Tuning{Group: [2]int{16, 16}, PerGroup: [2]int{64, 64}},
		task.Tuning{Group: [2]int{8, 8}, PerGroup: [2]int{32, 32}})
	p.Defines.SetInt("RUN", run)
	p.Defines.SetInt("INNER", c.In[0].Dims[0].Size)
	return task.Kernel{Program: p}, nil
}}
