package table

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

var (
	black = color.RGBA{0, 0, 0, 255}
	grey  = color.RGBA{224, 224, 224, 255}
)

type point struct{ x, y float64 }

// place returns the point at shares of an area's width and height, from its lower left.
func place(area image.Rectangle, x, y float64) point {
	return point{float64(area.Min.X) + x*float64(area.Dx()), float64(area.Max.Y) - y*float64(area.Dy())}
}

// A canvas is a picture to draw a plot on.
type canvas struct{ *image.RGBA }

func newCanvas(width, height int) canvas {
	c := canvas{image.NewRGBA(image.Rect(0, 0, width, height))}
	c.fill(c.Rect, color.White)
	return c
}

func (c canvas) fill(r image.Rectangle, colour color.Color) {
	draw.Draw(c.RGBA, r, image.NewUniform(colour), image.Point{}, draw.Src)
}

// label writes text centred on y, with a share of its width to the left of x.
func (c canvas) label(x, y int, share float64, text string) {
	d := font.Drawer{Dst: c.RGBA, Src: image.Black, Face: basicfont.Face7x13}
	d.Dot = fixed.P(x-int(share*float64(d.MeasureString(text).Round())), y+4)
	d.DrawString(text)
}

func (c canvas) axes(area image.Rectangle, x, y axis, title string) {
	for share, text := range x.ticks {
		at := int(place(area, share, 0).x)
		c.fill(image.Rect(at, area.Min.Y, at+1, area.Max.Y+5), grey)
		c.label(at, area.Max.Y+14, 0.5, text)
	}
	for share, text := range y.ticks {
		at := int(place(area, 0, share).y)
		c.fill(image.Rect(area.Min.X-5, at, area.Max.X, at+1), grey)
		c.label(area.Min.X-9, at, 1, text)
	}
	c.fill(image.Rect(area.Min.X, area.Min.Y, area.Min.X+1, area.Max.Y), black)
	c.fill(image.Rect(area.Min.X, area.Max.Y, area.Max.X, area.Max.Y+1), black)
	c.label(area.Min.X, area.Min.Y-18, 0, title)
	c.label((area.Min.X+area.Max.X)/2, area.Max.Y+32, 0.5, "frame")
}

func (c canvas) legend(at image.Point, colour color.RGBA, text string) {
	c.fill(image.Rect(at.X, at.Y-2, at.X+16, at.Y+2), colour)
	c.label(at.X+22, at.Y, 0, text)
}

// stroke joins points with a line, and may mark each of them.
func (c canvas) stroke(line []point, colour color.RGBA, marks bool) {
	r := vector.NewRasterizer(c.Rect.Dx(), c.Rect.Dy())
	bar := func(a, b point, half float64) {
		length := max(math.Hypot(b.x-a.x, b.y-a.y), 1e-9)
		dx, dy := (a.y-b.y)/length*half, (b.x-a.x)/length*half
		r.MoveTo(float32(a.x+dx), float32(a.y+dy))
		r.LineTo(float32(b.x+dx), float32(b.y+dy))
		r.LineTo(float32(b.x-dx), float32(b.y-dy))
		r.LineTo(float32(a.x-dx), float32(a.y-dy))
		r.ClosePath()
	}
	for i, p := range line {
		if bar(line[max(i-1, 0)], p, 0.8); marks {
			bar(point{p.x - 2.5, p.y}, point{p.x + 2.5, p.y}, 2.5)
		}
	}
	r.Draw(c.RGBA, c.Rect, image.NewUniform(colour), image.Point{})
}
