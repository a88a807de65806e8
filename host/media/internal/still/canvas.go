package still

import (
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/pixels"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A canvas is a grey or RGB picture, of 16 bits if the video has more than 8. Its
// samples are interleaved and big-endian, as in PNG.
type canvas struct {
	video.Format
	pix    []byte
	size   int // of a sample
	levels *pixels.Levels
	// scales, for a plane that has one, give each sample at full range.
	scales       [4][]uint16
	repeat, pack *pixels.Shuffle
	// rows are where each plane is converted, and then where chroma is repeated.
	rows [6][]byte
}

func newCanvas(f video.Format) *canvas {
	c, matrix := &canvas{Format: f, size: stream.Sample(f.Depth).Size()}, stream.Layout{Tags: f.Tags}.Matrix()
	c.pix, c.pack = make([]byte, f.Height*c.pitch()), pixels.Interleave(f.Planes, pixels.BigEndian(c.size)...)
	c.repeat = pixels.NewShuffle(c.size, slices.Repeat([]pixels.Pick{{At: 0}, {At: 1}}[:c.size], f.SubX)...)
	for i := range c.rows {
		c.rows[i] = make([]byte, (f.Width+f.SubX)*c.size)
	}
	tag, _ := f.Tag(video.RangeTag)
	limited := !f.RGB && (tag == "LIMITED" || tag != "FULL" && f.Planes > 1)
	c.levels = pixels.NewLevels(f.Depth, limited, matrix)
	for plane := range f.Planes {
		if narrow := limited && plane < 3; (plane == 3 || !c.isYUV()) && (narrow || f.Depth%8 != 0) {
			levels := pixels.NewLevels(f.Depth, narrow, matrix)
			for sample := range 1 << f.Depth {
				c.scales[plane] = append(c.scales[plane], levels.Grey(sample))
			}
		}
	}
	return c
}

func (c *canvas) isYUV() bool { return !c.RGB && c.Planes > 1 }

// pitch returns the bytes of a row.
func (c *canvas) pitch() int { return c.Width * c.Planes * c.size }

// draw converts whole rows of planes over x and y to the pixels that follow the first done.
func (c *canvas) draw(done int, planes []stream.View) {
	rows := make([][]byte, len(planes))
	for y := range planes[0].Box[1].Len() {
		for i, v := range planes {
			rows[i] = v.Data[y/[...]int{1, c.SubY, c.SubY, 1}[i]*v.Stride[1]:]
		}
		if c.isYUV() {
			c.toRGB(rows)
		}
		for i, scale := range c.scales {
			if scale == nil {
				continue
			}
			if c.size == 1 {
				lookUp(c.rows[i][:c.Width], rows[i], scale)
			} else {
				lookUp(stream.Lanes[uint16](c.rows[i])[:c.Width], stream.Lanes[uint16](rows[i]), scale)
			}
			rows[i] = c.rows[i]
		}
		c.pack.Apply(c.pix[(done/c.Width+y)*c.pitch():], rows, c.Width)
	}
}

// toRGB replaces a row of each colour plane.
func (c *canvas) toRGB(rows [][]byte) {
	for i := 1; i < 3 && c.SubX > 1; i++ {
		c.repeat.Apply(c.rows[3+i], rows[i:], stream.CeilDiv(c.Width, c.SubX))
		rows[i] = c.rows[3+i]
	}
	c.levels.ToRGB(c.rows[:], rows, c.Width, c.size)
	copy(rows, c.rows[:3])
}

func lookUp[T uint8 | uint16](to, from []T, table []uint16) {
	for x, sample := range from[:len(to)] {
		to[x] = T(table[min(int(sample), len(table)-1)])
	}
}
