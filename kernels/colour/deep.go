package colour

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Deep is mix_deep_colours.
var Deep = &task.Task{
	Name: "mix_deep_colours",
	Doc: `Make three planes of 8 to 16 bits from three others, by a matrix in float32.

Either the inputs or the outputs may be 4:2:2 or 4:2:0. The products are added
to the offset in order, at full size, and resample_chroma leads to or from that
size. Results are rounded once, with halves to even, and limited to their depth.
Scripts call to_rgb and to_yuv, which make this call.`,
	In: oldPlanes, Out: newPlanes,
	Params: []task.Param{
		matrixParam,
		{Name: "across", Default: task.Int(2), Min: 1, Max: 2, Doc: "The pixels that a new subsampled sample covers along x."},
		{Name: "down", Default: task.Int(2), Min: 1, Max: 2, Doc: "The same along y."},
		sitingParam,
		{Name: "depth", Default: task.Int(10), Min: 8, Max: 16, Doc: "The bits of a new sample."},
	},
	Bind:      bindDeep,
	Reference: deepReference,
	Variants:  []task.Variant{deepOpenCL},
	Version:   "1",
}

// These keep a result within 32 bits.
const maxDeepWeight, maxDeepOffset = 1 << 10, 1 << 20

// A deepMixture is what Bind derives from a call. An application is the pixels
// of one subsampled sample, and a window has one sample more on each side
// wherever it is interpolated.
type deepMixture struct {
	rows [3][4]float32
	grid [2]int
	// enlarges is whether the subsampled planes are the inputs.
	enlarges bool
	// weights are, for each dimension, those of four pixels in a new sample, or
	// those of two old samples in the first pixel and then in the second.
	weights [2][4]float32
}

func bindDeep(c *task.Call) error {
	first, m := c.In[0], &deepMixture{grid: [2]int{c.Int("across"), c.Int("down")}}
	for i, in := range c.In {
		if picture.CheckSamples(c, i) != nil || in.Elem != first.Elem || !isPlane(in, first) || i == 0 && gridOf(in) != full {
			return c.Refuse(i, "a plane of 8 to 16 bits, of the same picture as the others", "pass the planes of one video")
		}
	}
	old := gridOf(c.In[1])
	if m.enlarges = m.grid == full; m.enlarges {
		m.grid = old
	}
	if !m.enlarges && old != full || old != gridOf(c.In[2]) || m.grid[0] > 2 || m.grid[1] > m.grid[0] {
		return c.Refuse(1, "4:4:4 for an output of 4:2:2 or 4:2:0, or any of those for 4:4:4", "use resample_chroma")
	}
	rows, ok := parseMatrix(c.Text("matrix"))
	for i, row := range rows {
		for j, x := range row {
			m.rows[i][j], ok = float32(x), ok && math.Abs(x) <= [2]float64{maxDeepWeight, maxDeepOffset}[j/3]
		}
	}
	if !ok {
		return &task.ParamError{Param: matrixParam, Value: c.Args["matrix"], Want: "three rows of three weights within ±1024 and an offset within ±1048576"}
	}
	for d := range m.weights {
		m.weights[d] = bilinear(m.enlarges, picture.Sited(c.Text("siting"), d, 2) > 0)
	}
	for i, in := range c.In {
		p, out := stream.Pointwise(len(in.Dims)), newPlane(c, i, stream.Sample(c.Int("depth")))
		for d, scale := range gridOf(in) {
			p.Axes[d] = stream.Tiled(d, m.grid[d]/scale, m.margin(i, d))
		}
		p.Edge = stream.Edge{Rule: stream.Clamp}
		c.Read(p)
		c.Write(out, m.grid[0]/out.Dims[0].Scale, m.grid[1]/out.Dims[1].Scale)
	}
	c.Derived = m
	return nil
}

// bilinear returns the weights of a deepMixture along one dimension.
func bilinear(enlarges, centred bool) [4]float32 {
	switch {
	case enlarges && centred:
		return [4]float32{0.25, 0.75, 0.75, 0.25}
	case enlarges:
		return [4]float32{0, 1, 0.5, 0.5}
	case centred:
		return [4]float32{0.125, 0.375, 0.375, 0.125}
	}
	return [4]float32{0.25, 0.5, 0.25, 0}
}

// margin returns the samples on each side of an input's windows along dimension d.
func (m *deepMixture) margin(input, d int) int {
	if m.enlarges && input == 0 {
		return 0
	}
	return m.grid[d] - 1
}

var unchanged = []float32{1}

// taps returns where new sample i of a tile starts in the window along dimension d, and its weights.
func (m *deepMixture) taps(d, i int) (int, []float32) {
	switch {
	case m.grid[d] == 1:
		return i, unchanged
	case m.enlarges:
		return i/2 + i%2, m.weights[d][i%2*2:][:2]
	}
	return 2 * i, m.weights[d][:]
}

// resample returns a sample of a new plane, made along y and then along x.
func (m *deepMixture) resample(x, y int, old func(x, y int) float32) (sum float32) {
	left, across := m.taps(0, x)
	top, down := m.taps(1, y)
	for i, weight := range across {
		var column float32
		for j, weight := range down {
			column += float32(weight * old(left+i, top+j))
		}
		sum += float32(weight * column)
	}
	return sum
}

func deepReference(c *task.Call, t *task.Tile) error {
	m := c.Derived.(*deepMixture)
	for sheet := range t.Box[2:].Volume() {
		in := planes(t.In, sheet)
		for i, p := range planes(t.Out, sheet) {
			mix := func(x, y int) float32 {
				sum := m.rows[i][3]
				for j := range in {
					old := func(x, y int) float32 { return load(in[j].from(0, y), x, c.In[j].Elem) }
					if m.enlarges && j > 0 {
						sum += float32(m.rows[i][j] * m.resample(x, y, old))
					} else {
						sum += float32(m.rows[i][j] * old(x, y))
					}
				}
				return sum
			}
			for y := range t.Out[i].Box[1].Len() {
				for x := range t.Out[i].Box[0].Len() {
					if !m.enlarges && i > 0 {
						store(p.from(0, y), x, m.resample(x, y, mix), c.Out[i].Elem)
					} else {
						store(p.from(0, y), x, mix(x+m.margin(0, 0), y+m.margin(0, 1)), c.Out[i].Elem)
					}
				}
			}
		}
	}
	return nil
}

func load(row []byte, x int, e stream.Elem) float32 {
	if e.Bits == 8 {
		return float32(row[x])
	}
	return float32(stream.Lanes[uint16](row)[x])
}

func store(row []byte, x int, level float32, e stream.Elem) {
	if sample := uint16(math.RoundToEven(min(max(float64(level), 0), float64(e.Max)))); e.Bits == 8 {
		row[x] = byte(sample)
	} else {
		stream.Lanes[uint16](row)[x] = sample
	}
}
