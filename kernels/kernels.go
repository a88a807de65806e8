// Package kernels lists the built-in tasks. Each folder below it declares a
// task, defines its result in plain Go, and holds its faster variants.
package kernels

import (
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/arith"
	"github.com/accelnode/accelnode/kernels/checksum"
	"github.com/accelnode/accelnode/kernels/colour"
	"github.com/accelnode/accelnode/kernels/compare"
	"github.com/accelnode/accelnode/kernels/compensate"
	"github.com/accelnode/accelnode/kernels/composite"
	"github.com/accelnode/accelnode/kernels/convolve"
	"github.com/accelnode/accelnode/kernels/delay"
	"github.com/accelnode/accelnode/kernels/denoise"
	"github.com/accelnode/accelnode/kernels/flow"
	"github.com/accelnode/accelnode/kernels/fold"
	"github.com/accelnode/accelnode/kernels/histogram"
	"github.com/accelnode/accelnode/kernels/lookup"
	"github.com/accelnode/accelnode/kernels/matmul"
	"github.com/accelnode/accelnode/kernels/median"
	"github.com/accelnode/accelnode/kernels/motion"
	"github.com/accelnode/accelnode/kernels/mpeg2"
	"github.com/accelnode/accelnode/kernels/pixels"
	"github.com/accelnode/accelnode/kernels/quantize"
	"github.com/accelnode/accelnode/kernels/rearrange"
	"github.com/accelnode/accelnode/kernels/residual"
	"github.com/accelnode/accelnode/kernels/selection"
	"github.com/accelnode/accelnode/kernels/separable"
	"github.com/accelnode/accelnode/kernels/sobel"
	"github.com/accelnode/accelnode/kernels/track"
	"github.com/accelnode/accelnode/kernels/vectors"
	"github.com/accelnode/accelnode/kernels/verify"
	"github.com/accelnode/accelnode/kernels/warp"
)

// Registry returns a new registry of every built-in task. The caller may change
// the registry, but the tasks are shared: copy one to add a variant to it.
func Registry() task.Registry {
	return task.NewRegistry(
		arith.Task, lookup.Task, lookup.Numbers,
		rearrange.Crop, rearrange.Flip, rearrange.Transpose, rearrange.Decimate, rearrange.Concatenate,
		checksum.Task, compensate.Task, delay.Task, flow.Draw, motion.Search,
		residual.Add, residual.Subtract, vectors.Task, verify.Task,
		denoise.Roughness, denoise.Level, denoise.Merge, denoise.Shrink,
		compare.Similarity, compare.Scores,
		fold.Task, fold.Running, fold.Last, fold.Ones, histogram.Task,
		convolve.Task, convolve.FFT, matmul.Task, matmul.Onto, quantize.Nearest, quantize.Sums, quantize.Seed, quantize.Train,
		composite.Blend, composite.Paint, pixels.Task,
		separable.Blur, separable.Sharpen, separable.Scale, separable.FIR, separable.Resample, separable.Chroma, colour.Task, colour.Deep,
		median.Task, sobel.Task, selection.Select, selection.Positions,
		track.Refine, track.Between, warp.Task, warp.Between, rearrange.Retime, rearrange.Interleave, rearrange.Lane,
		mpeg2.Search, mpeg2.Range, mpeg2.Transform, mpeg2.Slices,
	)
}
