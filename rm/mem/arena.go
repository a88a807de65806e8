// Package mem owns the memory of a job's streams: the host arena, a pool for each
// device, the spill file, and the directory of which of them hold each fragment.
//
// Nothing here but a Bin and a Disk is safe for concurrent use. The engine's one scheduling goroutine
// calls it, while devices touch only the bytes that it hands out.
package mem

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/accelnode/accelnode/host/stream"
	"golang.org/x/sys/unix"
)

// An Arena is host memory outside the Go heap. A page costs nothing until it is
// first touched, so an arena can span a whole budget.
type Arena struct {
	Bytes []byte
	// File is the memfd behind a shared arena, for workers to map.
	File *os.File

	lent bool
}

// NewArena maps size bytes and the slack that kernels may read after them.
func NewArena(size int, shared bool) (*Arena, error) {
	a := &Arena{}
	if err := a.open(size+stream.Slack, shared); err != nil {
		return nil, errors.Join(fmt.Errorf("map %d bytes of stream memory: %w; set a smaller memory budget", size, err), a.Close())
	}
	return a, nil
}

func (a *Arena) open(size int, shared bool) (err error) {
	fd, flags := -1, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS
	if shared {
		if fd, err = unix.MemfdCreate("accelnode", unix.MFD_CLOEXEC); err != nil {
			return err
		}
		a.File, flags = os.NewFile(uintptr(fd), "accelnode"), unix.MAP_SHARED
		if err := unix.Ftruncate(fd, int64(size)); err != nil {
			return err
		}
	}
	if a.Bytes, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, flags|unix.MAP_NORESERVE); err != nil {
		return err
	}
	_ = unix.Madvise(a.Bytes, unix.MADV_HUGEPAGE) // only a hint, which saves faults
	return nil
}

// Lend returns the same memory, as an arena whose Close does nothing.
func (a *Arena) Lend() *Arena { return &Arena{Bytes: a.Bytes, File: a.File, lent: true} }

// Close frees the arena. Nothing may touch it afterwards.
func (a *Arena) Close() (err error) {
	if a.lent {
		return nil
	}
	if a.Bytes != nil {
		err = unix.Munmap(a.Bytes)
	}
	if a.File != nil {
		err = errors.Join(err, a.File.Close())
	}
	return err
}

// Available returns the bytes of memory that the machine, the process's cgroup
// and its limits on address space and data all allow.
func Available() int {
	available, err := memlimit.FromSystem()
	if err != nil {
		available = math.MaxInt
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, limit)
	}
	// The Go runtime has taken much of each, and will want more.
	var space, data, other uint64 // in pages
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &space, &other, &other, &other, &other, &data)
	for resource, pages := range map[int]uint64{unix.RLIMIT_AS: space, unix.RLIMIT_DATA: data} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
			available = min(available, (limit.Cur-min(pages*uint64(os.Getpagesize()), limit.Cur))/2)
		}
	}
	return int(available)
}

// Shareable returns the size of the largest shared arena, which is a file.
func Shareable() int {
	size := unix.Rlimit{Cur: math.MaxInt}
	_ = unix.Getrlimit(unix.RLIMIT_FSIZE, &size) // on failure, creating the arena says why
	return int(min(size.Cur, math.MaxInt))
}
