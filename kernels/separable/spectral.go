package separable

import (
	"math/bits"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/fourier"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// maxDirectTaps is where transforms become faster than sums.
const maxDirectTaps = 64

// spectralPass returns the length n of the transforms for some taps, and a pass
// that reads what they need.
//
// Results come in blocks of n that start at multiples of n, so they do not depend
// on the tile. One complex transform serves a block: the n samples that end with
// its first half are the real parts, and those that end with its second half are
// the imaginary parts. The second half of each comes out right.
func spectralPass(taps int) (p pass, n int) {
	n = 2 << bits.Len(uint(taps-2))
	return pass{step: stream.Whole(1), radius: float64(n + n/2), taps: 2*n - 1 + n/2}, n
}

// A spectral is fir by transforms. It takes a block of a few channels at a time
// into a row for each, so that it reads each line of the input once.
type spectral struct {
	*filter
	call              *task.Call
	convolve          fourier.Convolver
	widener, narrower conversion
	channels, pitch   int // of those rows
}

func plainSpectral(c *task.Call) spectral {
	const mostChannels, mostBytes = 16, 4 << 20
	f := c.Derived.(*filter)
	s := spectral{filter: f, call: c, convolve: fourier.Plain, pitch: f.transform*3/2*max(f.in.Size(), f.out.Size()) + 64}
	s.channels = max(min(c.Space[0], mostChannels, mostBytes/s.pitch), 1)
	s.widener, s.narrower = f.conversions()
	return s
}

// scratch returns the bytes of two complex buffers, and the rows.
func (s *spectral) scratch() int { return 4*s.tables().fourier.Plane() + s.channels*s.pitch }

func (s *spectral) run(tile *task.Tile, scratch []byte) {
	t, time := s.tables().fourier, len(tile.Box)-1
	n, plane := t.N, t.Plane()
	taps, x, rows := scratch[:2*plane], scratch[2*plane:4*plane], scratch[4*plane:]
	clear(taps)
	if weights := s.call.In[1]; t.Size == 4 {
		scaled(stream.Lanes[float32](taps)[:weights.Dims[0].Size], tile.In[1].Data, weights.Elem, n)
	} else {
		scaled(stream.Lanes[float64](taps)[:weights.Dims[0].Size], tile.In[1].Data, weights.Elem, n)
	}
	s.convolve(t, taps, nil)

	in, out, results := tile.In[0], tile.Out[0], tile.Box[time]
	inSize, outSize, width := s.in.Size(), s.out.Size(), tile.Box[:min(time, 1)].Volume()
	for start := results.Lo / n * n; start < results.Hi; start += n {
		wanted := results.Intersect(stream.Span{Lo: start, Hi: start + n})
		for channel := 0; channel < tile.Box[:time].Volume(); {
			count := min(s.channels, width-channel%width)
			move.Sheet{
				To: rows, ToRow: s.pitch, From: picture.Nth(in, 0, channel), Start: (start - n/2 - in.Box[time].Lo) * in.Stride[time],
				Step: in.Stride[time], FromRow: inSize, Size: inSize, Width: n + n/2, Height: count,
			}.Fast()
			for i := range count {
				s.widener.rows(x, rows[i*s.pitch:], plane, n/2*inSize, n, 2)
				s.convolve(t, x, taps)
				s.narrower.rows(rows[i*s.pitch:], x[n/2*t.Size:], n/2*outSize, plane, n/2, 2)
			}
			move.Sheet{
				To: picture.Nth(out, 0, channel)[(wanted.Lo-results.Lo)*out.Stride[time]:], ToRow: out.Stride[time], From: rows,
				Start: (wanted.Lo - start) * outSize, Step: s.pitch, FromRow: outSize, Size: outSize, Width: count, Height: wanted.Len(),
			}.Fast()
			channel += count
		}
	}
}

// scaled converts the taps, and divides them by the gain of the transforms.
func scaled[F floats.Float](to []F, from []byte, e stream.Elem, n int) {
	floats.Convert(to, from, e, len(to))
	for k := range to {
		to[k] *= 1 / F(n)
	}
}
