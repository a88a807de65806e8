// Package packtest writes kernel packs for tests.
package packtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/task"
)

// Files are the contents of a pack, by name.
type Files map[string]string

// Write puts the files in a new folder named mine, and returns its path.
func (f Files) Write(tb testing.TB) string {
	tb.Helper()
	dir := filepath.Join(tb.TempDir(), "mine")
	if err := os.Mkdir(dir, 0o755); err != nil {
		tb.Fatal(err)
	}
	for name, text := range f {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

// Load adds a pack to tasks, and ends the test if it cannot.
func Load(tb testing.TB, dir string, tasks task.Registry) *pack.Pack {
	tb.Helper()
	p, err := pack.Load(dir, tasks)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}
