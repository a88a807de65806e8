package spread

import (
	"fmt"

	"github.com/accelnode/accelnode/rm/monitor"
)

// show tells the job's view, whenever that asks and until the result is called, why
// no more pieces are dealt.
func (h *home) show() (stop func()) {
	if h.job.View == nil {
		return func() {}
	}
	end := h.job.View.Begin(func(answer func(monitor.Graph)) {
		h.users.start(func() { answer(monitor.Graph{BackOff: h.backOff()}) })
	})
	return func() { end(monitor.Graph{}) }
}

func (h *home) backOff() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.board.Held || len(h.entries) == 0 {
		return nil
	}
	awaited := "an earlier one"
	if h.writing || h.nextEntry() != nil {
		awaited = "the outputs to take them"
	}
	return []string{fmt.Sprintf("the rack's window is full, and %d finished pieces wait for %s", len(h.entries), awaited)}
}
