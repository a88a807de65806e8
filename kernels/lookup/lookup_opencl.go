package lookup

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
)

//go:embed lookup.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	return task.Kernel{Program: chunk.Samples(c, "lookup.cl", source, "lookup")}, nil
}}
