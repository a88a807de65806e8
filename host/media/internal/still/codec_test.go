package still

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"math/rand/v2"
	"testing"

	"github.com/accelnode/accelnode/host/media/internal/video"
)

// patterned returns an 8-bit canvas of mixed patterns.
func patterned(planes int) *canvas {
	c := newCanvas(video.Format{Width: 53, Height: 60, Depth: 8, RGB: true, Chroma: video.Chroma{Planes: planes, SubX: 1, SubY: 1}})
	r := rand.New(rand.NewPCG(1, 2))
	for i := range c.pix {
		x, y := i%c.pitch(), i/c.pitch()
		c.pix[i] = byte([]int{r.IntN(256), x * y, x*x/9 + r.IntN(3), r.IntN(5) - 2, 90 + r.IntN(20), x / 9 * 70 % 256 * (y % 4)}[y/10])
	}
	return c
}

func TestHalvedChromaIsInterpolated(t *testing.T) {
	for _, w := range []int{1, 10, 19} {
		m := image.NewYCbCr(image.Rect(0, 0, w, 5), image.YCbCrSubsampleRatio420)
		noise := patterned(3).pix
		copy(m.Y, noise)
		copy(m.Cb, noise[200:])
		copy(m.Cr, noise[400:])
		got := fromYCbCr(m)
		for i, luma := range m.Y {
			x, y := i%w, i/w
			u, v := min(max(x+x%2*2-1, 0), w-1), min(max(y+y%2*2-1, 0), 4)
			mix := func(c []byte) byte {
				return byte((9*int(c[m.COffset(x, y)]) + 3*int(c[m.COffset(u, y)]) + 3*int(c[m.COffset(x, v)]) + int(c[m.COffset(u, v)]) + 8) >> 4)
			}
			if r, g, b := color.YCbCrToRGB(luma, mix(m.Cb), mix(m.Cr)); !bytes.Equal(got[3*i:][:3], []byte{r, g, b}) {
				t.Fatalf("width %d: pixel %d is %v, not %v", w, i, got[3*i:][:3], []byte{r, g, b})
			}
		}
	}
}

func TestJPEGColoursAreThoseOfPackageColor(t *testing.T) {
	c := patterned(3)
	bounds := image.Rect(0, 0, c.Width, c.Height)
	rgb, yuv := image.NewRGBA(bounds), image.NewYCbCr(bounds, image.YCbCrSubsampleRatio444)
	var converted []byte
	for i := range yuv.Y {
		p := c.pix[3*i:]
		copy(rgb.Pix[4*i:], p[:3])
		yuv.Y[i], yuv.Cb[i], yuv.Cr[i] = p[0], p[1], p[2]
		r, g, b := color.YCbCrToRGB(p[0], p[1], p[2])
		converted = append(converted, r, g, b)
	}
	if !bytes.Equal(fromYCbCr(yuv), converted) {
		t.Error("decoded colours differ")
	}
	var got, want bytes.Buffer
	if encodeJPEG(&got, c) != nil || jpeg.Encode(&want, rgb, &jpeg.Options{Quality: jpegQuality}) != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("the files differ, with %d and %d bytes", got.Len(), want.Len())
	}
}
