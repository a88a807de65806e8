//go:build !amd64

package floats

import "github.com/accelnode/accelnode/host/stream"

// Converter returns a function that fills dst as Convert does.
func Converter[F Float](e stream.Elem) func(dst []F, src []byte) {
	return func(dst []F, src []byte) { Convert(dst, src, e, len(dst)) }
}

func (WindowedSinc) vector(distances []float64) []float64 { return distances }
