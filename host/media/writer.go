package media

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/ffmpeg"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/npy"
	"github.com/accelnode/accelnode/host/media/internal/pixels"
	"github.com/accelnode/accelnode/host/media/internal/still"
	"github.com/accelnode/accelnode/host/media/internal/table"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/media/internal/wav"
	"github.com/accelnode/accelnode/host/stream"
)

// IsTable reports whether a layout holds scores that a pipe carries as text.
func IsTable(l stream.Layout) bool { return table.Is(l) && !slices.Contains(l.Tags, stream.PlotTag) }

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
	changes []pixels.Change // on the way to the encoder
	encoder encoder

	// These concern containers.
	settings ffmpeg.Settings
	carry    *ffmpeg.Carry
	steady   *steadier
}

func (w *writer) open() error {
	w.ext = extension(w.path)
	if names, ok := parsePattern(w.path); ok {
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
	case slices.Contains([]string{"", ".y4m", ".npy", ".wav", ".yuv", ".csv", ".txt", m2v}, w.ext), still.Named(w.ext) != nil:
	case IsContainer(w.path):
		if w.settings, err = ffmpeg.ParseSettings(w.set.opts.FFmpegOutput); err == nil {
			err = ffmpeg.Find()
		}
	case w.regular:
		err = usage.Errorf("unknown extension %q; use .y4m, .yuv, .npy, .wav, .m2v, .png, .jpg or .tif, or with ffmpeg one of %s", w.ext, strings.Join(ffmpeg.Extensions(), " "))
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
	if w.steady != nil {
		l = w.steady.layout(l)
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
	if IsCoded(l) && w.ext != ".npy" || w.ext == m2v {
		return w.pickCoded(l)
	}
	_, sound := l.Tag(stream.RateTag)
	switch array := w.ext == ".npy" || w.ext == "" && !video.Is(l); {
	case (w.ext == ".csv" || w.ext == ".txt") && w.out != nil && table.IsList(l):
		return &table.List{Out: w.out}, nil
	case w.ext == ".csv" || w.ext == ".txt" || table.Is(l) && w.ext != ".npy":
		return table.NewWriter(w.out, w.ext, l)
	case w.ext == ".wav" || w.ext == "" && sound:
		return wav.NewWriter(w.out, l)
	case array && !video.IsRGB(l):
		return npy.NewWriter(w.out, l, w.set.opts.Scratch)
	case pixels.IsPacked(l):
		change, err := pixels.Unpack(l)
		if err != nil {
			return nil, err
		}
		return w.through(change)
	}
	p, err := video.Of(l)
	if err != nil {
		return nil, err
	}
	return w.pickVideo(p)
}

func (w *writer) pickVideo(p video.Picture) (encoder, error) {
	switch codec := still.Named(w.ext); {
	case w.names != nil:
		return newSequence(w.set, *w.names, codec, p)
	case codec != nil:
		return onePicture(w.out, w.path, codec, p)
	case w.ext == ".npy":
		return w.through(pixels.Pack(p))
	case p.RGB:
		return w.through(pixels.ToYUV(p))
	case w.ext == "" || w.ext == ".y4m" || w.ext == ".yuv":
		p.Raw = w.ext == ".yuv"
		return video.NewWriter(w.out, p)
	}
	if err := w.out.Seekable(w.set.opts.Scratch); err != nil {
		return nil, err
	}
	return ffmpeg.NewWriter(w.out, w.ext, p, w.settings, w.carry)
}

// through picks the encoder for what a change makes of the output.
func (w *writer) through(c pixels.Change) (encoder, error) {
	w.changes = append(w.changes, c)
	return w.pick(c.Layout)
}

// Write implements graph.Writer.
func (w *writer) Write(ctx context.Context, piece []stream.View) error {
	write := func(piece []stream.View) error { return w.name.wrap(w.write(ctx, w.changes, piece)) }
	if w.steady != nil {
		return w.steady.apply(piece, write)
	}
	return write(piece)
}

func (w *writer) write(ctx context.Context, changes []pixels.Change, piece []stream.View) error {
	if len(changes) == 0 {
		return w.encoder.Write(ctx, piece)
	}
	return changes[0].Apply(piece, func(changed []stream.View) error { return w.write(ctx, changes[1:], changed) })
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
