package denoise

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Roughness is roughness.
var Roughness = &task.Task{
	Name: "roughness",
	Doc: `Measure the diagonal detail of each 16x16 block, for noise_level.

Cut the block into squares of 2x2 samples, each with corners a, b, c and d in
raster order. Its fine detail is the sum of |a - b - c + d|. Its coarse detail is
the same for squares of 4x4, whose corners are sums of 2x2. The five lanes are the
fine and coarse detail of frame, those of frame - neighbour, and the sum of frame.`,
	In: []task.Port{
		{Name: "frame", Doc: "A plane of 8 to 16 bits over x, y, t."},
		{Name: "neighbour", Doc: "Another frame, warped onto it."},
	},
	Out:       []task.Port{{Name: "roughness", Doc: "u32x5 for each block."}},
	Bind:      bindRoughness,
	Reference: referenceRoughness,
	Variants:  []task.Variant{roughnessCL},
	Version:   "1",
}

const roughSide = 16

// The lanes of a block's roughness.
const (
	ownFine = iota
	ownCoarse
	changeFine
	changeCoarse
	blockSum
	roughLanes
)

// roughElem's limit is what a difference of 16-bit frames can reach.
var roughElem = stream.U32.WithLanes(roughLanes).WithMax(roughSide * roughSide << fullDepth)

func bindRoughness(c *task.Call) error {
	if err := checkPlanes(c, 0, 1); err != nil {
		return err
	}
	out := c.In[0].WithElem(roughElem)
	for d := range 2 {
		out.Dims[d].Size = stream.CeilDiv(out.Dims[d].Size, roughSide)
		out.Dims[d].Scale *= roughSide
	}
	c.Read(blocks(roughSide, 0))
	c.Read(blocks(roughSide, 0))
	c.Write(out)
	return nil
}

func referenceRoughness(c *task.Call, t *task.Tile) error {
	if c.In[0].Elem.Bits == 8 {
		measureBlocks[uint8](t)
	} else {
		measureBlocks[uint16](t)
	}
	return nil
}

type block [roughSide][roughSide]int32

func measureBlocks[T uint8 | uint16](t *task.Tile) {
	var at [3]int
	for ok := t.Box.First(at[:]); ok; ok = t.Box.Next(at[:]) {
		var own, change block
		var sum uint32
		for y := range roughSide {
			left, top := at[0]*roughSide, at[1]*roughSide
			frame, neighbour := stream.Row[T](t.In[0], left, top+y, at[2]), stream.Row[T](t.In[1], left, top+y, at[2])
			for x, v := range frame[:roughSide] {
				own[y][x], change[y][x] = int32(v), int32(v)-int32(neighbour[x])
				sum += uint32(v)
			}
		}
		out := stream.Row[uint32](t.Out[0], at[:]...)
		out[ownFine], out[changeFine] = own.halve(roughSide), change.halve(roughSide)
		out[ownCoarse], out[changeCoarse] = own.halve(roughSide/2), change.halve(roughSide/2)
		out[blockSum] = sum
	}
}

// halve replaces a square of b by the sums of its 2x2 parts, and returns its detail.
func (b *block) halve(side int) (detail uint32) {
	for y := 0; y < side; y += 2 {
		for x := 0; x < side; x += 2 {
			falling, rising := b[y][x]+b[y+1][x+1], b[y][x+1]+b[y+1][x]
			b[y/2][x/2] = falling + rising
			detail += uint32(max(falling-rising, rising-falling))
		}
	}
	return detail
}
