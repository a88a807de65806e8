// Package compare declares the tasks that score one picture against another, by
// PSNR and SSIM as FFmpeg defines them.
package compare

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

const (
	// block is the step between windows, and half of their side.
	block = 4
	// bandRows is the rows that one application scores.
	bandRows = 64
	// one is an SSIM of 1. Whole numbers add up to the same in any order.
	one = 1 << 30
	// maxSamples keeps the sums of a picture within 64 bits.
	maxSamples = 1 << 30
)

// A tally is an element of similarity's output.
type tally struct{ squares, samples, ssim, windows int64 }

var tallyElem = stream.I64.WithLanes(4)

func (t tally) store(lanes []int64) { copy(lanes, []int64{t.squares, t.samples, t.ssim, t.windows}) }

// Similarity is similarity.
var Similarity = &task.Task{
	Name: "similarity",
	Doc: `Measure how alike two planes are, in bands of 64 rows.

A band gives the sum of its squared differences, its number of samples, the sum
of the SSIM of the windows that start in it, and their number. Windows are 8x8,
4 apart, and lie within the plane. Each SSIM is computed in float32 from exact
sums, then scaled by 2^30 and rounded.`,
	In: []task.Port{
		{Name: "a", Doc: "Samples of 8 to 16 bits over x, y and perhaps t."},
		{Name: "b", Doc: "Samples of the same depth and size."},
	},
	Out:  []task.Port{{Name: "bands", Doc: "An i64x4 for each band and frame."}},
	Bind: bind,
	Reference: func(c *task.Call, t *task.Tile) error {
		eachBand(c, t, func(b band) (int64, int64) { return b.squares(0), b.ssim(constantsOf(c.In[0].Elem)) })
		return nil
	},
	Variants: []task.Variant{openCL},
	Version:  "1",
}

func bind(c *task.Call) error {
	a := c.In[0]
	if err := picture.CheckSamples(c, 0); err != nil {
		return err
	}
	if n := len(a.Dims); n < 2 || n > 3 || a.Dims[0].Size > maxSamples/a.Dims[1].Size {
		return c.Refuse(0, "pictures of a known size, up to 2^30 samples", "pass a plane of a video or an image")
	}
	if b := c.In[1]; a.Elem != b.Elem || !a.SameShape(b) {
		return c.Refuse(1, a.String()+`, like port "a"`, "pass planes of the same depth and size")
	}
	p := stream.Pattern{Edge: stream.Edge{Rule: stream.Constant}, Axes: []stream.Axis{
		stream.Fixed(stream.Span{Hi: a.Dims[0].Size}), stream.Tiled(0, bandRows, 0), stream.Tiled(1, 1, 0),
	}[:len(a.Dims)]}
	p.Axes[1].Extent = min(bandRows+block, stream.CeilDiv(a.Dims[1].Size, block)*block)
	out := stream.Type{Elem: tallyElem, Dims: []stream.Dim{{Name: "band", Size: p.Axes[1].Count(a.Dims[1].Size), Scale: 1}, {Name: "t", Size: 1, Scale: 1}}}
	copy(out.Dims[1:], a.Dims[2:])
	c.Read(p)
	c.Read(p)
	c.Write(out)
	return nil
}

// constants keep SSIM steady in dark and in flat windows.
type constants struct{ dark, flat int64 }

func constantsOf(e stream.Elem) constants {
	scaled := func(k uint64) int64 { return int64((k*e.Max*e.Max + 5000) / 10000) }
	return constants{scaled(1 * 64), scaled(9 * 64 * 63)}
}

// A band is the rows of both planes that one application scores. Those past
// the end of the planes are zeros.
type band struct {
	a, b           []byte
	aPitch, bPitch int
	size           int // of a sample
	width, rows    int
	across, down   int // windows
}

// eachBand writes the tallies of a tile. measure gives their two sums.
func eachBand(c *task.Call, t *task.Tile, measure func(band) (squares, ssim int64)) {
	a, b, width, height := t.In[0], t.In[1], c.In[0].Dims[0].Size, c.In[0].Dims[1].Size
	for frame := range t.Box[1].Len() {
		out := stream.Lanes[int64](picture.Nth(t.Out[0], 1, frame))
		for i := range t.Box[0].Len() {
			left := height - (t.Box[0].Lo+i)*bandRows
			s := band{
				a: picture.Nth(a, 2, frame)[i*bandRows*a.Stride[1]:], aPitch: a.Stride[1],
				b: picture.Nth(b, 2, frame)[i*bandRows*b.Stride[1]:], bPitch: b.Stride[1],
				size: a.Stride[0], width: width, rows: min(left, bandRows),
				across: max(width/block-1, 0), down: min(max(left/block-1, 0), bandRows/block),
			}
			squares, ssim := measure(s)
			tally{squares, int64(width * s.rows), ssim, int64(s.across * s.down)}.store(out[i*tallyElem.Lanes:])
		}
	}
}

// moments are sums over some samples: of a, of b, of both their squares, and of their product.
type moments struct{ a, b, squares, product int64 }

// moments adds up a rectangle of the band.
func (s band) moments(x, y, width, height int) moments {
	if s.size == 1 {
		return addUp[uint8](&s, x, y, width, height)
	}
	return addUp[uint16](&s, x, y, width, height)
}

func addUp[T uint8 | uint16](s *band, x, top, width, height int) (m moments) {
	for y := top; y < top+height; y++ {
		first, second := stream.Lanes[T](s.a[y*s.aPitch:])[x:][:width], stream.Lanes[T](s.b[y*s.bPitch:])[x:][:width]
		for i, v := range first {
			a, b := int64(v), int64(second[i])
			m = moments{m.a + a, m.b + b, m.squares + a*a + b*b, m.product + a*b}
		}
	}
	return m
}

// squares adds the squared differences from a column on, in whole rows of blocks.
func (s band) squares(from int) int64 {
	m := s.moments(from, 0, s.width-from, stream.CeilDiv(s.rows, block)*block)
	return m.squares - 2*m.product
}

func (s band) ssim(k constants) (sum int64) {
	for y := 0; y < s.down && s.across > 0; y++ {
		left := s.moments(0, y*block, block, 2*block)
		for x := range s.across {
			right := s.moments((x+1)*block, y*block, block, 2*block)
			a, b := left.a+right.a, left.b+right.b
			cross, own := 2*a*b, a*a+b*b
			covariance, variances := 128*(left.product+right.product)-cross, 64*(left.squares+right.squares)-own
			v := float32(cross+k.dark) * float32(covariance+k.flat) / (float32(own+k.dark) * float32(variances+k.flat))
			sum, left = sum+int64(math.RoundToEven(float64(v*one))), right
		}
	}
	return sum
}
