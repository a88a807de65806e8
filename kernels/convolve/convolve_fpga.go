package convolve

import (
	"errors"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// onFPGA is the host's side of hdl/cores/convolve. Sums of such small whole
// numbers are exact in the reference's floats, and so agree with the core's.
var onFPGA = task.Variant{Name: "fpga", Kind: task.FPGA, Prepare: func(c *task.Call) (task.Kernel, error) {
	in, kernel, out := c.In[0].Elem, c.In[1].Elem, c.Out[0].Elem
	if in.Bits != 8 || kernel.Bits != 8 || out.Kind == stream.Float {
		return task.Kernel{}, errors.New("its core takes 8-bit samples and weights, and gives whole numbers")
	}
	var signs uint16
	for bit, e := range []stream.Elem{in, kernel} {
		if e.Kind == stream.Signed {
			signs |= 1 << bit
		}
	}
	width, height := c.In[1].Dims[0].Size, c.In[1].Box()[1:].Volume()
	return c.OnCore(task.Core{
		Name: "convolve", Params: [6]uint16{uint16(width), uint16(height), uint16(out.Size()), signs},
		Needs: map[string]int{"width": width, "height": height}, Cycles: out.Size() + 1,
	})
}}
