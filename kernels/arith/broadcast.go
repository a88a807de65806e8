package arith

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// broadcast declares an output with every dimension of the inputs, and the
// pattern by which each input follows it.
func broadcast(c *task.Call, e stream.Elem) error {
	out := stream.Type{Elem: e, Dims: allDims(c.In)}
	for _, in := range c.In {
		out.Elem.Lanes = max(out.Elem.Lanes, in.Elem.Lanes)
		for _, dim := range in.Dims {
			if have := &out.Dims[out.Dim(dim.Name)]; leads(dim, *have) {
				*have = dim
			}
		}
	}
	for _, in := range c.In {
		if in.Elem.Lanes != 1 && in.Elem.Lanes != out.Elem.Lanes {
			return fmt.Errorf("elements of %d and of %d lanes do not combine; give them the same number, or one", in.Elem.Lanes, out.Elem.Lanes)
		}
		var p stream.Pattern
		for _, dim := range in.Dims {
			a, ok := follow(dim, out)
			if !ok {
				other := c.In[slices.IndexFunc(c.In, func(t stream.Type) bool { return slices.Contains(t.Dims, out.Dims[a.Order]) })]
				return fmt.Errorf("%v and %v differ along %s; crop or scale them to one size, or give one of them the size 1", other, in, dim.Name)
			}
			p.Axes = append(p.Axes, a)
		}
		c.Read(p)
	}
	c.Write(out)
	return nil
}

// allDims lists the dimensions in the order of the first input that has them
// all, or else in the usual order.
func allDims(inputs []stream.Type) []stream.Dim {
	var all stream.Type
	for _, in := range inputs {
		for _, dim := range in.Dims {
			if all.Dim(dim.Name) < 0 {
				all.Dims = append(all.Dims, dim)
			}
		}
	}
	for _, in := range inputs {
		if len(in.Dims) == len(all.Dims) {
			return slices.Clone(in.Dims)
		}
	}
	usual := stream.Array(stream.U8, make([]int, 64)...)
	slices.SortStableFunc(all.Dims, func(a, b stream.Dim) int { return cmp.Compare(uint(usual.Dim(a.Name)), uint(usual.Dim(b.Name))) })
	return all.Dims
}

// leads reports whether the output takes dimension a rather than b. The coarser
// leads, even if it is one sample that covers the other. A known size leads an
// open one, so that other known sizes are checked against it.
func leads(a, b stream.Dim) bool {
	switch {
	case a.Size == 1 && b.Size != 1:
		return a.Scale > b.Scale && b.Size <= a.Scale/b.Scale
	case b.Size == 1 && a.Size != 1:
		return !leads(b, a)
	}
	return a.Scale > b.Scale || a.Scale == b.Scale && b.Size == stream.Open
}

// follow returns the axis on which an input's dimension is read, if it fits.
func follow(dim stream.Dim, out stream.Type) (stream.Axis, bool) {
	if dim.Size == 1 {
		return stream.Fixed(stream.Span{Hi: 1}), true
	}
	a := stream.Tiled(out.Dim(dim.Name), 1, 0)
	to := out.Dims[a.Order]
	if to.Scale%dim.Scale != 0 {
		return a, false
	}
	a.Block = stream.Whole(to.Scale / dim.Scale)
	return a, dim.Size == stream.Open || to.Size == stream.Open || a.Count(dim.Size) == to.Size
}
