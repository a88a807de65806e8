package sobel

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

//go:generate go run -C ../_gen ./sobel -out ../sobel/sobel_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Task.Variants = append(Task.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: avx2})
	}
}

// leastWidth is the fewest bytes that a routine writes.
const leastWidth = 32

func row8(out, above, in, below *byte, width int, scale, special float32)
func row16(out, above, in, below *byte, width int, scale, special float32)
func row32(out, above, in, below *byte, width int, scale, special float32)

func avx2(c *task.Call) (task.Kernel, error) {
	e, scale := c.In[0].Elem, float32(c.Float("scale"))
	run, special := row8, float32(e.Max)
	switch e.Bits {
	case 16:
		run = row16
	case 32:
		run, special = row32, math.Float32frombits(quietNaN)
	}
	return task.Kernel{Scratch: leastWidth, Run: func(t *task.Tile) error {
		pitch := t.In[0].Stride[1]
		picture.EachRow(t, t.Scratch[:leastWidth], func(out, in []byte) {
			run(&out[0], &in[0], &in[pitch], &in[2*pitch], len(out), scale, special)
		})
		return nil
	}}, nil
}
