package image

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/accelnode/accelnode/hdl"
)

// A Core is a Verilog module with the core port of docs/fpga.md.
type Core struct {
	Name     string           `toml:"name" json:"name"` // as the shell reports it
	Module   string           `toml:"module" json:"module"`
	Supports map[string]Range `toml:"supports,omitempty" json:"supports,omitempty"` // by the task's parameter
	Sources  []File           `toml:"-" json:"-"`
}

// A Range is the values from Min to Max, both included.
type Range struct {
	Min int `toml:"min" json:"min"`
	Max int `toml:"max" json:"max"`
}

const maxCoreName = 16

// ReadCore reads a folder's core.toml, and its .v files other than benches,
// which end in _tb.v. Unless core.toml names the core, the folder does.
func ReadCore(fsys fs.FS, dir string) (Core, error) {
	c, name := Core{Name: path.Base(dir)}, path.Join(dir, "core.toml")
	if err := ReadTOML(fsys, name, &c); err != nil {
		return Core{}, err
	}
	if c.Name == "." {
		c.Name = strings.TrimSuffix(c.Module, "_core")
	}
	var err error
	if c.Sources, err = readVerilog(fsys, dir); err != nil {
		return Core{}, err
	}
	if len(c.Sources) == 0 {
		return Core{}, fmt.Errorf("%s: there is no .v file beside it", name)
	}
	if err := c.check(); err != nil {
		return Core{}, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// BuiltinCore returns a core of hdl/cores.
func BuiltinCore(name string) (Core, error) { return ReadCore(hdl.Files, path.Join("cores", name)) }

// BuiltinCores returns the names of those cores.
func BuiltinCores() (names []string) {
	files, _ := fs.Glob(hdl.Files, "cores/*/core.toml") // the pattern is sound
	for _, file := range files {
		names = append(names, path.Base(path.Dir(file)))
	}
	return names
}

func (c *Core) check() error {
	if !isWord(c.Module, 128, "") {
		return fmt.Errorf("module = %q: give the name of the core's Verilog module", c.Module)
	}
	if !isWord(c.Name, maxCoreName, "-") {
		return fmt.Errorf("the core's name %q must be 1 to %d letters, digits, - and _; set name", c.Name, maxCoreName)
	}
	for param, r := range c.Supports {
		if r.Min > r.Max {
			return fmt.Errorf("supports.%s: min %d is over max %d", param, r.Min, r.Max)
		}
	}
	for _, f := range c.Sources {
		if !isWord(f.Name, 128, "-.") {
			return fmt.Errorf("the file name %q may hold only letters, digits, -, _ and dots", f.Name)
		}
	}
	return nil
}

func readVerilog(fsys fs.FS, dir string) (files []File, err error) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		name := strings.ToLower(e.Name())
		if path.Ext(name) != ".v" || strings.HasSuffix(name, "_tb.v") || name[0] == '.' {
			continue
		}
		text, err := readText(fsys, path.Join(dir, e.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, File{e.Name(), text})
	}
	return files, nil
}
