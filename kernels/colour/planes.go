package colour

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// The ports and parameters that both tasks have.
var (
	oldPlanes = []task.Port{
		{Name: "first", Doc: "A plane that is not subsampled."},
		{Name: "second", Doc: "A plane of the same picture, which may be subsampled."},
		{Name: "third", Doc: "Another such plane."},
	}
	newPlanes = []task.Port{
		{Name: "new_first", Doc: "A plane that is not subsampled."},
		{Name: "new_second", Doc: "A plane with the new subsampling."},
		{Name: "new_third", Doc: "Another such plane."},
	}
	matrixParam = task.Param{
		Name: "matrix", Default: task.Text("0.257 0.504 0.098 16 -0.148 -0.291 0.439 128 0.439 -0.368 -0.071 128"),
		Doc: "For each output, the weights of the inputs and then an offset.",
	}
	sitingParam = task.Param{Name: "siting", Default: picture.Sitings[0], Choices: picture.Sitings, Doc: "Where a subsampled sample lies among the pixels that it covers."}
)

// full is the grid of a plane that is not subsampled.
var full = [2]int{1, 1}

func gridOf(t stream.Type) [2]int { return [2]int{t.Dims[0].Scale, t.Dims[1].Scale} }

// isPlane reports whether t has the shape of a plane of the picture whose first plane is given.
func isPlane(t, first stream.Type) bool {
	if len(t.Dims) < 2 || len(t.Dims) != len(first.Dims) || !slices.Equal(t.Dims[2:], first.Dims[2:]) {
		return false
	}
	for d, dim := range t.Dims[:2] {
		if dim.Size == stream.Open || !slices.Contains(covers, task.Int(dim.Scale)) || dim.Size != stream.CeilDiv(first.Dims[d].Size, dim.Scale) {
			return false
		}
	}
	return true
}

// newPlane returns the type of output i.
func newPlane(c *task.Call, i int, e stream.Elem) stream.Type {
	out := c.In[0].WithElem(e)
	for d, scale := range []int{c.Int("across"), c.Int("down")} {
		if dim := &out.Dims[d]; i > 0 {
			dim.Size, dim.Scale = stream.CeilDiv(dim.Size, scale), scale
		}
	}
	return out
}

func parseMatrix(text string) (rows [3][4]float64, ok bool) {
	words := strings.Fields(text)
	if len(words) != 12 {
		return rows, false
	}
	for i, word := range words {
		x, err := strconv.ParseFloat(word, 64)
		if rows[i/4][i%4] = x; err != nil {
			return rows, false
		}
	}
	return rows, true
}

// A plane is one picture of a view.
type plane struct {
	data        []byte
	size, pitch int
}

func planes(views []stream.View, sheet int) (all [3]plane) {
	for i, v := range views {
		all[i] = plane{picture.Nth(v, 2, sheet), v.Stride[0], v.Stride[1]}
	}
	return all
}

func (p *plane) from(x, y int) []byte { return p.data[x*p.size+y*p.pitch:] }
