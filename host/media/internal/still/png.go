package still

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"io"
	"strings"

	fastzlib "github.com/klauspost/compress/zlib"
)

// colourTypes are PNG's numbers for pixels of 1 to 4 samples.
const colourTypes = "\x00\x04\x02\x06"

// decodePNG leaves to package png all that readPlainPNG does not take, damage included.
func decodePNG(file *io.SectionReader, _ page, size image.Config) (*frame, error) {
	if f := readPlainPNG(file, size); f != nil {
		return f, nil
	}
	m, err := png.Decode(file)
	return fromImage(m, false, err)
}

// readPlainPNG returns nil unless a file is sound, not interlaced, and grey, RGB or
// RGBA in whole bytes. It takes under half the time of package png.
func readPlainPNG(file *io.SectionReader, size image.Config) *frame {
	const headerAt, depthAt, colourAt, interlaceAt = 12, 24, 25, 28
	var head [interlaceAt + 1]byte
	if !readAt(file, head[:], 0) || string(head[headerAt:][:4]) != "IHDR" {
		return nil
	}
	depth, planes := int(head[depthAt]), 1+strings.IndexByte(colourTypes, head[colourAt])
	pitch := size.Width * planes * depth / 8
	if depth < 8 || planes == 0 || planes == 2 || head[interlaceAt] != 0 || file.Size() > int64(2*pitch*size.Height+1<<20) {
		return nil
	}
	lines, err := fastzlib.NewReader(bytes.NewReader(pngData(file)))
	if err != nil {
		return nil
	}
	pix, line, above := make([]byte, pitch*size.Height+filterSlack), make([]byte, 1+pitch, 1+pitch+filterSlack), make([]byte, pitch+filterSlack)
	for y := range size.Height {
		if _, err := io.ReadFull(lines, line); err != nil || line[0] >= filters {
			return nil
		}
		unfilter(int(line[0]), pix[y*pitch:], line[1:], above, planes*depth/8)
		above = pix[y*pitch:]
	}
	if _, err := io.ReadFull(lines, line[:1]); err != io.EOF { // only the end itself will do
		return nil
	}
	return newFrame(size.Width, size.Height, depth, planes, planes, pix, pitch)
}

// pngData joins the data of a file's chunks. It returns nil if they are damaged, or name a transparent colour.
func pngData(file *io.SectionReader) []byte {
	const framing = 12
	all := make([]byte, file.Size())
	if !readAt(file, all, 0) {
		return nil
	}
	data := all[:0]
	for rest := all[len(pngMagic):]; len(rest) >= framing; {
		n, name := int(binary.BigEndian.Uint32(rest)), string(rest[4:8])
		if n > len(rest)-framing || crc32.ChecksumIEEE(rest[4:8+n]) != binary.BigEndian.Uint32(rest[8+n:]) || name == "tRNS" {
			return nil
		}
		switch name {
		case "IDAT":
			data = append(data, rest[8:8+n]...)
		case "IEND":
			return data
		}
		rest = rest[framing+n:]
	}
	return nil
}

// encodePNG does what package png does, which spends most of its time trying
// the filters a byte at a time, and drops an alpha channel that is opaque.
func encodePNG(w io.Writer, c *canvas) error {
	const chunkBytes = 1 << 15
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(c.Width)), uint32(c.Height))
	if _, err := io.WriteString(w, pngMagic); err != nil {
		return err
	}
	if _, err := (chunks{w, "IHDR"}).Write(append(header, byte(8*c.size), colourTypes[c.Planes-1], 0, 0, 0)); err != nil {
		return err
	}
	data := bufio.NewWriterSize(chunks{w, "IDAT"}, chunkBytes)
	deflater, _ := zlib.NewWriterLevel(data, zlib.BestSpeed) // only a bad level fails
	f, above := newFilterer(c.pitch(), c.Planes*c.size), make([]byte, c.pitch())
	for y := range c.Height {
		row := c.pix[y*c.pitch():][:c.pitch()]
		if _, err := deflater.Write(f.best(row, above)); err != nil {
			return err
		}
		above = row
	}
	if err := deflater.Close(); err != nil {
		return err
	}
	if err := data.Flush(); err != nil {
		return err
	}
	_, err := chunks{w, "IEND"}.Write(nil)
	return err
}

// chunks makes a chunk of each write.
type chunks struct {
	w    io.Writer
	name string
}

func (c chunks) Write(data []byte) (int, error) {
	b := append(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), c.name...), data...)
	_, err := c.w.Write(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b[4:])))
	return len(data), err
}
