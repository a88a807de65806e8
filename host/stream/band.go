package stream

import (
	"math"
	"unsafe"

	"github.com/accelnode/accelnode/host/move"
)

// A band is rows that lie at even distances in both views.
type band struct {
	dst, src             []byte
	rows                 int
	dstStride, srcStride int
}

// copy does each run in all rows, so that its loop is picked once.
func (b band) copy(runs []run) {
	for _, r := range runs {
		n := r.end - r.to
		dst, src := b.dst[r.to:][:(b.rows-1)*b.dstStride+n], b.src[r.from:][:(b.rows-1)*b.srcStride+r.unit]
		switch {
		case n == r.unit:
			move.Rows(dst, src, b.dstStride, b.srcStride, n, b.rows)
		case r.unit == 1:
			spread[uint8](b, dst, src, n)
		case r.unit == 2:
			spread[uint16](b, dst, src, n)
		case r.unit == 4:
			spread[uint32](b, dst, src, n)
		default:
			for y := range b.rows {
				row := dst[y*b.dstStride:][:n]
				for done := copy(row, src[y*b.srcStride:][:r.unit]); done < n; {
					done += copy(row[done:], row[:done])
				}
			}
		}
	}
}

// word returns the T at an offset, which the caller has checked.
func word[T any](b []byte, offset int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), offset))
}

// spread fills n bytes of each row with the first T of its source.
func spread[T uint8 | uint16 | uint32](b band, dst, src []byte, n int) {
	ones := math.MaxUint64 / uint64(^T(0))
	for to, from := 0, 0; b.rows > 0; to, from, b.rows = to+b.dstStride, from+b.srcStride, b.rows-1 {
		switch value := uint64(*word[T](src, from)) * ones; {
		case n >= 32:
			wide := [4]uint64{value, value, value, value}
			for x := 0; x < n-32; x += 32 {
				*word[[4]uint64](dst, to+x) = wide
			}
			*word[[4]uint64](dst, to+n-32) = wide
		case n >= 8:
			for x := 0; x < n-8; x += 8 {
				*word[uint64](dst, to+x) = value
			}
			*word[uint64](dst, to+n-8) = value
		case n >= 4:
			*word[uint32](dst, to), *word[uint32](dst, to+n-4) = uint32(value), uint32(value)
		default:
			dst[to], dst[to+n/2], dst[to+n-1] = byte(value), byte(value), byte(value)
		}
	}
}

// repeat fills dst with copies of unit.
func repeat(dst, unit []byte) {
	if len(dst) > 0 {
		band{dst, unit, 1, 0, 0}.copy([]run{{0, len(dst), 0, len(unit)}})
	}
}
