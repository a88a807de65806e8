package selection

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
)

//go:embed selection.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	p := c.Program("selection.cl", source, "selection", task.Tuning{Group: [2]int{64, 1}, PerGroup: [2]int{1, 1}})
	p.Defines.SetInt("SIZE", c.Rates[0].Elem.Size())
	p.Defines.SetInt("SLOT", c.Rates[0].Slot())
	return task.Kernel{Program: p}, nil
}}
