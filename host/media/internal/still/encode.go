package still

import (
	"encoding/binary"
	"image"
	"image/jpeg"
	"image/png"
	"io"

	"github.com/accelnode/accelnode/host/media/internal/pixels"
	"github.com/accelnode/accelnode/host/media/internal/usage"
)

const jpegQuality = 95

// image returns the canvas as package image has it, with the high size bytes of each sample.
func (c *canvas) image(size int) image.Image {
	bounds, samples, pix := image.Rect(0, 0, c.Width, c.Height), 4, c.pix
	if c.Planes == 1 {
		samples = 1
	}
	if samples != c.Planes || size != c.size {
		picks := make([]pixels.Pick, samples*size)
		for i := range picks {
			picks[i].At = i/size%c.Planes*c.size + i%size
		}
		pix = make([]byte, len(picks)*c.Width*c.Height)
		pixels.NewShuffle(c.Planes*c.size, picks...).Apply(pix, [][]byte{c.pix}, c.Width*c.Height)
	}
	for at := 3 * size; c.Planes == 3 && at < len(pix); at += 4 * size {
		pix[at], pix[at+size-1] = 0xFF, 0xFF
	}
	switch stride := samples * size * c.Width; {
	case samples == 1 && size == 1:
		return &image.Gray{Pix: pix, Stride: stride, Rect: bounds}
	case samples == 1:
		return &image.Gray16{Pix: pix, Stride: stride, Rect: bounds}
	case size == 2:
		return &image.NRGBA64{Pix: pix, Stride: stride, Rect: bounds}
	case c.opaque():
		return &image.RGBA{Pix: pix, Stride: stride, Rect: bounds} // the encoders are quickest with this
	default:
		return &image.NRGBA{Pix: pix, Stride: stride, Rect: bounds}
	}
}

func (c *canvas) opaque() bool {
	for at := 3 * c.size; c.Planes == 4 && at < len(c.pix); at += 4 * c.size {
		if c.pix[at]&c.pix[at+c.size-1] != 0xFF {
			return false
		}
	}
	return true
}

// withAlpha keeps package png from dropping an alpha channel that is opaque.
type withAlpha struct{ image.Image }

func (withAlpha) Opaque() bool { return false }

func encodePNG(w io.Writer, c *canvas) error {
	m := c.image(c.size)
	if c.Planes == 4 && c.opaque() {
		m = withAlpha{m}
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, m)
}

func encodeJPEG(w io.Writer, c *canvas) error {
	if !c.opaque() {
		return usage.Errorf("JPEG cannot hold transparency; write a .png or .tif file")
	}
	return jpeg.Encode(w, c.image(1), &jpeg.Options{Quality: jpegQuality})
}

// encodeTIFF writes one uncompressed strip. Package tiff would add an alpha
// channel to every colour picture.
func encodeTIFF(w io.Writer, c *canvas) error {
	const uncompressed, blackIsZero, rgb, straightAlpha = 1, 1, 2, 2
	const depthsAt, stripAt = tiffHeaderSize, tiffHeaderSize + 4*2
	be, width, size := binary.BigEndian, c.size, len(c.pix) // the canvas is big-endian
	b := be.AppendUint32([]byte("MM\x00*"), uint32(stripAt+size+size%2))
	for range 4 {
		b = be.AppendUint16(b, uint16(8*width))
	}
	for _, part := range [][]byte{b, c.pix} {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}

	type entry struct{ tag, kind, count, value int }
	short := func(tag, value int) entry { return entry{tag, typeShort, 1, value << 16} }
	depths, photometric := short(tagBitsPerSample, 8*width), blackIsZero
	if c.Planes > 1 {
		depths, photometric = entry{tagBitsPerSample, typeShort, c.Planes, depthsAt}, rgb
	}
	entries := []entry{
		short(tagWidth, c.Width), short(tagHeight, c.Height), depths, short(tagCompression, uncompressed), short(tagPhotometric, photometric),
		{tagStripOffsets, typeLong, 1, stripAt}, short(tagSamplesPerPixel, c.Planes), short(tagRowsPerStrip, c.Height),
		{tagStripByteCounts, typeLong, 1, size},
	}
	if c.Planes == 4 {
		entries = append(entries, short(tagExtraSamples, straightAlpha))
	}
	b = be.AppendUint16(make([]byte, size%2), uint16(len(entries)))
	for _, f := range entries {
		b = be.AppendUint16(be.AppendUint16(b, uint16(f.tag)), uint16(f.kind))
		b = be.AppendUint32(be.AppendUint32(b, uint32(f.count)), uint32(f.value))
	}
	_, err := w.Write(be.AppendUint32(b, 0))
	return err
}
