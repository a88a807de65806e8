// Package flow declares the task that draws a motion field over a picture.
package flow

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// The channels, in the order of a video's planes.
const (
	luma = iota
	blue
	red
	alpha
)

// Draw is draw_flow.
var Draw = &task.Task{
	Name: "draw_flow",
	Doc: `Draw motion vectors over one plane of a picture, for people to look at.

In luma, a line runs from the centre of each moving block to where its content
was in the frame before. In chroma, each block takes a colour from its vector:
grey when still, stronger when faster, and blue, yellow, red or green when it
moves left, right, up or down. Alpha is unchanged. The look may change between
releases.`,
	In: []task.Port{
		{Name: "plane", Doc: "The picture: 8 to 16 bits over x, y, t."},
		{Name: "vectors", Doc: "dx and dy for each block, in luma pixels: i16x2 over x, y, t."},
	},
	Out: []task.Port{{Name: "flow", Doc: "A plane of the same type."}},
	Params: []task.Param{
		picture.Block, picture.Reach(16),
		{Name: "channel", Doc: "Which plane this is: 0 luma, 1 u, 2 v, 3 alpha.", Default: task.Int(luma), Max: alpha},
	},
	Bind:      bind,
	Reference: reference,
	Variants:  []task.Variant{openCL},
	Version:   "1",
}

func bind(c *task.Call) error {
	if err := picture.CheckGrid(c); err != nil {
		return err
	}
	g, field := picture.GridOf(c), stream.Pointwise(3)
	if c.Int("channel") == luma {
		// Lines cross into other blocks. Those outside the frame are still.
		margin := stream.CeilDiv(g.Reach, c.Int("block"))
		field.Axes[0], field.Axes[1] = stream.Tiled(0, 1, margin), stream.Tiled(1, 1, margin)
		field.Edge.Rule = stream.Constant
	}
	c.Read(g.Blocks(0))
	c.Read(field)
	c.Write(c.In[0], g.Width, g.Height)
	return nil
}

func reference(c *task.Call, t *task.Tile) error {
	if c.In[0].Elem.Bits == 8 {
		draw[uint8](c, t)
	} else {
		draw[uint16](c, t)
	}
	return nil
}

func draw[T uint8 | uint16](c *task.Call, t *task.Tile) {
	g, e := picture.GridOf(c), c.In[0].Elem
	switch channel := c.Int("channel"); channel {
	case luma:
		stream.Copy(t.Out[0], t.In[0])
		lines(t, g, T(e.Max))
	case blue, red:
		tint[T](t, g, channel, float64(picture.Grey(e)))
	default:
		stream.Copy(t.Out[0], t.In[0])
	}
}

// one is a sample, in positions that have 16 bits of fraction.
const one = 1 << 16

// lines draws the part of every vector that falls in the tile. The ink depends
// only on the picture beneath, so neither order nor tiling matters.
func lines[T uint8 | uint16](t *task.Tile, g picture.Grid, white T) {
	in, field, out := t.In[0], t.In[1], t.Out[0]
	size := out.Stride[0]
	c := canvas[T]{width: out.Box[0].Len(), height: out.Box[1].Len(), fromPitch: in.Stride[1] / size, toPitch: out.Stride[1] / size, white: white}
	for frame := range t.Box[2].Len() {
		c.from, c.to = stream.Lanes[T](in.Data[frame*in.Stride[2]:]), stream.Lanes[T](out.Data[frame*out.Stride[2]:])
		for row := field.Box[1].Lo; row < field.Box[1].Hi; row++ {
			vectors := stream.Row[int16](field, field.Box[0].Lo, row, t.Box[2].Lo+frame)
			x, y := field.Box[0].Lo*g.Width+g.Width/2-out.Box[0].Lo, row*g.Height+g.Height/2-out.Box[1].Lo
			for col := range field.Box[0].Len() {
				if dx, dy := g.Move(vectors[2*col:]); dx|dy != 0 {
					c.line(x+col*g.Width, y, dx, dy)
				}
			}
		}
	}
}

// A canvas is one frame of a tile.
type canvas[T uint8 | uint16] struct {
	from, to           []T
	fromPitch, toPitch int
	width, height      int
	white              T
}

// line draws from (x, y) to (x+dx, y+dy), in black where the picture is bright.
func (c *canvas[T]) line(x, y, dx, dy int) {
	if max(x, x+dx) < 0 || max(y, y+dy) < 0 || min(x, x+dx) >= c.width || min(y, y+dy) >= c.height {
		return
	}
	steps := int32(max(dx, -dx, dy, -dy))
	x, y, dx, dy = x*one+one/2, y*one+one/2, int(int32(dx*one)/steps), int(int32(dy*one)/steps)
	from, to, bright := c.from, c.to, int(c.white/8*5)
	for range steps + 1 {
		if x, y := x>>16, y>>16; uint(x) < uint(c.width) && uint(y) < uint(c.height) {
			to[y*c.toPitch+x] = c.white &^ T((bright-int(from[y*c.fromPitch+x]))>>63)
		}
		x, y = x+dx, y+dy
	}
}

// tint fills each block with dx for the blue channel, or dy for the red,
// scaled so that slow motion shows and fast motion stays in range.
func tint[T uint8 | uint16](t *task.Tile, g picture.Grid, channel int, grey float64) {
	const halfStrength = 6 // the length of a vector that gets half the colour
	out, left := t.Out[0], t.Out[0].Box[0].Lo
	for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
		for row := t.Box[1].Lo; row < t.Box[1].Hi; row++ {
			field := stream.Row[int16](t.In[1], t.Box[0].Lo, row, frame)
			top := stream.Row[T](out, left, row*g.Height, frame)
			for col := range t.Box[0].Len() {
				dx, dy := g.Clamp(field[2*col:])
				part := dx
				if channel == red {
					part = dy
				}
				colour, block := T(grey+grey*float64(part)/(2*(math.Sqrt(float64(dx*dx+dy*dy))+halfStrength))), top[col*g.Width:][:g.Width]
				for x := range block {
					block[x] = colour
				}
			}
			below := out.Data[out.Offset(left, row*g.Height, frame):]
			for y := 1; y < g.Height; y++ {
				copy(stream.Lanes[T](below[y*out.Stride[1]:]), top)
			}
		}
	}
}
