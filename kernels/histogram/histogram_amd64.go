package histogram

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/kernels/internal/floats"
)

//go:generate go run -C ../_gen ./histogram -out ../histogram/histogram_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		wideCounter = vectorCounter
	}
}

// findAll is bins.find for 4 or more values. One with no bin gets a negative number.
func findAll(found *int32, values *float64, width int, low, high, binWidth, scale, last float64)

// A batch lies in the scratch of the tallies, which is larger.
type batch struct {
	values [1024]float64
	found  [1024]int32
}

func vectorCounter(b *bins) counter {
	size, convert := b.elem.Size(), floats.Converter[float64](b.elem)
	return func(counts []uint32, row, scratch []byte) {
		s := (*batch)(unsafe.Pointer(&scratch[0]))
		for part := range slices.Chunk(row, len(s.values)*size) {
			n := len(part) / size
			convert(s.values[:n], part)
			findAll(&s.found[0], &s.values[0], max(n, 4), b.low, b.high, b.width, b.scale, float64(b.n-1))
			for _, bin := range s.found[:n] {
				if uint(bin) < uint(len(counts)) {
					counts[bin]++
				}
			}
		}
	}
}
