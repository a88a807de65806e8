package still

import (
	"image"
	"image/color"
	"image/draw"
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A frame is a decoded picture, with interleaved, big-endian samples.
type frame struct {
	video.Format
	pix []byte
	// The pixel at x, y starts at origin + x×across + y×down.
	origin, across, down int
}

func newFrame(m image.Image, p page) *frame {
	f := &frame{Format: video.Format{Width: m.Bounds().Dx(), Height: m.Bounds().Dy()}}
	set := func(pix []byte, stride, depth, planes, stored int) {
		f.pix, f.down, f.across, f.Depth = pix, stride, stored*depth/8, depth
		f.Chroma, f.RGB = video.Chroma{Planes: planes, SubX: 1, SubY: 1}, planes > 1
	}
	switch m := straight(m, p.alpha).(type) {
	case *image.Gray:
		set(m.Pix, m.Stride, 8, 1, 1)
	case *image.Gray16:
		set(m.Pix, m.Stride, 16, 1, 1)
	case *image.RGBA:
		set(m.Pix, m.Stride, 8, 3, 4)
	case *image.RGBA64:
		set(m.Pix, m.Stride, 16, 3, 4)
	case *image.NRGBA:
		set(m.Pix, m.Stride, 8, 4, 4)
	case *image.NRGBA64:
		set(m.Pix, m.Stride, 16, 4, 4)
	}
	f.orient(p.orientation)
	return f
}

// straight returns a picture as grey, as opaque RGBA, or as NRGBA, at 8 or 16 bits.
func straight(m image.Image, alpha bool) image.Image {
	var to draw.Image
	switch m := m.(type) {
	case *image.YCbCr:
		return fromYCbCr(m)
	case *image.Paletted:
		return fromPalette(m)
	case *image.CMYK:
		to = image.NewRGBA(m.Rect)
	case *image.RGBA:
		if alpha {
			to = image.NewNRGBA(m.Rect)
		}
	case *image.RGBA64:
		if alpha {
			to = image.NewNRGBA64(m.Rect)
		}
	}
	if to == nil {
		return m
	}
	draw.Draw(to, m.Bounds(), m, image.Point{}, draw.Src)
	return to
}

func fromPalette(m *image.Paletted) image.Image {
	var colours [256]color.NRGBA
	for i, c := range m.Palette {
		colours[i], _ = color.NRGBAModel.Convert(c).(color.NRGBA)
	}
	to := image.NewNRGBA(m.Rect)
	for y := range m.Rect.Dy() {
		for x, index := range m.Pix[y*m.Stride:][:m.Rect.Dx()] {
			to.SetNRGBA(x, y, colours[index])
		}
	}
	if slices.ContainsFunc(colours[:len(m.Palette)], func(c color.NRGBA) bool { return c.A < 255 }) {
		return to
	}
	return (*image.RGBA)(to)
}

// fromYCbCr interpolates halved chroma between the centres of its samples, as
// libjpeg does. Package image would repeat the samples.
func fromYCbCr(m *image.YCbCr) image.Image {
	to, w, h := image.NewRGBA(m.Rect), m.Rect.Dx(), m.Rect.Dy()
	// Along an axis, a pixel takes three parts of its own sample and one of the next nearest.
	nearest := func(size int, offset func(int) int) (pairs [][2]int) {
		for at := range size {
			pairs = append(pairs, [2]int{offset(at), offset(at)})
			if other := min(max(at+at%2*2-1, 0), size-1); offset(1) == 0 && offset(2) > 0 {
				pairs[at][1] = offset(other)
			}
		}
		return pairs
	}
	columns := nearest(w, func(x int) int { return m.COffset(x, 0) })
	for y, row := range nearest(h, func(y int) int { return m.COffset(0, y) }) {
		for x, column := range columns {
			mix := func(c []uint8) uint8 {
				near := 3*int(c[row[0]+column[0]]) + int(c[row[1]+column[0]])
				far := 3*int(c[row[0]+column[1]]) + int(c[row[1]+column[1]])
				return uint8((3*near + far + 8) >> 4)
			}
			pixel := to.Pix[y*to.Stride+4*x:][:3]
			pixel[0], pixel[1], pixel[2] = color.YCbCrToRGB(m.Y[y*m.YStride+x], mix(m.Cb), mix(m.Cr))
		}
	}
	return to
}

// orient turns the frame upright.
func (f *frame) orient(orientation uint32) {
	among := func(values ...uint32) bool { return slices.Contains(values, orientation) }
	if among(5, 6, 7, 8) {
		f.Width, f.Height, f.across, f.down = f.Height, f.Width, f.down, f.across
	}
	if among(2, 3, 6, 7) {
		f.origin, f.across = f.origin+(f.Width-1)*f.across, -f.across
	}
	if among(3, 4, 7, 8) {
		f.origin, f.down = f.origin+(f.Height-1)*f.down, -f.down
	}
}

// read fills a view over x and y from one plane. An alpha plane that the frame
// lacks is opaque.
func (f *frame) read(plane int, dst stream.View) {
	left := dst.Box[0].Lo
	for y := dst.Box[1].Lo; y < dst.Box[1].Hi; y++ {
		row, at := stream.Row[byte](dst, left, y), f.origin+left*f.across+y*f.down+plane*f.Depth/8
		switch {
		case plane == f.Planes:
			for x := range row {
				row[x] = 0xFF
			}
		case f.Depth == 8:
			for x := range row {
				row[x], at = f.pix[at], at+f.across
			}
		default:
			for x := 0; x < len(row); x, at = x+2, at+f.across {
				row[x], row[x+1] = f.pix[at+1], f.pix[at]
			}
		}
	}
}
