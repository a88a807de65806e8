package task

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
)

// A Program is device code for one call, as plain data, so that it can cross to
// a worker. Call.Program makes one. docs/opencl.md describes what its source sees.
type Program struct {
	// File names the source in compile errors. With no Source, it is the path of a Native library.
	File string
	// Source is OpenCL C, or C for Native.
	Source string
	// Entry is the function to run.
	Entry string

	// Rank is the number of dimensions of the applications.
	Rank    int
	In, Out []Access
	// Defines are macros that the source sees.
	Defines Defines
	// Needs is the optional arithmetic that the source uses, besides that of its
	// streams' types. A device that lacks it leaves the call to others.
	Needs Arithmetic `json:",omitempty"`
	// Table is constant data, which OpenCL source reads at TABLE.
	Table []byte `json:",omitempty"`
	// Args are the parameters for Native, whose code reads them as it runs.
	Args Args `json:",omitempty"`
	// Tunings are the ways to launch the program, which all give the same
	// bytes. The first that a device accepts is its default. With none, each
	// work-item computes one application, in groups that the driver picks.
	Tunings []Tuning
	// Core stands in for the source on an FPGA. Call.OnCore sets it.
	Core *Core `json:",omitempty"`
}

// An Access is what a program knows about one of its streams.
type Access struct {
	Elem stream.Elem
	Axes []stream.Axis
}

// Defines are C macros: the text of each, by name.
type Defines map[string]string

// A Tuning lays work-groups over a tile's box of applications. They tile its
// first two dimensions, and each has one position in all the others.
type Tuning struct {
	// Group is the work-items in a group, along x and y.
	Group [2]int
	// PerItem is the applications that one work-item computes, along x and y.
	// A 0 counts as 1.
	PerItem [2]int
	// PerGroup, if set, replaces PerItem: the work-items of a group compute
	// this many applications together.
	PerGroup [2]int
	// Defines add to those of the program, and override them.
	Defines Defines
}

// Program returns OpenCL source specialised for the call: its element types,
// patterns and parameters become constants. The caller may add Defines.
func (c *Call) Program(file, source, entry string, tunings ...Tuning) *Program {
	p := &Program{
		File: file, Source: source, Entry: entry, Tunings: tunings,
		Rank: len(c.Space), In: accesses(c.In, c.Reads), Out: accesses(c.Out, c.Writes), Defines: Defines{},
	}
	for _, param := range c.Task.Params {
		p.Defines.setParam(param, c.Args[param.Name])
	}
	return p
}

func accesses(types []stream.Type, patterns []stream.Pattern) []Access {
	list := make([]Access, len(types))
	for i, t := range types {
		list[i] = Access{t.Elem, patterns[i].Axes}
	}
	return list
}

// SetInt defines a whole number.
func (d Defines) SetInt(name string, n int) {
	d[name] = strconv.Itoa(n)
	if n < 0 {
		d[name] = "(" + d[name] + ")"
	}
}

// SetFloat defines a float with exactly the value of x, which is finite.
func (d Defines) SetFloat(name string, x float32) { d[name] = fmt.Sprintf("(%xf)", x) }

func (d Defines) setParam(p Param, v Value) {
	name := macroName("ARG_" + p.Name)
	switch {
	case v.Kind == IntKind:
		d.SetInt(name, v.Int)
	case v.Kind == FloatKind:
		d.SetFloat(name, float32(v.Float))
		d[name+"_F64"] = fmt.Sprintf("(%x)", v.Float)
	case len(p.Choices) > 0:
		d.SetInt(name, slices.Index(p.Choices, v))
		for i, choice := range p.Choices {
			d.SetInt(macroName(name+"_"+choice.Text), i)
		}
	default:
		escaped := make([]byte, 0, 4*len(v.Text))
		for _, b := range []byte(v.Text) {
			escaped = append(escaped, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		}
		d[name] = `"` + string(escaped) + `"`
	}
}

func macroName(s string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(s))
}

// Covers returns the applications that one work-group computes, along x and y.
func (t Tuning) Covers() (apps [2]int) {
	for d := range apps {
		apps[d] = t.Group[d] * max(t.PerItem[d], 1)
		if t.PerGroup != [2]int{} {
			apps[d] = max(t.PerGroup[d], 1)
		}
	}
	return apps
}

// String gives a form such as "group 64x4 covers 256x4 ROWS=2".
func (t Tuning) String() string {
	apps := t.Covers()
	words := []string{fmt.Sprintf("group %dx%d covers %dx%d", t.Group[0], t.Group[1], apps[0], apps[1])}
	for _, name := range slices.Sorted(maps.Keys(t.Defines)) {
		words = append(words, name+"="+t.Defines[name])
	}
	return strings.Join(words, " ")
}
