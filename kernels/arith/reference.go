package arith

import (
	"math"
	"math/bits"

	"github.com/accelnode/accelnode/host/stream"
)

// A routine computes n values of an instruction. Vector code may go on to the
// next multiple of unit.
type routine func(out, a, b, c []byte, n int)

const unit = 64

type (
	integer interface {
		uint8 | uint16 | uint32 | uint64 | int8 | int16 | int32 | int64
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

// plain returns the routine that defines a form.
func plain(f form) routine {
	if size := f.to.size(); f.op == opConvert && f.from == f.to {
		return func(out, a, _, _ []byte, n int) { copy(out[:n*size], a) }
	}
	if f.op == opConvert {
		return [...]func(form) routine{
			convertFrom[uint8], convertFrom[uint16], convertFrom[uint32], convertFrom[uint64],
			convertFrom[int8], convertFrom[int16], convertFrom[int32], convertFrom[int64], convertFrom[float32], convertFrom[float64],
		}[f.from](f)
	}
	return [...]func(opcode) routine{
		i16: onIntegers[int16, int16], i32: onIntegers[int32, int32], i64: onIntegers[int64, int64], u64: onIntegers[uint64, int64],
		f32: onFloats[float32, int32], f64: onFloats[float64, int64],
	}[f.from](f.op)
}

func unary[From, To number](f func(From) To) routine {
	return func(out, a, _, _ []byte, n int) {
		z := stream.Lanes[To](out)[:n]
		for i, x := range stream.Lanes[From](a)[:n] {
			z[i] = f(x)
		}
	}
}

func binary[From, To number](f func(x, y From) To) routine {
	return func(out, a, b, _ []byte, n int) {
		z, y := stream.Lanes[To](out)[:n], stream.Lanes[From](b)[:n]
		for i, x := range stream.Lanes[From](a)[:n] {
			z[i] = f(x, y[i])
		}
	}
}

func choose[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}

// onNumbers defines what integers and floats share. B holds a truth.
func onNumbers[T number, B integer](op opcode) routine {
	switch op {
	case opAdd:
		return binary(func(x, y T) T { return x + y })
	case opSub:
		return binary(func(x, y T) T { return x - y })
	case opMul:
		return binary(func(x, y T) T { return x * y })
	case opMin:
		return binary(func(x, y T) T { return choose(x < y || isNaN(x), x, y) })
	case opMax:
		return binary(func(x, y T) T { return choose(x > y || isNaN(x), x, y) })
	case opLess:
		return binary(func(x, y T) B { return choose[B](x < y, 1, 0) })
	case opAtMost:
		return binary(func(x, y T) B { return choose[B](x <= y, 1, 0) })
	case opEqual:
		return binary(func(x, y T) B { return choose[B](x == y, 1, 0) })
	case opUnequal:
		return binary(func(x, y T) B { return choose[B](x != y, 1, 0) })
	default: // opSelect
		return func(out, a, b, c []byte, n int) {
			z, x, y := stream.Lanes[T](out), stream.Lanes[T](b), stream.Lanes[T](c)
			for i, truth := range stream.Lanes[B](a)[:n] {
				z[i] = choose(truth != 0, x[i], y[i])
			}
		}
	}
}

func isNaN[T number](x T) bool { return math.IsNaN(float64(x)) }

func onIntegers[T, B integer](op opcode) routine {
	switch op {
	case opDiv, opDivSmall:
		return binary(func(x, y T) T {
			if y == 0 {
				return 0
			}
			return x/y - choose[T](x%y != 0 && (x < 0) != (y < 0), 1, 0)
		})
	case opAnd:
		return binary(func(x, y T) T { return x & y })
	case opOr:
		return binary(func(x, y T) T { return x | y })
	case opXor:
		return binary(func(x, y T) T { return x ^ y })
	case opShl:
		return binary(func(x, y T) T { return x << uint64(y) })
	case opShr:
		return binary(func(x, y T) T { return x >> uint64(y) })
	case opAbs:
		return unary(func(x T) T { return choose(x < 0, -x, x) })
	case opAddSat, opSubSat, opMulSat:
		return saturating[T](op)
	default:
		return onNumbers[T, B](op)
	}
}

// saturating defines the operations that stop at the ends of a 64-bit T.
func saturating[T integer](op opcode) routine {
	most := ^T(0)
	if most < 0 {
		most = T(uint64(most) >> 1)
	}
	limit := func(z T, passed, below bool) T { return choose(passed, choose(below, ^most, most), z) }
	switch op {
	case opAddSat:
		return binary(func(x, y T) T { return limit(x+y, (x+y < x) != (y < 0), y < 0) })
	case opSubSat:
		return binary(func(x, y T) T { return limit(x-y, (x-y > x) != (y < 0), y > 0) })
	default:
		return binary(func(x, y T) T {
			high, low := bits.Mul64(uint64(choose(x < 0, -x, x)), uint64(choose(y < 0, -y, y)))
			return limit(x*y, high != 0 || low > uint64(most), (x < 0) != (y < 0))
		})
	}
}

func onFloats[T float, B integer](op opcode) routine {
	through := func(f func(float64) float64) routine { return unary(func(x T) T { return T(f(float64(x))) }) }
	switch op {
	case opDiv:
		return binary(func(x, y T) T { return x / y })
	case opAbs:
		return through(math.Abs)
	case opSqrt:
		return through(math.Sqrt) // rounding twice is harmless for a square root
	case opFloor:
		return through(math.Floor)
	case opOneNaN:
		return unary(func(x T) T { return choose(isNaN(x), T(math.Float64frombits(nanBits)), x) })
	default:
		return onNumbers[T, B](op)
	}
}

func convertFrom[From number](f form) routine {
	return [...]func(form) routine{
		saturate[From, uint8], saturate[From, uint16], saturate[From, uint32], saturate[From, uint64],
		saturate[From, int8], saturate[From, int16], saturate[From, int32], saturate[From, int64], nearest[From, float32], nearest[From, float64],
	}[f.to](f)
}

func nearest[From number, To float](form) routine { return unary(func(x From) To { return To(x) }) }

func saturate[From number, To integer](f form) routine {
	s := spanOf(f.to.elem())
	lo, hi := To(s.lo.Int64()), To(s.hi.Uint64())
	if !f.from.float() {
		return unary(func(x From) To {
			if x < 0 {
				return To(max(int64(x), int64(lo)))
			}
			return To(min(uint64(x), uint64(hi)))
		})
	}
	return unary(func(x From) To {
		switch r := math.RoundToEven(float64(x)); {
		case math.IsNaN(r):
			return 0
		case r <= float64(lo):
			return lo
		case r >= float64(hi):
			return hi
		default:
			return To(r)
		}
	})
}
