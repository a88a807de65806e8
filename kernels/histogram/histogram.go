// Package histogram declares the task that counts the samples of each block in
// bins. Package host/reduce adds the blocks up.
package histogram

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/reduce"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// The limits of a call.
const (
	maxBins  = 1 << 16
	maxBlock = 1 << 24
)

// Task is count_bins.
var Task = &task.Task{
	Name: reduce.BinsTask,
	Doc: `Count the samples of each block that fall in each bin.

The function histogram of scripts makes this call. As in NumPy, bin i starts at
low + i * ((high - low) / bins) in float64, and the last bin includes high.
Other values are not counted.`,
	In: []task.Port{
		{Name: "in", Doc: "Numbers of any type, with one lane."},
		{Name: "present", Doc: "ones(in), which tells where it ends."},
	},
	Out: []task.Port{{Name: "counts", Doc: "A u32 for each bin and block, with the dimension bin innermost."}},
	Params: []task.Param{
		{Name: "bins", Doc: "The number of bins.", Default: task.Int(256), Min: 1, Max: maxBins},
		{Name: "low", Doc: "Where the first bin starts.", Default: task.Float(0)},
		{Name: "high", Doc: "Where the last bin ends.", Default: task.Float(256)},
		{Name: "block", Doc: "The sides of a block, in NumPy's order.", Default: task.Text("1,16,64")},
	},
	Bind: bind,
	Reference: func(c *task.Call, t *task.Tile) error {
		eachBlock(c, t, binsOf(c).count, nil)
		return nil
	},
	Variants: []task.Variant{openCL, {Name: "tables", Kind: task.CPU, Prepare: tables}},
	Version:  "1",
}

func bind(c *task.Call) error {
	in, present, b := c.In[0], c.In[1], binsOf(c)
	if in.Elem.Lanes != 1 || in.Dim(reduce.BinDim) >= 0 || slices.Contains(in.Sizes()[:len(in.Dims)-1], stream.Open) {
		return c.Refuse(0, "one lane over bounded inner dimensions, none named bin", "pass a plane or an array")
	}
	if present.Elem.Size() != 1 || len(present.Dims) != 1 || present.Outer() != in.Outer() {
		return c.Refuse(1, "a byte for each frame", "pass ones(in)")
	}
	// The bins must be wide enough for their edges to be told apart.
	if !(b.width > max(0x1p-1000, -b.low*0x1p-48, b.high*0x1p-48)) || math.IsInf(b.width, 0) {
		return &task.ParamError{Param: c.Task.Params[2], Value: c.Args["high"], Want: "far enough above low to hold the bins"}
	}
	words := strings.Split(c.Text("block"), ",")
	p := stream.Pattern{Edge: stream.Edge{Rule: stream.Constant}}
	out, samples := []stream.Dim{{Name: reduce.BinDim, Size: b.n, Scale: 1}}, 1
	for d, dim := range in.Dims {
		side, _ := strconv.Atoi(words[max(len(words)-1-d, 0)]) // a mistake gives 0
		if len(words) != len(in.Dims) || side < 1 || side > maxBlock/samples {
			return &task.ParamError{Param: c.Task.Params[3], Value: c.Args["block"], Want: "a side for each dimension, and at most 2^24 samples"}
		}
		p.Axes, samples = append(p.Axes, stream.Tiled(d+1, side, 0)), samples*side
		dim.Size = p.Axes[d].Count(dim.Size)
		out = append(out, dim)
	}
	c.Read(p)
	c.Read(stream.Pattern{Axes: p.Axes[len(p.Axes)-1:], Edge: p.Edge})
	c.Write(stream.Type{Elem: stream.U32, Dims: out}, b.n)
	return nil
}

// bins are the bins of a call, and the type of what they count.
type bins struct {
	n                       int
	low, high, width, scale float64
	edges                   []float64 // where each bin starts, then infinity
	elem                    stream.Elem
}

func binsOf(c *task.Call) *bins {
	n, low, high := c.Int("bins"), c.Float("low"), c.Float("high")
	b := &bins{n: n, low: low, high: high, width: (high - low) / float64(n), scale: float64(n) / (high - low), elem: c.In[0].Elem}
	for i := range n {
		b.edges = append(b.edges, float64(float64(i)*b.width)+low)
	}
	b.edges = append(b.edges, math.Inf(1))
	return b
}

// find returns the bin of v, or -1. Its first guess may be one out.
func (b *bins) find(v float64) int {
	if !(v >= b.low && v <= b.high) {
		return -1
	}
	i := min(int((v-b.low)*b.scale), b.n-1)
	switch {
	case v < b.edges[i]:
		return i - 1
	case v >= b.edges[i+1]:
		return i + 1
	}
	return i
}

// count adds a row of samples to counts.
func (b *bins) count(counts []uint32, row, _ []byte) {
	var values [256]float64
	for size := b.elem.Size(); len(row) > 0; {
		n := min(len(row)/size, len(values))
		floats.Convert(values[:], row, b.elem, n)
		for _, v := range values[:n] {
			if i := b.find(v); i >= 0 {
				counts[i]++
			}
		}
		row = row[n*size:]
	}
}

// A counter takes the counts of a block, a row of it, and the tile's scratch.
type counter func(counts []uint32, row, scratch []byte)

// eachBlock clears the counts of each block, gives count each of its rows as far
// as they lie within the stream, and then calls finish, if there is one.
func eachBlock(c *task.Call, t *task.Tile, count, finish counter) {
	in, axes, outer := t.In[0], c.Reads[0].Axes, len(t.Box)-2
	for block := range t.Box[1:].Volume() {
		counts := stream.Lanes[uint32](picture.Nth(t.Out[0], 1, block))[:c.Writes[0].Axes[0].Extent]
		clear(counts)
		// side returns where the block starts in the tile along d, and its length.
		side := func(d int) (start, n int) {
			start, n = block/t.Box[1:d+1].Volume()%t.Box[d+1].Len()*axes[d].Extent, axes[d].Extent
			if d < outer {
				return start, min(n, c.In[0].Dims[d].Size-in.Box[d].Lo-start)
			}
			if end := bytes.IndexByte(t.In[1].Data[start:start+n], 0); end >= 0 {
				n = end
			}
			return start, n
		}
		// Rows with no gaps between them count as one.
		joined := 0
		for ; joined < outer; joined++ {
			if _, n := side(joined); n*in.Stride[joined] != in.Stride[joined+1] {
				break
			}
		}
		var walk func(d int, data []byte)
		walk = func(d int, data []byte) {
			start, n := side(d)
			if d == joined {
				count(counts, data[start*in.Stride[d]:][:n*in.Stride[d]], t.Scratch)
				return
			}
			for i := range n {
				walk(d-1, data[(start+i)*in.Stride[d]:])
			}
		}
		if walk(outer, in.Data); finish != nil {
			finish(counts, nil, t.Scratch)
		}
	}
}
