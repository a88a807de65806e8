package track

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

var (
	//go:embed probe.cl
	probeSource string
	//go:embed refine.cl
	refineSource string
	//go:embed between.cl
	betweenSource string
)

// openCL returns a variant with a work-item for each block.
func openCL(file, source, entry string) task.Variant {
	return task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		all := picture.TimingSource + chunk.Named("probe.cl", probeSource) + chunk.Named(file, source)
		p := c.Program(file, all, entry, task.Tuning{Group: [2]int{16, 2}}, task.Tuning{Group: [2]int{16, 8}})
		for name, n := range map[string]int{
			"WINDOW": window, "ROUNDS": rounds, "SAD_FLOOR": sadFloor, "UNBENT": unbent, "MOST_BEND": mostBend, "COST_FLOOR": costFloor,
			"WIDTH": c.In[0].Dims[0].Size, "HEIGHT": c.In[0].Dims[1].Size, "FIELD_SHIFT": fieldShift(c),
		} {
			p.Defines.SetInt(name, n)
		}
		return task.Kernel{Program: p}, nil
	}}
}
