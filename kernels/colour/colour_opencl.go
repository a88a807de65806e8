package colour

import (
	_ "embed"
	"fmt"

	"github.com/accelnode/accelnode/host/task"
)

var (
	//go:embed colour.cl
	source string
	//go:embed deep.cl
	deepSource string
)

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

var deepOpenCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	m, p := c.Derived.(*deepMixture), c.Program("deep.cl", deepSource, "mix_deep_colours", task.Tuning{Group: [2]int{64, 4}})
	list := func(rows ...[4]float32) string {
		var text []byte
		for _, row := range rows {
			text = fmt.Appendf(text, "{%xf, %xf, %xf, %xf}, ", row[0], row[1], row[2], row[3])
		}
		return string(text)
	}
	p.Defines["ROWS"], p.Defines["WEIGHTS"] = list(m.rows[:]...), list(m.weights[:]...)
	p.Defines.SetInt("GRID0", m.grid[0])
	p.Defines.SetInt("GRID1", m.grid[1])
	if m.enlarges {
		p.Defines.SetInt("ENLARGES", 1)
	}
	return task.Kernel{Program: p}, nil
}}
