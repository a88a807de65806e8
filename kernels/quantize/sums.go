package quantize

import (
	"math/bits"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// totalDim names the innermost dimension of the output of code_sums.
const totalDim = "total"

// Sums is code_sums.
var Sums = &task.Task{
	Name: "code_sums",
	Doc: `Total what each code got, over each block of vectors.

A block gives a row of float64: the count of vectors for each code, then the sum
of their distances for each, then for each code the sum of vector - code. They
are added in the vectors' order. Vectors whose code is out of range are left out.
Blocks follow from the sizes of a vector, the codebook and the inner axes alone.`,
	In: []task.Port{
		{Name: "vectors", Doc: "As for nearest_code."},
		{Name: "codebook", Doc: "As for nearest_code."},
		{Name: "codes", Doc: "From nearest_code."},
		{Name: "distances", Doc: "From nearest_code."},
	},
	Out:  []task.Port{{Name: "sums", Doc: "A row for each block, along the dimension " + totalDim + "."}},
	Bind: bindSums,
	Reference: func(c *task.Call, t *task.Tile) error {
		sumBlocks(c, t, func(out []float64, r members) { sumRow(c, t.In[1], out, r) })
		return nil
	},
	Variants: []task.Variant{sumsOpenCL},
	Version:  "1",
}

func bindSums(c *task.Call) error {
	search, err := Nearest.Call(nil, c.In[:2]...)
	if err != nil {
		return err
	}
	for i, want := range search.Out {
		if got := c.In[2+i]; got.Elem.WithMax(0) != want.Elem.WithMax(0) || !got.SameShape(want) {
			return c.Refuse(2+i, want.String(), "pass the results of nearest_code")
		}
	}
	codes, n := c.In[1].Outer().Size, length(c.In[0])
	out := stream.Type{Elem: stream.F64, Dims: []stream.Dim{{Name: totalDim, Size: codes * (n + 2), Scale: 1}}}
	// A block spans two dimensions at most, and is several times its row of sums.
	blocks := stream.Pattern{Edge: stream.Edge{Rule: stream.Constant}}
	room := 1 << bits.Len(uint(max(8*codes, 8<<10/n, 64)-1))
	for d, dim := range search.Out[0].Dims {
		side := room
		if d < len(search.Out[0].Dims)-1 {
			side = min(dim.Size, room)
		}
		if room /= side; d > 0 {
			room = 1
		}
		blocks.Axes = append(blocks.Axes, stream.Tiled(d+1, side, 0))
		out.Dims = append(out.Dims, stream.Dim{Name: dim.Name, Size: blocks.Axes[d].Count(dim.Size), Scale: 1})
	}
	rows, codeBlocks := blocks, blocks
	if inner(c.In[0]) > 0 {
		rows.Axes = slices.Concat([]stream.Axis{stream.Fixed(stream.Span{Hi: n})}, blocks.Axes)
	}
	codeBlocks.Edge.Value = 1<<32 - 1 // the code -1
	for _, p := range []stream.Pattern{rows, stream.All(c.In[1]), codeBlocks, blocks} {
		c.Read(p)
	}
	c.Write(out, out.Dims[0].Size)
	return nil
}

// sides returns the vectors in a block along its two dimensions.
func sides(c *task.Call) (width, height int) {
	axes := c.Reads[2].Axes
	if len(axes) == 1 {
		return axes[0].Extent, 1
	}
	return axes[0].Extent, axes[1].Extent
}

// blockRow returns the memory from one row of the ith block of a tile, in a view
// whose first skip dimensions lie within a vector.
func blockRow(c *task.Call, t *task.Tile, v stream.View, skip, i, row int) []byte {
	offset := 0
	for d, a := range c.Reads[2].Axes {
		n := t.Box[d+1].Len()
		position := i % n * a.Extent
		if i /= n; d == 1 {
			position += row
		}
		offset += position * v.Stride[skip+d]
	}
	return v.Data[offset:]
}

// members are a row of a block.
type members struct {
	vectors, distances []byte
	stride             int // of the vectors
	codes              []int32
}

// sumBlocks computes a tile. add adds a row of a block to its sums.
func sumBlocks(c *task.Call, t *task.Tile, add func(out []float64, r members)) {
	width, height := sides(c)
	skip := inner(c.In[0])
	for i := range t.Box[1:].Volume() {
		out := stream.Lanes[float64](picture.Nth(t.Out[0], 1, i))[:c.Out[0].Dims[0].Size]
		clear(out)
		for row := range height {
			add(out, members{
				blockRow(c, t, t.In[0], skip, i, row), blockRow(c, t, t.In[3], 0, i, row), t.In[0].Stride[skip],
				stream.Lanes[int32](blockRow(c, t, t.In[2], 0, i, row))[:width],
			})
		}
		for j, sum := range out {
			out[j] = floats.Canonical(sum)
		}
	}
}

func sumRow(c *task.Call, book stream.View, out []float64, r members) {
	k, n, stride := c.In[1].Outer().Size, length(c.In[0]), book.Stride[inner(c.In[1])]
	var x, y [32]float64
	for i, member := range r.codes {
		code := int(member)
		if code < 0 || code >= k {
			continue
		}
		floats.Convert(x[:], r.distances[i*c.In[3].Elem.Size():], c.In[3].Elem, 1)
		out[code], out[k+code] = out[code]+1, out[k+code]+x[0]
		for at := 0; at < n; at += len(x) {
			part := min(n-at, len(x))
			floats.Convert(x[:], r.vectors[i*r.stride+at*c.In[0].Elem.Size():], c.In[0].Elem, part)
			floats.Convert(y[:], book.Data[code*stride+at*c.In[1].Elem.Size():], c.In[1].Elem, part)
			for j := range part {
				out[2*k+code*n+at+j] += x[j] - y[j]
			}
		}
	}
}
