package node

import (
	"fmt"
	"sync"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// part returns a span of samples, or nothing unless they have all of it.
func part(samples []byte, s stream.Span) []byte {
	if s.Lo < 0 || s.Lo >= s.Hi || s.Hi > len(samples) {
		return nil
	}
	return samples[s.Lo:s.Hi]
}

// holdAll checks a caller's samples, which are all of a layout, and returns them as streams.
func holdAll(name string, layout stream.Layout, samples []byte) (*media.Memory, error) {
	if err := wire.CheckLayout(layout); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var boxes []stream.Box
	for _, m := range layout.Members {
		boxes = append(boxes, m.Type.Box())
	}
	views, err := wire.Unpack(samples, layout.Members, boxes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	m := media.NewMemory(layout)
	for i, v := range views {
		if err := checkRange(name, layout.Members[i].Type.Elem, v); err != nil {
			return nil, err
		}
		stream.Copy(m.View(i), v)
	}
	return m, nil
}

// results are the small outputs that go with a job's reply. That saves two calls for each.
type results struct {
	mu      sync.Mutex
	used    int
	writers []*laterWriter
}

// A laterWriter writes to memory if its output proves small, and otherwise to the client.
type laterWriter struct {
	graph.Writer
	of   *results
	head wire.Piece
}

func (r *results) writer(slot string, client graph.Writer) graph.Writer {
	w := &laterWriter{client, r, wire.Piece{Slot: slot}}
	r.writers = append(r.writers, w)
	return w
}

func (w *laterWriter) Begin(l stream.Layout) error {
	w.of.mu.Lock()
	if room := wire.MaxWhole - w.of.used; wire.Claim(&room, l) {
		w.of.used, w.Writer, w.head.Layout = wire.MaxWhole-room, &media.Memory{}, l
	}
	w.of.mu.Unlock()
	return w.Writer.Begin(l)
}

// take returns and forgets what was kept, once the job has stopped writing.
func (r *results) take() (all []wire.Result) {
	for _, w := range r.writers {
		if m, kept := w.Writer.(*media.Memory); kept {
			views := m.Views()
			w.head.Boxes = wire.Boxes(views)
			all = append(all, wire.Result{Piece: w.head, Samples: wire.AppendPacked(nil, views)})
		}
	}
	r.writers = nil
	return all
}
