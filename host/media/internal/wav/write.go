package wav

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/accelnode/accelnode/host/media/internal/coding"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/stream"
)

// A Writer writes one array as little-endian sound.
type Writer struct {
	format
	out     *file.Output
	size    int    // of the samples in bytes, or stream.Open
	head    []byte // until it is written
	written int
	bufs    [][]byte
	packed  []byte
}

// NewWriter returns a writer for an array over channels and samples, or over
// samples alone.
func NewWriter(out *file.Output, l stream.Layout) (*Writer, error) {
	f, err := formatOf(l)
	if err != nil {
		return nil, err
	}
	w := &Writer{format: f, out: out, size: l.Members[0].Type.Outer().Size}
	if w.size != stream.Open {
		w.size *= f.frameSize()
	}
	w.head = f.header(w.size, w.size == stream.Open && out.Patchable())
	return w, nil
}

func formatOf(l stream.Layout) (f format, err error) {
	t := l.Members[0].Type
	if len(l.Members) > 1 || len(t.Dims) > 2 {
		return f, usage.Errorf("WAV holds one array of shape [samples, channels] or [samples], not a video or %v; write another format", t)
	}
	for _, s := range storage[:6] { // not the laws
		if e := t.Elem; f.width == 0 && e.WithMax(0) == s.elem.WithMax(0) && e.Max <= s.elem.Max {
			f = format{encoding: s.encoding, channels: t.Box()[:len(t.Dims)-1].Volume(), width: s.width, bits: 8 * s.width}
		}
	}
	switch {
	case f.width == 0:
		return f, usage.Errorf("WAV holds u8, i16, i32, f32 or f64 samples, not %v; write a .npy file", t.Elem)
	case f.channels > math.MaxUint16/f.width:
		return f, usage.Errorf("WAV holds at most %d channels of %v, but this output has %d; its shape must be [samples, channels]",
			math.MaxUint16/f.width, t.Elem, f.channels)
	}
	number := func(tag string) uint32 {
		text, _ := l.Tag(tag)
		n, err := strconv.ParseUint(text, 0, 32)
		if err != nil {
			return 0
		}
		return uint32(n)
	}
	if f.rate = int(number(stream.RateTag)); f.rate == 0 {
		return f, usage.Errorf("WAV needs a sample rate, and this output has none; give one, as in accelnode run convert IN.npy -o OUT.wav --rate 48000")
	}
	if mask := number(stream.ChannelMaskTag); bits.OnesCount32(mask) <= f.channels { // else channels were dropped
		f.mask = mask
	}
	if valid := int(number(stream.ValidBitsTag)); f.encoding == pcm && valid > 0 {
		f.bits = min(valid, f.bits)
	}
	return f, nil
}

// header returns all that precedes size bytes of samples. With spare, its length
// is the same for every size.
func (f format) header(size int, spare bool) []byte {
	le := binary.LittleEndian
	short := func(n int) uint32 { return uint32(min(n, unknown)) }
	chunk := func(b []byte, id string, body []byte) []byte {
		return append(le.AppendUint32(append(b, id...), uint32(len(body))), body...)
	}
	samples := size / f.frameSize()
	rest := chunk(nil, "fmt ", f.chunk())
	if f.encoding != pcm {
		rest = chunk(rest, "fact", le.AppendUint32(nil, short(samples)))
	}
	whole := len("WAVE") + len(rest) + chunkSize + size + size%2
	id, first, claimed := "RIFF", []byte(nil), short(size)
	if roomy := whole + chunkSize + ds64Size; size != stream.Open && roomy >= unknown {
		sizes := le.AppendUint64(le.AppendUint64(le.AppendUint64(nil, uint64(roomy)), uint64(size)), uint64(samples))
		id, first, claimed = "RF64", chunk(nil, "ds64", le.AppendUint32(sizes, 0)), unknown
	} else if spare {
		first = chunk(nil, "JUNK", make([]byte, ds64Size))
	}
	b := append(le.AppendUint32([]byte(id), short(whole+len(first))), "WAVE"...)
	return le.AppendUint32(append(append(append(b, first...), rest...), "data"...), claimed)
}

// chunk returns the body of a fmt chunk. The plain form, which more programs
// read, serves wherever it can say everything.
func (f format) chunk() []byte {
	le, encoding := binary.LittleEndian, f.encoding
	if f.mask != 0 || f.bits != 8*f.width {
		encoding = extensible
	}
	b := le.AppendUint16(le.AppendUint16(nil, uint16(encoding)), uint16(f.channels))
	b = le.AppendUint32(le.AppendUint32(b, uint32(f.rate)), uint32(min(f.rate*f.frameSize(), unknown)))
	b = le.AppendUint16(le.AppendUint16(b, uint16(f.frameSize())), uint16(8*f.width))
	switch encoding {
	case pcm:
		return b
	case float:
		return le.AppendUint16(b, 0)
	}
	b = le.AppendUint16(le.AppendUint16(b, longFmt-plainFmt-2), uint16(f.bits))
	b = le.AppendUint32(le.AppendUint32(b, f.mask), uint32(f.encoding))
	return append(b, "\x00\x00\x10\x00"+guidTail...)
}

// Write appends a piece, as graph.Writer defines it.
func (w *Writer) Write(ctx context.Context, piece []stream.View) error {
	w.bufs, w.head = append(w.bufs[:0], w.head), nil
	defer func() { clear(w.bufs) }()
	if w.verbatim() {
		w.bufs = file.Runs(w.bufs, piece[0])
	} else {
		w.packed = w.packed[:0]
		file.Each(piece[0], func(run []byte) { w.packed = coding.Append24(w.packed, run) })
		w.bufs = append(w.bufs, w.packed)
	}
	w.written += piece[0].Box.Volume() * w.width
	return w.out.Write(ctx, w.bufs...)
}

// Finish pads the samples, and puts a length that was unknown into the header.
// A pipe keeps the header that says that its length is unknown.
func (w *Writer) Finish(ctx context.Context) error {
	switch open := w.size == stream.Open; {
	case w.written == 0:
		return errNoSamples
	case !open && w.written != w.size:
		return fmt.Errorf("the sound ended after %d of %d bytes", w.written, w.size)
	case open && !w.out.Patchable():
		return nil
	case open:
		if err := w.out.Patch(w.header(w.written, true)); err != nil {
			return err
		}
	}
	return w.out.Write(ctx, make([]byte, w.written%2))
}
