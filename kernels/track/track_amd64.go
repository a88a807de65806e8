package track

import (
	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./track -out ../track/track_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Refine.Variants = append(Refine.Variants, searcher(refine).avx2())
		Between.Variants = append(Between.Variants, searcher(between).avx2())
	}
}

//go:noescape
func tryVector(p *probe, n int)

func (s searcher) avx2() task.Variant {
	return task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		return task.Kernel{Run: func(t *task.Tile) error {
			s(c, t, true)
			return nil
		}}, nil
	}}
}
