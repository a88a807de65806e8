package arith

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
)

//go:embed arith.cl
var source string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(call *task.Call) (task.Kernel, error) {
	c := compiled(call)
	p := chunk.Samples(call, "arith.cl", source, "evaluate")
	var body strings.Builder
	for i, in := range c.list {
		fmt.Fprintf(&body, "%s v%d = %s; ", in.to.inC(), i, in.inC())
		p.Needs |= in.needs()
	}
	p.Defines["STEPS"], p.Defines["RESULT"] = body.String(), fmt.Sprint("v", len(c.list)-1)
	return task.Kernel{Program: p}, nil
}}

// needs returns the optional arithmetic behind an instruction's result.
func (f form) needs() task.Arithmetic {
	switch {
	case f.to == f64:
		return task.Doubles
	case f.to != f32:
		return 0
	case f.op == opDiv || f.op == opSqrt:
		return task.Subnormals | task.RoundedDivision
	}
	return task.Subnormals
}

func (c class) inC() string {
	return [...]string{"uchar", "ushort", "uint", "ulong", "char", "short", "int", "long", "float", "double"}[c]
}

// inC returns the expression of an instruction.
func (in instruction) inC() string {
	from, to, bits := in.from.inC(), in.to.inC(), (u8 + classOf(in.to.truth().elem()) - i8).inC()
	switch in.op {
	case opInput:
		return fmt.Sprintf("LANE(%d)", in.bits)
	case opConstant:
		return fmt.Sprintf("as_%s((%s)%#xUL)", to, bits, in.bits)
	}
	var pairs []string
	for i, name := range []string{"$a", "$b", "$c"} {
		pairs = append(pairs, name, fmt.Sprintf("(%s)v%d", from, in.args[i]))
	}
	nan := map[class]string{f32: "as_float(0x7fc00000)", f64: "as_double(0x7ff8000000000000UL)"}[in.to]
	wide := map[bool]string{false: "(uint)", true: "(ulong)"}[in.to.size() == 8]
	return strings.NewReplacer(append(pairs, "$to", to, "$nan", nan, "$u", wide)...).Replace(in.template())
}

// template returns C in which $a, $b and $c are the operands, and $u makes an
// integer one that may wrap.
func (f form) template() string {
	operator := map[opcode]string{
		opAdd: "+", opSub: "-", opMul: "*", opDiv: "/", opAnd: "&", opOr: "|", opXor: "^", opShl: "<<", opShr: ">>",
		opLess: "<", opAtMost: "<=", opEqual: "==", opUnequal: "!=",
	}[f.op]
	switch onFloats := f.from.float(); {
	case f.op == opConvert && f.to.float():
		return "convert_$to($a)"
	case f.op == opConvert && onFloats:
		return "$a != $a ? 0 : convert_$to_sat(rint($a))"
	case f.op == opConvert:
		return "convert_$to_sat($a)"
	case !onFloats && (f.op == opDiv || f.op == opDivSmall):
		return choose(f.from == u64, "$b == 0 ? 0 : $a / $b", "$b == -1 ? -$u$a : FLOOR_DIVIDE($a, $b)")
	case !onFloats && slices.Contains([]opcode{opAdd, opSub, opMul, opShl}, f.op):
		return "$u$a " + operator + " $u$b"
	case f.op == opAddSat || f.op == opSubSat:
		return string(f.op[:3]) + "_sat($a, $b)"
	case f.op == opMulSat && f.from == u64:
		return "mul_hi($a, $b) != 0 ? ULONG_MAX : $a * $b"
	case f.op == opMulSat:
		return "mul_hi($a, $b) == (long)($u$a * $u$b) >> 63 ? $u$a * $u$b : ($a ^ $b) < 0 ? LONG_MIN : LONG_MAX"
	case operator != "":
		return "$a " + operator + " $b"
	case f.op == opMin || f.op == opMax:
		return choose(onFloats, "$a "+choose(f.op == opMin, "<", ">")+" $b || $a != $a ? $a : $b", string(f.op)+"($a, $b)")
	case f.op == opSelect:
		return "$a != 0 ? $b : $c"
	case f.op == opOneNaN:
		return "$a != $a ? $nan : $a"
	case f.op == opAbs && onFloats:
		return "fabs($a)"
	default: // abs, sqrt and floor
		return string(f.op) + "($a)"
	}
}
