package pack

import (
	"math"
	"path/filepath"
	"strings"

	"github.com/accelnode/accelnode/host/task"
)

// The limits on what a kernel asks for.
const (
	maxScratch = 1 << 30
	maxTuning  = 1 << 16
)

// code is the kernels of one entry of the manifest.
type code struct {
	prefix         string // of the variants' names
	native, opencl *unit
	core           *core
	entry          string
	scratch        expr
	tunings        []task.Tuning
	tolerance      float64
	when           []expr
}

// A unit is source, or with none, the path of a library.
type unit struct{ file, source string }

func (l *loader) readCode(t *table, of *task.Task, prefix string) *code {
	c := &code{
		prefix: prefix, native: l.readUnit(t, "c"), opencl: l.readUnit(t, "opencl"), core: l.readCore(t, of),
		entry: of.Name, scratch: t.expr("scratch", of), tolerance: t.number("tolerance"),
	}
	if t.has("library") {
		if c.native != nil {
			t.fail("library", "give c or library, not both")
		}
		path, err := l.library(t.text("library"))
		t.check("library", err)
		c.native = &unit{file: path}
	}
	if c.native == nil && c.opencl == nil && c.core == nil {
		t.fail("", "%s needs a kernel: name a file with c, library or opencl, or a folder with core", of.Name)
	}
	if t.has("entry") {
		c.entry = t.name("entry")
	}
	if !(c.tolerance >= 0) || math.IsInf(c.tolerance, 0) {
		t.fail("tolerance", "the tolerance must be finite and not negative")
	}
	for _, tuning := range t.tables("tuning") {
		c.tunings = append(c.tunings, readTuning(tuning))
	}
	return c
}

func (l *loader) readUnit(t *table, key string) *unit {
	files := t.texts(key)
	if len(files) == 0 {
		return nil
	}
	source, err := l.source(files)
	t.check(key, err)
	return &unit{filepath.Join(l.dir, files[len(files)-1]), source}
}

func readTuning(t *table) task.Tuning {
	pair := func(key string) (p [2]int) {
		for d, v := range t.list(key) {
			n := as[int64](t, key, v, "whole numbers")
			if n < 1 || n > maxTuning || len(t.list(key)) != len(p) {
				t.fail(key, "%s takes two numbers from 1 to %d, for x and y", key, maxTuning)
				break
			}
			p[d] = int(n)
		}
		return p
	}
	tuning := task.Tuning{Group: pair("group"), PerItem: pair("per_item"), PerGroup: pair("per_group"), Defines: task.Defines{}}
	if tuning.Group == [2]int{} {
		t.fail("group", "a tuning needs the shape of its work-group, as in group = [64, 4]")
	}
	for _, define := range t.texts("defines") {
		name, value, ok := strings.Cut(define, "=")
		if name = strings.TrimSpace(name); !ok || checkName(name) != nil || strings.ContainsAny(value, "\n\\") {
			t.fail("defines", "%q is not of the form NAME=value", define)
		}
		tuning.Defines[name] = value
	}
	return tuning
}

func (c *code) variants() (list []task.Variant) {
	if c.native != nil {
		v := c.variant("c", task.Native, c.native)
		if c.prefix == "" { // it defines its task
			v.Tolerance = 0
		}
		list = append(list, v)
	}
	if c.opencl != nil {
		list = append(list, c.variant("opencl", task.OpenCL, c.opencl))
	}
	if c.core != nil {
		list = append(list, c.variant("fpga", task.FPGA, nil))
	}
	return list
}

func (c *code) variant(name string, kind task.Kind, u *unit) task.Variant {
	prepare := func(call *task.Call) (task.Kernel, error) {
		s := newScope(call)
		if err := s.unmet(c.when, call); err != nil {
			return task.Kernel{}, err
		}
		if kind == task.FPGA {
			return c.core.prepare(call, s)
		}
		k := task.Kernel{Program: call.Program(u.file, u.source, c.entry), Scratch: s.whole(c.scratch, 0)}
		if k.Scratch < 0 || k.Scratch > maxScratch {
			s.fail(c.scratch, "gives %d, but must give 0 to %d bytes", k.Scratch, maxScratch)
		}
		if kind == task.Native {
			k.Program.Args = call.Args
		} else {
			k.Program.Tunings = c.tunings
		}
		return k, s.err
	}
	return task.Variant{Name: c.prefix + name, Kind: kind, Prepare: prepare, Tolerance: c.tolerance}
}
