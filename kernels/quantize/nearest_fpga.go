package quantize

import (
	"errors"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// nearestOnFPGA is the host's side of hdl/cores/nearest.
var nearestOnFPGA = task.Variant{Name: "fpga", Kind: task.FPGA, Prepare: func(c *task.Call) (task.Kernel, error) {
	const lanes, normalising = 8, 24
	vectors, book := c.In[0].Elem, c.In[1].Elem
	if vectors.Bits != 8 || book.Bits != 8 || vectors.Kind != book.Kind {
		return task.Kernel{}, errors.New("its core takes vectors and codes that are both u8, or both i8")
	}
	var signed uint16
	if vectors.Kind == stream.Signed {
		signed = 1
	}
	n, codes := length(c.In[0]), c.In[1].Outer().Size
	groups := stream.CeilDiv(codes, lanes)
	return c.OnCore(task.Core{
		Name: "nearest", Params: [6]uint16{uint16(n), uint16(codes), signed},
		Needs: map[string]int{"length": n, "codebook": groups * lanes * n}, Cycles: max(groups*max(n, lanes+1), normalising),
	})
}}
