package media

import (
	"context"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/npy"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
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
	out     *file.Output
	encoder encoder
}

func (w *writer) open() error {
	t, err := w.set.claim(w.path, w.name)
	if err != nil {
		return err
	}
	w.ext, w.regular = extension(w.path), t.ID.Regular()
	switch w.ext {
	case "", ".y4m", ".npy", ".yuv":
	default:
		return usage.Errorf("unknown extension %q; use .y4m, .yuv or .npy", w.ext)
	}
	w.out, err = w.set.create(t, w.name)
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
	if w.ext == ".npy" || w.ext == "" && !video.Is(l) {
		return npy.NewWriter(w.out, l, w.set.opts.Scratch)
	}
	p, err := video.Of(l)
	if err != nil {
		return nil, err
	}
	p.Raw = w.ext == ".yuv"
	return video.NewWriter(w.out, p)
}

// Write implements graph.Writer.
func (w *writer) Write(ctx context.Context, piece []stream.View) error {
	return w.name.wrap(w.encoder.Write(ctx, piece))
}

func (w *writer) finish(ctx context.Context) error {
	if w.encoder == nil {
		return errNotBegun
	}
	if err := w.encoder.Finish(ctx); err != nil {
		return err
	}
	return w.out.Flush(ctx)
}

func (w *writer) abort() {}
