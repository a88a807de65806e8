package mem

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/stream"
)

// segmentBytes is the least that a Bin takes from the disk at a time.
const segmentBytes = 64 << 20

// A Bin gives out blocks for one job: from memory while its room lasts, and then
// from unlinked private files. It is safe for concurrent use until Close.
type Bin struct {
	dir   string
	meter Meter

	mu       sync.Mutex
	segments []*segment // the first is memory
	spilled  int
}

type segment struct {
	pool
	bytes []byte
	file  bool
}

// A Block holds whatever the job's earlier blocks left there.
type Block struct {
	Bytes []byte

	bin          *Bin
	segment      *segment
	offset, size int
}

// NewBin returns a bin with some bytes of room, a folder as for SpillDir, and
// a meter, which may be nil.
func NewBin(room int, dir string, meter Meter) (*Bin, error) {
	arena, err := NewArena(room, false)
	if err != nil {
		return nil, err
	}
	return &Bin{dir: dir, meter: meter, segments: []*segment{{pool: newPool(room), bytes: arena.Bytes}}}, nil
}

// Take returns a block, which the caller may free.
func (b *Bin) Take(bytes int) (*Block, error) {
	const align = 64
	size := stream.CeilDiv(max(bytes, 1), align) * align
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := 0; ; i++ {
		if i == len(b.segments) {
			if err := b.grow(max(size, segmentBytes)); err != nil {
				return nil, fmt.Errorf("spill to disk: %w; set a larger memory budget or another scratch directory", err)
			}
		}
		s := b.segments[i]
		if offset, ok := s.alloc(size); ok {
			if s.file {
				b.spilled += bytes
			}
			return &Block{s.bytes[offset : offset+bytes : offset+size], b, s, offset, size}, nil
		}
	}
}

func (b *Bin) grow(size int) (err error) {
	if err := charge(b.meter, size); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = charge(b.meter, -size)
		}
	}()
	f, err := os.CreateTemp(SpillDir(b.dir), "accelnode-spill-")
	if err != nil {
		return err
	}
	defer f.Close()
	// A full disk must be an error now, not a fault at the first touch.
	if err := errors.Join(os.Remove(f.Name()), unix.Fallocate(int(f.Fd()), 0, 0, int64(size))); err != nil {
		return err
	}
	bytes, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		b.segments = append(b.segments, &segment{newPool(size), bytes, true})
	}
	return err
}

// Rest lets Linux have the pages of a spilled block back. It keeps its contents.
func (k *Block) Rest() {
	if page := os.Getpagesize(); k.segment.file {
		_ = unix.Madvise(k.segment.bytes[k.offset/page*page:k.offset+k.size], unix.MADV_DONTNEED) // only a hint
	}
}

// Free gives the block back. It does nothing to nil.
func (k *Block) Free() {
	if k == nil {
		return
	}
	k.Rest()
	b, s := k.bin, k.segment
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.release(k.offset, k.size); s.file && s.used == 0 && s != b.segments[len(b.segments)-1] {
		b.segments = slices.DeleteFunc(b.segments, func(other *segment) bool { return other == s })
		_ = b.unmap(s) // it was mapped here
	}
}

func (b *Bin) unmap(s *segment) error {
	if s.file {
		_ = charge(b.meter, -len(s.bytes))
	}
	return unix.Munmap(s.bytes)
}

// Usage returns the most memory that blocks have held, and the bytes that went to files.
func (b *Bin) Usage() (peak, spilled int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.segments[0].peak, b.spilled
}

// Close frees every block. Nothing may touch them afterwards.
func (b *Bin) Close() (err error) {
	for _, s := range b.segments {
		err = errors.Join(err, b.unmap(s))
	}
	return err
}
