package still

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"io"
)

// PNG's filters, by their numbers.
const (
	filterNone = iota
	filterSub
	filterUp
	filterAverage
	filterPaeth
	filters
)

// encodePNG does what package png does, which spends most of its time trying
// the filters a byte at a time, and drops an alpha channel that is opaque.
func encodePNG(w io.Writer, c *canvas) error {
	const chunkBytes = 1 << 15
	colourType := map[int]byte{1: 0, 3: 2, 4: 6}[c.Planes]
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(c.Width)), uint32(c.Height))
	if _, err := io.WriteString(w, pngMagic); err != nil {
		return err
	}
	if _, err := (chunks{w, "IHDR"}).Write(append(header, byte(8*c.size), colourType, 0, 0, 0)); err != nil {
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

// A filterer holds a row as each filter leaves it, after the filter's number.
type filterer struct {
	lines        []byte
	pitch, pixel int
}

func newFilterer(rowBytes, pixel int) *filterer {
	f := &filterer{make([]byte, filters*(1+rowBytes)), 1 + rowBytes, pixel}
	for i := range filters {
		f.lines[i*f.pitch] = byte(i)
	}
	return f
}

// best returns the line whose bytes, as signed numbers, have the least sum of magnitudes.
func (f *filterer) best(row, above []byte) []byte {
	var costs [filters]int
	f.try(&costs, row, above, 0, f.pixel)
	f.try(&costs, row, above, f.vectors(&costs, row, above), len(row))
	best := filterUp
	for _, i := range [...]int{filterPaeth, filterNone, filterSub, filterAverage} {
		if costs[i] < costs[best] {
			best = i
		}
	}
	return f.lines[best*f.pitch:][:f.pitch]
}

// try filters some bytes of a row.
func (f *filterer) try(costs *[filters]int, row, above []byte, start, end int) {
	for x := start; x < end; x++ {
		left, up, corner := 0, int(above[x]), 0
		if x >= f.pixel {
			left, corner = int(row[x-f.pixel]), int(above[x-f.pixel])
		}
		for i, guess := range [filters]int{0, left, up, (left + up) / 2, paeth(left, up, corner)} {
			miss := row[x] - byte(guess)
			f.lines[i*f.pitch+1+x] = miss
			costs[i] += int(min(miss, -miss))
		}
	}
}

// paeth returns the neighbour that is nearest to the plane through all three.
func paeth(left, up, corner int) int {
	distance := func(n int) int { return max(left+up-corner-n, n+corner-left-up) }
	switch {
	case distance(left) <= min(distance(up), distance(corner)):
		return left
	case distance(up) <= distance(corner):
		return up
	}
	return corner
}
