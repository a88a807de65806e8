// Package delay declares the task that moves a stream later in time.
package delay

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Task is delay.
var Task = &task.Task{
	Name: "delay",
	Doc: `Move a stream later along its outermost dimension.

out[t] = in[t - by], and the length does not change. Beyond either end, "grey"
gives 2^(depth-1) for unsigned elements and 0 for others, "zero" gives 0, and
"edge" repeats the end frame. A delay copies nothing, and is the step back
that a feedback loop needs.`,
	In:  []task.Port{{Name: "in", Doc: "Any stream."}},
	Out: []task.Port{{Name: "out", Doc: "The same stream, later."}},
	Params: []task.Param{
		{Name: "by", Doc: "The delay in frames. A negative one looks ahead.", Default: task.Int(1), Min: -1 << 40, Max: 1 << 40},
		{
			Name: "fill", Doc: "What lies beyond the ends.", Default: task.Text("grey"),
			Choices: []task.Value{task.Text("grey"), task.Text("zero"), task.Text("edge")},
		},
	},
	Bind:      bind,
	Reference: reference,
	Shift:     true,
	Variants:  []task.Variant{openCL},
	Version:   "1",
}

func bind(c *task.Call) error {
	in := c.In[0]
	p := stream.Pointwise(len(in.Dims))
	p.Axes[len(in.Dims)-1].Origin = -c.Int("by")
	switch c.Text("fill") {
	case "grey":
		p.Edge = stream.Edge{Rule: stream.Constant, Value: picture.Grey(in.Elem)}
	case "zero":
		p.Edge.Rule = stream.Constant
	}
	c.Read(p)
	c.Write(in)
	return nil
}

func reference(_ *task.Call, t *task.Tile) error {
	moved := t.In[0]
	moved.Box = t.Out[0].Box
	stream.Copy(t.Out[0], moved)
	return nil
}
