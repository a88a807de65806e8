package media

import (
	"context"
	"fmt"
	"io"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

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
