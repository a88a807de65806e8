package still

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

const pngMagic = "\x89PNG\r\n\x1a\n"

// ErrAnimated reports a PNG file that is a video.
var ErrAnimated = errors.New("it is an animated PNG, which cannot be one frame of a sequence")

// A page is one picture of a file.
type page struct {
	// directory is where TIFF describes the page. It is 0 in other formats.
	directory uint32
	// orientation is EXIF's, from 1 to 8. Other values leave the page as it is.
	orientation uint32
	alpha       bool // TIFF gives it an alpha channel, perhaps an opaque one
}

// The decoders report damage, so a search for metadata just ends at any.

func pngPages(file *io.SectionReader) ([]page, error) {
	var p page
	var head [8]byte
	for at := int64(len(pngMagic)); readAt(file, head[:], at) && string(head[4:]) != "IDAT"; {
		size := int64(binary.BigEndian.Uint32(head[:]))
		switch string(head[4:]) {
		case "acTL":
			return nil, ErrAnimated
		case "eXIf":
			p.orientation = exifOrientation(io.NewSectionReader(file, at+8, size))
		}
		at += 8 + size + 4
	}
	return []page{p}, nil
}

func jpegPages(file *io.SectionReader) ([]page, error) {
	const app1, startOfScan, exif = 0xE1, 0xDA, "Exif\x00\x00"
	var head [4 + len(exif)]byte
	for at := int64(2); readAt(file, head[:], at) && head[0] == 0xFF && head[1] != startOfScan; {
		size := 2 + int64(binary.BigEndian.Uint16(head[2:]))
		if head[1] == 0xFF { // any marker may follow fill bytes
			size = 1
		} else if head[1] == app1 && strings.HasSuffix(string(head[:]), exif) {
			return []page{{orientation: exifOrientation(io.NewSectionReader(file, at+int64(len(head)), size))}}, nil
		}
		at += size
	}
	return []page{{}}, nil
}

func readAt(r io.ReaderAt, b []byte, at int64) bool {
	n, _ := r.ReadAt(b, at)
	return n == len(b)
}

// exifOrientation reads EXIF data, which is laid out as a TIFF file.
func exifOrientation(exif io.ReaderAt) uint32 {
	order, first := tiffHeader(exif)
	fields, _ := readDirectory(exif, order, first)
	return fields[tagOrientation]
}
