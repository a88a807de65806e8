// Package rearrange declares the tasks that only move samples: crop, flip,
// transpose, decimate and concatenate. Each is an access pattern around one
// copy, which runs inside the tiles of its reader. Absent regions stay absent.
package rearrange

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Crop is crop.
var Crop = declare(task.Task{
	Name: "crop",
	Doc: `Keep a span of one dimension.

out[i] = in[start + i]. It copies nothing. Scripts name the dimensions:
crop(video, x = (start, stop), y = (start, stop)).`,
	Params: []task.Param{
		dimension("dim", "x"),
		{Name: "start", Doc: "The first position to keep.", Default: task.Int(0), Max: stream.MaxElems},
		{Name: "stop", Doc: "The position after the last, or 0 for the end.", Default: task.Int(0), Max: stream.MaxElems},
	},
	Shift: true,
}, func(c *task.Call, d int, p stream.Pattern, out stream.Type) error {
	dim, start, stop := &out.Dims[d], c.Int("start"), c.Int("stop")
	if dim.Size == stream.Open {
		return fmt.Errorf("the length of %s is not known beforehand; give the input as a file, or select from the outputs with --frames or --slice", dim.Name)
	}
	if stop == 0 {
		stop = dim.Size
	}
	if start >= stop || stop > dim.Size {
		return fmt.Errorf("%d:%d is not a part of %s, which has %d samples", start, stop, dim.Name, dim.Size)
	}
	p.Axes[d].Origin, dim.Size = start, stop-start
	return nil
})

// Flip is flip.
var Flip = declare(task.Task{
	Name: "flip",
	Doc: `Reverse one dimension.

out[i] = in[size - 1 - i]. Scripts call flip(video, "x").`,
	Params: []task.Param{dimension("dim", "x")},
}, func(c *task.Call, d int, p stream.Pattern, out stream.Type) error {
	p.Axes[d].Origin, p.Axes[d].Block = out.Dims[d].Size-1, stream.Whole(-1)
	return bounded(c.In[0], d)
})

// Transpose is transpose.
var Transpose = declare(task.Task{
	Name: "transpose",
	Doc: `Exchange two dimensions.

out[i, j] = in[j, i]. The names keep their places, so the result of exchanging
x and y is still over x, y. Scripts call transpose(video, "x", "y").`,
	Params: []task.Param{dimension("dim", "x"), dimension("other", "y")},
}, func(c *task.Call, d int, p stream.Pattern, out stream.Type) error {
	e, err := find(out, c.Text("other"))
	if err != nil {
		return err
	}
	a, b := &out.Dims[d], &out.Dims[e]
	p.Axes[d].Order, p.Axes[e].Order = e, d
	a.Size, a.Scale, b.Size, b.Scale = b.Size, b.Scale, a.Size, a.Scale
	return bounded(c.In[0], d, e)
})

// Decimate is decimate.
var Decimate = declare(task.Task{
	Name: "decimate",
	Doc: `Keep one sample in every few, along one dimension.

out[i] = in[i * by], with no filtering. Scripts name the dimensions:
decimate(video, t = 2).`,
	Params: []task.Param{dimension("dim", "x"), {Name: "by", Doc: "The step.", Default: task.Int(2), Min: 1, Max: 1 << 20}},
}, func(c *task.Call, d int, p stream.Pattern, out stream.Type) error {
	p.Axes[d].Block = stream.Whole(c.Int("by"))
	out.Dims[d].Size = p.Axes[d].Count(out.Dims[d].Size)
	return nil
})

// declare completes a task with one input. arrange turns a pointwise pattern and
// a copy of the input's type into its own, given the index of dim.
func declare(t task.Task, arrange func(c *task.Call, d int, p stream.Pattern, out stream.Type) error) *task.Task {
	t.In = []task.Port{{Name: "in", Doc: "Any stream."}}
	t.Bind = func(c *task.Call) error {
		in := c.In[0]
		d, err := find(in, c.Text("dim"))
		if err != nil {
			return err
		}
		p, out := stream.Pointwise(len(in.Dims)), in.WithElem(in.Elem)
		if err := arrange(c, d, p, out); err != nil {
			return err
		}
		c.Read(p)
		c.Write(out)
		c.Present = func(_ stream.Box, input func(int) bool) bool { return input(0) }
		return nil
	}
	return complete(t)
}

func complete(t task.Task) *task.Task {
	t.Out = []task.Port{{Name: "out", Doc: "The same samples, moved."}}
	t.Reference, t.Variants, t.Inline, t.Version = reference, append(vectorVariants(), openCL), !t.Shift, "1"
	return &t
}

func dimension(name, preset string) task.Param {
	return task.Param{Name: name, Doc: "The name of a dimension.", Default: task.Text(preset)}
}

func find(t stream.Type, name string) (int, error) {
	d := t.Dim(name)
	if d < 0 {
		return 0, fmt.Errorf("%v has no dimension %q; name one of its own", t, name)
	}
	return d, nil
}

func bounded(t stream.Type, dims ...int) error {
	for _, d := range dims {
		if t.Dims[d].Size == stream.Open {
			return fmt.Errorf("the length of %s is not known beforehand; give the input as a file", t.Dims[d].Name)
		}
	}
	return nil
}
