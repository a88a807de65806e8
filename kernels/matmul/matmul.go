// Package matmul declares the product of float32 matrices. A long inner
// dimension can be taken in steps, with the same bytes as a result.
package matmul

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// run is how many products are summed before they join the total. Short runs
// keep the rounding error of a long sum small.
const run = 256

// grain is the side of a tile that makes the copying of its inputs a small share.
const grain = 512

// A product of up to thin columns is bound by the reading of a, so few rows will do.
const thin, thinGrain = 12, 64

// Task is matmul.
var Task = declare("matmul", `Multiply two matrices.

The inner dimension is cut into runs of 256. Each run is summed from zero, in
order, by fused multiply-adds, and the runs are added in order to zero. With a
step, the result is [steps, m, n]: one product for each step of the inner dimension.`)

// Onto is matmul_onto.
var Onto = declare("matmul_onto", `Add the product of two matrices to a third.

It is matmul, with the runs added to sums instead of zero. With a step, and fed
its own result delayed by one, it ends on the bytes of the whole product.`,
	task.Port{Name: "sums", Doc: "A stream of the result's type."})

func declare(name, doc string, sums ...task.Port) *task.Task {
	return &task.Task{
		Name: name,
		Doc:  doc,
		In:   append([]task.Port{{Name: "a", Doc: "float32 [m, k]."}, {Name: "b", Doc: "float32 [k, n]."}}, sums...),
		Out:  []task.Port{{Name: "product", Doc: "float32 [m, n], or [steps, m, n]."}},
		Params: []task.Param{
			{Name: "step", Doc: "How much of k each product takes, in runs of 256; 0 takes it all.", Default: task.Int(0), Max: 1 << 20},
		},
		Bind: bind,
		Reference: func(c *task.Call, t *task.Tile) error {
			for i := range t.Box[2:].Volume() {
				reference(nthProduct(c, t, i))
			}
			return nil
		},
		Variants: []task.Variant{openCL},
		Version:  "1",
	}
}

func bind(c *task.Call) error {
	for i, in := range c.In[:2] {
		switch {
		case len(in.Dims) != 2:
			return c.Refuse(i, "a matrix", "reshape it to two axes, such as [k, 1] for a column")
		case in.Elem != stream.F32:
			return c.Refuse(i, "float32", `pass cast(x, "f32")`)
		}
	}
	a, b := c.In[0], c.In[1]
	k := a.Dims[0].Size
	if b.Dims[1].Size != k {
		return c.Refuse(1, fmt.Sprintf(`%d rows, one for each column of port "a"`, k), "exchange the matrices, or transpose one")
	}
	out, along := stream.Array(stream.F32, b.Dims[0].Size, a.Dims[1].Size), stream.Fixed(stream.Span{Hi: k})
	if step := c.Int("step") * run; step > 0 {
		out, along = stream.Array(stream.F32, b.Dims[0].Size, a.Dims[1].Size, stream.CeilDiv(k, step)), stream.Tiled(2, step, 0)
	}
	zeros := stream.Edge{Rule: stream.Constant}
	c.Read(stream.Pattern{Axes: []stream.Axis{along, stream.Tiled(1, 1, 0)}, Edge: zeros})
	c.Read(stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, 1, 0), along}, Edge: zeros})
	if len(c.In) > 2 {
		if c.In[2].Elem != stream.F32 || !c.In[2].SameShape(out) {
			return c.Refuse(2, out.String(), "give it the type of the product")
		}
		c.Read(stream.Pointwise(len(out.Dims)))
	}
	c.Write(out)
	if c.Grain = []int{grain, grain}; b.Dims[0].Size <= thin {
		c.Grain[1] = thinGrain
	}
	return nil
}

// A matrix is rows of floats. Its stride is in floats too.
type matrix struct {
	data   []float32
	stride int
}

// from returns the matrix that starts at a row and column of m.
func (m matrix) from(row, column int) matrix {
	return matrix{m.data[row*m.stride+column:], m.stride}
}

// A product is one step of a tile: out = sums + a × b. Sums with no data are zeros.
type product struct {
	out, sums, a, b matrix
	m, n, k         int
}

func nthProduct(c *task.Call, t *task.Tile, i int) product {
	sheet := func(v stream.View, i int) matrix {
		return matrix{stream.Lanes[float32](picture.Nth(v, 2, i)), v.Stride[1] / 4}
	}
	k := c.Reads[0].Axes[0].Extent
	p := product{
		out: sheet(t.Out[0], i), a: sheet(t.In[0], 0).from(0, i*k), b: sheet(t.In[1], 0).from(i*k, 0),
		m: t.Box[1].Len(), n: t.Box[0].Len(),
	}
	p.k = min(k, c.In[0].Dims[0].Size-t.In[0].Box[0].Lo-i*k) // the last step may be short
	if len(t.In) > 2 {
		p.sums = sheet(t.In[2], i)
	}
	return p
}

func reference(p product) {
	const width = 64
	for y := range p.m {
		for x := 0; x < p.n; x += width {
			total := p.out.from(y, x).data[:min(width, p.n-x)]
			if clear(total); p.sums.data != nil {
				copy(total, p.sums.from(y, x).data)
			}
			for first := 0; first < p.k; first += run {
				var sums [width]float32
				for k, a := range p.a.from(y, first).data[:min(run, p.k-first)] {
					for i, b := range p.b.from(first+k, x).data[:len(total)] {
						sums[i] = floats.FMA(a, b, sums[i])
					}
				}
				for i := range total {
					total[i] = floats.Canonical(total[i] + sums[i])
				}
			}
		}
	}
}
