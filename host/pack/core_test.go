package pack_test

import (
	"fmt"
	"testing"

	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels"
)

// coreOf loads a pack with one variant, and returns its kernel for a search.
func coreOf(t *testing.T, keys string, files packtest.Files) (*task.Core, string, error) {
	files[pack.Manifest] = "[[variant]]\ntask = \"motion_search\"\n" + keys
	tasks := kernels.Registry()
	p, err := pack.Load(files.Write(t), tasks)
	if err != nil {
		return nil, "", err
	}
	in := stream.Array(stream.U8, 64, 64)
	c, err := tasks["motion_search"].Call(task.Args{"search": task.Int(3)}, in, in)
	if err != nil {
		t.Fatal(err)
	}
	k, err := c.Task.Variants[len(c.Task.Variants)-1].Prepare(c)
	if err != nil {
		return nil, "", err
	}
	return k.Program.Core, p.Hash, nil
}

func TestCores(t *testing.T) {
	hashes := map[string]bool{}
	for _, c := range []struct {
		keys  string
		files packtest.Files
		want  string
	}{
		{`core = "x"`, packtest.Files{"x/a-axis.toml": "", "x/board.toml": ""}, `"search" "" ["x/a-axis.toml"] [16 3 0 0 0 0] 903`},
		{`core = "x/"`, packtest.Files{"x/core.toml": "", "x/a.v": "1"}, `"" "x" [] [16 3 0 0 0 0] 903`},
		{`core = "x/"`, packtest.Files{"x/core.toml": "", "x/a.v": "2"}, `"" "x" [] [16 3 0 0 0 0] 903`},
		{"core = \".\"\ncore_params = [-1, \"2 * search\"]\ncore_cycles = \"block\"", packtest.Files{"core.toml": ""}, `"" "." [] [65535 6 0 0 0 0] 16`},
	} {
		core, hash, err := coreOf(t, c.keys, c.files)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%q %q %q %v %d", core.Name, core.Source, core.Images, core.Params, core.Cycles); got != c.want || hashes[hash] {
			t.Errorf("%s: got %s, want %s; its hash is that of another: %t", c.keys, got, c.want, hashes[hash])
		}
		hashes[hash] = true
	}
}

func TestMistakesInCores(t *testing.T) {
	for keys, want := range map[string]string{
		`core = ".."`:     `3: core: ".." is not a folder inside the pack`,
		`core = "absent"`: `3: core: "absent": no such file`,
		`core = "."`:      `3: core: "." has neither a core.toml nor an image`,
		`core_cycles = 1`: `1: core_params and core_cycles need a core`,
		"core = \"x\"\ncore_params = [1, 2, 3, 4, 5, 6, 7]": `4: a core has at most 6 parameters`,
		"core = \"x\"\ncore_params = \"block << 12\"":       `gives 65536, which does not fit the 16 bits`,
	} {
		_, _, err := coreOf(t, keys, packtest.Files{"x/core.toml": ""})
		says(t, err, want)
	}
}
