package track

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

var blockParam = task.Param{
	Name: "block", Default: task.Int(16), Choices: []task.Value{task.Int(8), task.Int(16)},
	Doc: "The side of a block in pixels. It is matched over the 16×16 pixels around its centre.",
}

// Refine is refine_motion.
var Refine = &task.Task{
	Name: "refine_motion",
	Doc: `Find quarter-pixel motion from that of a coarser level.

Each block tries the guide's vector at its place, the eight around that, and
zero, all rounded to whole pixels. From the best it takes up to four whole steps
along each axis, then a half and a quarter step. The best has the least
(SAD + 256) × (4096 + smoothness × bend). The bend adds up the differences from
those eight vectors, each component's limited to 16 quarters. Between samples,
old is bilinear. Scripts call track, which runs every level.`,
	In: []task.Port{
		{Name: "new", Doc: "The picture whose blocks are followed: u8 over x, y, t."},
		{Name: "old", Doc: "The picture in which they are sought, of the same size."},
		{Name: "guide", Doc: "Vectors for as many blocks, or for half as many along x and y."},
	},
	Out: []task.Port{
		{Name: "vectors", Doc: "dx and dy for each block, in quarters of a pixel: i16x2 over x, y, t."},
		{Name: "cost", Doc: "The sum of absolute differences at each vector: u16."},
	},
	Params: []task.Param{
		blockParam,
		{Name: "search", Doc: "The greatest |dx| or |dy|, in pixels.", Default: task.Int(64), Max: picture.MaxTravel},
		{Name: "gain", Doc: "The quarters of a pixel in one unit of the guide.", Default: task.Int(2), Min: 1, Max: 64},
		{
			Name: "precision", Doc: "The positions in a pixel that a vector may take.", Default: task.Int(4),
			Choices: []task.Value{task.Int(1), task.Int(2), task.Int(4)},
		},
		smoothness,
	},
	Bind:      bindRefine,
	Reference: searcher(refine).reference,
	Variants:  []task.Variant{openCL("refine.cl", refineSource, "refine_motion")},
	Version:   "1",
}

// checkPictures checks the first two inputs of a call.
func checkPictures(c *task.Call) error {
	if err := picture.CheckPlane(c, 0); err != nil {
		return err
	}
	if in := c.In[0]; in.Elem != stream.U8 || in.Dims[0].Scale*in.Dims[1].Scale != 1 {
		return c.Refuse(0, "8-bit luma", "pass a level of pyramid(video.y)")
	}
	if c.In[1].Elem != stream.U8 || !c.In[1].SameShape(c.In[0]) {
		return c.Refuse(1, fmt.Sprint(c.In[0], ", like the port before it"), "pass the same level of one pyramid")
	}
	return nil
}

// windows returns the pattern that reads the window of each block, and more pixels around it.
func windows(block, more int, time stream.Axis) stream.Pattern {
	margin := (window-block)/2 + more
	return stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, block, margin), stream.Tiled(1, block, margin), time}}
}

// around returns the pattern that reads a field with 1<<shift times fewer blocks
// along x and y, with a margin of its blocks.
func around(shift, margin int, time stream.Axis) stream.Pattern {
	p := stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, 1, margin), stream.Tiled(1, 1, margin), time}}
	p.Axes[0].Block.Den, p.Axes[1].Block.Den = 1<<shift, 1<<shift
	return p
}

// shiftOf undoes around, for input 2.
func shiftOf(c *task.Call) int { return c.Reads[2].Axes[0].Block.Den - 1 }

func bindRefine(c *task.Call) error {
	if err := checkPictures(c); err != nil {
		return err
	}
	guide, block, search := c.In[2], c.Int("block"), c.Int("search")
	if len(guide.Dims) != 3 || guide.Elem.WithMax(picture.Vector.Max) != picture.Vector {
		return c.Refuse(2, "i16x2 over x, y and t", "pass the vectors of motion_search or refine_motion")
	}
	field := picture.Field(c.In[0], picture.Vector.WithMax(uint64(pixel*search)), block)
	cols, rows, shift := field.Dims[0].Size, field.Dims[1].Size, 0
	if guide.Dims[0].Size != cols || guide.Dims[1].Size != rows {
		shift = 1
	}
	if guide.Dims[0].Size != stream.CeilDiv(cols, 1<<shift) || guide.Dims[1].Size != stream.CeilDiv(rows, 1<<shift) {
		return c.Refuse(2, fmt.Sprintf("vectors for %dx%d blocks, or half as many", cols, rows), "pass those of the next coarser level")
	}
	time := stream.Tiled(2, 1, 0)
	c.Read(windows(block, 0, time))
	c.Read(windows(block, search+1, time))
	c.Read(around(shift, 1, time))
	c.Write(field)
	c.Write(field.WithElem(Cost))
	return picture.CheckLengths(c, "pass levels of one pyramid")
}

func refine(c *task.Call, t *task.Tile, vectorised bool) {
	newer, older, guide, vectors, costs := t.In[0], t.In[1], t.In[2], t.Out[0], t.Out[1]
	block, gain, shift, last := c.Int("block"), c.Int("gain"), shiftOf(c), int16(pixel/c.Int("precision"))
	var p probe
	p.open(c, t, vectorised)
	limit, inset, n := p.limit, (window-block)/2, &p.near
	guess := func(v vector) vector {
		return vector{int16(min(max(int(v.x)*gain, -limit), limit)), int16(min(max(int(v.y)*gain, -limit), limit))}
	}
	finish := func() {
		p.search([]*column{&p.centres[0], &n[0], &n[1], &n[2], &n[3], &n[4], &n[5], &n[6], &n[7]}, pixel, last)
		for i := range p.blocks {
			*p.vectors[i], *p.others[i] = p.best[i], uint16(p.sad[i])
		}
		p.blocks = 0
	}
	left := t.Box[0].Lo
	for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
		for row := t.Box[1].Lo; row < t.Box[1].Hi; row++ {
			x, y := left*block-inset, row*block-inset
			newAt, oldAt := newer.Offset(x, y, frame), older.Offset(x, y, frame)
			rows := func(d int) []vector { return vectorsOf(guide, guide.Box[0].Lo, row>>shift+d, frame) }
			above, level, below := rows(-1), rows(0), rows(1)
			out, cost := vectorsOf(vectors, left, row, frame), stream.Row[uint16](costs, left, row, frame)
			// The guide's three columns around the block slide along with it.
			type three struct{ above, level, below vector }
			guesses := func(at int) three { return three{guess(above[at]), guess(level[at]), guess(below[at])} }
			before, here, after := three{}, guesses(0), guesses(1)
			for col := range cost {
				if col == 0 || (left+col)&shift == 0 {
					before, here, after = here, after, guesses((left+col)>>shift-guide.Box[0].Lo+1)
				}
				i := p.blocks
				p.centres[0][i], n[0][i], n[1][i], n[2][i], n[3][i] = here.level, before.level, after.level, here.above, here.below
				n[4][i], n[5][i], n[6][i], n[7][i] = before.above, after.above, before.below, after.below
				p.newAt[i], p.oldAt[i], p.vectors[i], p.others[i] = newAt+col*block, oldAt+col*block, &out[col], &cost[col]
				if p.blocks++; p.blocks == batchSize {
					finish()
				}
			}
		}
	}
	finish()
}
