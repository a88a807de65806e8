package still

import (
	"bytes"
	"context"
	"errors"

	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// headerRoom is more than an uncompressed picture needs beside its pixels.
const headerRoom = 1024

// A Writer encodes each frame once it is whole.
type Writer struct {
	codec   *Codec
	picture video.Picture
	emit    func(ctx context.Context, frame int, encoded []byte) error
	canvas  *canvas
	encoded bytes.Buffer
	filled  int // pixels of the current frame
	frames  int
}

// NewWriter returns a writer that gives each picture to emit, with its frame's
// number in the full result. emit must not keep the bytes.
func (c *Codec) NewWriter(p video.Picture, emit func(ctx context.Context, frame int, encoded []byte) error) *Writer {
	return &Writer{codec: c, picture: p, emit: emit, canvas: newCanvas(p.Format)}
}

// Write appends a piece, as graph.Writer defines it.
func (w *Writer) Write(ctx context.Context, piece []stream.View) error {
	p := &w.picture
	frames, planes := video.Frames(piece[p.Members[0]]), make([]stream.View, p.Planes)
	for t := frames.Lo; t < frames.Hi; t++ {
		for i, m := range p.Members {
			planes[i] = video.Frame(piece[m], t)
		}
		w.canvas.draw(w.filled, planes)
		if w.filled += planes[0].Box.Volume(); w.filled < p.Width*p.Height {
			continue
		}
		w.filled, w.frames = 0, w.frames+1
		w.encoded.Reset()
		w.encoded.Grow(len(w.canvas.pix) + headerRoom) // what stays unused is never touched
		if err := w.codec.encode(cancellable{ctx, &w.encoded}, w.canvas); err != nil {
			return err
		}
		if err := w.emit(ctx, t, w.encoded.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// Finish reports a video that gave no picture.
func (w *Writer) Finish(context.Context) error {
	if w.frames == 0 {
		return errors.New("the video has no frames")
	}
	return nil
}

type cancellable struct {
	ctx context.Context
	buf *bytes.Buffer
}

func (c cancellable) Write(b []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.buf.Write(b)
}
