// Package warp declares the tasks that move a plane along quarter-pixel vectors
// with overlapped blocks, so that no edges of blocks show. It keeps no state.
package warp

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Task is warp.
var Task = &task.Task{
	Name: "warp",
	Doc: `Predict a plane from overlapped blocks at quarter-pixel vectors.

Each sample is predicted four times, by the vectors of the four blocks whose
centres surround it, and these are mixed bilinearly by its distance from those
centres. Between samples, old is bicubic. In a subsampled plane the vectors
shrink with no rounding. Reads outside the frame take the nearest edge sample.`,
	In: []task.Port{
		{Name: "old", Doc: "The plane to take from: 8 to 16 bits over x, y, t."},
		{Name: "vectors", Doc: "dx and dy for each block in quarters of a luma pixel, as track gives them."},
	},
	Out:       []task.Port{{Name: "prediction", Doc: "A plane of the same type as old."}},
	Bind:      bind,
	Reference: warper(warp).reference,
	Variants:  []task.Variant{openCL("warp")},
	Version:   "1",
}

// Between is warp_between.
var Between = &task.Task{
	Name: "warp_between",
	Doc: `Make the frames of a plane at a new rate, by moving old frames to their times.

New frame n lies at the old time n × take / give. At an old frame's own time it
is a copy. Otherwise each block mixes, by its share, the two ends of its vector
in the old frames before and after. Blocks overlap, as in warp, but at each
sample a block counts for less the more its two ends differ there. So the edge
of a moving thing stays sharp, wherever in a block it lies.`,
	In: []task.Port{
		{Name: "plane", Doc: "The old frames: 8 to 16 bits over x, y, t."},
		{Name: "next", Doc: "The frame after each."},
		{Name: "vectors", Doc: "The vectors of motion_between, at the same rate."},
		{Name: "share", Doc: "Its shares."},
	},
	Out:       []task.Port{{Name: "out", Doc: "The new frames: as many as start before the old ones end."}},
	Params:    picture.TimingParams,
	Bind:      bindBetween,
	Reference: warper(between).reference,
	Variants:  []task.Variant{openCL("warp_between")},
	Version:   "1",
}

// A warper computes a tile in plain Go, or given a table, with vector code.
type warper func(c *task.Call, t *task.Tile, vectors *table)

func (f warper) reference(c *task.Call, t *task.Tile) error {
	f(c, t, nil)
	return nil
}

// bindShape checks a call's plane and its field.
func bindShape(c *task.Call, field int, sharpness int32) (*shape, error) {
	if err := picture.CheckPlane(c, 0); err != nil {
		return nil, err
	}
	if err := picture.CheckField(c, field, c.In[0]); err != nil {
		return nil, err
	}
	s := newShape(c.In[0], c.In[field], sharpness)
	c.Derived = s
	return s, nil
}

// neighbours returns the pattern that reads a block of a field and the eight around it.
func neighbours() stream.Pattern {
	return stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, 1, 1), stream.Tiled(1, 1, 1), stream.Tiled(2, 1, 0)}}
}

// twoOf returns the lanes of a field from the block above and to the left of another.
// Position (0, 0) of the frame is at an offset of origin.
func twoOf[T stream.Lane](field *stream.View, origin, col, row int) []T {
	return stream.Lanes[T](field.Data[origin+(col-1)*field.Stride[0]+(row-1)*field.Stride[1]:])
}

func bind(c *task.Call) error {
	s, err := bindShape(c, 1, sharp)
	if err != nil {
		return err
	}
	c.Read(s.blocks(picture.Travel(c.In[1]), stream.Tiled(2, 1, 0)))
	c.Read(neighbours())
	c.Write(c.In[0], s.width, s.height)
	return picture.CheckLengths(c, "pass the vectors of this video")
}

func warp(c *task.Call, t *task.Tile, vectors *table) {
	old, field := &t.In[0], &t.In[1]
	w := workspace{shape: shapeOf(c), ends: 1, table: vectors, planes: [2]plane{{old.Data, old.Stride[1]}, {old.Data, old.Stride[1]}}}
	for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
		oldAt, fieldAt := old.Offset(0, 0, frame), field.Offset(0, 0, frame)
		w.cells(t, frame, func(col, row, x, y int) {
			at := oldAt + x*w.size + y*old.Stride[1]
			for side := range 2 {
				v := twoOf[int16](field, fieldAt, col, row+side)[:4]
				w.aim(2*side, at, 4*int(v[0]), 4*int(v[1]))
				w.aim(2*side+1, at, 4*int(v[2]), 4*int(v[3]))
			}
		})
	}
}

func bindBetween(c *task.Call) error {
	s, err := bindShape(c, 2, plain)
	if err != nil {
		return err
	}
	plane, field, share, timing := c.In[0], c.In[2], c.In[3], picture.TimingOf(c)
	out := timing.Retimed(plane)
	switch frames := out.Outer().Size; {
	case c.In[1].Elem != plane.Elem || !c.In[1].SameShape(plane):
		return c.Refuse(1, fmt.Sprint(plane, ", like the port before it"), `pass delay(plane, by = -1, fill = "edge")`)
	case frames != field.Outer().Size && max(frames, field.Outer().Size) != stream.Open:
		return c.Refuse(2, fmt.Sprint(frames, " frames"), "give motion_between the same take and give")
	case share.Elem != stream.U16.WithMax(whole) || !share.SameShape(field):
		return c.Refuse(3, "a share for each vector", "pass both results of motion_between")
	}
	for range 2 {
		c.Read(s.blocks(timing.Reach(picture.Travel(field)), timing.Axis(0)))
	}
	c.Read(neighbours())
	c.Read(neighbours())
	c.Write(out, s.width, s.height)
	return nil
}

func between(c *task.Call, t *task.Tile, vectors *table) {
	timing, out := picture.TimingOf(c), &t.Out[0]
	now, next, field, shares := &t.In[0], &t.In[1], &t.In[2], &t.In[3]
	w := workspace{shape: shapeOf(c), ends: 2, table: vectors, planes: [2]plane{{now.Data, now.Stride[1]}, {next.Data, next.Stride[1]}}}
	for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
		old, phase := timing.At(frame)
		if phase == 0 {
			for y := out.Box[1].Lo; y < out.Box[1].Hi; y++ {
				copy(stream.Row[byte](*out, out.Box[0].Lo, y, frame), stream.Row[byte](*now, out.Box[0].Lo, y, old))
			}
			continue
		}
		nowAt, nextAt := now.Offset(0, 0, old), next.Offset(0, 0, old)
		fieldAt, sharesAt := field.Offset(0, 0, frame), shares.Offset(0, 0, frame)
		w.cells(t, frame, func(col, row, x, y int) {
			before, after := nowAt+x*w.size+y*now.Stride[1], nextAt+x*w.size+y*next.Stride[1]
			for side := range 2 {
				v, share := twoOf[int16](field, fieldAt, col, row+side)[:4], twoOf[uint16](shares, sharesAt, col, row+side)[:2]
				for i := range share {
					corner, vx, vy := 2*side+i, int(v[2*i]), int(v[2*i+1])
					dx, dy := (32-phase*vx)>>6, (32-phase*vy)>>6
					w.aim(2*corner, before, dx, dy)
					w.aim(2*corner+1, after, dx+4*vx, dy+4*vy)
					w.shares[corner] = int32(share[i])
				}
			}
		})
	}
}
