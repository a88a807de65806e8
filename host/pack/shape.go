package pack

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A shape is what a manifest says of a task's ports.
type shape struct {
	require []expr
	in      []input
	out     []output
}

type input struct {
	elems []stream.Elem
	rank  int // 0 for any
	like  int // the input whose sizes it must have, or -1
	axes  []axis
	rule  stream.Rule
	fill  float64
}

type axis struct {
	whole                                           bool
	origin, extent, step, block, per, margin, order expr
}

type output struct {
	like        int // an input, or -1
	elem        *stream.Elem
	size, block []expr
}

func readShape(t *table, of *task.Task, ins, outs []*table) *shape {
	s := &shape{require: t.exprs("require", of)}
	for _, p := range ins {
		s.in = append(s.in, readInput(p, of))
	}
	for _, p := range outs {
		out := output{like: readLike(p, of), size: p.exprs("size", of), block: p.exprs("block", of)}
		if p.has("type") {
			e, err := parseElem(p.text("type"))
			p.check("type", err)
			out.elem = &e
		}
		if out.like < 0 && (out.elem == nil || len(out.size) == 0) {
			p.fail("", "an output needs like, which names an input, or both type and size")
		}
		s.out = append(s.out, out)
	}
	return s
}

func readLike(t *table, of *task.Task) int {
	inputs := names(of)[:len(of.In)]
	for i, name := range inputs {
		inputs[i] = strings.ToLower(name)
	}
	return t.word("like", inputs...)
}

func readInput(t *table, of *task.Task) input {
	in := input{rank: t.whole("rank"), like: readLike(t, of), fill: t.number("fill")}
	for _, text := range t.texts("type") {
		e, err := parseElem(text)
		t.check("type", err)
		in.elems = append(in.elems, e)
	}
	if len(in.elems) == 0 {
		t.fail("type", `an input needs the elements that it takes, as in type = ["u8", "u16"]`)
	}
	in.rule = stream.Rule(max(t.word("edge", "clamp", "mirror", "wrap", "constant"), 0))
	if t.has("fill") && in.rule != stream.Constant {
		t.fail("fill", `fill needs edge = "constant"`)
	}
	for _, a := range t.tables("axes") {
		e := func(key string) expr { return a.expr(key, of) }
		in.axes = append(in.axes, axis{a.flag("whole"), e("origin"), e("extent"), e("step"), e("block"), e("per"), e("margin"), e("order")})
		if a.flag("whole") && len(a.values) > 1 {
			a.fail("whole", "an axis that is whole takes no other key")
		}
	}
	if t.has("rank") && in.rank < max(len(in.axes), 1) {
		t.fail("rank", "the rank must be at least 1, and at least the number of axes")
	}
	return in
}

func (s *shape) bind(c *task.Call) error {
	for i, in := range s.in {
		if err := in.check(c, i); err != nil {
			return err
		}
	}
	sc := newScope(c)
	if err := sc.unmet(s.require, c); err != nil {
		return err
	}
	for i, in := range s.in {
		p := stream.Pointwise(len(c.In[i].Dims))
		p.Edge.Rule = in.rule
		p.Edge.Value, _ = laneBits(c.In[i].Elem, in.fill) // check has passed it
		for d, a := range in.axes {
			p.Axes[d] = a.eval(sc, d, c.In[i].Dims[d].Size)
		}
		c.Read(p)
	}
	for i, out := range s.out {
		t := out.eval(sc, c)
		if len(out.block) > len(t.Dims) {
			return fmt.Errorf("%s: block has %d sizes, but output %q is %v", out.block[0].at, len(out.block), c.Task.Out[i].Name, t)
		}
		c.Write(t, sc.wholes(out.block)...)
	}
	return sc.err
}

func (in input) check(c *task.Call, i int) error {
	t := c.In[i]
	var elems []string
	for _, e := range in.elems {
		elems = append(elems, e.String())
	}
	_, fits := laneBits(t.Elem, in.fill)
	switch {
	case !slices.ContainsFunc(in.elems, func(e stream.Elem) bool { return t.Elem.Max <= e.Max && t.Elem.WithMax(e.Max) == e }):
		return c.Refuse(i, strings.Join(elems, " or "), "convert the stream, or add its type to the pack")
	case in.rank > 0 && len(t.Dims) != in.rank:
		return c.Refuse(i, fmt.Sprintf("a stream of rank %d", in.rank), "pass one with that many dimensions")
	case len(t.Dims) < len(in.axes):
		return c.Refuse(i, fmt.Sprintf("at least %d dimensions", len(in.axes)), "pass one with that many")
	case in.like >= 0 && !t.SameShape(c.In[in.like]):
		return c.Refuse(i, fmt.Sprintf("the shape of port %q, %v", c.Task.In[in.like].Name, c.In[in.like]), "pass streams of the same size")
	case !fits:
		return c.Refuse(i, fmt.Sprintf("elements that can hold its fill of %v", in.fill), "convert the stream, or change the fill")
	}
	for d, a := range in.axes {
		if a.whole && t.Dims[d].Size == stream.Open {
			return c.Refuse(i, "all of "+t.Dims[d].Name+" at once", "give the input as a file")
		}
	}
	return nil
}

// laneBits returns x as a lane of e, and whether that can hold it.
func laneBits(e stream.Elem, x float64) (uint64, bool) {
	switch fits := x == math.Trunc(x) && math.Abs(x) <= min(float64(e.Max), 1<<53); {
	case e.Kind == stream.Unsigned:
		return uint64(x), fits && x >= 0
	case e.Kind == stream.Signed:
		return uint64(int64(x)), fits && x < math.Ldexp(1, e.Bits-1)
	case e.Bits == 32:
		return uint64(math.Float32bits(float32(x))), true
	default:
		return math.Float64bits(x), true
	}
}

func (a axis) eval(s *scope, d, size int) stream.Axis {
	if a.whole {
		return stream.Fixed(stream.Span{Hi: size})
	}
	block, margin := stream.Ratio{Num: s.whole(a.block, 1), Den: s.whole(a.per, 1)}, s.whole(a.margin, 0)
	covered := max(stream.CeilDiv(max(block.Num, -block.Num), max(block.Den, 1)), 1)
	return stream.Axis{
		Origin: s.whole(a.origin, 0) - margin, Extent: s.whole(a.extent, covered) + 2*margin,
		Step: s.whole(a.step, 1), Block: block, Order: s.whole(a.order, d),
	}
}

func (out output) eval(s *scope, c *task.Call) stream.Type {
	t := stream.Array(stream.Elem{}, s.wholes(out.size)...)
	if out.like >= 0 {
		like := c.In[out.like]
		t.Elem = like.Elem
		for d, dim := range like.Dims {
			if d == len(t.Dims) {
				t.Dims = append(t.Dims, dim)
			}
			t.Dims[d].Name, t.Dims[d].Scale = dim.Name, dim.Scale
		}
	}
	if out.elem != nil {
		t.Elem = *out.elem
	}
	// Built-in kernels index memory by signed lanes, trusting their stated
	// range. A pack's kernel cannot vouch for one.
	if t.Elem.Kind == stream.Signed {
		t.Elem.Max = 1 << (t.Elem.Bits - 1)
	}
	return t
}
