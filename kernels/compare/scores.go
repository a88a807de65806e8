package compare

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Scores is scores.
var Scores = &task.Task{
	Name: "scores",
	Doc: `Turn the bands of similarity into the PSNR and SSIM of each frame.

A row holds the PSNR in decibels of each plane and of all, then the SSIM of each
and of all. Planes count by their samples. Equal planes have an infinite PSNR,
and one too small for a window has an SSIM of NaN.`,
	In:  []task.Port{{Name: "planes", Doc: "The output of similarity for each plane.", Many: true}},
	Out: []task.Port{{Name: "scores", Doc: "A row of f64 for each frame, along the dimension column."}},
	Params: []task.Param{
		{Name: "depth", Doc: "The bits in a sample.", Default: task.Int(8), Min: 8, Max: 16},
		{Name: "alpha", Doc: "With 1, the last plane is left out of the SSIM of all, as FFmpeg leaves out alpha.", Default: task.Int(0), Max: 1},
	},
	Bind: func(c *task.Call) error {
		for i, in := range c.In {
			if in.Elem != tallyElem || len(in.Dims) != 2 || in.Dims[0].Size == stream.Open {
				return c.Refuse(i, "i64x4 over bands and frames", "pass the output of similarity")
			}
			c.Read(stream.Pattern{Axes: []stream.Axis{stream.Fixed(stream.Span{Hi: in.Dims[0].Size}), stream.Tiled(1, 1, 0)}})
		}
		columns := 2 * (len(c.In) + 1)
		c.Write(stream.Type{Elem: stream.F64, Dims: []stream.Dim{{Name: "column", Size: columns, Scale: 1}, c.In[0].Outer()}}, columns)
		return picture.CheckLengths(c, "pass the planes of one video")
	},
	Reference: scores,
	Version:   "1",
}

func scores(c *task.Call, t *task.Tile) error {
	n, peak := len(t.In), float64(stream.Sample(c.Int("depth")).Max)
	decibels := func(squares, samples float64) float64 { return 10 * math.Log10(peak*peak*samples/squares) }
	for frame := range t.Box[1].Len() {
		row := stream.Lanes[float64](picture.Nth(t.Out[0], 1, frame))[:2*n+2]
		var squares, samples, ssim, weight float64
		for i, in := range t.In {
			var p tally
			for bands := stream.Lanes[int64](picture.Nth(in, 1, frame))[:4*in.Box[0].Len()]; len(bands) > 0; bands = bands[4:] {
				p = tally{p.squares + bands[0], p.samples + bands[1], p.ssim + bands[2], p.windows + bands[3]}
			}
			row[i], row[n+1+i] = decibels(float64(p.squares), float64(p.samples)), float64(p.ssim)/float64(p.windows)/one
			squares, samples = squares+float64(p.squares), samples+float64(p.samples)
			if i < n-c.Int("alpha") {
				ssim, weight = ssim+float64(row[n+1+i]*float64(p.samples)), samples
			}
		}
		row[n], row[2*n+1] = decibels(squares, samples), ssim/weight
		for i, v := range row {
			row[i] = floats.Canonical(v)
		}
	}
	return nil
}
