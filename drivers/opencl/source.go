package opencl

import (
	_ "embed" // for the prelude
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

//go:embed prelude.cl
var prelude string

const byteOrderMark = "\uFEFF"

// dims returns the prelude's DIMS.
func dims(p *task.Program) int {
	n := max(p.Rank, 3)
	for _, a := range slices.Concat(p.In, p.Out) {
		n = max(n, len(a.Axes))
	}
	return n
}

// tileLongs returns the size of the prelude's tile_, without any extra.
func tileLongs(p *task.Program) int {
	return 4 + 2*dims(p) + (len(p.In)+len(p.Out))*(1+3*dims(p))
}

// fullSource returns all that the compiler sees. The prelude depends on settings.
func fullSource(p *task.Program, t task.Tuning, settings task.Defines) string {
	before := maps.Clone(settings)
	before.SetInt("RANK", p.Rank)
	before.SetInt("DIMS", dims(p))
	before.SetInt("INPUTS", len(p.In))
	before.SetInt("OUTPUTS", len(p.Out))
	if len(p.Table) > 0 {
		before["HAVE_TABLE_"] = "1"
	}
	for d, axis := range []string{"X", "Y"} {
		before.SetInt("GROUP_"+axis, t.Group[d])
		before.SetInt("ITEM_APPS_"+axis, max(t.PerItem[d], 1))
		before.SetInt("GROUP_APPS_"+axis, t.Covers()[d])
	}
	text := appendDefines(nil, before)
	text = fmt.Appendf(text, "#line 1 \"prelude.cl\"\n%s", prelude)
	for i, a := range p.In {
		text = appendAccess(text, "in"+strconv.Itoa(i), a)
	}
	for i, a := range p.Out {
		text = appendAccess(text, "out"+strconv.Itoa(i), a)
	}
	after := task.Defines{}
	maps.Copy(after, p.Defines)
	maps.Copy(after, t.Defines)
	text = appendDefines(text, after)
	return fmt.Sprintf("%s#line 1 %q\n%s\n", text, p.File, strings.TrimPrefix(p.Source, byteOrderMark))
}

func appendDefines(text []byte, d task.Defines) []byte {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		text = fmt.Appendf(text, "#define %s %s\n", name, d[name])
	}
	return text
}

// appendAccess declares a port's constants, and the function behind IN_AT or OUT_AT.
func appendAccess(text []byte, name string, a task.Access) []byte {
	upper, d := strings.ToUpper(name), task.Defines{}
	d.SetInt(upper+"_LANES", a.Elem.Lanes)
	d.SetInt(upper+"_BITS", a.Elem.Bits)
	d[upper+"_FLOAT"] = flag(a.Elem.Kind == stream.Float)
	d[upper+"_MAX"] = strconv.FormatUint(a.Elem.Max, 10)
	if a.Elem.Max>>63 != 0 {
		d[upper+"_MAX"] += "UL"
	}
	address := []byte("v.data")
	for dim, axis := range a.Axes {
		d.SetInt(fmt.Sprintf("%s_EXTENT%d", upper, dim), axis.Extent)
		sample, stride := "0", fmt.Sprintf("v.stride[%d]", dim)
		if dim < 3 {
			sample = "ijk"[dim : dim+1]
		}
		if dim == 0 {
			stride = strconv.Itoa(a.Elem.Size())
		}
		address = fmt.Appendf(address, " + (%d + floor_ratio(p.at[%d], %d, %d) + %s * %d - v.lo[%d]) * %s",
			axis.Origin, axis.Order, axis.Block.Num, axis.Block.Den, sample, axis.Step, dim, stride)
	}
	text = fmt.Appendf(appendDefines(text, d), "typedef %s %s_t;\n", laneType(a.Elem), name)
	return fmt.Appendf(text, "INLINE global uchar *%s_(view v, position p, long i, long j, long k) { return %s; }\n", name, address)
}

func laneType(e stream.Elem) string {
	size := bits.Len(uint(e.Bits)) - 4
	signed := [...]string{"char", "short", "int", "long"}[size]
	switch e.Kind {
	case stream.Float:
		return [...]string{2: "float", 3: "double"}[size]
	case stream.Signed:
		return signed
	default:
		return "u" + signed
	}
}

func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
}
