package arith

import (
	"fmt"
	"math/big"
	"math/bits"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/stream"
)

// A class is a number type of the machine.
type class uint8

const (
	u8 class = iota
	u16
	u32
	u64
	i8
	i16
	i32
	i64
	f32
	f64
)

func classOf(e stream.Elem) class {
	log := class(bits.Len(uint(e.Bits)) - 4)
	switch e.Kind {
	case stream.Unsigned:
		return u8 + log
	case stream.Signed:
		return i8 + log
	default:
		return f32 + log - 2
	}
}

func (c class) elem() stream.Elem {
	return [...]stream.Elem{
		stream.U8, stream.U16, stream.U32, stream.U64, stream.I8, stream.I16, stream.I32, stream.I64, stream.F32, stream.F64,
	}[c]
}

func (c class) size() int   { return c.elem().Size() }
func (c class) float() bool { return c >= f32 }

// truth returns the class of a comparison, which has the width of its operands.
func (c class) truth() class { return classOf(stream.Elem{Kind: stream.Signed, Bits: 8 * c.size()}) }

// A span is the whole numbers from lo to hi. Neither is ever changed.
type span struct{ lo, hi *big.Int }

func between(lo, hi int64) span { return span{big.NewInt(lo), big.NewInt(hi)} }

func power(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func pred(n *big.Int) *big.Int { return new(big.Int).Sub(n, big.NewInt(1)) }

func negated(n *big.Int) *big.Int { return new(big.Int).Neg(n) }

// spanOfBits returns what n bits hold, with a sign bit besides if it is signed.
func spanOfBits(n int, signed bool) span {
	if signed {
		return span{negated(power(n)), pred(power(n))}
	}
	return span{new(big.Int), pred(power(n))}
}

// spanOf returns the values of an integer element.
func spanOf(e stream.Elem) span {
	limit := new(big.Int).SetUint64(e.Max)
	if e.Kind == stream.Unsigned {
		return span{new(big.Int), limit}
	}
	return span{negated(limit), least(limit, pred(power(e.Bits-1)))}
}

func least(a, b *big.Int) *big.Int {
	if a.Cmp(b) < 0 {
		return a
	}
	return b
}

func greatest(a, b *big.Int) *big.Int {
	if a.Cmp(b) > 0 {
		return a
	}
	return b
}

func (s span) hull(t span) span { return span{least(s.lo, t.lo), greatest(s.hi, t.hi)} }

func (s span) within(t span) bool { return s.lo.Cmp(t.lo) >= 0 && s.hi.Cmp(t.hi) <= 0 }

func (s span) fits(c class) bool { return s.within(classSpans[c]) }

// classSpans holds the values of each integer class.
var classSpans = func() (spans [f32]span) {
	for c := range f32 {
		spans[c] = spanOf(c.elem())
	}
	return spans
}()

func (s span) hasZero() bool { return s.lo.Sign() <= 0 && s.hi.Sign() >= 0 }

func (s span) magnitude() *big.Int { return greatest(negated(s.lo), s.hi) }

// exactInF32 reports whether a float32 holds every number of the span.
func (s span) exactInF32() bool { return s.within(between(-1<<24, 1<<24)) }

// bits returns how many bits hold the span, not counting a sign.
func (s span) bits() int { return greatest(new(big.Int).Not(s.lo), s.hi).BitLen() }

// clamped returns what becomes of s when its numbers are moved into t.
func (s span) clamped(t span) span {
	return span{least(greatest(s.lo, t.lo), t.hi), least(greatest(s.hi, t.lo), t.hi)}
}

// corners returns the span of f, which is monotonic in each argument.
func corners(a, b span, f func(z, x, y *big.Int) *big.Int) span {
	at := func(x, y *big.Int) span {
		z := f(new(big.Int), x, y)
		return span{z, z}
	}
	return at(a.lo, b.lo).hull(at(a.lo, b.hi)).hull(at(a.hi, b.lo)).hull(at(a.hi, b.hi))
}

// holder returns the narrowest class, from a given one up, that computes on s.
func (s span) holder(from class) (class, error) {
	for _, c := range []class{i16, i32, i64, u64} {
		if c.size() >= from.size() && s.fits(c) {
			return c, nil
		}
	}
	return 0, fmt.Errorf(`its numbers may run from %.6g to %.6g, which no 64-bit integer holds; cast the operands first, as in cast(x, "i64") or cast(x, "f64")`,
		new(big.Float).SetInt(s.lo), new(big.Float).SetInt(s.hi))
}

// parseType reads the type of a cast, and gives an integer's span.
func parseType(name string) (e stream.Elem, s span, ok bool) {
	if e, ok = expr.ParseType(name); e.Kind == stream.Signed {
		return e, spanOfBits(e.Depth()-1, true), ok
	}
	return e, spanOfBits(e.Depth(), false), ok
}
