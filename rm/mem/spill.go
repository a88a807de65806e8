package mem

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
)

// diskDir is the temporary directory that is on a disk, where /tmp often is not.
const diskDir = "/var/tmp"

// SpillDir returns where spills go, given the folder that the user chose, if any.
func SpillDir(chosen string) string { return cmp.Or(chosen, os.Getenv("TMPDIR"), diskDir) }

// A spill is an unlinked private file, made on first use.
type spill struct {
	dir     string
	meter   Meter
	size    int // of the file
	file    *os.File
	space   pool
	written int
}

// Spill copies a fragment from host memory to the spill file, unless it is there.
func (s *Store[T]) Spill(f *Fragment) error {
	if f.spilled {
		return nil
	}
	offset, err := s.spill.write(s.hostBytes(f))
	if err != nil {
		return fmt.Errorf("spill to disk: %w; set a larger memory budget or another scratch directory", err)
	}
	f.spill, f.spilled = offset, true
	return nil
}

// Unspill fills a fragment's room in host memory from the spill file.
func (s *Store[T]) Unspill(f *Fragment) error {
	if _, err := s.spill.file.ReadAt(s.hostBytes(f), int64(f.spill)); err != nil {
		return fmt.Errorf("read back spilled data: %w", err)
	}
	return nil
}

// Spills returns the bytes that were written to the spill file.
func (s *Store[T]) Spills() int { return s.spill.written }

// Close removes the spill file.
func (s *Store[T]) Close() error {
	if s.spill.file == nil {
		return nil
	}
	return errors.Join(s.spill.file.Close(), charge(s.spill.meter, -s.spill.size))
}

func (s *Store[T]) hostBytes(f *Fragment) []byte { return s.arena.Bytes[f.Offset(Host):][:f.Size] }

func (s *spill) write(data []byte) (offset int, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(SpillDir(s.dir), "accelnode-spill-"); err != nil {
			return 0, err
		}
		s.space = newPool(math.MaxInt)
		if err := os.Remove(s.file.Name()); err != nil {
			return 0, err
		}
	}
	offset, _ = s.space.alloc(len(data))
	if end := offset + len(data); end > s.size {
		if err := charge(s.meter, end-s.size); err != nil {
			return 0, err
		}
		s.size = end
	}
	s.written += len(data)
	_, err = s.file.WriteAt(data, int64(offset))
	return offset, err
}
