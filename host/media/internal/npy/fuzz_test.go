package npy

import (
	"slices"
	"testing"

	"github.com/accelnode/accelnode/host/stream"
)

func FuzzHeader(f *testing.F) {
	f.Add(format(plain(stream.I16), []int{4, 3, 2}))
	f.Add([]byte("\x93NUMPY\x02\x00\x30\x00\x00\x00{'descr':'>f8','fortran_order':True,'shape':()}\n"))
	parse := func(b []byte) (header, error) {
		return readHeader(func(n int) ([]byte, error) { return b[:min(n, len(b))], nil })
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		h, err := parse(b)
		if err != nil {
			return
		}
		shape := h.typ.Sizes()
		slices.Reverse(shape)
		written := format(h.dtype, shape)
		again, err := parse(written)
		if err != nil || again.size != len(written) || again.dataSize() != h.dataSize() || !slices.Equal(again.typ.Dims, h.typ.Dims) {
			t.Errorf("%q is written as %q, which reads as %v, %v", b, written, again.typ, err)
		}
	})
}
