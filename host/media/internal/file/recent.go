package file

import (
	"context"
	"slices"
	"sync"
)

// maxRecent is the most bytes that a Recent holds.
const maxRecent = 2 << 20

// Recent is the stretch of a file that was read last. It suits several batches that
// each want many small parts of the same stretch. It is safe for concurrent use.
type Recent struct {
	mu    sync.Mutex
	start int
	data  []byte
}

// Batch is like Disk.Batch, for reads that all lie from start up to end.
func (r *Recent) Batch(ctx context.Context, d *Disk, start, end int) *Batch {
	b := d.Batch(ctx)
	if end-start > maxRecent {
		return b
	}
	r.mu.Lock()
	if start < r.start || end > r.start+len(r.data) {
		r.start, r.data = start, slices.Grow(r.data[:0], end-start)[:end-start]
		if b.err = d.ReadAt(r.data, start); b.err != nil {
			r.data = nil
			r.mu.Unlock()
			return b
		}
	}
	b.recent = r
	return b
}
