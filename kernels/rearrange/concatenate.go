package rearrange

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const maxJoined = 64

// Concatenate is concatenate.
var Concatenate = complete(task.Task{
	Name: "concatenate",
	Doc: `Join streams end to end along one dimension.

They have one type, and agree in every other dimension. Scripts call
concatenate([first, second], "t").`,
	In:     []task.Port{{Name: "inputs", Doc: "Up to 64 streams.", Many: true}},
	Params: []task.Param{dimension("dim", "x")},
	Bind:   bindConcatenate,
})

// bindConcatenate reads each input shifted to its place, with zeros around it.
func bindConcatenate(c *task.Call) error {
	out := c.In[0].WithElem(c.In[0].Elem)
	d, err := find(out, c.Text("dim"))
	if err != nil {
		return err
	}
	if len(c.In) > maxJoined {
		return fmt.Errorf("it has %d inputs, past the limit of %d; join them in groups", len(c.In), maxJoined)
	}
	out.Dims[d].Size = 0
	for i, in := range c.In {
		if in.Elem != out.Elem {
			return fmt.Errorf("input %d holds %v, but the first holds %v; cast them to one type", i, in.Elem, out.Elem)
		}
		if !agree(out.Dims, in.Dims, d) {
			return fmt.Errorf("input %d is %v, but the first is %v; crop or scale them to differ only along %s", i, in, c.In[0], out.Dims[d].Name)
		}
		if err := bounded(in, d); err != nil {
			return err
		}
		p := stream.Pointwise(len(in.Dims))
		p.Axes[d].Origin, p.Edge.Rule = -out.Dims[d].Size, stream.Constant
		out.Dims[d].Size += in.Dims[d].Size
		c.Read(p)
	}
	c.Write(out)
	c.Present = func(_ stream.Box, input func(int) bool) bool {
		for i := range c.In {
			if input(i) {
				return true
			}
		}
		return false
	}
	return nil
}

// agree compares dimensions, but for the size of one. It fills in each open size
// of out that in knows, so that later inputs are checked against that.
func agree(out, in []stream.Dim, except int) bool {
	if len(out) != len(in) {
		return false
	}
	for d, dim := range in {
		if d == except || dim.Size == stream.Open {
			dim.Size = out[d].Size
		} else if out[d].Size == stream.Open {
			out[d].Size = dim.Size
		}
		if dim != out[d] {
			return false
		}
	}
	return true
}
