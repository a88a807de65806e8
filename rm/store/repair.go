package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
)

// A Remake runs a recipe's program on the given inputs, and writes the selected
// part of one output. It is called from within the reads of other jobs, so it
// must not wait for those to end.
type Remake func(ctx context.Context, r Recipe, inputs map[string]graph.Source, slot string, w graph.Writer) error

// An origin is the recipe of one object.
type origin struct {
	Recipe
	Slot string `json:"slot"`
}

// mend fills data with a fragment that could not be loaded, by repairing it.
func (r *Reader) mend(ctx context.Context, i int64, data []byte) error {
	if err := lock(ctx, r.entry.mending); err != nil {
		return err
	}
	defer func() { <-r.entry.mending }()
	damage := r.load(i, data)
	if errors.Is(damage, errAway) {
		return r.borrow(ctx, i, data)
	} else if damage == nil || r.restoreFromCopy(ctx, i, data) { // another reader may have repaired it
		return nil
	}
	err := r.recompute(ctx, i)
	if err == nil {
		err = r.load(i, data)
	}
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("fragment %d (%s) is %w: %w, and %w", i, r.describe(i), ErrDamaged, damage, err)
}

// describe says where a fragment lies.
func (r *Reader) describe(i int64) string {
	text := fmt.Sprintf("bytes %d:%d", i*FragmentSize, i*FragmentSize+int64(r.length(i)))
	if r.Layout != nil {
		frames := r.frames(i, i+1)
		text += fmt.Sprintf(", in frames %d:%d", frames.Lo, frames.Hi)
	}
	return text
}

// frames returns the frames that some fragments touch.
func (r *Reader) frames(first, end int64) stream.Span {
	bytes := stream.Span{Lo: int(first * FragmentSize), Hi: int(min(end*FragmentSize, r.Size))}
	return bytes.Blocks(media.FrameSize(*r.Layout))
}

// recompute repairs a fragment, and the damaged ones that directly follow it, in one run.
func (r *Reader) recompute(ctx context.Context, first int64) error {
	s := r.store
	if r.RecipeSize == 0 || s.config.Remake == nil {
		return errors.New("it has no recipe to compute it from; store it again")
	}
	end := first + 1
	for buf := make([]byte, FragmentSize); end < r.fragments() && ctx.Err() == nil && r.load(end, buf[:r.length(end)]) != nil; {
		end++
	}
	if err := r.remake(ctx, first, end); err != nil {
		return fmt.Errorf("computing it again failed: %w", err)
	}
	s.config.Log.Warn("computed damaged fragments again", "owner", r.Owner, "name", r.Name, "first", first, "count", end-first)
	r.repaired.Add(end - first)
	return nil
}

func (r *Reader) remake(ctx context.Context, first, end int64) error {
	s := r.store
	var o origin
	if err := s.index.view(func(tx indexTx) error { return tx.get(recipesBucket, string(r.ID), &o) }); err != nil {
		return err
	}
	in, err := s.holdInputs(o.Inputs)
	if err != nil {
		return err
	}
	defer in.close()
	sources, err := in.open(ctx, func(int) error { return nil }) // the job itself has paid for its pictures
	if err != nil {
		return err
	}
	c := &cutter{next: first, emit: func(i int64, data []byte) error {
		if i >= end {
			return nil
		}
		return r.restore(i, data)
	}}
	frames := r.frames(first, end)
	c.seek(int64(frames.Lo * media.FrameSize(*r.Layout)))
	o.Select = narrow(o.Select, outer(*r.Layout), stream.Span{Lo: r.Origin + frames.Lo, Hi: r.Origin + frames.Hi})
	if err := s.config.Remake(ctx, o.Recipe, sources, o.Slot, frameWriter{c}); err != nil {
		return err
	}
	return c.flush()
}

// A frameWriter turns the output of a job into an object's bytes.
type frameWriter struct{ bytes io.Writer }

func (frameWriter) Begin(stream.Layout) error { return nil }

func (w frameWriter) Write(_ context.Context, piece []stream.View) error {
	return media.WriteFrames(w.bytes, piece)
}

// restore writes a fragment in place of a damaged one, if it has the right
// checksum. The caller holds entry.mending.
func (r *Reader) restore(i int64, data []byte) error {
	s, e := r.store, r.entry
	e.place.RLock()
	defer e.place.RUnlock()
	f, err := s.index.fragment(r.ID, i)
	if err != nil {
		return err
	}
	if xxh3.Hash(data) != f.sum {
		return errors.New("the result differs from what was stored")
	}
	if err := makeFolder(s.folder(e.Cold)); err != nil {
		return err
	}
	file, err := os.OpenFile(s.path(r.ID, e.Cold), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if e.Cold {
		return r.restoreCold(file, i, f, data)
	}
	// It needs no sync: if it is lost, it is damaged again, and repaired again.
	_, err = file.WriteAt(data, i*FragmentSize)
	return explainFull(err)
}

// restoreCold writes a fragment where it lay, or at the end if another version of
// the compressor made it another size.
func (r *Reader) restoreCold(file *os.File, i int64, f fragment, data []byte) error {
	s, packed := r.store, encoder().EncodeAll(data, nil)
	if int64(len(packed)) != f.length {
		s.mu.Lock()
		defer s.mu.Unlock()
		f.offset, f.length = r.entry.ColdSize, int64(len(packed))
		if err := s.change(r.entry, func(o *Object) { o.ColdSize = f.offset + f.length }); err != nil {
			return err
		}
		if err := s.index.update(func(tx indexTx) error { return tx.putFragments(r.ID, i, []fragment{f}) }); err != nil {
			return err
		}
	}
	_, err := file.WriteAt(packed, f.offset)
	return err
}
