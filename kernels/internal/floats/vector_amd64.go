package floats

import (
	"fmt"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/stream"
)

//go:generate go run -C ../../_gen ./floats -out ../internal/floats/vector_amd64.s

// Converter returns a function that fills dst as Convert does, with vector code
// wherever the kernels compute in F for such elements.
func Converter[F Float](e stream.Elem) func(dst []F, src []byte) {
	const least = 8
	var routines any = map[string]func(*float32, *byte, int){"u8": u8To32, "i8": i8To32, "u16": u16To32, "i16": i16To32}
	if Size[F]() == 8 {
		routines = map[string]func(*float64, *byte, int){
			"u8": u8To64, "i8": i8To64, "u16": u16To64, "i16": i16To64,
			"u32": u32To64, "i32": i32To64, "u64": u64To64, "i64": i64To64, "f32": f32To64,
		}
	}
	vector := routines.(map[string]func(*F, *byte, int))[fmt.Sprint(e.Kind, e.Bits)]
	return func(dst []F, src []byte) {
		if vector != nil && len(dst) >= least && cpu.X86.HasAVX2 {
			vector(&dst[0], &src[:len(dst)*e.Bits/8][0], len(dst))
		} else {
			Convert(dst, src, e, len(dst))
		}
	}
}

func u8To32(dst *float32, src *byte, width int)
func i8To32(dst *float32, src *byte, width int)
func u16To32(dst *float32, src *byte, width int)
func i16To32(dst *float32, src *byte, width int)
func u8To64(dst *float64, src *byte, width int)
func i8To64(dst *float64, src *byte, width int)
func u16To64(dst *float64, src *byte, width int)
func i16To64(dst *float64, src *byte, width int)
func u32To64(dst *float64, src *byte, width int)
func i32To64(dst *float64, src *byte, width int)
func u64To64(dst *float64, src *byte, width int)
func i64To64(dst *float64, src *byte, width int)
func f32To64(dst *float64, src *byte, width int)

// vector weighs some distances, and returns the rest.
func (w WindowedSinc) vector(distances []float64) []float64 {
	const step = 8
	if !cpu.X86.HasAVX2 || len(distances) < step {
		return distances
	}
	windowedSinc(&distances[0], &expTerms, &sinTerms, len(distances)/step, w.Cutoff, w.Stretch, w.Shape, w.Radius*w.Radius)
	return distances[len(distances)/step*step:]
}

func windowedSinc(x *float64, expTerms *[14]float64, sinTerms *[11]float64, steps int, cutoff, stretch, shape, square float64)
