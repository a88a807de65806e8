package warp

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

//go:embed warp.cl
var sourceCode string

// openCL returns a variant in which a work-item computes columns of half a block,
// each of which lies in one cell.
func openCL(entry string) task.Variant {
	return task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		s := shapeOf(c)
		p := c.Program("warp.cl", picture.TimingSource+chunk.Named("warp.cl", sourceCode), entry,
			task.Tuning{Group: [2]int{32, 4}, PerGroup: [2]int{32 / s.width, 2}},
			task.Tuning{Group: [2]int{64, 2}, PerGroup: [2]int{64 / s.width, 1}})
		for name, n := range map[string]int{
			"WIDTH": s.width, "HEIGHT": s.height, "SHIFT_X": int(s.shiftX), "SHIFT_Y": int(s.shiftY),
			"DOUBT": s.doubt, "MOST_SIDE": mostSide,
		} {
			p.Defines.SetInt(name, n)
		}
		p.Table = append(p.Table, trust[:]...)
		for _, four := range s.taps {
			p.Table = append(p.Table, byte(four[0]), byte(four[1]), byte(four[2]), byte(four[3]))
		}
		for corner := range s.weights {
			for _, row := range &s.weights[corner] {
				p.Table = append(p.Table, row[:]...)
			}
		}
		return task.Kernel{Program: p}, nil
	}}
}
