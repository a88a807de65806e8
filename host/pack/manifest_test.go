package pack_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels"
)

// manifest is sound. The tests of mistakes refer to its line numbers.
const manifest = `[[task]]
name = "mine"
c = "k.c"
reference = "c"

[[task.input]]
name = "a"
type = "u8"
axes = [
    { margin = "r" },
    { margin = 1 },
]

[[task.output]]
name = "out"
like = "a"

[[task.param]]
name = "r"
default = 1

[[task.example]]
inputs = ["u8[64, 48]"]
args = { r = 2 }

[[variant]]
task = "add"
opencl = "k.c"
when = "a.depth == 8"
`

func write(t *testing.T, manifest string) string {
	return packtest.Files{pack.Manifest: manifest, "k.c": "// never compiled\n"}.Write(t)
}

func says(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line that says %q", err, phrase)
		}
	}
}

func TestMistakesGiveFileAndLine(t *testing.T) {
	for _, m := range [][3]string{
		{manifest, "", `1: the manifest has no [[task]]`},
		{`[[variant]]`, `[[variants]]`, `26: unknown key "variants"`},
		{`name = "mine"`, `name = "mine`, `2: `},
		{`name = "mine"`, `nmae = "mine"`, `2: unknown key "nmae"; the keys here are name, doc`},
		{`name = "mine"`, ``, `1: name is missing`},
		{`name = "mine"`, `name = 3`, `2: name takes a string in quotes, not 3`},
		{`name = "mine"`, `name = "my task"`, `2: name: "my task" cannot be a name`},
		{`name = "mine"`, `name = "add"`, `2: name: there is already a task named "add"`},
		{`name = "mine"`, `name = "mean"`, `2: name: "mean" already has a meaning`},
		{`name = "mine"`, `name = "max"`, `2: name: "max" already has a meaning`},
		{`c = "k.c"`, `c = "k.c"` + "\n" + `C = "k.c"`, `4: key c is already defined`},
		{`c = "k.c"`, ``, `1: mine needs a kernel`},
		{`c = "k.c"`, `c = "gone.c"`, `3: c: "gone.c": no such file`},
		{`c = "k.c"`, `c = "../mine/k.c"`, `3: c: "../mine/k.c" is not inside the pack`},
		{`c = "k.c"`, `library = "/lib/libm.so.6"`, `3: library: "/lib/libm.so.6" is not inside the pack`},
		{`c = "k.c"`, `c = "."`, `3: c: "." is not a regular file`},
		{`c = "k.c"`, `opencl = "k.c"`, `4: the reference is the C variant, but`},
		{`reference = "c"`, `library = "k.c"`, `4: give c or library, not both`},
		{`reference = "c"`, `reference = "expected"`, `4: the reference is expected files, but`},
		{`reference = "c"`, `reference = "go"`, `4: reference takes one of c, expected, not "go"`},
		{`reference = "c"`, `tolerance = -1`, `4: the tolerance must be`},
		{`reference = "c"`, `tolerance = nan`, `4: the tolerance must be`},
		{`reference = "c"`, `tuning = { group = [64] }`, `4: group takes two numbers`},
		{`reference = "c"`, `tuning = { group = [8, 8], defines = "X" }`, `4: "X" is not of the form`},
		{`reference = "c"`, `require = "r > 2"`, `4: require = "r > 2" is false for mine(r=2)`},
		{`reference = "c"`, `require = "[0 for i in [0]*999 for j in [0]*999]"`, `too many steps`},
		{`name = "a"`, `name = "in"`, `7: name: "in" cannot be a name`},
		{`type = "u8"`, `type = "uint8"`, `8: type: "uint8" is not an element`},
		{`type = "u8"`, `type = "u64x99"`, `8: type: an element holds`},
		{`type = "u8"`, ``, `6: an input needs the elements`},
		{`type = "u8"`, `type = "u8"` + "\nfill = 3", `9: fill needs edge`},
		{`{ margin = 1 }`, `{ margins = 1 }`, `11: unknown key "margins"`},
		{`{ margin = 1 }`, `{ margin = 1.5 }`, `11: margin takes a whole number, or an expression`},
		{`{ margin = 1 }`, `{ margin = "radius" }`, `11: margin: "radius": undefined: radius`},
		{`{ margin = 1 }`, `{ margin = "len(range(9))" }`, `11: margin: "len(range(9))": undefined: range`},
		{`{ margin = 1 }`, `{ margin = "r +" }`, `11: margin: "r +": `},
		{`{ margin = 1 }`, `{ margin = "r / 2" }`, `11: margin = "r / 2" gives 1.0, but must give a whole number`},
		{`{ margin = 1 }`, `{ margin = "a.hieght" }`, `11: margin = "a.hieght" fails: `},
		{`{ margin = 1 }`, `{ margin = 1, whole = true }`, `11: an axis that is whole`},
		{`{ margin = 1 }`, `{ per = 0 }`, `22: the example: task "mine": port "a": along y`},
		{`name = "out"`, `name = "A"`, `15: the task has another port or parameter named "A"`},
		{`like = "a"`, `like = "b"`, `16: like takes one of a, not "b"`},
		{`like = "a"`, `type = "u8"`, `14: an output needs like`},
		{`default = 1`, ``, `18: default is missing`},
		{`default = 1`, `default = inf`, `20: default takes a finite number`},
		{`default = 1`, "default = 1\nmin = 0", `21: min and max come together`},
		{`default = 1`, "default = 1\nmin = 2\nmax = 3", `20: default: r must be a whole number from 2 to 3`},
		{`default = 1`, "default = 1\nchoices = [1, 'x']", `21: the choice "x" is not of the same type`},
		{`u8[64, 48]`, `u8[64x48]`, `23: inputs: "u8[64x48]" is neither`},
		{`u8[64, 48]`, `f32[64, 48]`, `22: the example: task "mine": port "a" takes u8`},
		{`u8[64, 48]`, `../a.npy`, `23: inputs: "../a.npy" is not inside the pack`},
		{`args = { r = 2 }`, `args = { q = 2 }`, `22: the example: task "mine": it has no parameter "q"`},
		{`args = { r = 2 }`, `expected = "k.c"`, `24: expected needs an npy file`},
		{`task = "add"`, `task = "ad"`, `27: no task is named "ad"`},
		{`task = "add"` + "\nopencl", `task = "mine"` + "\nc", `27: mine comes from a pack`},
		{`a.depth == 8`, `depth == 8`, `29: when: "depth == 8": undefined: depth; it can use a, b`},
	} {
		tasks := kernels.Registry()
		_, err := pack.Load(write(t, strings.Replace(manifest, m[0], m[1], 1)), tasks)
		if m[2][0] <= '9' {
			m[2] = "mine/pack.toml:" + m[2]
		}
		says(t, err, m[2])
		if !maps.Equal(tasks, kernels.Registry()) {
			t.Errorf("%v: the registry was changed", err)
		}
	}
}

func TestFolderMistakes(t *testing.T) {
	dir := write(t, manifest)
	load := func(dir string) error {
		_, err := pack.Load(dir, kernels.Registry())
		return err
	}
	says(t, load(t.TempDir()), "is not a kernel pack", "pack.toml")
	says(t, load(filepath.Join(dir, pack.Manifest)), "name the folder that holds")
	says(t, load(""), "name the folder that holds")
	says(t, load(write(t, strings.Repeat("\n", pack.MaxTextBytes+1))), "longer than the limit")

	source := filepath.Join(dir, "k.c")
	if err := errors.Join(os.Rename(source, dir+".c"), os.Symlink("../mine.c", source)); err != nil {
		t.Fatal(err)
	}
	says(t, load(dir), `pack.toml:3: c: "k.c": path escapes`)
}

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	clean := packtest.Load(t, write(t, manifest), kernels.Registry())
	for form, text := range map[string]string{
		"windows": "\ufeff" + strings.ReplaceAll(manifest, "\n", "\r\n"),
		"case": strings.NewReplacer("[[task]]", "[[Task]]", "task.input", "TASK.Input", "margin", "Margin",
			"u8", "U8", `"c"`, `"C"`, "{ r =", "{ R =").Replace(manifest),
	} {
		p := packtest.Load(t, write(t, text), kernels.Registry())
		got, want := *p.Examples[0].Call, *clean.Examples[0].Call
		if got.Task, want.Task = nil, nil; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got the call %+v, want %+v", form, got, want)
		}
		if form == "windows" && p.Hash != clean.Hash {
			t.Errorf("line ends change the hash")
		}
	}
}

func TestLoadCopiesTasksAndHashesCode(t *testing.T) {
	add := kernels.Registry()["add"]
	before, hashes := len(add.Variants), map[string]bool{}
	for _, source := range []string{"// one", "// two"} {
		tasks := kernels.Registry()
		p := packtest.Load(t, packtest.Files{pack.Manifest: manifest, "k.c": source}.Write(t), tasks)
		v := tasks["add"].Variants[before]
		if v.Pack != p.Hash || v.Name != "mine-opencl" || v.Kind != task.OpenCL || tasks["add"].Hash() != add.Hash() {
			t.Errorf("add gained the variant %+v, or another hash", v)
		}
		hashes[p.Hash], hashes[tasks["mine"].Hash()] = true, true
	}
	if len(hashes) != 4 || len(add.Variants) != before {
		t.Errorf("the hashes are %v, and the built-in task has %d variants after %d", hashes, len(add.Variants), before)
	}
}
