package delay

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
)

//go:embed delay.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	return task.Kernel{Program: chunk.Columns(c, "delay.cl", source, "delay", chunk.Streaming()...)}, nil
}}
