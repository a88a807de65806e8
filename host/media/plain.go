package media

import (
	"context"
	"io"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// CreatePlain adds an output that takes bytes as they are, such as a report.
// It follows the same rules as those of Create. ctx bounds its writes.
func (o *Outputs) CreatePlain(ctx context.Context, path string) (io.Writer, error) {
	w := &writer{set: o, path: path, name: nameOf(path, "standard output"), encoder: noEncoder{}}
	t, err := o.claim(path, w.name)
	if err == nil {
		w.regular = t.ID.Regular()
		w.out, err = o.create(t, w.name)
	}
	if err != nil {
		return nil, w.name.wrap(err)
	}
	o.writers = append(o.writers, w)
	return plainWriter{ctx, w.out, w.name}, nil
}

type plainWriter struct {
	ctx  context.Context
	out  *file.Output
	name name
}

func (w plainWriter) Write(b []byte) (int, error) {
	if err := w.out.Write(w.ctx, b); err != nil {
		return 0, w.name.wrap(err)
	}
	return len(b), nil
}

// noEncoder stands in for the encoder of a plain output, which has no format.
type noEncoder struct{}

func (noEncoder) Write(context.Context, []stream.View) error { return nil }
func (noEncoder) Finish(context.Context) error               { return nil }
