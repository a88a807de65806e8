package still

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The fields of a directory, as TIFF 6.0 numbers them.
const (
	tagSubfileType     = 254
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagStripOffsets    = 273
	tagOrientation     = 274
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripByteCounts = 279
	tagPlanar          = 284
	tagExtraSamples    = 338
)

const (
	typeShort, typeLong = 3, 4
	tiffHeaderSize      = 8
	fieldSize           = 12
	maxPages            = 1 << 20
)

// tiffHeader returns a file's byte order, and where its first directory is.
func tiffHeader(file io.ReaderAt) (order binary.ByteOrder, first uint32) {
	var head [tiffHeaderSize]byte
	if order = binary.LittleEndian; readAt(file, head[:], 0) && head[0] == 'M' {
		order = binary.BigEndian
	}
	return order, order.Uint32(head[4:])
}

// readDirectory returns the fields that hold one number, and where the next
// directory is. The fields are nil if the file ends within them.
func readDirectory(file io.ReaderAt, order binary.ByteOrder, at uint32) (fields map[uint16]uint32, next uint32) {
	var count [2]byte
	if !readAt(file, count[:], int64(at)) {
		return nil, 0
	}
	b := make([]byte, int(order.Uint16(count[:]))*fieldSize+4)
	if !readAt(file, b, int64(at)+2) {
		return nil, 0
	}
	for fields = map[uint16]uint32{}; len(b) > 4; b = b[fieldSize:] {
		switch tag, kind := order.Uint16(b), order.Uint16(b[2:]); {
		case order.Uint32(b[4:]) != 1:
		case kind == typeShort:
			fields[tag] = uint32(order.Uint16(b[8:]))
		case kind == typeLong:
			fields[tag] = order.Uint32(b[8:])
		}
	}
	return fields, order.Uint32(b)
}

// tiffPages lists every page but thumbnails.
func tiffPages(file *io.SectionReader) (pages []page, _ error) {
	order, at := tiffHeader(file)
	directories := &metered{ReaderAt: file}
	for seen := map[uint32]bool{0: true}; !seen[at]; {
		fields, next := readDirectory(directories, order, at)
		switch seen[at] = true; {
		case fields == nil:
			return nil, errTruncated
		case directories.read > file.Size():
			return nil, errors.New("it is damaged: the directories of its pages overlap")
		case len(seen) > maxPages+1:
			return nil, fmt.Errorf("it has more than the limit of %d pages", maxPages)
		case fields[tagPlanar] == 2 && fields[tagSamplesPerPixel] > 1: // package tiff would misread it
			return nil, errors.New("TIFF with separate planes is not supported; save it with interleaved pixels, or as PNG")
		case fields[tagSubfileType]&1 == 0:
			pages = append(pages, page{at, fields[tagOrientation], fields[tagExtraSamples] != 0})
		}
		at = next
	}
	if pages == nil {
		return nil, errors.New("it holds no picture")
	}
	return pages, nil
}

// A metered file counts the bytes that are read of it.
type metered struct {
	io.ReaderAt
	read int64
}

func (m *metered) ReadAt(b []byte, at int64) (int, error) {
	m.read += int64(len(b))
	return m.ReaderAt.ReadAt(b, at)
}

// A redirected TIFF file has another page as its first, which is the only one
// that package tiff reads.
type redirected struct {
	io.ReaderAt
	header [tiffHeaderSize]byte
}

func redirect(file *io.SectionReader, directory uint32) *io.SectionReader {
	r := &redirected{ReaderAt: file}
	readAt(file, r.header[:], 0)
	order, _ := tiffHeader(file)
	order.PutUint32(r.header[4:], directory)
	return io.NewSectionReader(r, 0, file.Size())
}

func (r *redirected) ReadAt(b []byte, at int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(b, at)
	copy(b[:n], r.header[min(at, tiffHeaderSize):])
	return n, err
}
