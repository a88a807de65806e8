package fold

import (
	_ "embed"
	"errors"
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:embed fold.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	if mayOverflow(c) {
		return task.Kernel{}, errors.New("the sums may overflow, which only the host can report")
	}
	p, e := c.Program("fold.cl", floats.Source+source, "fold", task.Tuning{Group: [2]int{64, 1}}), c.Out[0].Elem
	p.Defines.SetInt("BLOCK", c.Int("block"))
	p.Defines.SetInt("DIM", c.In[0].Dim(c.Text("dim")))
	if p.Defines.SetInt("WAYS", 1); deals(c) {
		p.Defines.SetInt("WAYS", ways)
	}
	form := "(out0_t)%#xul"
	if e.Kind == stream.Float {
		form = map[int]string{32: "as_float(%#xu)", 64: "as_double(%#xul)"}[e.Bits]
	}
	p.Defines["IDENTITY"] = fmt.Sprintf(form, identity(opOf(c), e).Value)
	return task.Kernel{Program: p}, nil
}}
