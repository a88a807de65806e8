package compensate

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

//go:embed compensate.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	shapes := []chunk.Shape{{Across: 8, Down: 16, Rows: 16}, {Across: 16, Down: 16, Rows: 32}, {Across: 32, Down: 4, Rows: 16}, {Across: 8, Down: 8, Rows: 32}}
	return task.Kernel{Program: picture.Program(c, "compensate.cl", source, "compensate", shapes...)}, nil
}}
