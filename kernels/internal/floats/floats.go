// Package floats holds the arithmetic with which float kernels give the same
// bytes on every device. It keeps no state.
package floats

import (
	_ "embed"
	"math"
	"unsafe"

	"github.com/accelnode/accelnode/host/stream"
)

// Source is the OpenCL form of Canonical, to put before a kernel's source.
//
//go:embed floats.cl
var Source string

// A Float is a lane of either precision.
type Float interface{ float32 | float64 }

// Size returns the bytes in an F.
func Size[F Float]() int { return int(unsafe.Sizeof(F(0))) }

// FMA returns a×b + c, rounded once, as the instruction of that name does.
func FMA[F Float](a, b, c F) F {
	if Size[F]() == 8 {
		return F(math.FMA(float64(a), float64(b), float64(c)))
	}
	// The product is exact. Rounding the sum to an odd float64 keeps it off the
	// halfway points of float32, so that the second rounding does no harm.
	product, addend := float64(a)*float64(b), float64(c)
	sum := product + addend
	bits := math.Float64bits(sum)
	if bits&(1<<28-1) != 0 { // it is no halfway point
		return F(sum)
	}
	taken := sum - product
	lost := (product - (sum - taken)) + (addend - taken)
	if lost > 0 || lost < 0 {
		if (lost > 0) == (sum > 0) {
			return F(math.Float64frombits(bits + 1))
		}
		return F(math.Float64frombits(bits - 1))
	}
	return F(sum)
}

// Canonical returns x, or for any NaN, the positive quiet one with no payload.
// Devices differ in which NaN they make and pass on.
func Canonical[F Float](x F) F {
	if math.IsNaN(float64(x)) {
		return F(math.Float64frombits(0x7ff8 << 48))
	}
	return x
}

// Convert rounds the first n lanes of src, which have the type of e's, into dst.
func Convert[F Float](dst []F, src []byte, e stream.Elem, n int) {
	src = src[:n*e.Bits/8]
	switch signed := e.Kind == stream.Signed; {
	case e.Kind == stream.Float && e.Bits == 8*Size[F]():
		copy(dst[:n], stream.Lanes[F](src))
	case e.Kind == stream.Float && e.Bits == 32:
		convert[float32](dst, src)
	case e.Kind == stream.Float:
		convert[float64](dst, src)
	case e.Bits == 8 && signed:
		convert[int8](dst, src)
	case e.Bits == 8:
		convert[uint8](dst, src)
	case e.Bits == 16 && signed:
		convert[int16](dst, src)
	case e.Bits == 16:
		convert[uint16](dst, src)
	case e.Bits == 32 && signed:
		convert[int32](dst, src)
	case e.Bits == 32:
		convert[uint32](dst, src)
	case signed:
		convert[int64](dst, src)
	default:
		convert[uint64](dst, src)
	}
}

func convert[T stream.Lane, F Float](dst []F, src []byte) {
	for i, v := range stream.Lanes[T](src) {
		dst[i] = F(v)
	}
}
