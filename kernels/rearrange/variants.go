package rearrange

import (
	_ "embed"
	"fmt"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
)

func vectorVariants() []task.Variant {
	if !cpu.X86.HasAVX2 {
		return nil
	}
	return []task.Variant{{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		return task.Kernel{Run: func(t *task.Tile) error {
			copyTile(c, t, move.Sheet.Fast)
			return nil
		}}, nil
	}}}
}

//go:embed rearrange.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	p := chunk.Samples(c, "rearrange.cl", source, "rearrange")
	from := "IN(0, p)"
	for i := 1; i < len(c.In); i++ {
		d := c.In[i].Dim(c.Text("dim"))
		from = fmt.Sprintf("p.at[%d] >= %dL ? IN(%d, p) : %s", d, -c.Reads[i].Axes[d].Origin, i, from)
	}
	p.Defines["SOURCE"] = "(" + from + ")"
	return task.Kernel{Program: p}, nil
}}
