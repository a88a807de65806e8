package compare

import (
	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./compare -out ../compare/similarity_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Similarity.Variants = append(Similarity.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: avx2})
	}
}

// These write the moments of a row of n blocks, as arrays pitch bytes apart,
// and return the sum of their squared differences.
func blocks8(moments *byte, pitch int, a, b *byte, aPitch, bPitch, n int) int64
func blocks16(moments *byte, pitch int, a, b *byte, aPitch, bPitch, n int) int64

// These return the SSIM of the n windows between two rows of moments.
func windows8(above, below *byte, pitch, n int, dark, flat int64) int64
func windows16(above, below *byte, pitch, n int, dark, flat int64) int64

func avx2(c *task.Call) (task.Kernel, error) {
	const arrays, vector = 3, 32
	e, n := c.In[0].Elem, c.In[0].Dims[0].Size/block
	blocks, windows, k := blocks8, windows8, constantsOf(e)
	if e.Bits == 16 {
		blocks, windows = blocks16, windows16
	}
	// A moment takes as many bytes as a row of its block.
	pitch := (stream.CeilDiv(n*block*e.Size(), vector) + 1) * vector
	return task.Kernel{Scratch: 2 * arrays * pitch, Run: func(t *task.Tile) error {
		eachBand(c, t, func(s band) (squares, ssim int64) {
			above, below := &t.Scratch[0], &t.Scratch[arrays*pitch]
			for y := 0; n > 0 && (y*block < s.rows || y <= s.down); y++ {
				above, below = below, above
				if sum := blocks(below, pitch, &s.a[y*block*s.aPitch], &s.b[y*block*s.bPitch], s.aPitch, s.bPitch, n); y*block < s.rows {
					squares += sum
				}
				if y > 0 && y <= s.down && s.across > 0 {
					ssim += windows(above, below, pitch, s.across, k.dark, k.flat)
				}
			}
			return squares + s.squares(n*block), ssim
		})
		return nil
	}}, nil
}
