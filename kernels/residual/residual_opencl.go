package residual

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
)

//go:embed residual.cl
var source string

func openCL(sign int) task.Variant {
	return task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
		p := chunk.Columns(c, "residual.cl", source, "residual", chunk.Streaming()...)
		p.Defines.SetInt("SIGN", sign)
		return task.Kernel{Program: p}, nil
	}}
}
