package flow

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

//go:embed flow.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	shapes := []chunk.Shape{{Across: 16, Down: 16, Rows: 64}, {Across: 16, Down: 8, Rows: 32}, {Across: 8, Down: 8, Rows: 64}}
	return task.Kernel{Program: picture.Program(c, "flow.cl", source, "draw_flow", shapes...)}, nil
}}
