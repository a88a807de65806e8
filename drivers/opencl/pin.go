package opencl

import (
	"sync"

	"github.com/accelnode/accelnode/drivers/opencl/cl"
)

const (
	// pinChunk is the unit in which the job's memory is pinned. Pinning commits
	// pages, so it happens only where a transfer goes.
	pinChunk = 8 << 20
	// mostPinned limits the chunks, since pinned pages cannot be swapped out.
	mostPinned = 128
)

// A pinner lets DMA reach the job's own memory, which saves the copy through a
// staging area. Only some runtimes can pin memory that they did not allocate.
type pinner struct {
	pin  func(memory []byte) error // nil if the runtime cannot
	host []byte

	mu     sync.Mutex
	chunks map[int]func() error
}

// pinned pins a chunk if it can, and reports whether it is pinned.
func (p *pinner) pinned(chunk int) bool {
	p.mu.Lock()
	once := p.chunks[chunk]
	if once == nil && len(p.chunks) < mostPinned {
		memory := p.host[chunk*pinChunk:]
		once = sync.OnceValue(func() error { return p.pin(memory[:min(pinChunk, len(memory))]) })
		p.chunks[chunk] = once
	}
	p.mu.Unlock()
	return once != nil && once() == nil
}

// transferPinned moves as much of the start of one row as lies in pinned chunks,
// and returns the rest. A command never spans two chunks.
func (l *lane) transferPinned(r cl.Rect, up bool) (rest cl.Rect, err error) {
	p := &l.pinner
	for err == nil && r.Width > 0 {
		at := len(p.host) - len(r.Host)
		if !p.pinned(at / pinChunk) {
			break
		}
		piece := r
		piece.Width = min(r.Width, pinChunk-at%pinChunk)
		err = l.enqueueTransfer(piece, up)
		r.Offset, r.Host, r.Width = r.Offset+piece.Width, r.Host[piece.Width:], r.Width-piece.Width
	}
	return r, err
}
