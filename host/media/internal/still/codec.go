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
)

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
