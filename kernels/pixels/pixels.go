// Package pixels declares the task that says that an array is a colour picture.
package pixels

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Task is as_pixels.
var Task = &task.Task{
	Name: "as_pixels",
	Doc: `Treat an array's last axis as the colours of a picture.

It names the dimensions c, x, y and t, and copies nothing. The result can be
written as a picture or a video, and --region and --frames select from it.`,
	In:  []task.Port{{Name: "in", Doc: "An array [height, width, channels] or [frames, height, width, channels]."}},
	Out: []task.Port{{Name: "out", Doc: "The same samples."}},
	Bind: func(c *task.Call) error {
		out := c.In[0].WithElem(c.In[0].Elem)
		if len(out.Dims) != 3 && len(out.Dims) != 4 {
			return c.Refuse(0, "three or four dimensions", "pass an array whose last axis holds the colours")
		}
		for d := range out.Dims {
			out.Dims[d].Name = []string{stream.Channels, "x", "y", "t"}[d]
		}
		c.Read(stream.Pointwise(len(out.Dims)))
		c.Write(out)
		return nil
	},
	Reference: func(_ *task.Call, t *task.Tile) error {
		stream.Copy(t.Out[0], t.In[0])
		return nil
	},
	Shift:   true,
	Version: "1",
}
