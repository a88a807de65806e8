// Package fold declares the tasks that sums, means, minima and maxima are made
// of. Package host/reduce puts them together.
package fold

import (
	"math"
	"math/bits"
	"slices"

	"github.com/accelnode/accelnode/host/reduce"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// ways is how many running sums a long block of a row is dealt into.
const ways = 16

var opParam = task.Param{
	Name: "op", Doc: "How samples combine.", Default: task.Text("sum"),
	Choices: []task.Value{task.Text("sum"), task.Text("min"), task.Text("max")},
}

// Task is fold.
var Task = &task.Task{
	Name: reduce.FoldTask,
	Doc: `Combine each block of samples along one dimension.

The functions sum, mean, min and max of scripts make this call. A sum is u64,
i64 or f64, and one that overflows is an error. Floats are added in order,
except that over 16 one-lane samples along the innermost dimension are dealt
into 16 sums, whose upper half is added to the lower until one is left. Any NaN
gives NaN, and -0 is below 0.`,
	In:  []task.Port{{Name: "in", Doc: "Numbers of any type."}},
	Out: []task.Port{{Name: "out", Doc: "A result for each block. The last block may be short."}},
	Params: []task.Param{
		opParam,
		{Name: "dim", Doc: "The name of the dimension.", Default: task.Text("x")},
		{Name: "block", Doc: "The samples in a block.", Default: task.Int(64), Min: 1, Max: 1 << 20},
		{Name: "drop", Doc: "With 1, the output lacks the dimension, which must be one block long. Along the outermost, it lacks all the others instead, which must be 1 long.", Default: task.Int(0), Max: 1},
	},
	Bind: bind,
	Reference: func(c *task.Call, t *task.Tile) error {
		return newFolder(c, stackerOf).run(t, make([]byte, 2*bufferBytes))
	},
	Variants: []task.Variant{openCL, foldVariant("portable", stackerOf)},
	Version:  "1",
}

func opOf(c *task.Call) reduce.Op { return reduce.Op(c.Text(opParam.Name)) }

func bind(c *task.Call) error {
	in, block := c.In[0], c.Int("block")
	d := in.Dim(c.Text("dim"))
	if d < 0 {
		return c.Refuse(0, "a stream over "+c.Args["dim"].String(), "name one of its dimensions")
	}
	out := in.WithElem(in.Elem)
	if opOf(c) == reduce.Sum {
		// Sums along the outermost dimension go on into a total with no bound.
		if out.Elem = widest(in.Elem); !mayOverflow(c) && d < len(in.Dims)-1 {
			out.Elem.Max = in.Elem.Max * uint64(block)
		}
	}
	p := stream.Pointwise(len(in.Dims))
	p.Axes[d], p.Edge = stream.Tiled(d, block, 0), identity(opOf(c), in.Elem)
	out.Dims[d].Size, out.Dims[d].Scale = p.Axes[d].Count(in.Dims[d].Size), 1
	switch {
	case c.Int("drop") == 0:
	case d > 0 && flat(c):
		for i := range d {
			p.Axes[i] = stream.Fixed(stream.Span{Hi: 1})
		}
		out.Dims, p.Axes[d].Order = out.Dims[d:], 0
	case out.Dims[d].Size != 1 || d == len(in.Dims)-1:
		return c.Refuse(0, "an inner dimension of one block to drop", "keep the dimension")
	default:
		out.Dims, p.Axes[d] = slices.Delete(out.Dims, d, d+1), stream.Fixed(stream.Span{Hi: block})
		for i := d + 1; i < len(p.Axes); i++ {
			p.Axes[i].Order--
		}
	}
	c.Read(p)
	c.Write(out)
	return nil
}

// flat reports whether a call's dimension is the innermost of those that it keeps or folds.
func flat(c *task.Call) bool {
	in, d := c.In[0], c.In[0].Dim(c.Text("dim"))
	return d == 0 || c.Int("drop") == 1 && d == len(in.Dims)-1 && in.Box()[:d].Volume() == 1
}

// mayOverflow reports whether the sum of a block might not fit in 64 bits.
func mayOverflow(c *task.Call) bool {
	over, most := bits.Mul64(c.In[0].Elem.Max, uint64(c.Int("block")))
	return opOf(c) == reduce.Sum && (over > 0 || most > math.MaxInt64)
}

// widest returns the 64-bit element of e's kind and lanes.
func widest(e stream.Elem) stream.Elem {
	return map[stream.Kind]stream.Elem{stream.Unsigned: stream.U64, stream.Signed: stream.I64, stream.Float: stream.F64}[e.Kind].WithLanes(e.Lanes)
}

// identity returns the edge whose samples change no result.
func identity(op reduce.Op, e stream.Elem) stream.Edge {
	edge, sign := stream.Edge{Rule: stream.Constant}, 1
	if op == reduce.Max {
		sign = -1
	}
	switch {
	case op == reduce.Sum:
	case e.Kind == stream.Float && e.Bits == 32:
		edge.Value = uint64(math.Float32bits(float32(math.Inf(sign))))
	case e.Kind == stream.Float:
		edge.Value = math.Float64bits(math.Inf(sign))
	case e.Kind == stream.Signed && op == reduce.Min:
		edge.Value = min(e.Max, 1<<(e.Bits-1)-1)
	case e.Kind == stream.Signed:
		edge.Value = -e.Max & (1<<e.Bits - 1)
	case op == reduce.Min:
		edge.Value = e.Max
	}
	return edge
}
