// Package still reads and writes PNG, JPEG and TIFF pictures as the frames of a
// video. A picture is always decoded or encoded whole.
//
// A Reader is safe for concurrent use. A Writer is not.
package still

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"slices"

	"golang.org/x/image/tiff"

	"github.com/accelnode/accelnode/host/media/internal/usage"
)

const jpegQuality = 95

// A Codec is one format of picture.
type Codec struct {
	Name       string
	extensions []string
	magics     []string
	// pages lists the pictures in a file.
	pages  func(file *io.SectionReader) ([]page, error)
	config func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error)
	encode func(io.Writer, *canvas) error
}

var codecs = []Codec{
	{"PNG", []string{".png"}, []string{pngMagic}, pngPages, png.DecodeConfig, png.Decode, encodePNG},
	{"JPEG", []string{".jpg", ".jpeg"}, []string{"\xff\xd8\xff"}, jpegPages, jpeg.DecodeConfig, jpeg.Decode, encodeJPEG},
	{"TIFF", []string{".tif", ".tiff"}, []string{"II*\x00", "MM\x00*"}, tiffPages, tiff.DecodeConfig, tiff.Decode, encodeTIFF},
}

func find(match func(Codec) bool) *Codec {
	if i := slices.IndexFunc(codecs, match); i >= 0 {
		return &codecs[i]
	}
	return nil
}

// Named returns the codec for a lower-case extension, or nil.
func Named(ext string) *Codec {
	return find(func(c Codec) bool { return slices.Contains(c.extensions, ext) })
}

// Sniff returns the codec for a file that starts with head, or nil.
func Sniff(head []byte) *Codec {
	return find(func(c Codec) bool {
		return slices.ContainsFunc(c.magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
	})
}

// withAlpha keeps package png from dropping an alpha channel that is opaque.
type withAlpha struct{ image.Image }

func (withAlpha) Opaque() bool { return false }

func encodePNG(w io.Writer, c *canvas) error {
	var m image.Image = c.image
	if c.Planes == 4 && c.image.Opaque() {
		m = withAlpha{m}
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, m)
}

func encodeJPEG(w io.Writer, c *canvas) error {
	if !c.image.Opaque() {
		return usage.Errorf("JPEG cannot hold transparency; write a .png or .tif file")
	}
	return jpeg.Encode(w, c.image, &jpeg.Options{Quality: jpegQuality})
}
