package wav

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// maxStored bounds the memory that a read borrows for samples to be decoded.
const maxStored = 128 << 10

var buffers = sync.Pool{New: func() any { return new([maxStored]byte) }}

var errNoSamples = errors.New("the sound has no samples")

// Open returns a Reader for a regular file and a Feed for a pipe. With salvage,
// truncated sound ends at its last whole sample.
func Open(ctx context.Context, in *file.Input, salvage bool) (graph.Source, error) {
	if in.Pipe != nil {
		return newFeed(ctx, in.Pipe, salvage)
	}
	at := 0
	h, err := readHeader(func(n, keep int) ([]byte, error) {
		at += n
		return in.Disk.Bytes(at-n, keep)
	}, in.Disk.Size)
	if err != nil {
		return nil, err
	}
	r := &Reader{sound{header: h, salvage: salvage}, in.Disk}
	r.samples, err = r.end(min(in.Disk.Size-h.start, h.size))
	return r, err
}

// A sound is what a Reader and a Feed have in common.
type sound struct {
	header
	samples int // of each channel, or stream.Open
	salvage bool
	note    string
}

// Layout implements graph.Source.
func (s *sound) Layout() stream.Layout { return s.layout(s.samples) }

// Note says what was dropped from truncated sound, if anything.
func (s *sound) Note() string { return s.note }

// end returns the samples in sound that ends after the given bytes.
func (s *sound) end(got int) (int, error) {
	samples, want := got/s.frameSize(), s.size
	if want == stream.Open {
		want = got
		if got%2 == 0 && got%s.frameSize() == 1 { // the last byte is padding
			want--
		}
	}
	want = stream.CeilDiv(want, s.frameSize())
	flaw := fmt.Sprintf("the sound is truncated: it has %d of %d samples", samples, want)
	switch {
	case samples == 0:
		return 0, errNoSamples
	case samples == want:
	case s.salvage:
		s.note = flaw + "; kept those"
	default:
		return 0, errors.New(flaw + "; --salvage keeps those")
	}
	return samples, nil
}

// transcribe fills dst through read, which gives the stored samples of every
// channel from a position on, and returns how many bytes it gave. That is less
// than asked only at the end. transcribe returns the sum.
func (s *sound) transcribe(dst stream.View, read func(bufs [][]byte, t int) (int, error)) (total int, err error) {
	channels, span, frame := dst.Box[0], dst.Box[1], s.frameSize()
	if s.verbatim() && channels.Len() == s.channels && dst.Stride[1] == frame {
		return read(file.Runs(nil, dst), span.Lo)
	}
	step := min(maxStored/frame, span.Len())
	buf := buffers.Get().(*[maxStored]byte)
	defer buffers.Put(buf)
	for t := span.Lo; t < span.Hi; t += step {
		want := min(step, span.Hi-t) * frame
		got, err := read([][]byte{buf[:want]}, t)
		if err != nil {
			return 0, err
		}
		s.place(dst.Sub(stream.Box{channels, {Lo: t, Hi: t + got/frame}}), buf[:])
		if total += got; got < want {
			break
		}
	}
	return total, nil
}

// place decodes the channels that dst holds from samples of every channel.
func (s *sound) place(dst stream.View, stored []byte) {
	channels, samples := dst.Box[0], dst.Box[1].Len()
	row := channels.Len() * dst.Stride[0]
	if channels.Len() == s.channels && dst.Stride[1] == row {
		s.decode(dst.Data[:samples*row], stored)
		return
	}
	for t := range samples {
		s.decode(dst.Data[t*dst.Stride[1]:][:row], stored[t*s.frameSize()+channels.Lo*s.width:])
	}
}

// A Reader reads any region of sound in a regular file.
type Reader struct {
	sound
	disk *file.Disk
}

// Read implements graph.Reader.
func (r *Reader) Read(ctx context.Context, _ int, dst stream.View) error {
	_, err := r.transcribe(dst, func(bufs [][]byte, t int) (n int, _ error) {
		batch := r.disk.Batch(ctx)
		for _, buf := range bufs {
			batch.Add(buf, r.start+t*r.frameSize()+n)
			n += len(buf)
		}
		return n, batch.Finish()
	})
	return err
}

// A Feed reads sound from a pipe, which need never end.
type Feed struct {
	sound
	pipe  *file.Pipe
	done  int // bytes
	ended bool
}

func newFeed(ctx context.Context, pipe *file.Pipe, salvage bool) (*Feed, error) {
	h, err := readHeader(func(n, keep int) ([]byte, error) {
		b, err := pipe.Peek(ctx, keep)
		if b = slices.Clone(b); err == nil {
			err = pipe.Discard(ctx, n)
		}
		return b, err
	}, stream.Open)
	if err != nil {
		return nil, err
	}
	f := &Feed{sound: sound{header: h, samples: stream.Open, salvage: salvage}, pipe: pipe}
	if h.size != stream.Open && !salvage {
		f.samples, err = f.end(h.size)
	}
	return f, err
}

// Next implements graph.Feed.
func (f *Feed) Next(ctx context.Context, dst []stream.View) (int, error) {
	if f.ended {
		return 0, nil
	}
	span, frame := dst[0].Box[1], f.frameSize()
	left := stream.Span{Lo: span.Lo, Hi: span.Lo + (f.size-f.done)/frame}
	got, err := f.transcribe(dst[0].Sub(stream.Box{dst[0].Box[0], span.Intersect(left)}), func(bufs [][]byte, _ int) (int, error) {
		return f.pipe.Read(ctx, bufs)
	})
	f.done += got
	if f.ended = got < span.Len()*frame; f.ended && err == nil {
		_, err = f.end(f.done)
	}
	if err == nil && got > 0 && f.size-f.done < frame {
		err = f.checkRest(ctx)
	}
	return got / frame, err
}

// checkRest refuses more after the stated samples than any metadata takes. A size that
// has wrapped around leaves that, and only the length of a file can put it right.
func (f *Feed) checkRest(ctx context.Context) error {
	const mostMetadata = 256 << 20
	soon, cancel := context.WithTimeout(ctx, time.Second) // the writer may keep the pipe open
	defer cancel()
	if more, _ := f.pipe.Peek(soon, file.MaxPeek); len(more) < file.MaxPeek {
		return nil
	}
	if err := f.pipe.Discard(ctx, mostMetadata); err != nil {
		return err
	}
	more, err := f.pipe.Peek(ctx, 1)
	if len(more) > 0 {
		return errors.New("the sound goes on far past the size in its header, as plain WAV does past 4 GiB; give it as a file, or as RF64")
	}
	return err
}
