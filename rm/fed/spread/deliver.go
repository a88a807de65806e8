package spread

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/monitor"
)

// deliver writes the results in order, until there are no more.
func (h *home) deliver() error {
	for {
		if h.hunger != nil && h.round == nil {
			select {
			case <-h.hunger:
			case <-h.ctx.Done():
			}
		}
		var e *entry
		h.mu.Lock()
		err := h.wait(func() bool {
			if e = h.nextEntry(); h.writing {
				return false
			}
			return e != nil || h.top.Delivered >= h.top.End
		})
		if err != nil || h.top.Delivered >= h.top.End {
			if err == nil {
				err = h.failure
			}
			h.mu.Unlock()
			return err
		}
		units, found := stream.Span{Lo: h.top.Delivered, Hi: min(e.Units.Hi, h.top.End)}, h.ends
		e.busy, h.writing, h.used[e.Holder] = true, true, h.used[e.Holder].Hull(units)
		h.mu.Unlock()
		if err := h.write(e, units, found); err != nil {
			return err
		}
		h.do(func() {
			e.busy = false
			h.advance(e.Holder, units.Hi)
		})
	}
}

// nextEntry returns a result that can be written now, or nil. The caller holds the lock.
func (h *home) nextEntry() *entry {
	for _, e := range h.entries {
		if e.Units.Lo <= h.top.Delivered && h.top.Delivered < e.Units.Hi && e.here && h.audit.Clear(e.Holder) && !slices.Contains(h.shun, e.Holder) {
			return e
		}
	}
	return nil
}

// advance notes that a node has supplied the units up to one. The caller holds the lock.
func (h *home) advance(id string, to int) {
	h.origin.count(id, monitor.NodeReport{Units: to - h.top.Delivered})
	h.top.Delivered, h.writing = to, false
	h.board.Drop(stream.Span{Hi: to})
}

// write gives some units of a result to the outputs, or to their round until that is whole.
func (h *home) write(e *entry, units stream.Span, found ends) (err error) {
	g := h.grid
	views := g.Views(g.Boxes(e.Units, found.Outputs), e.bytes())
	if g.Dim != "" {
		round := g.Round(units.Lo)
		boxes := g.Boxes(round, found.Outputs)
		if h.round == nil {
			if h.round, err = h.bin.Take(g.Bytes(boxes)); err != nil {
				return err
			}
		}
		whole := g.Views(boxes, h.round.Bytes)
		for slot, bands := range views {
			_ = collector(whole[slot]).Write(h.ctx, bands) // it only copies
		}
		if units.Hi < round.Hi {
			return nil
		}
		defer h.round.Free()
		h.round, views, units = nil, whole, round
	}
	// Outputs advance together, since one program may be reading them all.
	all, ctx := errgroup.WithContext(h.ctx)
	outlets := h.outlets()
	for slot, span := range g.Outer(units, found.Outputs) {
		if !span.Empty() {
			all.Go(func() error { return h.writeSpan(ctx, outlets[slot], views[slot], span) })
		}
	}
	return all.Wait()
}

// writeSpan writes some outermost positions of an output, in pieces of a handy size.
func (h *home) writeSpan(ctx context.Context, w graph.Writer, views []stream.View, span stream.Span) error {
	if v := views[0]; len(views) == 1 && h.seams == nil {
		for _, box := range chop(withOuter(v.Box, span), fragmentBytes/v.Stride[0]) {
			if err := w.Write(ctx, []stream.View{v.Sub(box)}); err != nil {
				return err
			}
		}
		return nil
	}
	each := 0
	for _, v := range views {
		each += v.Stride[len(v.Box)-1]
	}
	for _, part := range chop(stream.Box{span}, fragmentBytes/each) {
		piece := make([]stream.View, len(views))
		for i, v := range views {
			piece[i] = v.Sub(withOuter(v.Box, part[0]))
		}
		if err := w.Write(ctx, piece); err != nil {
			return err
		}
	}
	return nil
}

// outlets returns the writers of the section's outputs, which have begun already.
func (h *home) outlets() map[string]graph.Writer {
	writers := map[string]graph.Writer{}
	for i, o := range h.grid.Outputs {
		w := outlet{Writer: h.writers[o.Slot], slot: o.Slot, origin: h.origin}
		if i == 0 && h.seams == nil {
			w.wrote = h.progress
		}
		writers[o.Slot] = w
	}
	return writers
}

// An outlet is a writer that has begun, and tells how far it has come.
type outlet struct {
	graph.Writer
	slot   string
	origin *origin
	wrote  func(position int)
}

func (outlet) Begin(stream.Layout) error { return nil }

func (o outlet) Write(ctx context.Context, piece []stream.View) error {
	defer o.origin.bear(monitor.Load{Cause: monitor.Sink, Name: o.slot, Lanes: 1}, time.Now())
	err := o.Writer.Write(ctx, piece)
	if err == nil && o.wrote != nil {
		o.wrote(outer(piece[0].Box).Hi)
	}
	return err
}

func (h *home) progress(position int) {
	h.mu.Lock()
	all := h.grid.Outer(stream.Span{Hi: stream.Open}, h.ends.Outputs)[h.grid.Outputs[0].Slot]
	now := monitor.Progress{Done: position - all.Lo}
	h.frames = now.Done
	h.mu.Unlock()
	if all.Hi != stream.Open {
		now.Total = all.Len()
	}
	h.job.progress(now)
}

// written returns how many positions of the first output are delivered.
func (h *home) written() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.frames
}
