// Package composite declares the tasks of object-based video: blend lays moving
// sprites over each other, and paint makes plain ones. Scripts reach them through
// place, over and shape.
package composite

import (
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/scene"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Blend is blend.
var Blend = &task.Task{
	Name: scene.BlendTask,
	Doc: `Lay moving sprites over each other, in one plane.

The canvas starts at 0. Each layer in turn makes the samples under it
(sprite × alpha + canvas × (M - alpha)) / M, to the nearest whole number, where M
is 2^depth - 1. A canvas with an alpha above 0 is then multiplied by M / alpha.
The result is absent wherever no layer goes. Scripts call over(), which writes
the scene.`,
	In:  []task.Port{{Name: "inputs", Doc: "Planes of one depth, and any i32 offsets [frames, 2].", Many: true}},
	Out: []task.Port{{Name: "out", Doc: "A plane of the canvas."}},
	Params: []task.Param{{
		Name: scene.Param, Doc: "The canvas and its layers, as JSON.",
		Default: task.Text(scene.Scene{Width: 64, Height: 64, Frames: 1, Layers: []scene.Layer{
			{Alpha: scene.None, Moves: scene.None, Stop: 1, Path: []scene.Key{{}}},
		}}.String()),
	}},
	Bind: bind,
	Reference: func(c *task.Call, t *task.Tile) error {
		newRenderer(c, plainBlend(c.Out[0].Elem)).render(t)
		return nil
	},
	Variants: []task.Variant{onCPU("portable", plainBlend), openCL},
	Version:  "1",
}

// sceneOf returns the scene of a call that is bound.
func sceneOf(c *task.Call) scene.Scene {
	s, _ := scene.Parse(c.Text(scene.Param), len(c.In))
	return s
}

func bind(c *task.Call) error {
	s, err := scene.Parse(c.Text(scene.Param), len(c.In))
	if err != nil {
		return err
	}
	if err := picture.CheckSamples(c, s.Layers[0].Samples); err != nil {
		return err
	}
	out := stream.Array(c.In[s.Layers[0].Samples].Elem, s.Width, s.Height, s.Frames)
	c.Reads = make([]stream.Pattern, len(c.In))
	for n, l := range s.Layers {
		if err := checkInputs(c, l, out.Elem); err != nil {
			return fmt.Errorf("layer %d: %w", n, err)
		}
		for _, i := range []int{l.Samples, l.Alpha, l.Moves} {
			if i == scene.None {
				continue
			}
			p := pattern(c.In[i], l, out)
			if was := c.Reads[i].Axes; was != nil && was[len(was)-1] != p.Axes[len(p.Axes)-1] {
				return fmt.Errorf("input %d starts in two frames; pass it once for each", i)
			} else if was != nil && !slices.Equal(was, p.Axes) {
				p.Axes[0], p.Axes[1] = stream.Fixed(c.In[i].Box()[0]), stream.Fixed(c.In[i].Box()[1])
			}
			c.Reads[i] = p
		}
	}
	if last := len(c.In) - 1; s.Straighten {
		if in := c.In[last]; c.Reads[last].Axes != nil || in.Elem != out.Elem || !in.SameShape(out) {
			return c.Refuse(last, out.String(), "pass the alpha of the canvas last")
		}
		c.Reads[last] = stream.Pointwise(len(out.Dims))
	}
	if i := slices.IndexFunc(c.Reads, func(p stream.Pattern) bool { return p.Axes == nil }); i >= 0 {
		return fmt.Errorf("no layer uses input %d", i)
	}
	c.Write(out)
	c.Present = func(apps stream.Box, _ func(int) bool) bool {
		return slices.ContainsFunc(s.Layers, func(l scene.Layer) bool { return reaches(&l, c.In[l.Samples], apps) })
	}
	return nil
}

func checkInputs(c *task.Call, l scene.Layer, e stream.Elem) error {
	sprite := c.In[l.Samples]
	for _, i := range []int{l.Samples, l.Alpha} {
		if i == scene.None {
			continue
		}
		in := c.In[i]
		if in.Elem != e || len(in.Dims) != 3 || max(in.Dims[0].Size, in.Dims[1].Size) > scene.MaxSide || !slices.Equal(in.Box()[:2], sprite.Box()[:2]) {
			return c.Refuse(i, fmt.Sprintf("%v over x, y and t", e), "give every sprite one depth, and its planes one size")
		}
	}
	if l.Moves != scene.None {
		if in := c.In[l.Moves]; in.Elem.WithMax(0) != stream.I32.WithMax(0) || len(in.Dims) != 2 || in.Dims[0].Size != 2 {
			return c.Refuse(l.Moves, "i32 offsets of shape [frames, 2]", "pass an x and a y for each frame")
		}
	}
	return nil
}

// pattern returns how a layer reads an input. That is all of one frame, since
// the sprite may be anywhere, unless it stands still and covers the canvas.
func pattern(in stream.Type, l scene.Layer, canvas stream.Type) stream.Pattern {
	var p stream.Pattern
	for _, s := range in.Box() {
		p.Axes = append(p.Axes, stream.Fixed(s))
	}
	if in.Outer().Size > 1 {
		p.Axes[len(p.Axes)-1] = stream.Axis{Origin: -l.Start, Extent: 1, Step: 1, Block: stream.Whole(1), Order: 2}
	}
	if len(l.Path) > 1 || l.Moves != scene.None {
		return p
	}
	for d, at := range l.Path[0][1:] {
		if at <= 0 && at+in.Dims[d].Size >= canvas.Dims[d].Size {
			p.Axes[d] = stream.Tiled(d, 1, 0)
			p.Axes[d].Origin = -at
		}
	}
	return p
}

// reaches reports whether a layer may touch a box of the canvas.
func reaches(l *scene.Layer, sprite stream.Type, box stream.Box) bool {
	frames := l.Shows().Intersect(box[2])
	if frames.Empty() || l.Moves != scene.None {
		return !frames.Empty()
	}
	xs, ys := l.Range(frames)
	xs.Hi, ys.Hi = xs.Hi+sprite.Dims[0].Size-1, ys.Hi+sprite.Dims[1].Size-1
	return !xs.Intersect(box[0]).Empty() && !ys.Intersect(box[1]).Empty()
}
