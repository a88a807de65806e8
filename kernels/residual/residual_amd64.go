package residual

import (
	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

//go:generate go run -C ../_gen ./residual -out ../residual/residual_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Subtract.Variants = append(Subtract.Variants, avx2(subtract8, subtract16))
		Add.Variants = append(Add.Variants, avx2(add8, add16))
	}
}

// A routine computes one sheet. grey and mask hold their value in every lane.
type routine func(out, a, b *byte, outStride, aStride, bStride, width, height int, grey, mask uint32)

func subtract8(out, a, b *byte, outStride, aStride, bStride, width, height int, grey, mask uint32)
func subtract16(out, a, b *byte, outStride, aStride, bStride, width, height int, grey, mask uint32)
func add8(out, a, b *byte, outStride, aStride, bStride, width, height int, grey, mask uint32)
func add16(out, a, b *byte, outStride, aStride, bStride, width, height int, grey, mask uint32)

func avx2(bytes, words routine) task.Variant {
	return task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		e, run, lanes := c.In[0].Elem, bytes, uint32(0x01010101)
		if e.Bits == 16 {
			run, lanes = words, 0x00010001
		}
		grey, mask := uint32(picture.Grey(e))*lanes, uint32(e.Max)*lanes
		return task.Kernel{Run: func(t *task.Tile) error {
			eachSheet(t, func(s sheet) {
				run(&s.out[0], &s.a[0], &s.b[0], s.outStride, s.aStride, s.bStride, s.width, s.height, grey, mask)
			})
			return nil
		}}, nil
	}}
}
