package track

import (
	"errors"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./track -out ../track/track_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 {
		Refine.Variants = append(Refine.Variants, searcher(refine).avx2())
		Between.Variants = append(Between.Variants, searcher(between).avx2())
	}
}

//go:noescape
func tryVector(p *probe, from *column, step vector, low int16) (untried bool)

func (s searcher) avx2() task.Variant {
	return task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		if c.In[0].Dims[0].Size > 1<<20 {
			return task.Kernel{}, errors.New("its rows are too long for offsets of 32 bits")
		}
		return task.Kernel{Run: func(t *task.Tile) error {
			s(c, t, true)
			return nil
		}}, nil
	}}
}
