package place

import (
	"os"
	"path/filepath"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
)

// SetPassed records in dir whether a pack's variant is right on a device. Until
// it is, every result of a pack's variant of a built-in task is checked.
func SetPassed(dir string, info drivers.Info, t *task.Task, v task.Variant, passed bool) error {
	path := passPath(dir, info, t, v)
	if !passed {
		return os.RemoveAll(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}

func (r *Record) passed(info drivers.Info, t *task.Task, v task.Variant) bool {
	_, err := os.Stat(passPath(r.dir, info, t, v))
	return r.dir != "" && err == nil
}

// passPath names the empty file that stands for a pass.
func passPath(dir string, info drivers.Info, t *task.Task, v task.Variant) string {
	return filepath.Join(dir, "passed", keyOf(info, t.Hash()+" "+v.Name+" "+v.Pack))
}
