package pack

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/task"
)

// A core is the FPGA part of an entry of the manifest.
type core struct {
	files  task.Core // only where they are
	params []expr
	cycles expr
	// builtIn, if set, prepares the task's own core, whose parameters this one takes.
	builtIn *task.Variant
}

// The files of a core's folder that matter, and the manifests among them, as
// accelnode fpga build names those.
var (
	coreFile  = regexp.MustCompile(`(?i)^core\.toml$|^[^.].*\.v$|-(fifo|uart|axis)\.(toml|bin)$`)
	imageFile = regexp.MustCompile(`(?i)-(fifo|uart|axis)\.toml$`)
)

func (l *loader) readCore(t *table, of *task.Task) *core {
	c := &core{params: t.exprs("core_params", of), cycles: t.expr("core_cycles", of)}
	if !t.has("core") {
		if t.has("core_params") || t.has("core_cycles") {
			t.fail("", "core_params and core_cycles need a core")
		}
		return nil
	}
	var err error
	c.files, err = l.coreFiles(t.text("core"))
	if t.check("core", err); len(c.params) > len(c.files.Params) {
		t.fail("core_params", "a core has at most %d parameters", len(c.files.Params))
	}
	own := slices.IndexFunc(of.Variants, func(v task.Variant) bool { return v.Kind == task.FPGA && v.Pack == "" })
	if own >= 0 && !t.has("core_params") {
		c.builtIn = &of.Variants[own]
	}
	return c
}

// coreFiles lists and hashes the sources and images in a core's folder.
func (f *folder) coreFiles(dir string) (task.Core, error) {
	c := task.Core{Pack: f.abs}
	if !filepath.IsLocal(dir) {
		return c, fmt.Errorf(`%q is not a folder inside the pack; for the pack's own, give "."`, dir)
	}
	dir = path.Clean(dir)
	entries, err := fs.ReadDir(f.root.FS(), dir)
	if err != nil {
		return c, fmt.Errorf("%q: %w", dir, cause(err))
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		switch {
		case !coreFile.MatchString(e.Name()):
		case strings.EqualFold(path.Ext(name), ".bin"):
			_, err = f.library(name)
		default:
			_, err = f.text(name)
		}
		if err != nil {
			return c, err
		}
		if e.Name() == "core.toml" {
			c.Source = dir
		} else if imageFile.MatchString(e.Name()) {
			c.Images = append(c.Images, name)
		}
	}
	if c.Source == "" && c.Images == nil {
		return c, fmt.Errorf("%q has neither a core.toml nor an image from accelnode fpga build", dir)
	}
	return c, nil
}

func (c *core) prepare(call *task.Call, s *scope) (task.Kernel, error) {
	made := c.files
	if c.builtIn != nil {
		k, err := c.builtIn.Prepare(call)
		if err != nil {
			return k, err
		}
		own := k.Program.Core
		if made.Params, made.Needs, made.Cycles = own.Params, own.Needs, own.Cycles; made.Source == "" {
			made.Name = own.Name
		}
	}
	for i, n := range s.wholes(c.params) {
		if made.Params[i] = uint16(n); n < math.MinInt16 || n > math.MaxUint16 {
			s.fail(c.params[i], "gives %d, which does not fit the 16 bits of a core's parameter", n)
		}
	}
	if made.Cycles = s.whole(c.cycles, made.Cycles); s.err != nil {
		return task.Kernel{}, s.err
	}
	return call.OnCore(made)
}
