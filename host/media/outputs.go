package media

import (
	"context"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/usage"
)

// Outputs is the set of a run's outputs, which appear together or not at all.
type Outputs struct {
	opts      Options
	inputs    []*Input
	writers   []*writer
	files     []namedFile
	published bool

	mu      sync.Mutex // sequences claim names during a run
	claimed map[file.ID]name
}

type namedFile struct {
	*file.Output
	name name
}

// NewOutputs returns an empty set for a run that reads the given inputs.
func NewOutputs(opts Options, inputs ...*Input) *Outputs {
	return &Outputs{opts: opts, inputs: inputs, claimed: map[file.ID]name{}}
}

// Create adds an output at a path, or on standard output for "-". It changes no
// file and does not block. The writer's Begin refuses a layout that the format
// cannot hold.
func (o *Outputs) Create(path string) (graph.Writer, error) {
	w := &writer{set: o, path: path, name: nameOf(path, "standard output")}
	if err := w.open(); err != nil {
		return nil, w.name.wrap(err)
	}
	o.writers = append(o.writers, w)
	return w, nil
}

// claim resolves a path, and refuses one that is in use.
func (o *Outputs) claim(path string, n name) (file.Target, error) {
	t, err := file.Resolve(path)
	if err != nil || t.ID.Null() {
		return t, err
	}
	for _, in := range o.inputs {
		if in.files.Is(t.ID) && !t.ID.Duplex() {
			return t, usage.Errorf("this output is the same file as the input %s; choose another name", in.name)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if other, ok := o.claimed[t.ID]; ok {
		return t, usage.Errorf("this output is the same file as the output %s; choose another name", other)
	}
	o.claimed[t.ID] = n
	return t, nil
}

func (o *Outputs) create(t file.Target, n name) (*file.Output, error) {
	out, err := t.Create()
	if err == nil {
		o.files = append(o.files, namedFile{out, n})
	}
	return out, err
}

// Commit follows a run that succeeded. It checks the inputs, finishes every
// output, and only then gives the files their names. If a pipe closes this
// late, the files are still kept, and the error satisfies ClosedPipe.
func (o *Outputs) Commit(ctx context.Context) error {
	defer o.Abort()
	for _, in := range o.inputs {
		if err := in.Check(); err != nil {
			return err
		}
	}
	var closed error
	for _, w := range o.writers {
		if err := w.name.wrap(w.finish(ctx)); ClosedPipe(err) {
			closed = err
		} else if err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, step := range []func(*file.Output) error{(*file.Output).Stage, (*file.Output).Publish} {
		for _, f := range o.files {
			if err := step(f.Output); err != nil {
				return f.name.wrap(err)
			}
		}
	}
	o.published = true
	return closed
}

// Abort drops every output that is not committed, and leaves earlier files of
// the same names as they were. It may follow Commit.
func (o *Outputs) Abort() {
	for _, w := range o.writers {
		if c, ok := w.encoder.(closer); ok {
			c.Close()
		}
	}
	for _, f := range o.files {
		f.Discard()
	}
}

// Unfinished reports whether the set has a regular file that is not committed.
// A closed pipe is a failure only then.
func (o *Outputs) Unfinished() bool {
	return !o.published && slices.ContainsFunc(o.writers, func(w *writer) bool { return w.regular })
}
