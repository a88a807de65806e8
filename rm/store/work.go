package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// A submitted job saves the first piece of each output, and then pauses for a
// tenth of the time that it has run, within these bounds.
const (
	leastPause = 20 * time.Millisecond
	mostPause  = 2 * time.Second
)

// A Recipe says how the outputs of a job follow from stored objects.
type Recipe struct {
	// Program is what the caller needs to build the job's graph again. Without
	// one, as when some inputs are not stored, the outputs have no recipe.
	Program json.RawMessage  `json:"program,omitempty"`
	Inputs  map[string]Input `json:"inputs,omitempty"` // by slot
	Select  graph.Selection  `json:"select,omitempty"`
}

// An Input is an object, and the options of media with which it is read.
type Input struct {
	ID      ID     `json:"id"`
	Raw     string `json:"raw,omitempty"`
	Salvage bool   `json:"salvage,omitempty"`
}

// inputs are the held inputs of a job.
type inputs struct {
	specs   map[string]Input
	readers map[string]*Reader
	opened  []*media.Input
}

func (s *Store) holdInputs(specs map[string]Input) (*inputs, error) {
	in := &inputs{specs: specs, readers: map[string]*Reader{}}
	for slot, spec := range specs {
		r, err := s.peek(spec.ID)
		if err != nil {
			in.close()
			return nil, fmt.Errorf("input %q: %w", slot, err)
		}
		in.readers[slot] = r
	}
	return in, nil
}

func (in *inputs) open(ctx context.Context, reserve func(bytes int) error) (map[string]graph.Source, error) {
	sources := map[string]graph.Source{}
	for slot, r := range in.readers {
		r.store.touch(r.entry)
		opened, err := r.Input(ctx, in.specs[slot].Raw, in.specs[slot].Salvage, reserve)
		if err != nil {
			return nil, err
		}
		sources[slot], in.opened = opened.Source(), append(in.opened, opened)
	}
	return sources, nil
}

func (in *inputs) close() {
	for _, opened := range in.opened {
		_ = opened.Close() // it was only read
	}
	for _, r := range in.readers {
		r.Close()
	}
}

// A Work is the store's part in one job: it holds the stored inputs and drafts
// the stored outputs. One goroutine calls its methods, and Close last.
type Work struct {
	// Job is set once the work is submitted.
	Job Job
	// Cancelled, if it is set before Abandon, ends the job whichever node runs it.
	Cancelled bool

	store   *Store
	in      *inputs
	outputs map[string]*output // by slot
	ended   bool
}

// Prepare starts a job whose outputs get the given names, by slot.
func (s *Store) Prepare(r Recipe, names map[string]Name) (_ *Work, err error) {
	if len(names) > 0 {
		s.sync()
	}
	w := &Work{Job: Job{Recipe: r}, store: s, outputs: map[string]*output{}}
	if w.in, err = s.holdInputs(r.Inputs); err != nil {
		return nil, err
	}
	for slot, name := range names {
		var d *draft
		if err = w.checkFree(name); err == nil {
			d, err = s.newDraft(Object{Owner: name.Owner, RecipeSize: int64(len(r.Program))}, name.Name, 0)
		}
		if err != nil {
			w.Close()
			return nil, err
		}
		w.outputs[slot] = &output{draft: d}
	}
	return w, nil
}

// checkFree refuses a name that an input or another output has.
func (w *Work) checkFree(name Name) error {
	for _, r := range w.in.readers {
		if name == (Name{r.Owner, r.Name}) {
			return wire.Errorf(wire.ErrUsage, "store:%s is both an input and an output; choose another name", name.Name)
		}
	}
	for _, out := range w.outputs {
		if name == (Name{out.object.Owner, out.name}) {
			return wire.Errorf(wire.ErrUsage, "store:%s is named twice as an output; give each its own name", name.Name)
		}
	}
	return nil
}

// A Binding is the stored slots of a job, and what is left of its selection.
type Binding struct {
	Inputs  map[string]graph.Source
	Outputs map[string]graph.Writer
	Select  graph.Selection
	// Skipped is how many frames are left out, because an earlier run saved them.
	Skipped int
}

// Bind opens the inputs and outputs, once. reserve is as for media.OpenBytes.
func (w *Work) Bind(ctx context.Context, reserve func(bytes int) error) (b Binding, err error) {
	if _, err := w.confirm(); err != nil {
		return b, err
	}
	b.Outputs = map[string]graph.Writer{}
	for slot, out := range w.outputs {
		if out.file == nil {
			if err := out.open(ctx); err != nil {
				return b, err
			}
		}
		if b.Outputs[slot] = out; w.Job.ID != "" {
			out.started = time.Now()
			out.due = out.started
		}
	}
	b.Select, b.Skipped = w.rest()
	b.Inputs, err = w.in.open(ctx, reserve)
	return b, err
}

// rest returns the selection from the last frame on that every output has begun.
// If the outputs do not run along one dimension, it is the whole selection, and
// what is stored is computed but not written again.
func (w *Work) rest() (_ graph.Selection, skipped int) {
	var along stream.Dim
	origin, skipped := 0, stream.Open
	for _, out := range w.outputs {
		if out.size() == 0 {
			return w.Job.Select, 0
		}
		layout := *out.object.Layout
		dim := outer(layout)
		if along.Name != "" && (dim.Name != along.Name || dim.Scale != along.Scale) {
			return w.Job.Select, 0
		}
		along, origin = dim, out.object.Origin
		skipped = min(skipped, int((out.size()-1)/int64(media.FrameSize(layout))))
	}
	if len(w.outputs) == 0 {
		return w.Job.Select, 0
	}
	return narrow(w.Job.Select, along, stream.Span{Lo: origin + skipped, Hi: stream.Open}), skipped
}

func outer(l stream.Layout) stream.Dim { return l.Members[0].Type.Outer() }

// narrow returns the part of a selection that lies in some samples of a dimension.
func narrow(s graph.Selection, dim stream.Dim, samples stream.Span) graph.Selection {
	span := stream.Span{Lo: samples.Lo * dim.Scale, Hi: stream.Open}
	if samples.Hi != stream.Open {
		span.Hi = samples.Hi * dim.Scale
	}
	if old, ok := s[dim.Name]; ok {
		span = span.Intersect(old)
	}
	narrowed := graph.Selection{}
	maps.Copy(narrowed, s)
	narrowed[dim.Name] = span
	return narrowed
}

// Notes follows a run, and says what salvaging dropped from the inputs.
func (w *Work) Notes() (notes []string) {
	for _, in := range w.in.opened {
		notes = append(notes, in.Notes()...)
	}
	return notes
}

// Commit follows a run that succeeded. It gives all the outputs their names or
// none, and with them records the status of a submitted job.
func (w *Work) Commit(status json.RawMessage) error {
	for _, in := range w.in.opened {
		if err := in.Check(); err != nil {
			return err
		}
	}
	var drafts []*draft
	for _, out := range w.outputs {
		drafts = append(drafts, out.draft)
	}
	if drafts == nil {
		return nil
	}
	err := w.store.commit(drafts, func(tx indexTx) (err error) {
		for slot, out := range w.outputs {
			if w.Job.Program != nil {
				err = cmp.Or(err, tx.put(recipesBucket, string(out.object.ID), origin{w.Job.Recipe, slot}))
			}
		}
		return err
	}, w.Job.end(status, doneTerm))
	w.ended = err == nil
	return err
}

// Close lets go of the inputs, and drops outputs that are not committed. For a
// submitted job that has not ended, both are kept for the store's next opening.
func (w *Work) Close() {
	if w.Job.ID != "" && !w.ended {
		w.suspend()
	}
	w.in.close()
	for _, out := range w.outputs {
		out.close()
	}
}

// An output is a draft that a job writes.
type output struct {
	*draft
	placed       bool      // this run has written to it
	failed       bool      // so what it holds is unknown
	started, due time.Time // of this run, and of its next checkpoint, if it is submitted
}

// Begin implements graph.Writer.
func (o *output) Begin(l stream.Layout) error {
	if o.size() == 0 {
		o.object.Layout = &l
	} else if media.FrameSize(l) != media.FrameSize(*o.object.Layout) {
		return o.explain(errors.New("the job no longer gives frames of the size that it has stored"))
	}
	frames := outer(l).Size
	if o.size() > 0 || frames == stream.Open {
		return nil
	}
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	return o.explain(o.store.allow(o.object.Owner, int64(frames)*int64(media.FrameSize(l))))
}

// Write implements graph.Writer.
func (o *output) Write(_ context.Context, piece []stream.View) error {
	if box := piece[0].Box; !o.placed {
		frame := box[len(box)-1].Lo
		if o.placed = true; o.size() == 0 {
			o.object.Origin = frame
		}
		o.seek(int64(frame-o.object.Origin) * int64(media.FrameSize(*o.object.Layout)))
	}
	err := media.WriteFrames(&o.cutter, piece)
	if now := time.Now(); err == nil && !o.due.IsZero() && now.After(o.due) {
		err = o.checkpoint()
		o.due = time.Now().Add(min(max(now.Sub(o.started)/10, leastPause), mostPause))
	}
	o.failed = err != nil
	return err
}
