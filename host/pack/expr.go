package pack

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// maxSteps stops an expression that would run for long.
const maxSteps = 10_000

// universe is all that an expression can name besides a task's parameters and inputs.
var universe = []string{"abs", "min", "max", "int", "float", "len", "True", "False"}

// An expr is a Starlark expression over a call. The zero value is absent.
type expr struct{ at, key, text string }

// exprs reads a list of whole numbers and expressions about a call of a task.
func (t *table) exprs(key string, of *task.Task) (list []expr) {
	for _, v := range t.list(key) {
		if n, ok := v.(int64); ok {
			v = strconv.FormatInt(n, 10)
		}
		text := strings.TrimSpace(as[string](t, key, v, "a whole number, or an expression in quotes"))
		t.check(key, checkExpr(text, of))
		list = append(list, expr{t.at(key), key, text})
	}
	return list
}

func (t *table) expr(key string, of *task.Task) expr {
	list := t.exprs(key, of)
	if len(list) > 1 {
		t.fail(key, "%s takes one value, not a list", key)
	}
	return append(list, expr{})[0]
}

// names lists the inputs and parameters of a task.
func names(of *task.Task) (list []string) {
	for _, p := range of.In {
		list = append(list, p.Name)
	}
	for _, p := range of.Params {
		list = append(list, p.Name)
	}
	return list
}

func checkExpr(text string, of *task.Task) error {
	dialect := &syntax.FileOptions{}
	e, err := dialect.ParseExpr("", text, 0)
	if err == nil {
		among := func(list []string) func(string) bool {
			return func(name string) bool { return slices.Contains(list, name) }
		}
		_, err = resolve.ExprOptions(dialect, e, among(names(of)), among(universe))
	}
	if e, ok := errors.AsType[syntax.Error](err); ok {
		return fmt.Errorf("%q: %s", text, e.Msg)
	}
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		return fmt.Errorf("%q: %s; it can use %s", text, list[0].Msg, strings.Join(names(of), ", "))
	}
	return err
}

// A scope evaluates expressions for one call. It keeps the first error.
type scope struct {
	values starlark.StringDict
	err    error
}

func newScope(c *task.Call) *scope {
	values := starlark.StringDict{}
	for i, port := range c.Task.In {
		values[port.Name] = describe(c.In[i])
	}
	for name, v := range c.Args {
		switch v.Kind {
		case task.IntKind:
			values[name] = starlark.MakeInt(v.Int)
		case task.FloatKind:
			values[name] = starlark.Float(v.Float)
		default:
			values[name] = starlark.String(v.Text)
		}
	}
	return &scope{values: values}
}

// describe gives what an expression sees of a stream.
func describe(t stream.Type) starlark.Value {
	var sizes starlark.Tuple
	for _, size := range append(t.Sizes(), 1, 1) {
		sizes = append(sizes, starlark.MakeInt(size))
	}
	depth := t.Elem.Bits
	if t.Elem.Kind == stream.Unsigned {
		depth = t.Elem.Depth()
	}
	return starlarkstruct.FromStringDict(starlark.String("stream"), starlark.StringDict{
		"size": sizes[:len(t.Dims)], "width": sizes[0], "height": sizes[1], "frames": sizes[2],
		"rank":  starlark.MakeInt(len(t.Dims)),
		"dtype": starlark.String(fmt.Sprint(t.Elem.Kind, t.Elem.Bits)),
		"lanes": starlark.MakeInt(t.Elem.Lanes),
		"depth": starlark.MakeInt(depth),
	})
}

func (s *scope) fail(e expr, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%s: %s = %q %w", e.at, e.key, e.text, fmt.Errorf(format, args...))
	}
}

func (s *scope) eval(e expr) starlark.Value {
	thread := &starlark.Thread{}
	thread.SetMaxExecutionSteps(maxSteps)
	v, err := starlark.EvalOptions(&syntax.FileOptions{}, thread, "", e.text, s.values)
	if err != nil {
		s.fail(e, "fails: %w", err)
		return starlark.None
	}
	return v
}

// whole returns the value of e, or the given one if e is absent.
func (s *scope) whole(e expr, absent int) (n int) {
	if e.text == "" {
		return absent
	}
	if v := s.eval(e); starlark.AsInt(v, &n) != nil || n > stream.Open || n < -stream.Open {
		s.fail(e, "gives %.40v, but must give a whole number below 2^60; divide with //", v)
		return absent
	}
	return n
}

// unmet returns an error for the first of some conditions that is false.
func (s *scope) unmet(conditions []expr, c *task.Call) error {
	for _, e := range conditions {
		if !s.eval(e).Truth() {
			s.fail(e, "is false for %v over %v", c, c.In)
		}
	}
	return s.err
}

func (s *scope) wholes(list []expr) (values []int) {
	for _, e := range list {
		values = append(values, s.whole(e, 1))
	}
	return values
}
