package media

import (
	"context"
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/stream"
)

const (
	m2v = ".m2v"
	// codedTag marks a list of bytes that is an MPEG-2 video stream.
	codedTag = "coded=m2v"
)

// IsCoded reports whether a layout holds the bytes of a compressed video.
func IsCoded(l stream.Layout) bool {
	t := l.Members[0].Type
	return slices.Contains(l.Tags, codedTag) && len(l.Members) == 1 && len(t.Dims) == 1 && t.Elem == stream.U8
}

func (w *writer) pickCoded(l stream.Layout) (encoder, error) {
	switch {
	case !IsCoded(l):
		return nil, usage.Errorf("a .m2v file holds only the stream that the job encode makes; write a .y4m file, and encode that")
	case w.ext != m2v && w.ext != "":
		return nil, usage.Errorf("this output is an MPEG-2 stream; write a .m2v file, which ffmpeg -fflags +genpts -i IN.m2v -c copy puts in a container")
	}
	return codedWriter{w.out}, nil
}

// A codedWriter writes bytes as they come.
type codedWriter struct{ out *file.Output }

func (w codedWriter) Write(ctx context.Context, piece []stream.View) error {
	return w.out.Write(ctx, stream.Row[byte](piece[0], piece[0].Box[0].Lo))
}

func (codedWriter) Finish(context.Context) error { return nil }
