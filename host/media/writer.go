package media

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/ffmpeg"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/npy"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/media/internal/wav"
	"github.com/accelnode/accelnode/host/stream"
)

// An encoder writes one format.
type encoder interface {
	Write(ctx context.Context, piece []stream.View) error
	Finish(ctx context.Context) error
}

// A writer is one output. It picks an encoder once it knows the layout.
type writer struct {
	set     *Outputs
	path    string
	name    name
	ext     string // "" for what a pipe carries
	regular bool
	names   *pattern // of numbered pictures, or else
	out     *file.Output
	encoder encoder
}

func (w *writer) open() error {
	w.ext = extension(w.path)
	if names, ok := parsePattern(w.path); ok && w.ext == ".png" {
		w.names, w.regular = &names, true
		_, err := file.Resolve(names.path(0))
		return err
	}
	t, err := w.set.claim(w.path, w.name)
	if err != nil {
		return err
	}
	w.regular = t.ID.Regular()
	switch {
	case slices.Contains([]string{"", ".y4m", ".npy", ".wav", ".yuv", ".png"}, w.ext):
	case slices.Contains(ffmpeg.Extensions(), w.ext):
		err = ffmpeg.Find()
	case w.regular:
		err = usage.Errorf("unknown extension %q; use .y4m, .yuv, .npy, .wav or .png, or with ffmpeg one of %s", w.ext, strings.Join(ffmpeg.Extensions(), " "))
	default:
		w.ext = "" // a FIFO or device may have any name
	}
	if err == nil {
		w.out, err = w.set.create(t, w.name)
	}
	return err
}

// Begin implements graph.Writer.
func (w *writer) Begin(l stream.Layout) error {
	if err := l.Check(); err != nil {
		return w.name.wrap(err)
	}
	e, err := w.pick(l)
	if err == nil {
		w.encoder = e
	}
	return w.name.wrap(err)
}

func (w *writer) pick(l stream.Layout) (encoder, error) {
	if len(l.Members) > 1 && l.Member(stream.Checksum) >= 0 && w.ext != "" && w.ext != ".y4m" {
		return nil, usage.Errorf("only Y4M keeps the checksums of a residual; write a .y4m file")
	}
	if _, sound := l.Tag(stream.RateTag); w.ext == ".wav" || w.ext == "" && sound {
		return wav.NewWriter(w.out, l)
	}
	if w.ext == ".npy" || w.ext == "" && !video.Is(l) {
		return npy.NewWriter(w.out, l, w.set.opts.Scratch)
	}
	p, err := video.Of(l)
	switch {
	case err != nil:
		return nil, err
	case w.ext == "" || w.ext == ".y4m" || w.ext == ".yuv":
		p.Raw = w.ext == ".yuv"
		return video.NewWriter(w.out, p)
	case w.names != nil:
		return newSequence(w.set, *w.names, p)
	case w.ext == ".png":
		return onePicture(w.out, w.path, p)
	}
	if err := w.out.Seekable(w.set.opts.Scratch); err != nil {
		return nil, err
	}
	return ffmpeg.NewWriter(w.out, w.ext, p)
}

// Write implements graph.Writer.
func (w *writer) Write(ctx context.Context, piece []stream.View) error {
	return w.name.wrap(w.encoder.Write(ctx, piece))
}

func (w *writer) finish(ctx context.Context) error {
	if w.encoder == nil {
		return errors.New("nothing was written to it")
	}
	if err := w.encoder.Finish(ctx); err != nil || w.out == nil {
		return err
	}
	return w.out.Flush(ctx)
}
