package arith

import (
	"errors"
	"math"
	"math/big"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// integer compiles an exact operation. For one with one operand, b is a.
func (c *code) integer(op string, a, b term) (term, error) {
	x, y := a.span, b.span
	switch op {
	case "add":
		return c.saturating(opAdd, corners(x, y, (*big.Int).Add), a, b)
	case "sub":
		return c.saturating(opSub, corners(x, y, (*big.Int).Sub), a, b)
	case "mul":
		return c.saturating(opMul, corners(x, y, (*big.Int).Mul), a, b)
	case "neg":
		return c.integer("sub", small(0), a)
	case "not":
		if e := a.elem(); e.Kind == stream.Unsigned {
			return c.integer("sub", whole(pred(power(e.Depth()))), a)
		}
		return c.integer("sub", small(-1), a)
	case "abs":
		if x.lo.Cmp(negated(power(63))) == 0 { // its magnitude saturates
			a, _ = c.integer("max", a, small(-math.MaxInt64))
			return c.integer(op, a, a)
		}
		return c.exact(opAbs, i16, span{greatest(new(big.Int), greatest(x.lo, negated(x.hi))), x.magnitude()}, a)
	case "min":
		return c.exact(opMin, i16, span{least(x.lo, y.lo), least(x.hi, y.hi)}, a, b)
	case "max":
		return c.exact(opMax, i16, span{greatest(x.lo, y.lo), greatest(x.hi, y.hi)}, a, b)
	case "shl", "shr":
		return c.shift(opcode(op), a, b)
	case "floordiv", "mod":
		return c.divide(op, a, b)
	default:
		return c.exact(opcode(op), i16, bitwise(opcode(op), x, y), a, b)
	}
}

// exact emits an operation in a class that holds its operands and its result.
func (c *code) exact(op opcode, from class, result span, args ...term) (term, error) {
	in, err := result.hull(args[0].span).hull(args[len(args)-1].span).holder(from)
	if err != nil {
		return term{}, err
	}
	t := c.emit(op, in, args...)
	t.span = result
	return t, nil
}

// saturating is exact for add, sub and mul, but stops at the ends of 64 bits. What
// comes from a stream of i64 stays in that class, so that it can meet others.
func (c *code) saturating(op opcode, result span, a, b term) (term, error) {
	in, all := i64, result.hull(a.span).hull(b.span)
	if !a.span.fits(i64) || !b.span.fits(i64) {
		in = u64
	}
	signed := in == i64 && slices.Contains(slices.Concat(a.sources, b.sources), stream.I64)
	if all.fits(i64) || all.fits(u64) && !signed || in == u64 && all.lo.Sign() < 0 {
		return c.exact(op, i16, result, a, b)
	}
	t := c.emit(op+"Sat", in, a, b)
	t.span = result.clamped(spanOf(in.elem()))
	return t, nil
}

func bitwise(op opcode, x, y span) span {
	s := spanOfBits(x.hull(y).bits(), x.hull(y).lo.Sign() < 0)
	for _, mask := range []span{x, y} {
		if op == opAnd && mask.lo.Sign() >= 0 {
			s = span{new(big.Int), least(s.hi, mask.hi)}
		}
	}
	return s
}

func (c *code) shift(op opcode, a, count term) (term, error) {
	if !count.span.within(between(0, 63)) {
		return term{}, errors.New("the count must be from 0 to 63; for a stream, pass clamp(count, 0, 8) or the like")
	}
	most := count.span.hi.Int64()
	if op == opShl && count.literal {
		return c.integer("mul", a, whole(power(int(most))))
	}
	if op == opShl && !a.literal && a.span.bits()+int(most) > 63 && most < 63 { // a product can saturate
		factor, _ := c.shift(op, small(1), count)
		return c.integer("mul", a, factor)
	}
	from, move := i16, (*big.Int).Rsh
	if most >= 32 {
		from = i64
	} else if most >= 16 || !count.literal {
		from = i32
	}
	if op == opShl {
		move = (*big.Int).Lsh
	}
	result := corners(a.span, count.span, func(z, x, n *big.Int) *big.Int { return move(z, x, uint(n.Int64())) })
	return c.exact(op, from, result, a, count)
}

func (c *code) divide(op string, a, b term) (term, error) {
	x, y := a.span, b.span
	if n := y.lo.BitLen() - 1; b.literal {
		switch twos := n >= 0 && y.lo.Cmp(power(n)) == 0; {
		case n < 0:
			return term{}, errors.New("the divisor is zero")
		case twos && op == "mod":
			return c.integer("and", a, whole(pred(y.lo)))
		case twos:
			return c.shift(opShr, a, small(int64(n)))
		}
	}
	how := opDiv
	if all := x.hull(y); all.exactInF32() || !all.fits(i32) && all.within(between(-1<<50, 1<<50)) {
		how = opDivSmall
	}
	if op == "floordiv" {
		result := quotients(x, y)
		if x.hull(y).fits(i64) && !result.fits(i64) { // only -2^63 // -1, which saturates
			minusOne, _ := c.compare("eq", b, small(-1))
			above, _ := c.integer("max", a, small(-math.MaxInt64))
			a, _ = c.where(minusOne, above, a)
			result = result.clamped(spanOf(stream.I64))
		}
		return c.exact(how, i32, result, a, b)
	}
	in, err := x.hull(y).holder(i32)
	if err != nil {
		return term{}, err
	}
	t := c.emit(opSub, in, a, c.emit(opMul, in, c.emit(how, in, a, b), b))
	if y.hasZero() {
		t = c.emit(opSelect, in, c.emit(opUnequal, in, b, small(0)), t, small(0))
	}
	t.span = span{least(new(big.Int), negated(pred(negated(y.lo)))), greatest(new(big.Int), pred(y.hi))}
	return t, nil
}

// quotients returns the span of x // y.
func quotients(x, y span) span {
	floor := func(z, a, b *big.Int) *big.Int {
		if b.Sign() < 0 {
			a, b = negated(a), negated(b)
		}
		return z.Div(a, b)
	}
	if !y.hasZero() {
		return corners(x, y, floor)
	}
	s := between(0, 0)
	if y.lo.Sign() < 0 {
		s = s.hull(corners(x, span{y.lo, big.NewInt(-1)}, floor))
	}
	if y.hi.Sign() > 0 {
		s = s.hull(corners(x, span{big.NewInt(1), y.hi}, floor))
	}
	return s
}
