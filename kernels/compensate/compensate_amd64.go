package compensate

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

//go:generate go run -C ../_gen ./compensate -out ../compensate/compensate_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Task.Variants = append(Task.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: prepareAVX2})
	}
}

// The limits of predict, which keeps a 32-bit offset for each block of a row.
const (
	maxCols   = 512
	maxStride = math.MaxInt32 / (2 * picture.MaxReach)
)

// predict copies cols by rows blocks of width bytes and height lines. old points
// at the first block, not at its margin. A sample has 1<<shiftSample bytes.
//
//go:noescape
func predict(out, old, field *byte, outStride, oldStride, fieldStride, cols, rows, width, height, reach, shiftX, shiftY, shiftSample int)

func prepareAVX2(c *task.Call) (task.Kernel, error) {
	g, size := picture.GridOf(c), c.In[0].Elem.Size()
	return task.Kernel{Run: func(t *task.Tile) error {
		old, field, out := t.In[0], t.In[1], t.Out[0]
		if old.Stride[1] > maxStride {
			return reference(c, t)
		}
		cols, rows := t.Box[0], t.Box[1]
		for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
			for col := cols.Lo; col < cols.Hi; col += maxCols {
				x, y := col*g.Width, rows.Lo*g.Height
				predict(&out.Data[out.Offset(x, y, frame)], &old.Data[old.Offset(x, y, frame)], &field.Data[field.Offset(col, rows.Lo, frame)],
					out.Stride[1], old.Stride[1], field.Stride[1], min(cols.Hi-col, maxCols), rows.Len(),
					g.Width*size, g.Height, g.Reach, g.ShiftX, g.ShiftY, size/2)
			}
		}
		return nil
	}}, nil
}
