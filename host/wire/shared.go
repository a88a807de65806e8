package wire

import (
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/stream"
)

// sharedBytes is the size of the memory that a node shares with a local client.
// Only the pages that calls have used cost anything.
const sharedBytes = 32 << 20

// hugePage is the size and the alignment of a huge page.
const hugePage = 2 << 20

// A shared memory carries the samples of a node's calls to a local client, in
// place of the socket. It holds nothing but those samples, and the node copies
// them out before it looks at them. A nil one has no room.
type shared struct {
	mapped sync.RWMutex // held for reading while data is copied
	data   []byte
	space  []byte // the mapping, within which data is aligned

	mu    sync.Mutex
	taken []stream.Span // in order
	huge  int           // bytes from the start that are in huge pages
}

// newShared returns the memory and its descriptor, which the caller closes.
func newShared() (_ *shared, fd int, err error) {
	if fd, err = unix.MemfdCreate("accelnode-client", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING); err != nil {
		return nil, -1, err
	}
	// A client that could shrink it would make the node fault.
	if err = unix.Ftruncate(fd, sharedBytes); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	var s *shared
	if err == nil {
		s, err = mapShared(fd)
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	return s, fd, err
}

func mapShared(fd int) (*shared, error) {
	space, err := unix.Mmap(-1, 0, sharedBytes+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("map the memory that node and client share: %w", err)
	}
	s := &shared{space: space, data: space[-uintptr(unsafe.Pointer(&space[0]))%hugePage:][:sharedBytes]}
	if _, err := unix.MmapPtr(fd, 0, unsafe.Pointer(&s.data[0]), sharedBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED); err != nil {
		s.close()
		return nil, fmt.Errorf("map the memory that node and client share: %w", err)
	}
	return s, nil
}

// enlarge asks for huge pages up to an offset. Otherwise each end takes a fault
// for every 4 KiB, which in a short job costs more than the copies. The caller holds s.mu.
func (s *shared) enlarge(end int) {
	s.mapped.RLock()
	defer s.mapped.RUnlock()
	for ; s.huge < end && s.data != nil; s.huge += hugePage {
		// These are only hints. Linux collapses no span that is all hole.
		_ = unix.Madvise(s.data[s.huge:][:1], unix.MADV_POPULATE_WRITE)
		_ = unix.Madvise(s.data[s.huge:][:hugePage], unix.MADV_COLLAPSE)
	}
}

// take returns the lowest free span of a size, so that the same few pages are
// used again, or an empty span if there is none.
func (s *shared) take(size int) stream.Span {
	if s == nil || size == 0 {
		return stream.Span{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	const line = 64
	at, i := 0, 0
	for ; i < len(s.taken) && at+size > s.taken[i].Lo; i++ {
		at = stream.CeilDiv(s.taken[i].Hi, line) * line
	}
	if at+size > sharedBytes {
		return stream.Span{}
	}
	if size >= hugePage/8 {
		s.enlarge(at + size)
	}
	s.taken = slices.Insert(s.taken, i, stream.Span{Lo: at, Hi: at + size})
	return s.taken[i]
}

func (s *shared) release(span stream.Span) {
	if span.Empty() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken = slices.DeleteFunc(s.taken, func(t stream.Span) bool { return t == span })
}

// each calls visit with each run of the views and its place in the memory, unless
// the connection has ended.
func (s *shared) each(at int, views []stream.View, visit func(run, place []byte)) {
	s.mapped.RLock()
	defer s.mapped.RUnlock()
	if s.data == nil {
		return
	}
	for run := range Runs(views...) {
		visit(run, s.data[at:at+len(run)])
		at += len(run)
	}
}

func (s *shared) close() {
	if s == nil {
		return
	}
	s.mapped.Lock()
	defer s.mapped.Unlock()
	_ = unix.Munmap(s.space) // it fails only for memory that is not mapped
	s.data, s.space = nil, nil
}
