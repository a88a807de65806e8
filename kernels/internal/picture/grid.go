package picture

import (
	"fmt"
	"math/bits"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// MaxReach is the limit of either component of a motion vector.
const MaxReach = 128

// Vector is the element of a motion field: dx, then dy.
var Vector = stream.I16.WithLanes(2)

// Block is the parameter that gives the size of a motion field's blocks.
var Block = task.Param{
	Name: "block", Doc: "The side of a block in luma pixels, as given to the search.", Default: task.Int(16),
	Choices: []task.Value{task.Int(4), task.Int(8), task.Int(16), task.Int(32), task.Int(64)},
}

// Reach returns the parameter that limits a motion field's vectors.
func Reach(byDefault int) task.Param {
	return task.Param{Name: "reach", Doc: "The greatest |dx| or |dy| that a vector may have, in luma pixels.", Default: task.Int(byDefault), Max: MaxReach}
}

// A Grid is a motion field as one plane sees it.
type Grid struct {
	Width, Height  int // of a block, in the plane's samples
	ShiftX, ShiftY int // log2 of the plane's subsampling
	Reach          int // in luma pixels
}

// GridOf returns the grid of a call that passes CheckGrid.
func GridOf(c *task.Call) Grid {
	block, x, y := c.Int("block"), c.In[0].Dims[0].Scale, c.In[0].Dims[1].Scale
	return Grid{block / x, block / y, bits.TrailingZeros(uint(x)), bits.TrailingZeros(uint(y)), c.Int("reach")}
}

// Clamp limits the vector at the start of v to the reach, in luma pixels.
func (g Grid) Clamp(v []int16) (dx, dy int) {
	return min(max(int(v[0]), -g.Reach), g.Reach), min(max(int(v[1]), -g.Reach), g.Reach)
}

// Move returns the clamped vector at the start of v, in the plane's samples.
func (g Grid) Move(v []int16) (dx, dy int) {
	dx, dy = g.Clamp(v)
	return dx >> g.ShiftX, dy >> g.ShiftY
}

// Blocks returns the pattern that reads each block of the plane, and all that a
// vector of at most reach luma pixels moves it to.
func (g Grid) Blocks(reach int) stream.Pattern {
	return stream.Pattern{Axes: []stream.Axis{
		stream.Tiled(0, g.Width, stream.CeilDiv(reach, 1<<g.ShiftX)),
		stream.Tiled(1, g.Height, stream.CeilDiv(reach, 1<<g.ShiftY)),
		stream.Tiled(2, 1, 0),
	}}
}

// CheckGrid checks a call whose inputs are a plane and its motion field, and
// whose parameters include Block and Reach.
func CheckGrid(c *task.Call) error {
	plane, field, block := c.In[0], c.In[1], c.Int("block")
	if err := CheckPlane(c, 0); err != nil {
		return err
	}
	if len(field.Dims) != 3 || field.Elem.WithMax(Vector.Max) != Vector {
		return c.Refuse(1, "i16x2 over x, y and t", "pass the vectors of motion_search, or convert an array with as_vectors")
	}
	if reach := c.Int("reach"); field.Elem.Max > uint64(reach) {
		return c.Refuse(1, fmt.Sprintf("vectors of at most reach = %d", reach),
			fmt.Sprintf("set reach to the range of the search, or check them with as_vectors(vectors, reach = %d)", reach))
	}
	if made := field.Dims[0].Scale; made != 1 && made != block {
		return fmt.Errorf("the vectors were found for blocks of %d, but the block size is %d; use the same block size for both", made, block)
	}
	g := GridOf(c)
	cols, rows := stream.CeilDiv(plane.Dims[0].Size, g.Width), stream.CeilDiv(plane.Dims[1].Size, g.Height)
	if field.Dims[0].Size != cols || field.Dims[1].Size != rows {
		return fmt.Errorf("the vectors cover %dx%d blocks, but a block size of %d cuts this video into %dx%d; %s",
			field.Dims[0].Size, field.Dims[1].Size, block, cols, rows, gridRemedy(plane, field))
	}
	return CheckLengths(c, "the vectors belong to another video, or one of the two is incomplete")
}

// gridRemedy names a block size at which a field would fit a plane.
func gridRemedy(plane, field stream.Type) string {
	for _, block := range Block.Choices {
		fits := func(d int) bool {
			return stream.CeilDiv(plane.Dims[d].Size, block.Int/plane.Dims[d].Scale) == field.Dims[d].Size
		}
		if fits(0) && fits(1) {
			return fmt.Sprintf("they fit a block size of %d", block.Int)
		}
	}
	return "no block size fits, so the vectors belong to another video"
}
