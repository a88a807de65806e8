package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// makeFolder makes a private folder and its parents, durably.
func makeFolder(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		if err = makeFolder(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(dir))
}

func syncFolder(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// syncNew makes a file and its name durable.
func syncNew(f *os.File) error {
	if err := f.Sync(); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(f.Name()))
}

// explainFull gives the error of a full disk its remedy.
func explainFull(err error) error {
	for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		if errors.Is(err, full) {
			return fmt.Errorf("%w: %w; free some with accelnode store rm or gc", ErrFull, full)
		}
	}
	return err
}

// A cutter cuts a sequence of bytes into fragments.
type cutter struct {
	next int64  // the number of the fragment that tail begins
	tail []byte // less than a fragment
	skip int64  // bytes to pass over first
	emit func(i int64, data []byte) error
}

func (c *cutter) size() int64 { return c.next*FragmentSize + int64(len(c.tail)) }

// seek says where in the sequence the next write lies, which is not past size.
// Bytes that the cutter has had already are passed over.
func (c *cutter) seek(offset int64) { c.skip = c.size() - offset }

func (c *cutter) Write(p []byte) (int, error) {
	skipped := min(c.skip, int64(len(p)))
	c.skip -= skipped
	for rest := p[skipped:]; len(rest) > 0; {
		n := min(len(rest), FragmentSize-len(c.tail))
		whole := rest[:n]
		if rest = rest[n:]; n < FragmentSize {
			c.tail = append(c.tail, whole...)
			if whole = c.tail; len(whole) < FragmentSize {
				break
			}
		}
		if err := c.emit(c.next, whole); err != nil {
			return 0, err
		}
		c.next, c.tail = c.next+1, c.tail[:0]
	}
	return len(p), nil
}

// flush emits the start of a fragment that is not full. More may follow.
func (c *cutter) flush() error {
	if len(c.tail) == 0 {
		return nil
	}
	return c.emit(c.next, c.tail)
}
