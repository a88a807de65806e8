package picture

import (
	_ "embed"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
)

//go:embed grid.cl
var gridSource string

// Program is like chunk.Columns, for a call that passes CheckGrid and source
// that also uses grid.cl.
func Program(c *task.Call, file, source, entry string, shapes ...chunk.Shape) *task.Program {
	p, g := chunk.Columns(c, file, chunk.Named("grid.cl", gridSource)+chunk.Named(file, source), entry, shapes...), GridOf(c)
	p.Defines.SetInt("SHIFT_X", g.ShiftX)
	p.Defines.SetInt("SHIFT_Y", g.ShiftY)
	return p
}
