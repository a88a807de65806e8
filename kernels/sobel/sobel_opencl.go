package sobel

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
)

//go:embed sobel.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	p := c.Program("sobel.cl", source, "sobel", task.Tuning{Group: [2]int{64, 4}})
	p.Needs = task.RoundedDivision
	return task.Kernel{Program: p}, nil
}}
