package composite

import (
	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
)

//go:generate go run -C ../_gen ./composite -out ../composite/blend_amd64.s

func init() {
	if cpu.X86.HasAVX2 {
		Blend.Variants = append(Blend.Variants, onCPU("avx2", vectorBlend))
	}
}

// These blend rows of at least a vector. Widths and strides are in bytes.
func blend8(out, samples, alpha *byte, outStride, samplesStride, alphaStride, width, height, depth int)
func blend16(out, samples, alpha *byte, outStride, samplesStride, alphaStride, width, height, depth int)

func vectorBlend(e stream.Elem) func(patch) {
	const vector = 16
	rows, plain, depth := blend8, plainBlend(e), e.Depth()
	if e.Bits == 16 {
		rows = blend16
	}
	return func(p patch) {
		if p.width < vector {
			plain(p)
			return
		}
		rows(&p.out[0], &p.samples[0], &p.alpha[0], p.outStride, p.samplesStride, p.alphaStride, p.width, p.height, depth)
	}
}
