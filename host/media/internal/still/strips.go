package still

import (
	"encoding/binary"
	"image"
	"image/color"
	"io"
	"slices"

	"golang.org/x/image/tiff"

	"github.com/accelnode/accelnode/host/media/internal/pixels"
)

// Some values of TIFF's fields.
const (
	uncompressed     = 1
	blackIsZero, rgb = 1, 2
	straightAlpha    = 2
)

// strips are the rows of a TIFF page that needs no decoding. Package tiff would
// copy them a sample at a time.
type strips struct {
	order            binary.ByteOrder
	offsets, lengths field
	rows, planes     int
}

// stripsOf returns nil unless a page is uncompressed strips of grey, RGB or straight RGBA.
func stripsOf(d directory, order binary.ByteOrder) *strips {
	planes, colours := d[tagBitsPerSample].count, d.number(tagPhotometric)
	grey := planes == 1 && colours == blackIsZero && d.number(tagBitsPerSample) >= 8
	colour := colours == rgb && (planes == 3 && d.number(tagExtraSamples) == 0 || planes == 4 && d.number(tagExtraSamples) == straightAlpha)
	if !grey && !colour || d.number(tagCompression) != uncompressed || d.number(tagPredictor) > 1 || d.number(tagTileWidth) != 0 {
		return nil
	}
	return &strips{order, d[tagStripOffsets], d[tagStripByteCounts], int(d.number(tagRowsPerStrip)), int(planes)}
}

func decodeTIFF(file *io.SectionReader, p page, size image.Config) (*frame, error) {
	if p.strips != nil {
		return p.strips.read(file, size)
	}
	m, err := tiff.Decode(file)
	return fromImage(m, p.alpha, err)
}

// read returns the page, which package tiff has checked and described.
func (s *strips) read(file *io.SectionReader, c image.Config) (*frame, error) {
	size, rows := 1, c.Height
	if c.ColorModel == color.Gray16Model || c.ColorModel == color.RGBA64Model || c.ColorModel == color.NRGBA64Model {
		size = 2
	}
	if s.rows > 0 {
		rows = min(s.rows, rows)
	}
	pitch, count := c.Width*s.planes*size, (c.Height+rows-1)/rows
	offsets, lengths := s.numbers(file, s.offsets, count), s.numbers(file, s.lengths, count)
	if offsets == nil || lengths == nil || int64(pitch*c.Height) > file.Size() {
		return nil, io.ErrUnexpectedEOF
	}
	f := newFrame(c.Width, c.Height, 8*size, s.planes, s.planes, make([]byte, pitch*c.Height), pitch)
	if s.order == binary.LittleEndian {
		f.order = pixels.LittleEndian(size)
	}
	for i, at := range offsets {
		if strip := f.pix[i*rows*pitch : min((i+1)*rows, c.Height)*pitch]; lengths[i] < int64(len(strip)) || !readAt(file, strip, at) {
			return nil, io.ErrUnexpectedEOF
		}
	}
	return f, nil
}

// numbers returns the first n of a field, or nil if it lacks them.
func (s *strips) numbers(file io.ReaderAt, f field, n int) (all []int64) {
	b := make([]byte, n*int(f.size))
	if int(f.count) < n || !readAt(file, b, f.at) {
		return nil
	}
	for number := range slices.Chunk(b, int(f.size)) {
		if f.size == 2 {
			all = append(all, int64(s.order.Uint16(number)))
		} else {
			all = append(all, int64(s.order.Uint32(number)))
		}
	}
	return all
}

// encodeTIFF writes one uncompressed strip. Package tiff would add an alpha
// channel to every colour picture.
func encodeTIFF(w io.Writer, c *canvas) error {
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
