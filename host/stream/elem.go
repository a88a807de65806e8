// Package stream describes arrays of fixed-size elements over named dimensions:
// their types, boxes of them, the patterns by which tasks read them, and views
// of the memory that holds them. It does no I/O and keeps no state.
//
// Dimensions are always listed innermost first: x, y, t. Elements are
// little-endian.
package stream

import (
	"fmt"
	"math/bits"
)

// MaxElemBits is the size of the largest element.
const MaxElemBits = 1024

// A Kind says how the bits of a lane are read.
type Kind string

// The kinds of lane.
const (
	Unsigned Kind = "u"
	Signed   Kind = "i"
	Float    Kind = "f"
)

// An Elem is the type of one element: one or more lanes of one number type.
type Elem struct {
	Kind  Kind `json:"kind"`
	Bits  int  `json:"bits"` // of one lane: 8, 16, 32 or 64
	Lanes int  `json:"lanes"`
	// Max is the greatest magnitude that an integer lane holds, such as 1023
	// for 10-bit video. Whoever produces the stream guarantees it.
	Max uint64 `json:"max"`
}

// The one-lane elements.
var (
	U8  = Elem{Unsigned, 8, 1, 1<<8 - 1}
	U16 = Elem{Unsigned, 16, 1, 1<<16 - 1}
	U32 = Elem{Unsigned, 32, 1, 1<<32 - 1}
	U64 = Elem{Unsigned, 64, 1, 1<<64 - 1}
	I8  = Elem{Signed, 8, 1, 1 << 7}
	I16 = Elem{Signed, 16, 1, 1 << 15}
	I32 = Elem{Signed, 32, 1, 1 << 31}
	I64 = Elem{Signed, 64, 1, 1 << 63}
	F32 = Elem{Float, 32, 1, 0}
	F64 = Elem{Float, 64, 1, 0}
)

// Sample returns the element that holds a picture sample of 8 to 16 bits.
func Sample(depth int) Elem {
	if depth == 8 {
		return U8
	}
	return U16.WithMax(1<<depth - 1)
}

// WithLanes returns e with n lanes.
func (e Elem) WithLanes(n int) Elem {
	e.Lanes = n
	return e
}

// WithMax returns e with its magnitude limited to limit.
func (e Elem) WithMax(limit uint64) Elem {
	e.Max = limit
	return e
}

// Size returns the bytes in one element.
func (e Elem) Size() int { return e.Bits / 8 * e.Lanes }

// Depth returns the significant bits in an unsigned lane.
func (e Elem) Depth() int { return bits.Len64(e.Max) }

// fullMax returns the greatest magnitude that fits a lane.
func (e Elem) fullMax() uint64 {
	switch e.Kind {
	case Unsigned:
		return 1<<e.Bits - 1
	case Signed:
		return 1 << (e.Bits - 1)
	default:
		return 0
	}
}

// Check reports whether e is a legal element.
func (e Elem) Check() error {
	switch {
	case e.Kind != Unsigned && e.Kind != Signed && e.Kind != Float:
		return fmt.Errorf("unknown kind of element %q", e.Kind)
	case e.Bits != 8 && e.Bits != 16 && e.Bits != 32 && e.Bits != 64, e.Kind == Float && e.Bits < 32:
		return fmt.Errorf("no element has %s%d lanes", e.Kind, e.Bits)
	case e.Lanes < 1 || e.Lanes > MaxElemBits/e.Bits:
		return fmt.Errorf("an element holds 8 to %d bits, not %d lanes of %d", MaxElemBits, e.Lanes, e.Bits)
	case e.Max > e.fullMax():
		return fmt.Errorf("%d does not fit in %s%d", e.Max, e.Kind, e.Bits)
	}
	return nil
}

// String gives forms such as u8, u16(10-bit) and i16x2(±16).
func (e Elem) String() string {
	s := fmt.Sprintf("%s%d", e.Kind, e.Bits)
	if e.Lanes != 1 {
		s += fmt.Sprintf("x%d", e.Lanes)
	}
	switch {
	case e.Bits < 1 || e.Max == e.fullMax():
		return s
	case e.Kind == Signed:
		return fmt.Sprintf("%s(±%d)", s, e.Max)
	case e.Max&(e.Max+1) == 0:
		return fmt.Sprintf("%s(%d-bit)", s, e.Depth())
	default:
		return fmt.Sprintf("%s(≤%d)", s, e.Max)
	}
}
