package arith

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// compile checks the program of a call, and finds its instructions and type.
func compile(call *task.Call) (*code, error) {
	program, err := expr.Parse(call.Text(expr.Param), len(call.In))
	if err != nil {
		return nil, err
	}
	c, results := &code{}, make([]term, len(program))
	for i, step := range program {
		args := make([]term, len(step.Args))
		for j, arg := range step.Args {
			if n, ok := expr.Ref(arg, expr.InputMark); ok {
				args[j] = c.input(n, call.In[n].Elem.WithLanes(1))
			} else if n, ok := expr.Ref(arg, expr.StepMark); ok {
				args[j] = results[n]
			} else if args[j], err = literal(arg); err != nil {
				return nil, err
			}
		}
		if results[i], err = c.step(step.Op, args); err != nil {
			return nil, fmt.Errorf("%s: %w", step.Op, err)
		}
	}
	last := results[len(results)-1]
	e, _, cast := parseType(program[len(program)-1].Op)
	if !cast {
		e = last.elem()
	}
	c.finish(last, e)
	return c, nil
}

func (c *code) input(n int, e stream.Elem) term {
	t := c.add(instruction{form: form{opInput, classOf(e), classOf(e)}, bits: uint64(n)})
	if !t.float() {
		t.span, t.sources = spanOf(e), []stream.Elem{e}
	}
	return t
}

func literal(text string) (term, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return small(n), nil
	} else if errors.Is(err, strconv.ErrRange) {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return term{}, fmt.Errorf("the number %.30s does not fit in 64 bits; write it as a float", text)
		}
		return whole(new(big.Int).SetUint64(n)), nil
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return term{}, fmt.Errorf("the operand %.30q is not $N, #N or a number", text)
	}
	t := term{class: f32, literal: true, number: x}
	if size := math.Abs(x); size > math.MaxFloat32 && !math.IsInf(x, 0) || size < 0x1p-126 && x != 0 {
		t.class = f64
	}
	return t, nil
}

// arity returns the operands that an operation takes, or 0 if there is none such.
func arity(op string) int {
	switch op {
	case "neg", "not", "abs", "sqrt":
		return 1
	case "add", "sub", "mul", "div", "floordiv", "mod", "and", "or", "xor", "shl", "shr", "min", "max", "lt", "le", "gt", "ge", "eq", "ne":
		return 2
	case "where":
		return 3
	}
	if _, _, ok := parseType(op); ok {
		return 1
	}
	return 0
}

func (c *code) step(op string, args []term) (t term, err error) {
	switch n := arity(op); {
	case n == 0:
		return t, errors.New(`there is no such operation or type; the types are "u1" to "u64", "i1" to "i64", "f32" and "f64"`)
	case n != len(args):
		return t, fmt.Errorf("it takes %d operands, not %d", n, len(args))
	case !slices.ContainsFunc(args, func(t term) bool { return !t.literal }):
		return t, errors.New("its operands are all numbers; write its result in its place")
	}
	if e, s, ok := parseType(op); ok {
		return c.cast(args[0], e, s), nil
	}
	switch op {
	case "lt", "le", "gt", "ge", "eq", "ne":
		t, err = c.compare(op, args[0], args[1])
	case "where":
		t, err = c.where(args[0], args[1], args[2])
	default:
		if op == "div" || op == "sqrt" || slices.ContainsFunc(args, term.float) {
			t, err = c.real(op, args)
		} else {
			t, err = c.integer(op, args[0], args[len(args)-1])
		}
	}
	t.sources = nil
	for _, arg := range args {
		for _, e := range arg.sources {
			if !slices.Contains(t.sources, e) {
				t.sources = append(t.sources, e)
			}
		}
	}
	return t, err
}

// common returns the class in which terms meet.
func common(terms ...term) (class, error) {
	if slices.ContainsFunc(terms, term.float) {
		return floatClass(terms), nil
	}
	all := terms[0].span
	for _, t := range terms[1:] {
		all = all.hull(t.span)
	}
	return all.holder(i16)
}

func floatClass(terms []term) class {
	if slices.ContainsFunc(terms, func(t term) bool { return t.class == f64 || !t.float() && !t.literal && !t.span.exactInF32() }) {
		return f64
	}
	return f32
}

func (c *code) real(op string, args []term) (term, error) {
	in := floatClass(args)
	switch op {
	case "add", "sub", "mul", "div", "min", "max", "abs", "sqrt":
		return c.emit(opcode(op), in, args...), nil
	case "neg":
		return c.emit(opMul, in, args[0], small(-1)), nil
	case "floordiv":
		return c.emit(opFloor, in, c.emit(opDiv, in, args...)), nil
	case "mod":
		quotient, err := c.real("floordiv", args)
		return c.emit(opSub, in, args[0], c.emit(opMul, in, quotient, args[1])), err
	default:
		return term{}, errors.New(`it takes integers, not floats; cast first, as in cast(x, "i32")`)
	}
}

func (c *code) compare(op string, a, b term) (term, error) {
	in, err := common(a, b)
	if err != nil {
		return term{}, err
	}
	if op[0] == 'g' {
		a, b = b, a
	}
	how := map[string]opcode{"lt": opLess, "gt": opLess, "le": opAtMost, "ge": opAtMost, "eq": opEqual, "ne": opUnequal}
	t := c.emit(how[op], in, a, b)
	t.span = between(0, 1)
	return t, nil
}

func (c *code) where(condition, a, b term) (term, error) {
	in, err := common(a, b)
	if err == nil && (condition.float() || !condition.span.fits(in.truth())) {
		condition, err = c.compare("ne", condition, small(0))
	}
	if err != nil {
		return term{}, err
	}
	t := c.emit(opSelect, in, condition, a, b)
	if !t.float() {
		t.span = a.span.hull(b.span)
	}
	return t, nil
}

// cast rounds and saturates to an element whose integers are s.
func (c *code) cast(from term, e stream.Elem, s span) term {
	to := classOf(e)
	if to.float() {
		return c.as(from, to)
	}
	if !spanOf(to.elem()).within(s) { // it has fewer bits than its class
		to, _ = s.holder(i16)
	}
	t, reach := c.as(from, to), spanOf(to.elem())
	if !from.float() {
		reach = from.span.clamped(reach)
	}
	if reach.lo.Cmp(s.lo) < 0 {
		t = c.emit(opMax, to, t, whole(s.lo))
	}
	if reach.hi.Cmp(s.hi) > 0 {
		t = c.emit(opMin, to, t, whole(s.hi))
	}
	t.span, t.sources = s, []stream.Elem{e}
	return t
}
