package separable

import (
	"math/bits"
	"unsafe"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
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

// plane returns the bytes from the real parts of n values to the imaginary
// parts. Its gap keeps them in different sets of the cache.
func (p precision) plane(n int) int { return n*p.size() + 320 }

// makeTwiddles puts the m/2 twiddles for each length m = n, n/2, ... at n - m.
func (p precision) makeTwiddles(n int) []byte {
	twiddles := make([]byte, 2*p.plane(n))
	for j := range n / 2 {
		halfTurns := float64(2*j) / float64(n)
		cos, sin := sinPi(0.5-halfTurns), sinPi(halfTurns)
		for m := n; m > 1 && j%(n/m) == 0; m /= 2 {
			p.set(twiddles, n-m+j/(n/m), cos)
			p.set(twiddles[p.plane(n):], n-m+j/(n/m), -sin)
		}
	}
	return twiddles
}

// A stage is one step over 2×half bytes of complex values, whose imaginary parts
// are plane bytes on. The butterfly at each offset takes the factor at offset & mask.
type stage func(to, from, factors *byte, plane, half, mask int)

// A spectral is fir by radix-2 transforms. Every stage has the same geometry, and
// the spectrum stays in bit-reversed order.
type spectral struct {
	*filter
	*tables
	call                       *task.Call
	forward, inverse, multiply stage
	widener, narrower          conversion
	// A transform longer than leaf is two of half the length, between a split and
	// a join in place. Those do the same butterflies, and the halves stay in the cache.
	leaf        int
	split, join stage
}

func plainSpectral(c *task.Call) spectral {
	f := c.Derived.(*filter)
	s := spectral{filter: f, tables: f.tables(), call: c, leaf: f.transform}
	s.widener, s.narrower = f.conversions()
	if s.forward, s.inverse, s.multiply = plainForward[float32], plainInverse[float32], plainMultiply[float32]; s.precision == double {
		s.forward, s.inverse, s.multiply = plainForward[float64], plainInverse[float64], plainMultiply[float64]
	}
	return s
}

// scratch returns the bytes of three complex buffers.
func (s *spectral) scratch() int { return 6 * s.plane(s.transform) }

func (s *spectral) run(tile *task.Tile, scratch []byte) {
	n, size, plane, time := s.transform, s.size(), s.plane(s.transform), len(tile.Box)-1
	taps, a, b := scratch[:2*plane], scratch[2*plane:4*plane], scratch[4*plane:]
	clear(taps)
	if weights := s.call.In[1]; s.precision == single {
		scaled(stream.Lanes[float32](taps)[:weights.Dims[0].Size], tile.In[1].Data, weights.Elem, n)
	} else {
		scaled(stream.Lanes[float64](taps)[:weights.Dims[0].Size], tile.In[1].Data, weights.Elem, n)
	}
	s.convolve(taps, b, nil, n)

	in, out, results := tile.In[0], tile.Out[0], tile.Box[time]
	for start := results.Lo / n * n; start < results.Hi; start += n {
		wanted := results.Intersect(stream.Span{Lo: start, Hi: start + n})
		for channel := range tile.Box[:time].Volume() {
			move.Sheet{
				To: b, From: picture.Nth(in, 0, channel), Start: (start - n/2 - in.Box[time].Lo) * in.Stride[time], Step: in.Stride[time],
				Size: s.in.Size(), Width: n + n/2, Height: 1,
			}.Fast()
			s.widener.rows(a, b, plane, n/2*s.in.Size(), n, 2)
			s.convolve(a, b, taps, n)
			s.narrower.rows(b, a[n/2*size:], n/2*s.out.Size(), plane, n/2, 2)
			scatter(picture.Nth(out, 0, channel)[(wanted.Lo-results.Lo)*out.Stride[time]:], out.Stride[time],
				b[(wanted.Lo-start)*s.out.Size():(wanted.Hi-start)*s.out.Size()], s.out.Size())
		}
	}
}

// convolve transforms the n values of x, multiplies them by the spectrum of the
// taps, and transforms them back. With no taps, it leaves their spectrum in x.
func (s *spectral) convolve(x, spare, taps []byte, n int) {
	size, plane := s.size(), s.plane(s.transform)
	half, twiddles := n/2*size, &s.twiddles[(s.transform-n)*size]
	if n > s.leaf {
		s.split(&x[0], &x[0], twiddles, plane, half, -1)
		s.convolve(x, spare, taps, n/2)
		if s.convolve(x[half:], spare, taps[min(half, len(taps)):], n/2); taps != nil {
			s.join(&x[0], &x[0], twiddles, plane, half, -1)
		}
		return
	}
	a, b := x, spare
	for run := 1; run < n; run *= 2 {
		s.forward(&b[0], &a[0], twiddles, plane, half, ^((run - 1) * size))
		a, b = b, a
	}
	if taps == nil {
		copy(x, a[:2*half])
		copy(x[plane:], a[plane:][:2*half])
		return
	}
	s.multiply(&a[0], &a[0], &taps[0], plane, half, 0)
	for run := n / 2; run > 0; run /= 2 {
		s.inverse(&b[0], &a[0], twiddles, plane, half, ^((run - 1) * size))
		a, b = b, a
	}
}

// scaled converts the taps, and divides them by the gain of the transforms.
func scaled[F floats.Float](to []F, from []byte, e stream.Elem, n int) {
	floats.Convert(to, from, e, len(to))
	for k := range to {
		to[k] *= 1 / F(n)
	}
}

// scatter copies samples of a size to places that are step bytes apart.
func scatter(to []byte, step int, from []byte, size int) {
	switch size {
	case 1:
		spread[uint8](to, step, from)
	case 2:
		spread[uint16](to, step, from)
	case 4:
		spread[uint32](to, step, from)
	default:
		spread[uint64](to, step, from)
	}
}

func spread[T stream.Lane](to []byte, step int, from []byte) {
	for i, v := range stream.Lanes[T](from) {
		*(*T)(unsafe.Pointer(&to[i*step])) = v
	}
}

// parts returns the real and imaginary parts that start at p.
func parts[F floats.Float](p *byte, plane, bytes int) (re, im []F) {
	all := unsafe.Slice(p, plane+bytes)
	return stream.Lanes[F](all[:bytes]), stream.Lanes[F](all[plane:])
}

// times rounds the products of a's real part, and fuses the others.
func times[F floats.Float](aRe, aIm, bRe, bIm F) (re, im F) {
	return floats.FMA(-aIm, bIm, aRe*bRe), floats.FMA(aIm, bRe, aRe*bIm)
}

func plainForward[F floats.Float](to, from, factors *byte, plane, half, mask int) {
	yRe, yIm := parts[F](to, plane, 2*half)
	xRe, xIm := parts[F](from, plane, 2*half)
	wRe, wIm := parts[F](factors, plane, half)
	for j := range wRe {
		k, w := j+len(wRe), j*floats.Size[F]()&mask/floats.Size[F]()
		yRe[2*j], yIm[2*j] = xRe[j]+xRe[k], xIm[j]+xIm[k]
		yRe[2*j+1], yIm[2*j+1] = times(xRe[j]-xRe[k], xIm[j]-xIm[k], wRe[w], wIm[w])
	}
}

func plainInverse[F floats.Float](to, from, factors *byte, plane, half, mask int) {
	xRe, xIm := parts[F](to, plane, 2*half)
	yRe, yIm := parts[F](from, plane, 2*half)
	wRe, wIm := parts[F](factors, plane, half)
	for j := range wRe {
		k, w := j+len(wRe), j*floats.Size[F]()&mask/floats.Size[F]()
		// With the parts exchanged, the product is by the conjugate.
		im, re := times(yIm[2*j+1], yRe[2*j+1], wRe[w], wIm[w])
		xRe[j], xIm[j], xRe[k], xIm[k] = yRe[2*j]+re, yIm[2*j]+im, yRe[2*j]-re, yIm[2*j]-im
	}
}

func plainMultiply[F floats.Float](to, from, factors *byte, plane, half, _ int) {
	yRe, yIm := parts[F](to, plane, 2*half)
	xRe, xIm := parts[F](from, plane, 2*half)
	wRe, wIm := parts[F](factors, plane, 2*half)
	for j := range wRe {
		yRe[j], yIm[j] = times(xRe[j], xIm[j], wRe[j], wIm[j])
	}
}
