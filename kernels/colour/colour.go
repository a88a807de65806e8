// Package colour declares the tasks that take pictures between RGB and YUV in one
// pass: in fixed point at 8 bits, and in floats above that.
//
// Nothing changes after Bind, so calls are safe for concurrent use.
package colour

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Task is mix_colours.
var Task = &task.Task{
	Name: "mix_colours",
	Doc: `Make three 8-bit planes from three others, by a matrix.

Each input is interpolated as by resample_chroma, to the subsampling of each
output. Weights are rounded to 13 bits below the point, and products to 5.
Scripts call to_rgb and to_yuv, which make this call.`,
	In: oldPlanes, Out: newPlanes,
	Params: []task.Param{
		matrixParam,
		{Name: "across", Default: task.Int(2), Choices: covers, Doc: "The pixels that a new subsampled sample covers along x."},
		{Name: "down", Default: task.Int(2), Choices: covers, Doc: "The same along y."},
		sitingParam,
	},
	Bind:      bind,
	Reference: reference,
	Variants:  []task.Variant{openCL},
	Version:   "1",
}

var covers = []task.Value{task.Int(1), task.Int(2), task.Int(4)}

// The bits below the point.
const (
	sampleBits = 7 // of an interpolated sample
	weightBits = 13
	sumBits    = sampleBits + weightBits - 15
)

// A mixture is what Bind derives from a call. An application is the least block
// of pixels that holds whole samples of every plane.
type mixture struct {
	// rows hold the three weights of each output, then its offset plus a half.
	rows [3][4]int16
	// filters give each input with the subsampling of each output.
	filters [3][3]filter
}

func bind(c *task.Call) error {
	first, block := c.In[0], [2]int{c.Int("across"), c.Int("down")}
	for i, in := range c.In {
		if in.Elem != stream.U8 || !isPlane(in, first) || i == 0 && gridOf(in) != full {
			return c.Refuse(i, "an 8-bit plane of the same picture as the others", "pass the planes of one video")
		}
		block = [2]int{max(block[0], in.Dims[0].Scale), max(block[1], in.Dims[1].Scale)}
	}
	m := &mixture{}
	if !m.parse(c.Text("matrix")) {
		return &task.ParamError{Param: c.Task.Params[0], Value: c.Args["matrix"], Want: "three rows of three weights within ±3.9 and an offset, whose results stay within ±1000"}
	}
	for i := range m.filters {
		out := newPlane(c, i, stream.U8)
		for j, in := range c.In {
			m.filters[i][j] = newFilter(gridOf(in), gridOf(out), block, c.Text("siting"))
		}
		c.Write(out, block[0]/out.Dims[0].Scale, block[1]/out.Dims[1].Scale)
	}
	for j, in := range c.In {
		p := stream.Pointwise(len(in.Dims))
		for d, scale := range gridOf(in) {
			p.Axes[d] = window(d, block[d]/scale, m.filters[0][j], m.filters[1][j], m.filters[2][j])
		}
		p.Edge = stream.Edge{Rule: stream.Clamp}
		c.Read(p)
	}
	c.Derived = m
	return nil
}

// parse sets the rows, and reports whether the matrix suits 16-bit sums.
func (m *mixture) parse(matrix string) bool {
	rows, ok := parseMatrix(matrix)
	for i, row := range rows {
		var least, most, lost float64
		for j, x := range row[:3] {
			rounded := math.Round(x * (1 << weightBits))
			m.rows[i][j], lost = int16(rounded), lost+(x-rounded/(1<<weightBits))
			least, most, ok = least+min(255*x, 0), most+max(255*x, 0), ok && math.Abs(x) <= 3.9
		}
		// The offset makes up for the rounded weights at the middle of the range.
		m.rows[i][3] = int16(math.Round((row[3] + 128*lost + 0.5) * (1 << sumBits)))
		ok = ok && least+row[3] >= -1000 && most+row[3] <= 1000
	}
	return ok
}

func reference(c *task.Call, t *task.Tile) error {
	m := c.Derived.(*mixture)
	for sheet := range t.Box[2:].Volume() {
		in := planes(t.In, sheet)
		for i, out := range t.Out {
			to, per := picture.Nth(out, 2, sheet), c.Writes[i].Axes
			for y := range out.Box[1].Len() {
				for x := range out.Box[0].Len() {
					sum := int(m.rows[i][3])
					for j, old := range in {
						axes, sample := c.Reads[j].Axes, 0
						left, top := x/per[0].Extent*axes[0].Block.Num, y/per[1].Extent*axes[1].Block.Num
						for _, k := range m.filters[i][j][y%per[1].Extent][x%per[0].Extent] {
							sample += k.weight * int(old.from(left+k.at[0], top+k.at[1])[0])
						}
						sum += (sample*int(m.rows[i][j]) + 1<<14) >> 15
					}
					to[y*out.Stride[1]+x] = uint8(min(max(sum>>sumBits, 0), 255))
				}
			}
		}
	}
	return nil
}
