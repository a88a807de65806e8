package motion

import (
	"testing"

	"golang.org/x/sys/cpu"
)

// The variant avx2 picks its routines by the processor's maker. Test both sets.
func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI2 {
		other := "Zen"
		if amd() {
			other = "AVX2"
		}
		Search.Variants = append(Search.Variants, variant("avx2-other", other))
	}
}

// BenchmarkPeak measures the most absolute differences that one core can take in
// a second: the widest VPSADBW, with no loads and no additions.
func BenchmarkPeak(b *testing.B) {
	const turns = 10000
	peak, width := peakAVX2, 32
	if cpu.X86.HasAVX512BW {
		peak, width = peakAVX512, 64
	} else if !cpu.X86.HasAVX2 {
		b.Skip("the processor lacks AVX2")
	}
	for b.Loop() {
		peak(turns)
	}
	b.ReportMetric(float64(b.N*turns*16*width)/float64(b.Elapsed().Nanoseconds()), "Gdiff/s")
}
