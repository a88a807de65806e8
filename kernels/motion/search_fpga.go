package motion

import (
	"errors"

	"github.com/accelnode/accelnode/host/task"
)

// onFPGA is the host's side of hdl/cores/search.
var onFPGA = task.Variant{Name: "fpga", Kind: task.FPGA, Prepare: func(c *task.Call) (task.Kernel, error) {
	if c.In[0].Elem.Bits != 8 {
		return task.Kernel{}, errors.New("its core takes 8-bit samples only")
	}
	block, search := c.Int("block"), c.Int("search")
	return c.OnCore(task.Core{
		Name: "search", Params: [6]uint16{uint16(block), uint16(search)},
		Cycles: (2*search + 1) * (8*block + 1),
	})
}}
