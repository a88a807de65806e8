package rearrange

import (
	_ "embed"
	"fmt"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Retime is repeat_frames.
var Retime = complete(task.Task{
	Name: "repeat_frames",
	Doc: `Change the frame rate by repeating or dropping frames.

out[t] = in[t * take // give]. It changes no tags, so a video needs with_tags
for its new rate, and replace(params = None).`,
	In:     []task.Port{{Name: "in", Doc: "Any stream over x, y and t."}},
	Params: picture.TimingParams,
	Bind: func(c *task.Call) error {
		if len(c.In[0].Dims) != 3 {
			return c.Refuse(0, "a stream over x, y and t", "pass a video or one of its planes")
		}
		p, timing := stream.Pointwise(3), picture.TimingOf(c)
		p.Axes[2] = timing.Axis(0)
		c.Read(p)
		c.Write(timing.Retimed(c.In[0]))
		return nil
	},
})

// Interleave is interleave.
var Interleave = &task.Task{
	Name: "interleave",
	Doc: `Weave the rows of two streams into one.

out[2y] = even[y] and out[2y + 1] = odd[y]. by_field puts fields together with it.`,
	In:  []task.Port{{Name: "even", Doc: "Any stream with rows."}, {Name: "odd", Doc: "One of the same type."}},
	Out: []task.Port{{Name: "out", Doc: "A stream with twice as many rows."}},
	Bind: func(c *task.Call) error {
		out := c.In[0].WithElem(c.In[0].Elem)
		if len(out.Dims) < 2 || out.Dims[1].Size == stream.Open {
			return c.Refuse(0, "a known number of rows", "pass a video or one of its planes")
		}
		if c.In[1].Elem != out.Elem || !c.In[1].SameShape(out) {
			return c.Refuse(1, fmt.Sprint(out, `, like port "even"`), "pass streams of one size and type")
		}
		out.Dims[1].Size *= 2
		c.Read(stream.Pointwise(len(out.Dims)))
		c.Read(stream.Pointwise(len(out.Dims)))
		c.Write(out, 1, 2)
		return nil
	},
	Reference: func(_ *task.Call, t *task.Tile) error {
		for row := range t.Box[1:].Volume() {
			for i, in := range t.In {
				copy(picture.Nth(t.Out[0], 1, 2*row+i)[:t.Box[0].Len()*in.Stride[0]], picture.Nth(in, 1, row))
			}
		}
		return nil
	},
	Variants: []task.Variant{eachSample("interleave")},
	Version:  "1",
}

// Lane is lane.
var Lane = &task.Task{
	Name: "lane",
	Doc: `Keep one lane of each element.

lane(vectors, index = 0) is dx, and index 1 is dy.`,
	In:     []task.Port{{Name: "in", Doc: "Any stream."}},
	Out:    []task.Port{{Name: "out", Doc: "A stream of the same shape, with one lane."}},
	Params: []task.Param{laneIndex},
	Bind: func(c *task.Call) error {
		in := c.In[0]
		if c.Int("index") >= in.Elem.Lanes {
			return &task.ParamError{Param: laneIndex, Value: c.Args["index"], Want: fmt.Sprint("below ", in.Elem.Lanes)}
		}
		c.Read(stream.Pointwise(len(in.Dims)))
		c.Write(in.WithElem(in.Elem.WithLanes(1)))
		return nil
	},
	Reference: func(c *task.Call, t *task.Tile) error {
		in, out := t.In[0], t.Out[0]
		for row := range t.Box[1:].Volume() {
			move.Sheet{
				To: picture.Nth(out, 1, row), From: picture.Nth(in, 1, row), Start: c.Int("index") * out.Stride[0],
				Size: out.Stride[0], Step: in.Stride[0], Width: t.Box[0].Len(), Height: 1,
			}.Plain()
		}
		return nil
	},
	Variants: []task.Variant{eachSample("one_lane")},
	Version:  "1",
}

var laneIndex = task.Param{Name: "index", Doc: "Which lane, from 0.", Default: task.Int(0), Max: stream.MaxElemBits/8 - 1}

//go:embed frames.cl
var framesSource string

func eachSample(entry string) task.Variant {
	return task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		return task.Kernel{Program: chunk.Samples(c, "frames.cl", framesSource, entry)}, nil
	}}
}
