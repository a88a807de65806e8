package colour

import (
	_ "embed"
	"fmt"

	"github.com/accelnode/accelnode/host/task"
)

//go:embed colour.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	m := c.Derived.(*mixture)
	var text []byte
	for i, filters := range m.filters {
		for y, row := range filters[0] {
			for x := range row {
				text = fmt.Appendf(text, "STORE(%d, %d, %d, %d", i, x, y, m.rows[i][3])
				for j, f := range filters {
					text = fmt.Appendf(text, " WEIGH((%d),", m.rows[i][j])
					for _, k := range f[y][x] {
						text = fmt.Appendf(text, " TERM(%d, %d, %d, %d)", j, k.at[0], k.at[1], k.weight)
					}
					text = append(text, ')')
				}
				text = append(text, ") "...)
			}
		}
	}
	p := c.Program("colour.cl", source, "mix_colours", task.Tuning{Group: [2]int{64, 4}})
	p.Defines["SAMPLES"] = string(text)
	p.Defines.SetInt("SUM_BITS", sumBits)
	return task.Kernel{Program: p}, nil
}}
