package media

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/accelnode/accelnode/host/media/internal/ffmpeg"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/still"
	"github.com/accelnode/accelnode/host/stream"
)

// OpenBytes opens the unchanging bytes of a file that has the given extension.
// Messages call it label. What ffmpeg decodes is first copied to an unlinked file.
// Before a picture is decoded, reserve is asked for the memory that this takes.
func OpenBytes(ctx context.Context, label, ext string, data *io.SectionReader, opts Options, reserve func(bytes int) error) (*Input, error) {
	raw, err := opts.rawFormat()
	if err != nil {
		return nil, err
	}
	f := file.FromBytes(data, opts.Scratch)
	f.Disk.Meter = opts.Meter
	in := &Input{name: name(label), files: f}
	if bytes := still.Footprint(ctx, f.Disk); bytes > 0 {
		if err := reserve(bytes); err != nil {
			return nil, in.name.wrap(err)
		}
	}
	if in.source, err = decode(ctx, f, ext, raw, opts); err != nil {
		return nil, in.name.wrap(errors.Join(err, f.Close()))
	}
	return in, nil
}

// FrameSize returns the bytes of all members at one position of the outermost dimension.
func FrameSize(l stream.Layout) (size int) {
	for _, m := range l.Members {
		size += m.Type.Box()[:len(m.Type.Dims)-1].Volume() * m.Type.Elem.Size()
	}
	return size
}

// WriteFrames writes what a graph.Writer is given, with no header and no gaps:
// for each position of the outermost dimension, each member in row-major order.
func WriteFrames(w io.Writer, piece []stream.View) (err error) {
	write := func(run []byte) {
		if err == nil {
			_, err = w.Write(run)
		}
	}
	if len(piece) == 1 {
		file.Each(piece[0], write)
		return err
	}
	var box stream.Box
	frames := piece[0].Box[len(piece[0].Box)-1]
	for t := frames.Lo; t < frames.Hi && err == nil; t++ {
		for _, v := range piece {
			box = append(append(box[:0], v.Box[:len(v.Box)-1]...), stream.Span{Lo: t, Hi: t + 1})
			file.Each(v.Sub(box), write)
		}
	}
	return err
}

// OpenFrames opens what WriteFrames wrote, to be read by region. Messages call it label.
func OpenFrames(label string, l stream.Layout, data *io.SectionReader) (*Input, error) {
	if data.Size() == 0 {
		return nil, fmt.Errorf("%s: it is empty", label)
	}
	f := file.FromBytes(data, "")
	return &Input{name: name(label), files: f, source: frameReader{l, f.Disk}}, nil
}

type frameReader struct {
	layout stream.Layout
	disk   *file.Disk
}

func (r frameReader) Layout() stream.Layout { return r.layout }

func (r frameReader) Read(ctx context.Context, member int, dst stream.View) error {
	t := r.layout.Members[member].Type
	stride := make([]int, len(t.Dims))
	stream.Pack(stride, t.Box(), t.Elem.Size())
	stride[len(stride)-1] = FrameSize(r.layout)
	batch := r.disk.Batch(ctx)
	batch.AddView(dst, FrameSize(stream.Layout{Members: r.layout.Members[:member]}), stride)
	return batch.Finish()
}

// OpenCopy opens what fetch writes, which it keeps in an unlinked file, as a
// container. Messages call it label.
func OpenCopy(ctx context.Context, label string, opts Options, fetch func(io.Writer) error) (*Input, error) {
	f, err := file.Scratch(opts.Scratch)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := fetch(f); err != nil {
		return nil, err
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	copied, err := file.Open(ctx, fmt.Sprint("/dev/fd/", f.Fd()))
	if err != nil {
		return nil, err
	}
	in := &Input{name: name(label), files: copied}
	if in.source, err = ffmpeg.NewFeed(ctx, copied, opts.Salvage); err != nil {
		return nil, in.name.wrap(errors.Join(err, copied.Close()))
	}
	return in, nil
}
