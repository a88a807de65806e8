package motion

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./motion -out ../motion/routines_amd64.s

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2 {
		return
	}
	isa := "AVX2"
	if amd() {
		isa = "Zen"
	}
	Search.Variants = append(Search.Variants, variant("avx2", isa))
}

func amd() bool { return vendor() == binary.LittleEndian.Uint32([]byte("AuthenticAMD")) }

// A layout describes woven rows.
type layout struct {
	height      int // woven rows in a block
	unit, pitch int // bytes between woven positions, across and down
	weave       func(dst, src *byte, stride, width, rows int)
}

// A shape is the routines for one instruction set, block size and range of depths.
type shape struct {
	id                  int
	isa                 string
	blockSide, maxDepth int
	layout
	ranges func(dst, src *byte, cols, rows int)
}

// variant uses the routines of an instruction set where it has them, and those
// of AVX2 elsewhere.
func variant(name, isa string) task.Variant {
	return task.Variant{Name: name, Kind: task.CPU, Prepare: func(c *task.Call) (k task.Kernel, _ error) {
		g, depth := geometry{c.Int("block"), c.Int("search"), c.In[0].Elem.Size()}, c.In[0].Elem.Depth()
		find := func(isa string) int {
			return slices.IndexFunc(shapes[:], func(s shape) bool { return s.isa == isa && s.blockSide == g.block && s.maxDepth >= depth })
		}
		// Bounds do not pay for the smallest blocks, nor for the next below a range of 10.
		i := slices.IndexFunc(sweepers[:], func(s sweeper) bool { return s.blockSide == g.block && s.maxDepth >= depth })
		if i >= 0 && (g.block == 4 || g.search < 10) {
			k = newSweep(&sweepers[i], g)
		} else {
			p := newPlan(&shapes[max(find("AVX2"), find(isa))], g, depth)
			k = task.Kernel{Run: p.run, Scratch: p.scratch}
		}
		// The margins are prepared too, so a tile should be about square.
		k.Tile = []int{max(regionCols, 16*g.search) / g.block, max(regionRows, 10*g.search) / g.block}
		return k, nil
	}}
}
