package separable

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:generate go run -C ../_gen ./separable -out ../separable/routines_amd64.s

// vector is the bytes in a register.
const vector = 32

// A combiner makes rows of width bytes from taps that lie step bytes apart. Each
// row takes the next record of a table, which says how many times fromRow to
// move on. It writes the rows in order, and rounds each up to whole vectors.
type combiner func(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)

func combineFixed(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)
func combineSingle(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)
func combineDouble(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)

// A converter converts rows of at least a vector's worth of values. Its
// constants fill 64 bits with a working value.
type converter func(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)

func widenFixed(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func widenU8(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func widenU16(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func widenI16(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func widenF32(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func widenI32(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func widenF64(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func narrowFixed(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func narrowU8(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func narrowU16(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func narrowI16(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func narrowF32(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func narrowI32(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)
func narrowF64(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)

// converters returns the routines between an element and a working type, if there are any.
func converters(p precision, e stream.Elem) (widen, narrow converter) {
	is := func(kind stream.Elem) bool { return e.Kind == kind.Kind && e.Bits == kind.Bits }
	switch {
	case p == fixed:
		return widenFixed, narrowFixed
	case p == single && is(stream.U8):
		return widenU8, narrowU8
	case p == single && is(stream.U16):
		return widenU16, narrowU16
	case p == single && is(stream.I16):
		return widenI16, narrowI16
	case p == single && is(stream.F32):
		return widenF32, narrowF32
	case p == double && is(stream.I32):
		return widenI32, narrowI32
	case p == double && is(stream.F64):
		return widenF64, narrowF64
	default:
		return nil, nil
	}
}

// A conversion takes rows to or from the working type.
type conversion struct {
	fast                  converter
	zero, least, greatest uint64
	// minWidth is the fewest values that fast takes.
	minWidth int
	plain    func(to, from []byte, n int)
}

func (f *filter) conversions(t *tables) (in, out conversion) {
	in.plain = func(to, from []byte, n int) { f.widen(t.precision, to, from, n) }
	out.plain = func(to, from []byte, n int) { f.narrow(t, to, from, n) }
	in.fast, _ = converters(t.precision, f.in)
	_, out.fast = converters(t.precision, f.out)
	in.minWidth, out.minWidth = vector/t.size(), vector/t.size()
	spread := math.Float64bits
	if t.precision == single {
		spread = func(x float64) uint64 { return uint64(math.Float32bits(float32(x))) * (1<<32 + 1) }
	}
	least, greatest := limits(f.out)
	in.zero, out.zero, out.least, out.greatest = spread(f.zero), spread(f.outZero()), spread(least), spread(greatest)
	switch {
	case t.precision == fixed:
		in.minWidth, out.minWidth, out.zero = vector, vector, 0x0001000100010001<<(15-t.shift)
	case f.out.Kind == stream.Float:
		out.zero = spread(floats.Canonical(math.NaN()))
	}
	return in, out
}

func (c *conversion) rows(to, from []byte, toRow, fromRow, width, rows int) {
	if c.fast != nil && width >= c.minWidth {
		c.fast(&to[0], &from[0], toRow, fromRow, width, rows, c.zero, c.least, c.greatest)
		return
	}
	for y := range rows {
		c.plain(to[y*toRow:], from[y*fromRow:], width)
	}
}
