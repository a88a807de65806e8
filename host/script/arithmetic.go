package script

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
)

var operators = map[syntax.Token]string{
	syntax.PLUS: "add", syntax.MINUS: "sub", syntax.STAR: "mul", syntax.SLASH: "div", syntax.SLASHSLASH: "floordiv", syntax.PERCENT: "mod",
	syntax.AMP: "and", syntax.PIPE: "or", syntax.CIRCUMFLEX: "xor", syntax.LTLT: "shl", syntax.GTGT: "shr",
}

// comparisons are functions, since Starlark's operators must give True or False.
var comparisons = []struct {
	name, op string
	token    syntax.Token
}{
	{"less", "lt", syntax.LT}, {"less_equal", "le", syntax.LE}, {"greater", "gt", syntax.GT}, {"greater_equal", "ge", syntax.GE},
	{"equal", "eq", syntax.EQL}, {"not_equal", "ne", syntax.NEQ},
}

var unordered = regexp.MustCompile(`^(?:(?:stream|video) ([<>]=?) \w+|\w+ ([<>]=?) (?:stream|video)) not implemented$`)

// adviseOnOrder rewords Starlark's error for an operator such as < on a stream.
func adviseOnOrder(message string) string {
	if m := unordered.FindStringSubmatch(message); m != nil {
		for _, c := range comparisons {
			if c.token.String() == m[1]+m[2] {
				return fmt.Sprintf("a stream has no order, and %s gives only True or False; call %s(a, b), minimum(a, b) or maximum(a, b), which work on each sample", c.token, c.name)
			}
		}
	}
	return message
}

// Binary implements the operators of arithmetic.
func (v value) Binary(token syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	op, ok := operators[token]
	switch {
	case !ok:
		return nil, nil // Starlark reports it
	case side == starlark.Right:
		return compute(token.String(), op, other, v)
	}
	return compute(token.String(), op, v, other)
}

// Unary implements +, - and ~.
func (v value) Unary(token syntax.Token) (starlark.Value, error) {
	switch token {
	case syntax.MINUS:
		return compute("-", "neg", v)
	case syntax.TILDE:
		return compute("~", "not", v)
	}
	return v, nil
}

// addArithmetic adds the functions that work on each sample.
func addArithmetic(all starlark.StringDict) {
	add := func(name string, params []string, body func(*starlark.Thread, starlark.Tuple) (starlark.Value, error)) {
		all[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			values := make(starlark.Tuple, len(params))
			var pairs []any
			for i, param := range params {
				pairs = append(pairs, param, &values[i])
			}
			if err := starlark.UnpackArgs(name, args, kwargs, pairs...); err != nil {
				return nil, err
			}
			return body(thread, values)
		})
	}
	// Given only numbers, these give a number.
	sampleWise := func(name, op string, onNumbers starlark.Value, params ...string) {
		add(name, params, func(thread *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
			if onNumbers != nil && !slices.ContainsFunc(args, isValue) {
				return starlark.Call(thread, onNumbers, args, nil)
			}
			return compute(name, op, args...)
		})
	}
	sampleWise("abs", "abs", starlark.Universe["abs"], "x")
	sampleWise("sqrt", "sqrt", starlark.NewBuiltin("sqrt", squareRoot), "x")
	sampleWise("minimum", "min", starlark.Universe["min"], "a", "b")
	sampleWise("maximum", "max", starlark.Universe["max"], "a", "b")
	sampleWise("where", "where", nil, "condition", "a", "b")
	for _, c := range comparisons {
		sampleWise(c.name, c.op, nil, "a", "b")
	}
	add("clamp", []string{"x", "low", "high"}, func(thread *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
		if reversed, _ := starlark.Compare(syntax.GT, args[1], args[2]); reversed {
			return nil, fmt.Errorf("clamp: low is %v, which is above high, %v; exchange them", args[1], args[2])
		}
		raised, err := starlark.Call(thread, all["maximum"], args[:2], nil)
		if err != nil {
			return nil, err
		}
		return starlark.Call(thread, all["minimum"], starlark.Tuple{raised, args[2]}, nil)
	})
	add("cast", []string{"x", "dtype"}, cast)
}

func squareRoot(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	x, ok := starlark.AsFloat(args[0])
	if !ok {
		return nil, fmt.Errorf("sqrt: it takes a stream, a video or a number, not %s", describe(args[0]))
	}
	return starlark.Float(math.Sqrt(x)), nil
}

// cast takes the name of a type, or a stream or video whose type to take.
func cast(_ *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
	name, _ := starlark.AsString(args[1])
	if like, ok := args[1].(value); ok {
		name = expr.TypeName(like.Streams[0].Type().Elem)
	}
	e, ok := expr.ParseType(name)
	if !ok {
		return nil, fmt.Errorf(`cast: there is no type %.30s; give "u1" to "u64", "i1" to "i64", "f32", "f64", or a stream whose type to take`, args[1])
	}
	differs := func(s graph.Stream) bool { return s.Type().Elem.WithLanes(1) != e }
	if v, ok := args[0].(value); ok && e.Kind == stream.Float && !slices.ContainsFunc(v.planes().Streams, differs) {
		return v, nil
	}
	return compute("cast", expr.TypeName(e), args[0])
}

func isValue(v starlark.Value) bool {
	_, ok := v.(value)
	return ok
}

// compute applies an operation to streams and numbers, or to each plane of videos.
func compute(name, op string, args ...starlark.Value) (starlark.Value, error) {
	like, err := model(args)
	if err != nil {
		return nil, named(name, err)
	}
	g := like.graph()
	evaluate, err := taskNamed(g, expr.TaskName)
	if err != nil {
		return nil, err
	}
	planes := slices.Clone(like.planes().Streams)
	for i, plane := range planes {
		operands := make([]expr.Operand, len(args))
		for j, arg := range args {
			if operands[j], err = operand(arg, i); err != nil {
				return nil, named(name, err)
			}
		}
		if planes[i], err = expr.Apply(g, evaluate, op, operands...); err != nil {
			return nil, fmt.Errorf("%s: %s", name, strings.TrimPrefix(bare(err, g, expr.TaskName).Error(), op+": "))
		}
		if err := checkScales(planes[i].Type(), plane, operands, len(planes) > 1); err != nil {
			return nil, named(name, err)
		}
	}
	return like.computed(planes), nil
}

// model returns the operand whose planes and tags the result takes: the first
// of those with the most planes, a moving one if there is any.
func model(args []starlark.Value) (like value, err error) {
	rank := func(v value) []int {
		t := v.Streams[0].Type()
		return []int{len(v.planes().Names), bit(v.isVideo()), len(t.Dims), bit(t.Outer().Size > 1), bit(len(v.Tags) > 0)}
	}
	for _, arg := range args {
		v, ok := arg.(value)
		if !ok {
			continue
		}
		if like.Names == nil {
			like = v
		}
		if a, b := like.planes().Names, v.planes().Names; len(a) > 1 && len(b) > 1 && !slices.Equal(a, b) {
			return like, fmt.Errorf("one video has planes %v and another %v; convert one, or pass single planes such as video.y", a, b)
		}
		if slices.Compare(rank(v), rank(like)) > 0 {
			like = v
		}
	}
	if like.Names == nil {
		return like, errors.New("it needs a stream or a video among its arguments")
	}
	return like, nil
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// computed returns a value like v whose samples are new. A still that has been
// spread over many frames loses its frame parameters.
func (v value) computed(planes []graph.Stream) value {
	out := v.withPlanes(planes)
	out.Tags = withoutTags(v.Tags, stream.ValidBitsTag)
	if params, ok := v.Member(stream.Params); ok && params.Type().Outer().Size == 1 && planes[0].Type().Outer().Size != 1 {
		return out.withoutParams()
	}
	return out
}

// operand returns what an argument gives to a plane. One plane goes to all.
func operand(arg starlark.Value, plane int) (expr.Operand, error) {
	switch arg := arg.(type) {
	case value:
		planes := arg.planes().Streams
		return expr.Of(planes[min(plane, len(planes)-1)]), nil
	case starlark.Int:
		return expr.Operand{Number: arg.String()}, nil
	case starlark.Float:
		return expr.Float(float64(arg)), nil
	case starlark.Bool:
		return expr.Operand{}, fmt.Errorf("an operand is %v; == and != give only that, so call equal(a, b) or not_equal(a, b) to compare each sample", arg)
	}
	return expr.Operand{}, fmt.Errorf("an operand is %s; pass a stream, a video or a number", describe(arg))
}

// checkScales refuses operands of different subsampling, except for a finer
// one that goes to a plane of a video.
func checkScales(result stream.Type, plane graph.Stream, operands []expr.Operand, video bool) error {
	for _, o := range operands {
		if o.Number != "" || video && o.Stream != plane {
			continue
		}
		for _, dim := range o.Stream.Type().Dims {
			if to := result.Dims[result.Dim(dim.Name)]; dim.Size > 1 && dim.Scale != to.Scale {
				return fmt.Errorf("%v has a sample for every %d along %s, but another operand has one for every %d; give them the same subsampling, as to_yuv(video, chroma = \"444\") does",
					o.Stream.Type(), dim.Scale, dim.Name, to.Scale)
			}
		}
	}
	return nil
}
