package still

import (
	"image"

	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A canvas is a grey or RGB picture, of 16 bits if the video has more than 8.
type canvas struct {
	video.Format
	image interface {
		image.Image
		Opaque() bool
	}
	pix    []byte
	matrix stream.Matrix
	// Samples become fractions of full scale through these.
	black, lumaGain, neutral, chromaGain, alphaGain float64
}

func newCanvas(f video.Format) *canvas {
	c, bounds := &canvas{Format: f, matrix: stream.Layout{Tags: f.Tags}.Matrix()}, image.Rect(0, 0, f.Width, f.Height)
	switch {
	case f.Planes == 1 && f.Depth == 8:
		m := image.NewGray(bounds)
		c.image, c.pix = m, m.Pix
	case f.Planes == 1:
		m := image.NewGray16(bounds)
		c.image, c.pix = m, m.Pix
	case f.Planes == 3 && f.Depth == 8:
		m := image.NewRGBA(bounds) // which encoders take fastest
		c.image, c.pix = m, m.Pix
	case f.Depth == 8:
		m := image.NewNRGBA(bounds)
		c.image, c.pix = m, m.Pix
	default:
		m := image.NewNRGBA64(bounds)
		c.image, c.pix = m, m.Pix
	}
	unit, full := float64(int(1)<<(f.Depth-8)), 1/float64(int(1)<<f.Depth-1)
	c.lumaGain, c.chromaGain, c.alphaGain, c.neutral = full, full, full, 128*unit
	if levels, _ := f.Tag(video.RangeTag); !f.RGB && (levels == "LIMITED" || levels != "FULL" && f.Planes > 1) {
		c.black, c.lumaGain, c.chromaGain = 16*unit, 1/(219*unit), 1/(224*unit)
	}
	return c
}

func (c *canvas) sampleSize() int { return stream.Sample(c.Depth).Size() }

// draw converts planes over x and y to the pixels that follow the first done.
func (c *canvas) draw(done int, planes []stream.View) {
	pix := c.pix[done*(len(c.pix)/(c.Width*c.Height)):]
	if c.Depth == 8 {
		convert[uint8](c, pix, planes)
	} else {
		convert[uint16](c, pix, planes)
	}
}

func convert[T uint8 | uint16](c *canvas, pix []byte, planes []stream.View) {
	put := func(level float64) {
		if v := int(min(max(level, 0), 1)*float64(^T(0)) + 0.5); c.Depth == 8 {
			pix[0], pix = byte(v), pix[1:]
		} else {
			pix[0], pix[1], pix = byte(v>>8), byte(v), pix[2:]
		}
	}
	row := func(plane, y int) []T {
		if plane >= len(planes) {
			return nil
		}
		v := planes[plane]
		return stream.Row[T](v, v.Box[0].Lo, v.Box[1].Lo+y)
	}
	kr, kb := c.matrix.Red, c.matrix.Blue
	perGreen := 1 / (1 - kr - kb)
	for y := range planes[0].Box[1].Len() {
		us, vs, alphas := row(1, y/c.SubY), row(2, y/c.SubY), row(3, y)
		for x, sample := range row(0, y) {
			luma := (float64(sample) - c.black) * c.lumaGain
			if us == nil {
				put(luma)
				continue
			}
			red := luma + 2*(1-kr)*(float64(vs[x/c.SubX])-c.neutral)*c.chromaGain
			blue := luma + 2*(1-kb)*(float64(us[x/c.SubX])-c.neutral)*c.chromaGain
			green, alpha := (luma-kr*red-kb*blue)*perGreen, 1.0
			if c.RGB {
				red, green, blue = luma, float64(us[x])*c.lumaGain, float64(vs[x])*c.lumaGain
			}
			if alphas != nil {
				alpha = float64(alphas[x]) * c.alphaGain
			}
			put(red)
			put(green)
			put(blue)
			put(alpha)
		}
	}
}
