package separable

import (
	_ "embed"
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

var (
	//go:embed work.cl
	workSource string
	//go:embed separable.cl
	directSource string
	//go:embed spectral.cl
	spectralSource string
)

// maxDeviceTable is the most bytes that reach a worker.
const maxDeviceTable = 40 << 20

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	f := c.Derived.(*filter)
	if f.transform > 0 {
		return f.spectralProgram(c), nil
	}
	t := f.tables()
	p := f.program(c, "separable", directSource, f.tuning(c, 128, 8), f.tuning(c, 64, 4), f.tuning(c, 256, 16))
	p.Defines["OUTER_PASSES"], p.Table = "", make([]byte, recordHeader)
	before := "sample"
	for d, s := range slices.Backward(f.passes) {
		if s.taps == 0 {
			continue
		}
		p.Defines[fmt.Sprint("PASS", d)] = fmt.Sprintf("((pass){%d, %d, %d, %d})", s.step.Num, s.step.Den, s.taps, len(p.Table))
		p.Table = append(p.Table, t.records[d]...)
		if d > 1 {
			p.Defines["OUTER_PASSES"] += fmt.Sprintf(" OUTER(along%d, %s, %[1]d, PASS%[1]d)", d, before)
			before = fmt.Sprint("along", d)
		}
	}
	p.Defines["BEFORE_Y"] = before
	if t.blend != nil {
		p.Defines.SetInt("BLEND", len(p.Table))
		p.Table = append(p.Table, t.blend...)
	}
	if len(p.Table) > maxDeviceTable {
		return task.Kernel{}, fmt.Errorf("its weights take more than %d MiB", maxDeviceTable>>20)
	}
	return task.Kernel{Program: p}, nil
}}

// program returns a source after that of the working type. It leaves out the
// call's parameters, so that calls which differ only in weights share a build.
func (f *filter) program(c *task.Call, name, source string, tunings ...task.Tuning) *task.Program {
	p, t := c.Program(name+".cl", floats.Source+workSource+source, name, tunings...), f.tables()
	d := task.Defines{"FIXED": "0", "REAL": "float"}
	suffix := "f"
	switch t.precision {
	case fixed:
		d["FIXED"], d["FRACTION"], d["SHIFT"] = "1", strconv.Itoa(fraction), strconv.Itoa(t.shift)
	case double:
		d["REAL"], suffix, p.Needs = "double", "", task.Doubles
	}
	least, greatest := limits(f.out)
	for name, x := range map[string]float64{"ZERO": f.zero, "OUT_ZERO": f.outZero(), "LEAST": least, "GREATEST": greatest} {
		d[name] = fmt.Sprintf("(%x%s)", x, suffix)
	}
	p.Defines = d
	return p
}

func (f *filter) spectralProgram(c *task.Call) task.Kernel {
	// Each group that works has a slot in scratch, for the taps and for a block.
	const scratch, maxSlots = 8 << 20, 256
	t, n := f.tables(), f.transform
	slot := 4 * n * t.size()
	slots := min(max(scratch/slot, 1), maxSlots)
	covers := [2]int{n, 1}
	if len(c.Space) > 1 {
		covers = [2]int{c.Space[0], c.Space[1]}
	}
	if len(c.Space) == 2 {
		covers[1] = n
	}
	p := f.program(c, "spectral", spectralSource, task.Tuning{Group: [2]int{128, 1}, PerGroup: covers}, task.Tuning{Group: [2]int{32, 1}, PerGroup: covers})
	p.Table = t.fourier.Twiddles
	p.Defines.SetInt("N", n)
	p.Defines.SetFloat("INVERSE_N", 1/float32(n))
	p.Defines.SetInt("PLANE", t.fourier.Plane()/t.size())
	p.Defines.SetInt("SLOTS", slots)
	return task.Kernel{Program: p, Scratch: slots * slot}
}

// tuning lays out groups of so many work-items, each of which makes some rows.
func (f *filter) tuning(c *task.Call, items, rows int) task.Tuning {
	if len(c.Space) == 1 {
		rows = 1
	}
	t := task.Tuning{Defines: task.Defines{"ROWS": strconv.Itoa(rows)}}
	if f.passes[0].taps == 0 {
		across := min(1<<bits.Len(uint(c.Space[0]-1)), items)
		t.Group, t.PerItem = [2]int{across, items / across}, [2]int{1, rows}
		return t
	}
	// A group makes as many results as one strip serves, unless those are few.
	n := items
	for n > items/4 && c.Reads[0].Axes[0].Most(n) > items {
		n--
	}
	if n == items/4 {
		n = items
	}
	t.Group, t.PerGroup = [2]int{items, 1}, [2]int{n, rows}
	return t
}
