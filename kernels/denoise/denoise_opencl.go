package denoise

import (
	_ "embed"
	"encoding/binary"

	"github.com/accelnode/accelnode/host/task"
)

var (
	//go:embed noise.cl
	noiseSource string
	//go:embed roughness.cl
	roughnessSource string
	//go:embed level.cl
	levelSource string
	//go:embed merge.cl
	mergeSource string
	//go:embed shrink.cl
	shrinkSource string
)

func openCL(program func(c *task.Call) *task.Program) task.Variant {
	return task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		return task.Kernel{Program: program(c)}, nil
	}}
}

var roughnessCL = openCL(func(c *task.Call) *task.Program {
	return c.Program("roughness.cl", roughnessSource, "roughness", task.Tuning{Group: [2]int{32, 2}})
})

var levelCL = openCL(func(c *task.Call) *task.Program {
	p := c.Program("level.cl", levelSource, "noise_level", task.Tuning{Group: [2]int{128, 1}, PerGroup: [2]int{1, 1}})
	for name, n := range map[string]int{
		"BINS": bins, "BIN_SHIFT": binShift, "FIRST_BIN": firstBin, "ROOT_HALF": rootHalf, "COARSE_TO_FINE": coarseToFine,
		"FINE_QUARTILE": fineQuartile, "COARSE_QUARTILE": coarseQuartile, "FINE_MEAN": fineMean,
	} {
		p.Defines.SetInt(name, n)
	}
	return p
})

var mergeCL = openCL(func(c *task.Call) *task.Program {
	p := c.Program("merge.cl", noiseSource+mergeSource, "merge_frames", task.Tuning{Group: [2]int{32, 4}, PerItem: [2]int{4, 4}})
	p.Needs = task.RoundedDivision
	p.Defines.SetInt("SCALE", 1<<(fullDepth-c.In[0].Elem.Depth()))
	return p
})

var shrinkCL = openCL(func(c *task.Call) *task.Program {
	p := c.Program("shrink.cl", noiseSource+shrinkSource, "shrink", task.Tuning{Group: [2]int{64, 1}, PerGroup: [2]int{stripWidth / side, 4}})
	p.Needs = task.RoundedDivision
	p.Defines.SetFloat("THRESHOLD_UNIT", thresholdUnit)
	p.Table, _ = binary.Append(nil, binary.LittleEndian, &gains) // an array of floats cannot fail
	return p
})
