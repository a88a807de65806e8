package motion

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./motion -out ../motion/routines_amd64.s

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2 {
		return
	}
	isa := "AVX2"
	if amd() {
		isa = "Zen"
	}
	Search.Variants = append(Search.Variants, variant("avx2", isa))
}

func amd() bool { return vendor() == binary.LittleEndian.Uint32([]byte("AuthenticAMD")) }

// A shape is the routines for one instruction set, block size and range of
// depths, with the layout of their woven rows.
type shape struct {
	id           int
	isa          string
	block, depth int // depth is the greatest that it takes
	height       int // woven rows in a block
	unit, pitch  int // bytes between woven positions, across and down

	weave  func(dst, src *byte, stride, width, rows int)
	ranges func(dst, halves, src *byte, cols, rows int)
}

// variant uses the routines of an instruction set where it has them, and those
// of AVX2 elsewhere.
func variant(name, isa string) task.Variant {
	return task.Variant{Name: name, Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		find := func(isa string) int {
			return slices.IndexFunc(shapes[:], func(s shape) bool {
				return s.isa == isa && s.block == c.Int("block") && s.depth >= c.In[0].Elem.Depth()
			})
		}
		p := newPlan(&shapes[max(find("AVX2"), find(isa))], c)
		// Sums are prepared for the margins too, so a tile should be about square.
		block, search := c.Int("block"), c.Int("search")
		tile := []int{max(512, 16*search) / block, max(320, 10*search) / block}
		return task.Kernel{Run: p.run, Scratch: p.scratch, Tile: tile}, nil
	}}
}
