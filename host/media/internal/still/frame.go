package still

import (
	"image"
	"image/color"
	"image/draw"
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/pixels"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
)

// A frame is a decoded picture, with interleaved samples.
type frame struct {
	video.Format
	pix []byte
	// The pixel at x, y starts at x×across + y×down.
	across, down int
}

// newFrame returns a frame of big-endian pixels, which hold so many samples.
func newFrame(width, height, depth, planes, stored int, pix []byte, down int) *frame {
	format := video.Format{Width: width, Height: height, Depth: depth, Chroma: video.Chroma{Planes: planes, SubX: 1, SubY: 1}, RGB: planes > 1}
	return &frame{format, pix, stored * depth / 8, down}
}

// fromImage returns the frame of what a decoder gave.
func fromImage(m image.Image, alpha bool) *frame {
	w, h := m.Bounds().Dx(), m.Bounds().Dy()
	switch m := straight(m, alpha).(type) {
	case *image.YCbCr:
		return newFrame(w, h, 8, 3, 3, fromYCbCr(m), 3*w)
	case *image.Gray:
		return newFrame(w, h, 8, 1, 1, m.Pix, m.Stride)
	case *image.Gray16:
		return newFrame(w, h, 16, 1, 1, m.Pix, m.Stride)
	case *image.RGBA:
		return newFrame(w, h, 8, 3, 4, m.Pix, m.Stride)
	case *image.RGBA64:
		return newFrame(w, h, 16, 3, 4, m.Pix, m.Stride)
	case *image.NRGBA:
		return newFrame(w, h, 8, 4, 4, m.Pix, m.Stride)
	default:
		deep := m.(*image.NRGBA64)
		return newFrame(w, h, 16, 4, 4, deep.Pix, deep.Stride)
	}
}

// straight returns a picture as grey, as YCbCr, as opaque RGBA, or as NRGBA, at 8 or 16 bits.
func straight(m image.Image, alpha bool) image.Image {
	var to draw.Image
	switch m := m.(type) {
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

// orient turns the frame upright.
func (f *frame) orient(orientation uint32) {
	if orientation < 2 || orientation > 8 {
		return
	}
	among := func(values ...uint32) bool { return slices.Contains(values, orientation) }
	s := move.Sheet{From: f.pix, Size: f.across, Step: f.across, FromRow: f.down, Width: f.Width, Height: f.Height}
	if among(5, 6, 7, 8) {
		s.Width, s.Height, s.Step, s.FromRow = s.Height, s.Width, s.FromRow, s.Step
	}
	if among(2, 3, 6, 7) {
		s.Start, s.Step = s.Start+(s.Width-1)*s.Step, -s.Step
	}
	if among(3, 4, 7, 8) {
		s.Start, s.FromRow = s.Start+(s.Height-1)*s.FromRow, -s.FromRow
	}
	s.To, s.ToRow = make([]byte, s.Width*s.Height*s.Size), s.Width*s.Size
	s.Plain()
	f.pix, f.Width, f.Height, f.down = s.To, s.Width, s.Height, s.ToRow
}

// read fills a view over x and y from one plane. An alpha plane that the frame
// lacks is opaque.
func (f *frame) read(plane int, dst stream.View) {
	left, extract := dst.Box[0].Lo, pixels.Extract(f.across, plane%f.Planes, pixels.BigEndian(f.Depth/8)...)
	for y := dst.Box[1].Lo; y < dst.Box[1].Hi; y++ {
		row := stream.Row[byte](dst, left, y)
		if plane < f.Planes {
			extract.Apply(row, [][]byte{f.pix[left*f.across+y*f.down:]}, dst.Box[0].Len())
			continue
		}
		for x := range row {
			row[x] = 0xFF
		}
	}
}
