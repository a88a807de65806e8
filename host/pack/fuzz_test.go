package pack_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/kernels"
)

// A manifest is refused with its name, or gives tasks whose examples can be prepared without a panic.
func FuzzManifest(f *testing.F) {
	f.Add(manifest)
	f.Add(`[[task]]
name = "half"
opencl = ["k.c"]
scratch = "a.width * 2"
require = ["a.rank > 1"]
reference = "expected"
tuning = { group = [64, 4], per_item = [4, 1], defines = ["ROWS=2"] }
input = { name = "a", type = ["f32", "u16(10-bit)"], rank = 2, edge = "constant", fill = 1, axes = [{ block = 2, per = 1, order = 0 }, { whole = true }] }
output = { name = "out", type = "f32", size = ["(a.size[0] + 1) // 2", 1], block = 1 }
param = [{ name = "mode", default = "x", choices = ["x", "y"] }, { name = "n", default = 2, min = 1, max = 9 }]
example = [{ inputs = "a.npy", expected = "b.npy" }, { inputs = "f32[x=8@2 y=4]", args = { n = 3 } }]
`)
	dir := packtest.Files{"k.c": "", "a.npy": packtest.Floats("(1, 2)", 1, 2), "b.npy": packtest.Floats("(1, 1)", 1)}.Write(f)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(dir, pack.Manifest), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		tasks := kernels.Registry()
		p, err := pack.Load(dir, tasks)
		if err != nil {
			if !strings.Contains(err.Error(), pack.Manifest) || len(tasks) != len(kernels.Registry()) {
				t.Errorf("%q names no file, or left tasks behind", err)
			}
			return
		}
		for _, e := range p.Examples {
			for _, v := range e.Call.Task.Variants {
				if k, err := v.Prepare(e.Call); v.Pack == p.Hash && err == nil && (k.Program == nil || k.Scratch < 0) {
					t.Errorf("%s is prepared as %+v", v.Name, k)
				}
			}
		}
	})
}
