package ffmpeg

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/video"
)

// Frames go to the encoder as uncompressed Matroska, which unlike Y4M gives each
// a time, and describes their colours.

// element returns a Matroska element whose body is the parts and then more bytes.
func element(id uint32, more int, parts ...[]byte) []byte {
	b := binary.BigEndian.AppendUint32(nil, id)
	body := slices.Concat(parts...)
	b = b[slices.IndexFunc(b, func(x byte) bool { return x != 0 }):]
	return append(binary.BigEndian.AppendUint64(b, 1<<56|uint64(len(body)+more)), body...)
}

func master(id uint32, parts ...[]byte) []byte { return element(id, 0, parts...) }

func whole(id uint32, n int) []byte { return master(id, binary.BigEndian.AppendUint64(nil, uint64(n))) }

func decimal(id uint32, x number) []byte {
	return master(id, binary.BigEndian.AppendUint64(nil, math.Float64bits(float64(x))))
}

func nanoseconds(t float64) int { return int(math.Round(t * 1e9)) }

// matroskaHead starts a stream of frames that lasts as long as its pipe.
func matroskaHead(f video.Format, c colour) []byte {
	const (
		ebml, docType                                 = 0x1A45DFA3, 0x4282
		info, timestampScale                          = 0x1549A966, 0x2AD7B1
		tracks, entry, trackNumber, kind, codec, rate = 0x1654AE6B, 0xAE, 0xD7, 0x83, 0x86, 0x23E383
		picture, width, height, fourCC, language      = 0xE0, 0xB0, 0xBA, 0x2EB524, 0x22B59C
		endlessSegment                                = "\x18\x53\x80\x67\xff"
	)
	return slices.Concat(
		master(ebml, master(docType, []byte("matroska"))), []byte(endlessSegment), master(info, whole(timestampScale, 1)),
		master(tracks, master(entry,
			whole(trackNumber, 1), whole(kind, 1), master(codec, []byte("V_UNCOMPRESSED")), master(language, []byte("und")),
			whole(rate, max(nanoseconds(1/float(RateOf(f.Tags))), 1)),
			master(picture, whole(width, f.Width), whole(height, f.Height), master(fourCC, rawTag(f)), c.element()))))
}

// matroskaFrame returns what comes before the samples of a frame.
func matroskaFrame(start, length float64, size int) []byte {
	const cluster, timestamp, group, duration, block = 0x1F43B675, 0xE7, 0xA0, 0x9B, 0xA1
	inBlock := []byte{0x81, 0, 0, 0} // track 1, at the cluster's time, with no flags
	return element(cluster, size, whole(timestamp, nanoseconds(start)),
		element(group, size, whole(duration, nanoseconds(length)), element(block, size, inBlock)))
}

// rawTag returns FFmpeg's code for a pixel format.
func rawTag(f video.Format) []byte {
	if tag, ok := map[string]string{"gray": "Y800", "yuv420p": "I420", "yuv422p": "Y42B", "yuv411p": "Y41B", "yuv444p": "444P"}[f.Pixels()]; ok {
		return []byte(tag)
	}
	return []byte{'Y', '0' + byte(f.Planes), byte(10*(f.SubX-1) + f.SubY - 1), byte(f.Depth)}
}

// A colour says what samples mean, by FFmpeg's names. What is unknown is left empty.
type colour struct {
	matrix, transfer, primaries, siting string
	levels                              string // FULL or LIMITED
	mastering, light                    *sideData
}

// FFmpeg's names for the code points of ITU-T H.273.
var (
	matrices = []string{
		1: "bt709", 4: "fcc", "bt470bg", "smpte170m", "smpte240m", "ycgco", "bt2020nc", "bt2020c", "smpte2085",
		"chroma-derived-nc", "chroma-derived-c", "ictcp", "ipt-c2",
	}
	transfers = []string{
		1: "bt709", 4: "bt470m", "bt470bg", "smpte170m", "smpte240m", "linear", "log100", "log316", "iec61966-2-4", "bt1361e",
		"iec61966-2-1", "bt2020-10", "bt2020-12", "smpte2084", "smpte428", "arib-std-b67",
	}
	primaries = []string{1: "bt709", 4: "bt470m", "bt470bg", "smpte170m", "smpte240m", "film", "bt2020", "smpte428", "smpte431", "smpte432", 22: "ebu3213"}
)

func (c colour) element() []byte {
	const (
		colourID, matrixID, across, down, levels, transferID, primariesID = 0x55B0, 0x55B1, 0x55B7, 0x55B8, 0x55B9, 0x55BA, 0x55BB
		maxContent, maxAverage, mastering                                 = 0x55BC, 0x55BD, 0x55D0
		unspecified                                                       = 2
	)
	code := func(id uint32, names []string, name string) []byte {
		return whole(id, cmp.Or(max(slices.Index(names, name), 0), unspecified))
	}
	siting := map[string][2]int{"topleft": {1, 1}, "left": {1, 2}, "top": {2, 1}, "center": {2, 2}}[c.siting]
	parts := [][]byte{
		code(matrixID, matrices, c.matrix), code(transferID, transfers, c.transfer), code(primariesID, primaries, c.primaries),
		whole(across, siting[0]), whole(down, siting[1]), whole(levels, map[string]int{"LIMITED": 1, "FULL": 2}[c.levels]),
	}
	if c.light != nil {
		parts = append(parts, whole(maxContent, c.light.MaxContent), whole(maxAverage, c.light.MaxAverage))
	}
	if m := c.mastering; m != nil {
		var display [][]byte
		for i, x := range []number{m.RedX, m.RedY, m.GreenX, m.GreenY, m.BlueX, m.BlueY, m.WhiteX, m.WhiteY, m.Brightest, m.Darkest} {
			display = append(display, decimal(mastering+1+uint32(i), x))
		}
		parts = append(parts, master(mastering, display...))
	}
	return master(colourID, parts...)
}
