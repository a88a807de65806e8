package media

import (
	"context"
	"errors"
	"io"
	"os"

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

// A Plain is an input whose bytes are read as they are, once and in order. If
// the file changes meanwhile, reading ends with an error instead of io.EOF.
type Plain struct {
	ctx  context.Context
	in   *file.Input
	name name
	disk *os.File // for a regular file
}

// OpenPlain opens a path, or standard input for "-". ctx bounds its reads.
func OpenPlain(ctx context.Context, path string) (*Plain, error) {
	p := &Plain{ctx: ctx, name: nameOf(path, "standard input")}
	var err error
	if p.in, err = file.Open(ctx, path); err != nil {
		return nil, p.name.wrap(err)
	}
	if p.in.Disk != nil {
		// It is read to its end, since the files of /proc do not know their sizes.
		if p.disk, err = p.in.Share(); err != nil {
			return nil, errors.Join(p.name.wrap(err), p.in.Close())
		}
	}
	return p, nil
}

// Size returns the bytes of a regular file, or else 0.
func (p *Plain) Size() int64 {
	if p.in.Disk == nil {
		return 0
	}
	return int64(p.in.Disk.Size)
}

func (p *Plain) Read(b []byte) (n int, err error) {
	if p.in.Pipe == nil {
		n, err = p.disk.Read(b)
	} else if n, err = p.in.Pipe.Read(p.ctx, [][]byte{b}); err == nil && n < len(b) {
		err = io.EOF
	}
	if errors.Is(err, io.EOF) {
		if err = p.in.Check(); err == nil {
			return n, io.EOF
		}
	}
	return n, p.name.wrap(err)
}

// Close releases the file.
func (p *Plain) Close() error {
	_ = p.disk.Close() // it is a second descriptor, if there is one
	return p.name.wrap(p.in.Close())
}
