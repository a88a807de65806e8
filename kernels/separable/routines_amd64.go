package separable

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/fourier"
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

// These take their taps from samples. The width is still that of the results.
func combineFixedU8(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)
func combineSingleU8(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)
func combineSingleU16(to, from, record, table *byte, tableSize, recordSize, toRow, fromRow, step, width, rows int)

// slideSingle makes slideRows rows, of whole lines, from so many rows of taps.
func slideSingle(to, from *byte, weights *float32, taps, toRow, step, width int)

const slideRows = 4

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

// vectorConversions is conversions with the routines that apply.
func (f *filter) vectorConversions() (in, out conversion) {
	t := f.tables()
	in, out = f.conversions()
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

func vectorSpectral(c *task.Call) task.Kernel {
	s := plainSpectral(c)
	s.widener, s.narrower = s.vectorConversions()
	s.convolve = fourier.AVX2
	return task.Kernel{Scratch: s.scratch(), Run: func(tile *task.Tile) error {
		s.run(tile, tile.Scratch)
		return nil
	}}
}
