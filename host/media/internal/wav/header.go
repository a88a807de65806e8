// Package wav reads and writes sound in RIFF, RIFX and RF64 files. To a graph,
// sound is one array over x, the channel, and t, the sample.
//
// A Reader is safe for concurrent use. A Feed and a Writer are not.
package wav

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/accelnode/accelnode/host/stream"
)

// The encodings, by their numbers in a fmt chunk.
const (
	pcm        = 1
	float      = 3
	aLaw       = 6
	muLaw      = 7
	extensible = 0xFFFE
)

const (
	riffSize  = 12 // the bytes before the first chunk
	chunkSize = 8  // the bytes before a chunk's body
	ds64Size  = 28
	plainFmt  = 16
	longFmt   = 40
	maxChunks = 1024 // before the samples
	unknown   = math.MaxUint32
)

// guidTail ends the GUID of each encoding in an extensible fmt chunk.
const guidTail = "\x80\x00\x00\xaa\x00\x38\x9b\x71"

var errTruncatedHeader = errors.New("the WAV file ends before its samples start")

// Is reports whether the first 12 bytes of a file are those of a WAV file.
func Is(head []byte) bool {
	if len(head) < riffSize || string(head[8:riffSize]) != "WAVE" {
		return false
	}
	id := string(head[:4])
	return id == "RIFF" || id == "RIFX" || id == "RF64" || id == "BW64"
}

// A format is what a fmt chunk says.
type format struct {
	encoding, channels, rate int
	width                    int // the bytes that store a sample
	bits                     int // those of its top bits that count
	mask                     uint32
	bigEndian                bool
}

// frameSize returns the bytes that store a sample of every channel.
func (f format) frameSize() int { return f.width * f.channels }

func (f format) order() binary.ByteOrder {
	if f.bigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// storage pairs each way to store a sample with the element that holds it.
var storage = []struct {
	encoding, width int
	elem            stream.Elem
}{
	{pcm, 1, stream.U8}, {pcm, 2, stream.I16}, {pcm, 3, stream.I32.WithMax(1 << 23)}, {pcm, 4, stream.I32},
	{float, 4, stream.F32}, {float, 8, stream.F64}, {aLaw, 1, stream.I16}, {muLaw, 1, stream.I16},
}

// elem returns the element that holds a sample, or the zero Elem.
func (f format) elem() stream.Elem {
	for _, s := range storage {
		if s.encoding == f.encoding && s.width == f.width {
			return s.elem
		}
	}
	return stream.Elem{}
}

func (f format) layout(samples int) stream.Layout {
	t := stream.Array(f.elem(), f.channels, samples)
	t.Dims[1].Name = "t"
	l := stream.Single(t)
	l.Tags = []string{stream.RateTag + strconv.Itoa(f.rate)}
	if f.mask != 0 {
		l.Tags = append(l.Tags, fmt.Sprintf("%s%#x", stream.ChannelMaskTag, f.mask))
	}
	if f.encoding == pcm && f.bits < 8*f.width {
		l.Tags = append(l.Tags, stream.ValidBitsTag+strconv.Itoa(f.bits))
	}
	return l
}

func (f *format) parse(b []byte) error {
	if len(b) < plainFmt {
		return fmt.Errorf("the fmt chunk has %d bytes, but needs %d", len(b), plainFmt)
	}
	order := f.order()
	short := func(at int) int { return int(order.Uint16(b[at:])) }
	f.encoding, f.channels, f.rate, f.bits = short(0), short(2), int(order.Uint32(b[4:])), short(14)
	frame := short(12)
	if f.channels == 0 || f.rate == 0 {
		return fmt.Errorf("the fmt chunk is malformed: it gives %d channels at %d Hz", f.channels, f.rate)
	}
	if f.encoding == extensible && len(b) == longFmt && string(b[longFmt-len(guidTail):]) == guidTail {
		f.encoding, f.mask = int(order.Uint32(b[24:])), order.Uint32(b[20:])
		if valid := short(18); valid > 0 {
			f.bits = valid
		}
	}
	f.width = frame / f.channels
	// Plain PCM has no byte to spare. Programs that add one put floats in it, or the sample at either end.
	spare := short(0) == pcm && f.width > stream.CeilDiv(f.bits, 8)
	if spare || f.elem().Bits == 0 || f.frameSize() != frame || f.bits == 0 || f.bits > 8*f.width {
		return fmt.Errorf("WAV encoding %#x, with %d bits and %d bytes for %d channels, is not supported; "+
			"convert it to 8 to 32-bit PCM or float, as with ffmpeg -i IN -c:a pcm_s16le OUT.wav", f.encoding, f.bits, frame, f.channels)
	}
	return nil
}

type header struct {
	format
	start int // of the samples
	size  int // of the samples, or stream.Open if the writer did not know it
}

// readHeader parses all that precedes the samples. next consumes n bytes, and
// returns the first keep of them, or fewer at the end. The size of the whole
// file is stream.Open for a pipe.
func readHeader(next func(n, keep int) ([]byte, error), fileSize int) (h header, err error) {
	take := func(n, keep int) ([]byte, error) {
		b, err := next(n, keep)
		if h.start += n; err == nil && len(b) < keep {
			err = errTruncatedHeader
		}
		return b, err
	}
	b, err := take(riffSize, riffSize)
	if err != nil {
		return h, err
	}
	if !Is(b) {
		return h, fmt.Errorf("not a WAV file: it starts with %q", b)
	}
	h.bigEndian = string(b[:4]) == "RIFX"
	whole, data := uint64(h.order().Uint32(b[4:])), uint64(unknown)
	for range maxChunks {
		if b, err = take(chunkSize, chunkSize); err != nil {
			return h, err
		}
		id, size := string(b[:4]), int(h.order().Uint32(b[4:]))
		if id == "data" {
			if data == 0 && size != unknown || data == unknown { // or else a ds64 chunk has said
				data = uint64(size)
			}
			return h, h.measure(whole, data, fileSize)
		}
		if b, err = take(size+size%2, min(size, longFmt)); err != nil {
			return h, err
		}
		if id == "ds64" && size >= 16 {
			whole, data = h.order().Uint64(b), h.order().Uint64(b[8:])
		} else if id == "fmt " {
			if err := h.parse(b); err != nil {
				return h, err
			}
		}
	}
	return h, fmt.Errorf("it has more than the limit of %d chunks before its samples", maxChunks)
}

// measure sets the size of the samples, given the sizes that the file claims
// for all its chunks and for its samples.
func (h *header) measure(whole, data uint64, fileSize int) error {
	if h.channels == 0 {
		return errors.New("it has no fmt chunk before its samples")
	}
	// Programs that write to a pipe claim nothing, the most that fits, or about 2 GiB.
	nothing := data == 0 && (whole+chunkSize <= uint64(h.start) || whole == unknown)
	about2GiB := data >= 0x7FFF0000 && data <= 0x80000000 && whole+chunkSize != uint64(fileSize)
	// Those that write past 4 GiB without RF64 let the sizes wrap around, or stop counting.
	overflowed := fileSize != stream.Open && fileSize-chunkSize > unknown && whole <= unknown
	switch {
	case overflowed && uint32(fileSize-chunkSize) == uint32(whole) && data < unknown:
		h.size = int(data) + (fileSize-h.start-int(data))&^unknown
	case overflowed || nothing || about2GiB || data == unknown || data > stream.MaxElems:
		h.size = stream.Open
	default:
		h.size = int(data)
	}
	return nil
}
