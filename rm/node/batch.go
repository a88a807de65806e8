package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

// A call costs about as much as copying a megabyte. So small pieces of an output
// wait a moment for others, until they make a batch.
const (
	batchBytes = 256 << 10
	batchTime  = 25 * time.Millisecond
	// mostBatched is how many outputs of a job do that. No budget counts their memory.
	mostBatched = 8
)

// A batchWriter sends several small pieces to the client in one call.
type batchWriter struct {
	clientWriter

	mu      sync.Mutex // held while it sends
	boxes   []stream.Box
	samples []byte
	timer   *time.Timer
	err     error
}

// batched returns the writer for a port. Only a job that has all of its input at
// hand can afford to wait.
func (j *Job) batched(w clientWriter) graph.Writer {
	for _, source := range j.Work.Inputs {
		if _, ok := source.(graph.Reader); !ok {
			return w
		}
	}
	if j.Request.Settings.Realtime != nil || len(j.batches) == mostBatched {
		return w
	}
	b := &batchWriter{clientWriter: w}
	j.batches = append(j.batches, b)
	return b
}

func (w *batchWriter) Write(ctx context.Context, piece []stream.View) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	size := wire.PackedSize(piece)
	if len(w.samples)+size > batchBytes {
		w.send(ctx)
	}
	switch {
	case w.err != nil:
		return w.err
	case size > batchBytes/2:
		if w.send(ctx); w.err != nil {
			return w.err
		}
		return w.clientWriter.Write(ctx, piece)
	case len(w.boxes) == 0:
		// Whoever reads another output may be waiting for this piece.
		w.timer = time.AfterFunc(batchTime, func() { _ = w.flush() }) // the error stays
	}
	for _, v := range piece {
		w.boxes = append(w.boxes, slices.Clone(v.Box))
	}
	w.samples = wire.AppendPacked(w.samples, piece)
	return nil
}

// flush sends what waits, and returns the first error that there has been.
func (w *batchWriter) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.send(w.job.ctx)
	return w.err
}

func (w *batchWriter) send(ctx context.Context) {
	if len(w.boxes) > 0 {
		w.timer.Stop()
		_, w.err = ask(ctx, w.port, wire.WriteOutput, wire.Piece{Boxes: w.boxes}, wire.Extras{Send: wire.Bytes(w.samples)})
		w.boxes, w.samples = w.boxes[:0], w.samples[:0]
	}
}
