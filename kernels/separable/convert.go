package separable

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

// limits returns the range of an integer element, as far as a float64 holds it.
func limits(e stream.Elem) (least, greatest float64) {
	top := e.Max
	if e.Kind == stream.Signed {
		least, top = -float64(e.Max), max(top, 1)-1
	}
	if greatest = float64(top); top > 1<<53 {
		greatest = math.Nextafter(greatest, 0)
	}
	return least, greatest
}

// widen converts n samples of the input to the working type.
func (f *filter) widen(p precision, to, from []byte, n int) {
	switch p {
	case fixed:
		values := stream.Lanes[int16](to)
		for i, v := range from[:n] {
			values[i] = int16(v) << fraction
		}
	case single:
		widen(f, stream.Lanes[float32](to)[:n], from)
	default:
		widen(f, stream.Lanes[float64](to)[:n], from)
	}
}

func widen[F floats.Float](f *filter, to []F, from []byte) {
	floats.Convert(to, from, f.in, len(to))
	for i := range to {
		to[i] -= F(f.zero)
	}
}

// narrow rounds n values to the type of the output, and keeps them in its range.
func (f *filter) narrow(t *tables, to, from []byte, n int) {
	switch t.precision {
	case fixed:
		for i, v := range stream.Lanes[int16](from)[:n] {
			to[i] = uint8(min(max((int(v)+1<<(t.shift-1))>>t.shift, 0), math.MaxUint8))
		}
	case single:
		narrow(f, to, stream.Lanes[float32](from)[:n])
	default:
		narrow(f, to, stream.Lanes[float64](from)[:n])
	}
}

func narrow[F floats.Float](f *filter, to []byte, from []F) {
	switch e := f.out; {
	case e == stream.F32:
		keep(stream.Lanes[float32](to), from)
	case e == stream.F64:
		keep(stream.Lanes[float64](to), from)
	case e.Bits == 8:
		round(f, to, from)
	case e.Bits == 16:
		round(f, stream.Lanes[uint16](to), from)
	case e.Bits == 32:
		round(f, stream.Lanes[uint32](to), from)
	default:
		round(f, stream.Lanes[uint64](to), from)
	}
}

func keep[T, F floats.Float](to []T, from []F) {
	for i, v := range from {
		to[i] = floats.Canonical(T(v))
	}
}

// round sends halves to the even neighbour, and NaN to 0.
func round[T uint8 | uint16 | uint32 | uint64, F floats.Float](f *filter, to []T, from []F) {
	least, greatest := limits(f.out)
	zero := F(f.outZero())
	for i, v := range from {
		switch x := math.RoundToEven(min(max(float64(v+zero), least), greatest)); {
		case x > 0:
			to[i] = T(uint64(x))
		case x < 0:
			to[i] = T(int64(x))
		default:
			to[i] = 0
		}
	}
}

// outZero returns the output sample that stands for 0.
func (f *filter) outZero() float64 {
	if f.out.Kind != stream.Unsigned {
		return 0
	}
	return f.zero
}

// A converter is vector code for rows. Each of its constants fills 64 bits with
// a working value.
type converter func(to, from *byte, toRow, fromRow, width, rows int, zero, least, greatest uint64)

// A conversion takes rows to or from the working type.
type conversion struct {
	filter   *filter
	widening bool
	// fast, if there is one, takes rows of at least minWidth values.
	fast                  converter
	minWidth              int
	zero, least, greatest uint64
}

func (f *filter) conversions() (in, out conversion) {
	return conversion{filter: f, widening: true}, conversion{filter: f}
}

func (c *conversion) rows(to, from []byte, toRow, fromRow, width, rows int) {
	if c.fast != nil && width >= c.minWidth {
		c.fast(&to[0], &from[0], toRow, fromRow, width, rows, c.zero, c.least, c.greatest)
		return
	}
	t := c.filter.tables()
	for y := range rows {
		if c.widening {
			c.filter.widen(t.precision, to[y*toRow:], from[y*fromRow:], width)
		} else {
			c.filter.narrow(t, to[y*toRow:], from[y*fromRow:], width)
		}
	}
}
