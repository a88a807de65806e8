package fold

import (
	"github.com/accelnode/accelnode/host/reduce"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Running is fold_running. It has no variant for another device, since only the
// host can report an overflow. That also keeps the folds before it from being
// fused into the loop, where they would run one after another.
var Running = &task.Task{
	Name: reduce.RunningTask,
	Doc: `Combine each frame with the total of the frames before it.

out[t] = op(before[t - 1], in[t]) along the outermost dimension. With out fed
back as before, that is a running total. A sum that overflows is an error.`,
	In: []task.Port{
		{Name: "in", Doc: "The output of fold, with the same op."},
		{Name: "before", Doc: "A stream of the same type."},
	},
	Out:    []task.Port{{Name: "out", Doc: "A stream of that type."}},
	Params: []task.Param{opParam},
	Bind:   bindRunning,
	Reference: func(c *task.Call, t *task.Tile) error {
		return runOn(t, c.Out[0].Elem, stackerOf(opOf(c), c.Out[0].Elem))
	},
	Variants: []task.Variant{runningVariant("portable", stackerOf)},
	Version:  "1",
}

func runningVariant(name string, pick picker) task.Variant {
	return task.Variant{Name: name, Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		combine := pick(opOf(c), c.Out[0].Elem)
		return task.Kernel{Run: func(t *task.Tile) error { return runOn(t, c.Out[0].Elem, combine) }}, nil
	}}
}

func bindRunning(c *task.Call) error {
	in := c.In[0]
	if opOf(c) == reduce.Sum && in.Elem != widest(in.Elem) {
		return c.Refuse(0, "u64, i64 or f64", "pass a fold along the outermost dimension")
	}
	if in.Elem != c.In[1].Elem || !in.SameShape(c.In[1]) {
		return c.Refuse(1, in.String()+`, like port "in"`, "open the loop like that stream")
	}
	before := stream.Pointwise(len(in.Dims))
	before.Axes[len(in.Dims)-1].Origin, before.Edge = -1, identity(opOf(c), in.Elem)
	c.Read(stream.Pointwise(len(in.Dims)))
	c.Read(before)
	c.Write(in)
	return nil
}

func runOn(t *task.Tile, e stream.Elem, combine stacker) error {
	size, width := e.Bits/8, t.Box[0].Len()*e.Lanes
	for row := range t.Box[1:].Volume() {
		out := picture.Nth(t.Out[0], 1, row)[:width*size]
		copy(out, picture.Nth(t.In[1], 1, row))
		if err := combine(stack{out, picture.Nth(t.In[0], 1, row), size, size, width, 1, 0}); err != nil {
			return err
		}
	}
	return nil
}

// Last is last.
var Last = &task.Task{
	Name: reduce.LastTask,
	Doc: `Take the last frame of a stream.

It waits for the end of the outermost dimension, which need not be known.`,
	In:     []task.Port{{Name: "in", Doc: "Any stream."}},
	Out:    []task.Port{{Name: "out", Doc: "Its last position."}},
	Params: []task.Param{{Name: "dim", Doc: `The name of the output's outermost dimension, of size 1. With "", it has none.`, Default: task.Text("t")}},
	Bind: func(c *task.Call) error {
		in, outer := c.In[0], len(c.In[0].Dims)-1
		p, out := stream.Pointwise(len(in.Dims)), in.WithElem(in.Elem)
		p.Axes[outer], out.Dims = stream.Last(), out.Dims[:outer]
		if name := c.Text("dim"); name != "" {
			out.Dims = append(out.Dims, stream.Dim{Name: name, Size: 1, Scale: 1})
		}
		c.Read(p)
		c.Write(out)
		return nil
	},
	Reference: func(_ *task.Call, t *task.Tile) error {
		picture.EachRow(t, nil, func(out, in []byte) { copy(out, in) })
		return nil
	},
	Version: "1",
}

// Ones is ones.
var Ones = &task.Task{
	Name: reduce.OnesTask,
	Doc: `Give a 1 for each frame of a stream.

Their sum is its length, and a read past their end tells where it stops.`,
	In:  []task.Port{{Name: "in", Doc: "Any stream."}},
	Out: []task.Port{{Name: "out", Doc: "A u8 for each position of its outermost dimension."}},
	Bind: func(c *task.Call) error {
		var p stream.Pattern
		for range c.In[0].Dims[1:] {
			p.Axes = append(p.Axes, stream.Fixed(stream.Span{Hi: 1}))
		}
		p.Axes = append(p.Axes, stream.Tiled(0, 1, 0))
		c.Read(p)
		c.Write(stream.Type{Elem: stream.U8.WithMax(1), Dims: []stream.Dim{c.In[0].Outer()}})
		return nil
	},
	Reference: func(_ *task.Call, t *task.Tile) error {
		fill(t.Out[0].Data[:t.Box[0].Len()], []byte{1})
		return nil
	},
	Version: "1",
}
