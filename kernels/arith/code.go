package arith

import (
	"math"
	"math/big"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// An opcode is what an instruction does. Its value names the generated routines.
type opcode string

const (
	opInput    opcode = "input"
	opConstant opcode = "constant"
	opConvert  opcode = "convert" // rounds to even and saturates; NaN gives 0
	opAdd      opcode = "add"     // integers wrap, which only the steps of mod rely on
	opSub      opcode = "sub"
	opMul      opcode = "mul"
	opAddSat   opcode = "addSat" // these three saturate, and are only for 64-bit integers
	opSubSat   opcode = "subSat"
	opMulSat   opcode = "mulSat"
	opDiv      opcode = "div"      // integers round down, and give 0 for a divisor of 0
	opDivSmall opcode = "divSmall" // the same, for integers that floats of their size hold with ease
	opAnd      opcode = "and"
	opOr       opcode = "or"
	opXor      opcode = "xor"
	opShl      opcode = "shl"
	opShr      opcode = "shr" // in 16 bits, the count is a constant
	opAbs      opcode = "abs"
	opSqrt     opcode = "sqrt"
	opFloor    opcode = "floor"
	opMin      opcode = "min"
	opMax      opcode = "max"
	opLess     opcode = "less"
	opAtMost   opcode = "atMost"
	opEqual    opcode = "equal"
	opUnequal  opcode = "unequal"
	opSelect   opcode = "select" // of a, b and c, b where the integer a is not 0
	opOneNaN   opcode = "oneNaN" // gives every NaN the same bits
)

// nanBits is the NaN of a result, as a float64.
const nanBits = 0x7ff8000000000000

// A form is an operation on given classes.
type form struct {
	op       opcode
	from, to class
}

// An instruction computes one value from those of earlier instructions.
type instruction struct {
	form
	args  [3]int
	arity int
	bits  uint64 // of a constant, or the number of an input
}

// code is a compiled program. Its last instruction computes the result.
type code struct {
	list []instruction
	elem stream.Elem
}

// A term is a value while a program is compiled.
type term struct {
	class class
	at    int  // its instruction, unless it is a literal
	span  span // of an integer
	// A literal takes the class that its use needs. A float's value is number.
	literal bool
	number  float64
	// sources are the integer types of the streams and casts that it comes from.
	sources []stream.Elem
}

func whole(n *big.Int) term { return term{class: i64, literal: true, span: span{n, n}} }

func small(n int64) term { return whole(big.NewInt(n)) }

func (t term) float() bool { return t.class.float() }

// add appends an instruction, unless it is there already.
func (c *code) add(in instruction) term {
	at := slices.Index(c.list, in)
	if at < 0 {
		at, c.list = len(c.list), append(c.list, in)
	}
	return term{class: in.to, at: at}
}

// emit computes an operation in a class.
func (c *code) emit(op opcode, in class, args ...term) term {
	next := instruction{form: form{op, in, in}, arity: len(args)}
	if op == opLess || op == opAtMost || op == opEqual || op == opUnequal {
		next.to = in.truth()
	}
	for i, t := range args {
		if op == opSelect && i == 0 {
			next.args[i] = c.as(t, in.truth()).at
		} else {
			next.args[i] = c.as(t, in).at
		}
	}
	return c.add(next)
}

// as returns a term in another class. One with no span is already in that class.
func (c *code) as(t term, to class) term {
	switch {
	case t.literal:
		return c.add(instruction{form: form{opConstant, to, to}, bits: t.bitsIn(to)})
	case t.class == to:
		return t
	case !t.float() && !to.float() && t.class.size() == to.size() && t.span.fits(to):
		t.class = to
		return t
	}
	return c.convert(t, to)
}

func (c *code) convert(t term, to class) term {
	return c.add(instruction{form: form{opConvert, t.class, to}, args: [3]int{t.at}, arity: 1})
}

// bitsIn returns a literal in a class that is a float's, or holds it.
func (t term) bitsIn(to class) uint64 {
	x := t.number
	if !t.float() {
		x, _ = t.span.lo.Float64()
	}
	switch {
	case to == f32:
		return uint64(math.Float32bits(float32(x)))
	case to == f64:
		return math.Float64bits(x)
	case t.span.lo.Sign() < 0:
		return uint64(t.span.lo.Int64())
	default:
		return t.span.lo.Uint64()
	}
}

// elem returns the type in which a term is stored.
func (t term) elem() stream.Elem {
	if t.float() {
		return t.class.elem()
	}
	if t.span.within(between(0, 1)) {
		return stream.U8.WithMax(1)
	}
	sources := slices.DeleteFunc(slices.Clone(t.sources), func(e stream.Elem) bool { return e.Max <= 1 })
	if len(sources) == 0 {
		sources = []stream.Elem{stream.U8}
	}
	var best stream.Elem
	for _, e := range sources {
		if t.span.within(spanOf(e)) && (best.Bits == 0 || e.Max < best.Max) {
			best = e
		}
	}
	if best.Bits != 0 {
		return best
	}
	in, _ := t.span.holder(i16) // the term was computed in one
	return in.elem().WithMax(t.span.magnitude().Uint64())
}

// finish makes the last instruction give a term as a stored element.
func (c *code) finish(t term, e stream.Elem) {
	c.elem, t = e, c.as(t, classOf(e))
	made := c.list[t.at]
	switch {
	case t.float() && (made.op != opConvert || made.from.float()):
		c.list = append(c.list, instruction{form: form{opOneNaN, t.class, t.class}, args: [3]int{t.at}, arity: 1})
	case made.arity == 0:
		c.list = append(c.list, instruction{form: form{opConvert, t.class, t.class}, args: [3]int{t.at}, arity: 1})
	default:
		c.list = c.list[:t.at+1]
	}
}
