// Package packtest writes kernel packs for tests.
package packtest

import (
	"encoding/binary"
	"errors"
	"math"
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
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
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

// Floats returns an npy file of a shape such as (3, 2).
func Floats(shape string, values ...float32) string {
	header := "{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}\n"
	file := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...)
	for _, v := range values {
		file = binary.LittleEndian.AppendUint32(file, math.Float32bits(v))
	}
	return string(file)
}
