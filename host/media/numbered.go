package media

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/still"
)

// A numbered input is a picture file for each frame. Each is open only while it
// is decoded.
type numbered struct {
	paths []string
	seen  []os.FileInfo // when the run began
	ids   map[file.ID]bool
}

// findNumbered lists the files of a path that is a pattern of pictures, and not
// the name of a file itself. For any other path it returns nil.
func findNumbered(path string) (*numbered, error) {
	p, ok := parsePattern(path)
	if _, err := os.Lstat(path); !ok || !errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	numbers, err := p.numbers()
	if err != nil {
		return nil, err
	}
	n := &numbered{ids: map[file.ID]bool{}}
	for i, number := range numbers {
		if want := numbers[0] + i; number != want {
			return nil, fmt.Errorf("%s is missing, though %s exists; number the pictures with no gaps", nameOf(p.path(want), ""), nameOf(p.path(number), ""))
		}
		info, err := os.Stat(p.path(number))
		if err != nil {
			return nil, err
		}
		target, err := file.Resolve(p.path(number))
		if err != nil || !target.ID.Regular() {
			return nil, fmt.Errorf("%s is not a regular file", nameOf(p.path(number), ""))
		}
		n.paths, n.seen, n.ids[target.ID] = append(n.paths, p.path(number)), append(n.seen, info), true
	}
	return n, nil
}

// numbers returns those of the files that exist, in order.
func (p pattern) numbers() (numbers []int, _ error) {
	dir, prefix := filepath.Split(p.before)
	entries, err := os.ReadDir(dir + ".")
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(e.Name(), prefix), p.after))
		if err == nil && n >= 0 && p.path(n) == dir+e.Name() {
			numbers = append(numbers, n)
		}
	}
	if numbers == nil {
		return nil, fmt.Errorf("no file has such a name, as %s would", nameOf(p.path(1), ""))
	}
	slices.Sort(numbers)
	return numbers, nil
}

func (n *numbered) open(ctx context.Context) (*still.Reader, error) {
	return still.OpenSequence(ctx, len(n.paths), func(ctx context.Context, t int, use func(*file.Disk) error) error {
		in, err := file.Open(ctx, n.paths[t])
		if err == nil {
			if err = file.ErrChanged; in.Disk != nil {
				err = use(in.Disk)
			}
			err = errors.Join(err, in.Close())
		}
		return nameOf(n.paths[t], "").wrap(err)
	})
}

// Check reports a file that was written to, replaced or removed.
func (n *numbered) Check() error {
	for t, was := range n.seen {
		now, err := os.Stat(n.paths[t])
		if err != nil || !os.SameFile(was, now) || now.Size() != was.Size() || !now.ModTime().Equal(was.ModTime()) {
			return nameOf(n.paths[t], "").wrap(file.ErrChanged)
		}
	}
	return nil
}

// Is reports whether one of the pictures is the given file.
func (n *numbered) Is(id file.ID) bool { return n.ids[id] }

// Close has nothing to release.
func (*numbered) Close() error { return nil }
