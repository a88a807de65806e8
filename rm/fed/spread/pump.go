package spread

import (
	"maps"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/plan"
)

// pump reads the section's feeds ahead of the pieces, a round at a time and within
// the window. It learns where they end, and lets go of what no piece can need.
func (h *home) pump() {
	growth, err := h.cut.Survey.Grow(slices.Collect(maps.Keys(h.tapes)))
	var found ends
	for ready, over := 0, false; !over; ready += h.grid.Bands {
		h.mu.Lock()
		stopped := h.wait(func() bool { return ready < h.top.Delivered+max(h.top.Window, 3*h.board.Nodes()) || h.retreated }) != nil || h.retreated
		delivered := h.top.Delivered
		h.mu.Unlock()
		if stopped {
			return
		}
		if err == nil {
			h.release(growth.Live(h.grid.Outer(stream.Span{Lo: delivered, Hi: stream.Open}, found.Outputs)))
			err = h.fill(growth, h.grid.Round(ready), &found)
		}
		rest := slices.Collect(maps.Values(h.grid.Outer(stream.Span{Lo: ready, Hi: stream.Open}, found.Outputs)))
		if over = err != nil || !slices.ContainsFunc(rest, func(s stream.Span) bool { return !s.Empty() }); over && err == nil {
			err = h.checkEmpty(found.Outputs)
		}
		h.do(func() {
			if h.ends = found; over && !h.retreated {
				h.endAt(ready, err)
			} else if !over {
				h.top.Ready = min(ready+h.grid.Bands, h.top.End)
			}
		})
	}
}

// release lets each tape go of all that comes before some boxes.
func (h *home) release(live map[string][]stream.Box) {
	for slot, t := range h.tapes {
		var span stream.Span
		for _, box := range live[slot] {
			if !box.Empty() {
				span = span.Hull(outer(box))
			}
		}
		if !span.Empty() {
			t.release(span.Lo)
		}
	}
}

// fill reads until some units can be computed, and notes the ends that it finds.
func (h *home) fill(growth *plan.Growth, units stream.Span, found *ends) error {
	for {
		slot, reads := growth.Lacking(h.grid.Outer(units, found.Outputs))
		for other, t := range h.tapes {
			known, ended, _, _ := t.state()
			if !ended && slices.ContainsFunc(reads[other], func(box stream.Box) bool { return !box.Empty() && outer(box).Hi > known }) {
				slot = other
			}
		}
		if slot == "" {
			return nil
		}
		t := h.tapes[slot]
		known, ended, err := t.reach(h.ctx, t.told+1)
		if err == nil {
			t.told, err = known, growth.Fed(slot, known, ended)
		}
		if err != nil {
			return err
		}
		// What lies before the first unit is read only to be dropped.
		if units.Lo == 0 {
			h.release(growth.Live(h.grid.Outer(stream.Span{Hi: stream.Open}, found.Outputs)))
		}
		if ended && t.layout.Members[0].Type.Outer().Size == stream.Open {
			found.Inputs = with(found.Inputs, slot, known)
			for _, o := range h.grid.Outputs {
				if length, final := growth.Length(o.Slot); final && length != stream.Open {
					found.Outputs = with(found.Outputs, o.Slot, length)
				}
			}
		}
	}
}

// with returns a copy of some lengths, with one more.
func with(old cut.Lengths, slot string, length int) cut.Lengths {
	lengths := cut.Lengths{slot: length}
	maps.Copy(lengths, old)
	return lengths
}

// checkEmpty refuses an output of the job that ends before what is selected of it.
func (h *home) checkEmpty(lengths cut.Lengths) error {
	for _, o := range h.grid.Outputs {
		if length, ok := lengths[o.Slot]; ok && length <= outer(o.Boxes[0]).Lo && h.cut.Tail == nil {
			return plan.EmptyOutput(o.Slot, length)
		}
	}
	return nil
}
