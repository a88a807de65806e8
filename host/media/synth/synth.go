// Package synth makes a video whose motion is known: a panning landscape with
// a few textured balls that bounce across it. Every sample is a function of its
// position alone, in integer arithmetic, so any region costs only its share and
// is the same on every machine. A Clip is safe for concurrent use.
package synth

import (
	"context"
	"image"
	"sync"

	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// Reach is the greatest magnitude of either part of a true vector.
const Reach = 12

// A Clip is an 8-bit 4:2:0 video. It is a graph.Reader.
type Clip struct {
	layout stream.Layout
	frame  image.Rectangle
	layers []layer // from back to front
}

// A layer is a rigid picture that moves by whole chroma samples.
type layer struct {
	radius       int // of a ball; 0 for the background
	start, speed image.Point
	art          func() *texture
}

// New returns a clip of the given size and length. frames may be stream.Open.
func New(width, height, frames int) *Clip {
	format := video.Format{
		Width: width, Height: height, Depth: 8, Chroma: video.Chroma{Planes: 3, SubX: 2, SubY: 2},
		Tags: []string{"F30:1", "Ip", "A1:1", "C420jpeg", "XCOLORRANGE=LIMITED"},
	}
	c := &Clip{layout: format.Layout(frames, false), frame: image.Rect(0, 0, width, height)}
	c.layers = []layer{{speed: image.Pt(-4, -2), art: sync.OnceValue(landscape)}}
	for i, b := range []struct {
		x, y, radius int // in hundredths of the picture
		speed        image.Point
		u, v         int
	}{
		{10, 15, 17, image.Pt(8, 2), 92, 196},
		{80, 70, 13, image.Pt(-Reach, 4), 56, 150},
		{45, 90, 10, image.Pt(2, -8), 168, 176},
	} {
		radius := max(min(width, height)*b.radius/100&^1, 2)
		c.layers = append(c.layers, layer{
			radius, image.Pt((width-2*radius)*b.x/100&^1, (height-2*radius)*b.y/100&^1), b.speed,
			sync.OnceValue(func() *texture { return ball(radius, uint32(i+1), b.u, b.v) }),
		})
	}
	return c
}

// Layout implements graph.Source.
func (c *Clip) Layout() stream.Layout { return c.layout }

// origin returns where the corner of a layer's picture is in frame t.
func (c *Clip) origin(l *layer, t int) image.Point {
	p := l.start.Add(l.speed.Mul(t))
	if l.radius == 0 {
		return p
	}
	bounce := func(at, size int) int {
		room := max(size-2*l.radius, 2) &^ 1
		at = stream.Wrap.Fold(at, 2*room)
		return min(at, 2*room-at)
	}
	return image.Pt(bounce(p.X, c.frame.Dx()), bounce(p.Y, c.frame.Dy()))
}

// Read implements graph.Reader.
func (c *Clip) Read(ctx context.Context, member int, dst stream.View) error {
	m := c.layout.Members[member]
	if m.Name == stream.Params {
		clear(dst.Data[:dst.Box.Volume()*dst.Stride[0]])
		return nil
	}
	for t := dst.Box[2].Lo; t < dst.Box[2].Hi && ctx.Err() == nil; t++ {
		for i := range c.layers {
			l := &c.layers[i]
			l.paint(dst, member, t, c.origin(l, t).Div(m.Type.Dims[0].Scale))
		}
	}
	return ctx.Err()
}

// paint draws one plane of a layer whose corner is at a position in that plane.
func (l *layer) paint(dst stream.View, plane, t int, at image.Point) {
	art, xs, ys := &l.art()[plane], dst.Box[0], dst.Box[1]
	if l.radius == 0 {
		for y := ys.Lo; y < ys.Hi; y++ {
			row, from := stream.Row[byte](dst, xs.Lo, y, t), art.row(stream.Wrap.Fold(y-at.Y, art.side))
			for n := copy(row, from[stream.Wrap.Fold(xs.Lo-at.X, art.side):]); n < len(row); {
				n += copy(row[n:], from)
			}
		}
		return
	}
	for y := max(ys.Lo, at.Y); y < min(ys.Hi, at.Y+art.side); y++ {
		inset := art.inset[y-at.Y]
		if s := xs.Intersect(stream.Span{Lo: at.X + inset, Hi: at.X + art.side - inset}); !s.Empty() {
			copy(stream.Row[byte](dst, s.Lo, y, t)[:s.Len()], art.row(y - at.Y)[s.Lo-at.X:])
		}
	}
}

// Vector returns the offset at which frame t-1 shows the luma block of the given
// side whose corner is at x, y in frame t. ok is false if no one offset is right:
// in frame 0, and where either block leaves the picture or spans two layers.
func (c *Clip) Vector(x, y, t, side int) (dx, dy int, ok bool) {
	block := image.Rect(x, y, x+side, y+side)
	l := c.shows(block, t)
	if t == 0 || l == nil {
		return 0, 0, false
	}
	v := c.origin(l, t-1).Sub(c.origin(l, t))
	return v.X, v.Y, c.shows(block.Add(v), t-1) == l
}

// shows returns the one layer that a block of frame t shows, or nil.
func (c *Clip) shows(block image.Rectangle, t int) *layer {
	if !block.In(c.frame) {
		return nil
	}
	for i := len(c.layers) - 1; i > 0; i-- {
		l := &c.layers[i]
		b, r := block.Sub(c.origin(l, t)), l.radius
		nearest := image.Pt(min(max(r, b.Min.X), b.Max.X-1), min(max(r, b.Min.Y), b.Max.Y-1))
		farthest := image.Pt(min(b.Min.X, 2*r-b.Max.X), min(b.Min.Y, 2*r-b.Max.Y))
		switch {
		case inDisc(farthest.X, farthest.Y, r):
			return l
		case inDisc(nearest.X, nearest.Y, r):
			return nil
		}
	}
	return &c.layers[0]
}
