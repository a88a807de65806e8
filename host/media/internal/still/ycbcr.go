package still

import (
	"encoding/binary"
	"image"

	"github.com/accelnode/accelnode/host/media/internal/pixels"
	"github.com/accelnode/accelnode/host/stream"
)

// jpegToRGB is JFIF's conversion, with the 16 bits of fraction and the rounding of package color.
var jpegToRGB = pixels.Matrix{
	{0x1.0101p0, 0, 91881 * 0x1p-16, -91881 * 0x1p-9},
	{0x1.0101p0, -22554 * 0x1p-16, -46802 * 0x1p-16, (22554 + 46802) * 0x1p-9},
	{0x1.0101p0, 116130 * 0x1p-16, 0, -116130 * 0x1p-9},
}

// fromYCbCr returns RGB pixels of three bytes. It interpolates halved chroma between
// the centres of its samples, as libjpeg does: along each axis, a pixel takes three
// parts of its own sample and one of the next nearest. Package image would repeat the samples.
func fromYCbCr(m *image.YCbCr) []byte {
	w, h, across, down := m.Rect.Dx(), m.Rect.Dy(), 4/m.COffset(4, 0), 2*m.CStride/m.COffset(0, 2)
	newRow := func() []byte { return make([]byte, w+8) }
	pix, pack, sums := make([]byte, 3*w*h), pixels.Interleave(3, 0), make([]uint16, w+8)
	yuv, rgb := [][]byte{nil, newRow(), newRow()}, [][]byte{newRow(), newRow(), newRow()}
	for y := range h {
		near, far := m.COffset(0, y), m.COffset(0, min(max(y+(y%2*2-1)*(down-1), 0), h-1))
		for i, chroma := range [][]byte{m.Cb, m.Cr} {
			if across*down == 1 {
				yuv[1+i] = chroma[near:]
			} else {
				enlarge(yuv[1+i], sums, chroma[near:][:stream.CeilDiv(w, across)], chroma[far:], across)
			}
		}
		yuv[0] = m.Y[y*m.YStride:]
		jpegToRGB.Apply(rgb, yuv, w, 1)
		pack.Apply(pix[3*w*y:], rgb, w)
	}
	return pix
}

// enlarge makes a row of chroma at full size, by way of a sum for each old column.
func enlarge(to []byte, sums []uint16, near, far []byte, across int) {
	own, far := sums[1:][:len(near)], far[:len(near)]
	for x := range own {
		own[x] = 3*uint16(near[x]) + uint16(far[x])
	}
	if across != 2 {
		for x := range across * len(own) {
			to[x] = byte((own[x/across] + 2) >> 2)
		}
		return
	}
	// Four sums fill a word, and give its even bytes and then its odd ones.
	const each = 0x0001000100010001
	sums[0], sums[len(own)+1] = own[0], own[len(own)-1]
	word := func(s []uint16) uint64 { return uint64(s[0]) | uint64(s[1])<<16 | uint64(s[2])<<32 | uint64(s[3])<<48 }
	for x := 0; x < len(own); x += 4 {
		s := sums[x:][:6]
		base := 3*word(s[1:]) + 8*each
		binary.LittleEndian.PutUint64(to[2*x:], (base+word(s))>>4&(0xFF*each)|(base+word(s[2:]))<<4&(0xFF00*each))
	}
}
