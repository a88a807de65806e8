package ffmpeg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
)

// A matrix says how a picture is shown, as in an MP4 track header: the point
// (x, y) goes to (m[0]x + m[3]y, m[1]x + m[4]y), in 65536ths.
type matrix [9]int32

// matrix returns how a track is turned or mirrored, if it is.
func (t *track) matrix() (m matrix, ok bool) {
	for _, side := range t.Side {
		var row int
		_, err := fmt.Sscanf(strings.Join(strings.Fields(side.Matrix), " "), "%d: %d %d %d %d: %d %d %d %d: %d %d %d",
			&row, &m[0], &m[1], &m[2], &row, &m[3], &m[4], &m[5], &row, &m[6], &m[7], &m[8])
		if err == nil {
			return m, m[0] <= 0 || m[4] <= 0 || m[1] != 0 || m[3] != 0
		}
	}
	return m, false
}

// square reports whether rows stay rows or become columns.
func (m matrix) square() bool { return m[1] == 0 && m[3] == 0 || m[0] == 0 && m[4] == 0 }

func (m matrix) mirrored() bool { return int64(m[0])*int64(m[4]) < int64(m[1])*int64(m[3]) }

// degrees returns the anticlockwise turn.
func (m matrix) degrees() int {
	return int(math.Round(-math.Atan2(float64(m[1]), float64(m[0])) * 180 / math.Pi))
}

// undo returns the filters that take an upright picture back to how it was stored.
func (m matrix) undo() (filters []string) {
	if m[0] < 0 || m[3] < 0 {
		filters = append(filters, "hflip")
	}
	if m[1] < 0 || m[4] < 0 {
		filters = append(filters, "vflip")
	}
	if m[0] == 0 {
		filters = append(filters, "transpose=cclock_flip")
	}
	return filters
}

// patch writes the matrix to the first track of an MP4 or QuickTime file, since
// FFmpeg 5.1 cannot give one to a track that it encodes.
func (m matrix) patch(f *os.File) error {
	var at int64
	var head [16]byte
	for path := []string{"moov", "trak", "tkhd"}; len(path) > 0; {
		if _, err := f.ReadAt(head[:], at); err != nil {
			return err
		}
		size := int64(binary.BigEndian.Uint32(head[:]))
		if size == 1 {
			size = int64(binary.BigEndian.Uint64(head[8:]))
		}
		switch {
		case string(head[4:8]) == path[0]:
			at, path = at+8, path[1:]
		case size < 8:
			return errors.New("it has no track header")
		default:
			at += size
		}
	}
	const offset, longerTimes = 40, 12
	data, _ := binary.Append(nil, binary.BigEndian, m) // an array always encodes
	_, err := f.WriteAt(data, at+offset+longerTimes*int64(head[8]))
	return err
}
