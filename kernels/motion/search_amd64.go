package motion

import (
	"fmt"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./motion -out ../motion/routines_amd64.s

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI2 {
		Search.Variants = append(Search.Variants, variant("AVX2"))
	}
}

// A shape is the routines for one instruction set, block size and range of
// depths, with the layout of their woven rows.
type shape struct {
	id           int
	isa          string
	block, depth int // depth is the greatest that it takes
	height       int // woven rows in a block
	unit, pitch  int // bytes between woven positions, across and down

	weave func(dst, src *byte, stride, width, rows int)
}

func variant(isa string) task.Variant {
	return task.Variant{Name: strings.ToLower(isa), Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		for i := range shapes {
			if s := &shapes[i]; s.isa == isa && s.block == c.Int("block") && s.depth >= c.In[0].Elem.Depth() {
				p := newPlan(s, c)
				return task.Kernel{Run: p.run, Scratch: p.scratch}, nil
			}
		}
		return task.Kernel{}, fmt.Errorf("no routine takes blocks of %d", c.Int("block"))
	}}
}
