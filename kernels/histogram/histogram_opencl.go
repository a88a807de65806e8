package histogram

import (
	_ "embed"
	"fmt"

	"github.com/accelnode/accelnode/host/task"
)

//go:embed histogram.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	p := c.Program("histogram.cl", source, "count_bins", task.Tuning{Group: [2]int{256, 1}, PerGroup: [2]int{1, 1}})
	p.Needs = task.Doubles
	b := binsOf(c)
	p.Defines["WIDTH"], p.Defines["SCALE"] = fmt.Sprintf("%x", b.width), fmt.Sprintf("%x", b.scale)
	for d, a := range c.Reads[0].Axes {
		p.Defines["SIDES"] += fmt.Sprint(a.Extent, ",")
		p.Defines["SIZES"] += fmt.Sprint(c.In[0].Dims[d].Size, "l,")
	}
	return task.Kernel{Program: p}, nil
}}
