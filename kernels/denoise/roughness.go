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
the same for squares of 4x4, whose corners are sums of 2x2. The six lanes are the
fine detail, coarse detail and absolute sum of frame, then of frame - neighbour.`,
	In: []task.Port{
		{Name: "frame", Doc: "A plane of 8 to 16 bits over x, y, t."},
		{Name: "neighbour", Doc: "Another frame, warped onto it."},
	},
	Out:       []task.Port{{Name: "roughness", Doc: "u32x6 for each block."}},
	Bind:      bindRoughness,
	Reference: referenceRoughness,
	Variants:  []task.Variant{roughnessCL},
	Version:   "1",
}

const roughSide = 16

// The measures of a block. Its lanes have those of the frame, then those of the change.
const (
	fineDetail = iota
	coarseDetail
	blockSum
	measures
)

// roughElem's limit is what a difference of 16-bit frames can reach.
var roughElem = stream.U32.WithLanes(2 * measures).WithMax(roughSide * roughSide << fullDepth)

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
		for y := range roughSide {
			left, top := at[0]*roughSide, at[1]*roughSide
			frame, neighbour := stream.Row[T](t.In[0], left, top+y, at[2]), stream.Row[T](t.In[1], left, top+y, at[2])
			for x, v := range frame[:roughSide] {
				own[y][x], change[y][x] = int32(v), int32(v)-int32(neighbour[x])
			}
		}
		out := stream.Row[uint32](t.Out[0], at[:]...)
		own.measure(out)
		change.measure(out[measures:])
	}
}

// measure uses up b.
func (b *block) measure(out []uint32) {
	out[fineDetail], out[coarseDetail] = b.halve(roughSide), b.halve(roughSide/2)
	for side := roughSide / 4; side > 1; side /= 2 {
		b.halve(side)
	}
	out[blockSum] = uint32(max(b[0][0], -b[0][0]))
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
