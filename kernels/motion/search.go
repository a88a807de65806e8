package motion

import (
	"fmt"
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Search is the motion_search task.
var Search = &task.Task{
	Name: "motion_search",
	Doc: `Find where each block of a picture lies in another, by exact exhaustive search.

For the block of new at (x, y), the vector is the offset (dx, dy), with |dx| and
|dy| at most search, whose block of old at (x+dx, y+dy) has the least sum of
absolute differences. Among equals the zero vector wins, else the most negative
dy, then the most negative dx. Reads outside a picture take the nearest edge
sample, so a block at the edge is always a full block.`,
	In: []task.Port{
		{Name: "new", Doc: "the plane whose blocks are sought: unsigned samples of 8 to 16 bits"},
		{Name: "old", Doc: "the plane to search, of the same shape and depth"},
	},
	Out: []task.Port{
		{Name: "vectors", Doc: "dx and dy for each block, as two 16-bit lanes"},
		{Name: "cost", Doc: "the sum of absolute differences at each block's vector"},
	},
	Params: []task.Param{
		picture.Block,
		{Name: "search", Doc: "The greatest |dx| or |dy| to try, in pixels.", Default: task.Int(16), Max: picture.MaxReach},
	},
	Bind:      bind,
	Reference: reference,
	Variants:  []task.Variant{openCL, onFPGA},
	Version:   "1",
}

func bind(c *task.Call) error {
	in, block, search := c.In[0], c.Int("block"), c.Int("search")
	if err := picture.CheckSamples(c, 0); err != nil {
		return err
	}
	switch {
	case len(in.Dims) < 2:
		return c.Refuse(0, "pictures of two or more dimensions", "pass one plane of a video, such as video.y")
	case c.In[1].Elem != in.Elem || !c.In[1].SameShape(in):
		return c.Refuse(1, fmt.Sprintf("%v, like port \"new\"", in), "pass planes of the same size and depth")
	}
	field := in.WithElem(picture.Vector.WithMax(uint64(search)))
	for d := range 2 {
		if dim := &field.Dims[d]; dim.Size != stream.Open {
			dim.Size = stream.CeilDiv(dim.Size, block)
		}
		field.Dims[d].Scale *= block
	}
	for _, margin := range []int{0, search} {
		p := stream.Pointwise(len(in.Dims))
		p.Axes[0], p.Axes[1] = stream.Tiled(0, block, margin), stream.Tiled(1, block, margin)
		c.Read(p)
	}
	c.Write(field)
	c.Write(field.WithElem(stream.U32))
	return nil
}

// A plane is the memory of one picture of a tile, from its first element on.
type plane struct {
	data   []byte
	stride int // bytes between rows
}

// A sheet is the part of a tile at one position of its outer dimensions.
type sheet struct {
	cols, rows              int // in blocks
	new, old, vectors, cost plane
}

// eachSheet calls visit for each sheet of a tile.
func eachSheet(t *task.Tile, visit func(sheet)) {
	for i := range t.Box[2:].Volume() {
		at := func(v stream.View) plane { return plane{picture.Nth(v, 2, i), v.Stride[1]} }
		visit(sheet{t.Box[0].Len(), t.Box[1].Len(), at(t.In[0]), at(t.In[1]), at(t.Out[0]), at(t.Out[1])})
	}
}

func reference(c *task.Call, t *task.Tile) error {
	run := exhaust[uint8]
	if c.In[0].Elem.Bits == 16 {
		run = exhaust[uint16]
	}
	block, search := c.Int("block"), c.Int("search")
	eachSheet(t, func(p sheet) { run(p, block, search) })
	return nil
}

// exhaust tries the zero vector and then every offset in raster order, and
// keeps the first with the least cost.
func exhaust[T uint8 | uint16](p sheet, block, search int) {
	for row := range p.rows {
		vectors := stream.Lanes[int16](p.vectors.data[row*p.vectors.stride:])
		cost := stream.Lanes[uint32](p.cost.data[row*p.cost.stride:])
		for col := range p.cols {
			best := uint32(math.MaxUint32)
			try := func(dx, dy int) {
				x, y, sum := col*block, row*block, uint32(0)
				// A sum only grows, so it can stop once it has lost.
				for j := 0; j < block && sum < best; j++ {
					a := stream.Lanes[T](p.new.data[(y+j)*p.new.stride:])[x:][:block]
					b := stream.Lanes[T](p.old.data[(y+j+search+dy)*p.old.stride:])[x+search+dx:][:block]
					for i := range a {
						sum += uint32(max(a[i], b[i]) - min(a[i], b[i]))
					}
				}
				if sum < best {
					best, vectors[2*col], vectors[2*col+1] = sum, int16(dx), int16(dy)
				}
			}
			try(0, 0)
			for dy := -search; dy <= search; dy++ {
				for dx := -search; dx <= search; dx++ {
					try(dx, dy)
				}
			}
			cost[col] = best
		}
	}
}
