package separable

import (
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// buffers hold a tile before and after a pass, and the weights of fir.
type buffers struct{ from, to, table []byte }

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func resize(b []byte, n int) []byte { return slices.Grow(b[:0], n)[:n] }

func reference(c *task.Call, tile *task.Tile) error {
	f := c.Derived.(*filter)
	t, b := f.tables(), spareBuffers.Get().(*buffers)
	defer spareBuffers.Put(b)
	if f.transform > 0 {
		s := plainSpectral(c)
		b.from = resize(b.from, s.scratch())
		s.run(tile, b.from)
		return nil
	}
	in, out, size := tile.In[0], tile.Out[0], t.size()

	width := in.Box[0].Len()
	b.from = resize(b.from, in.Box.Volume()*size)
	for row := range in.Box[1:].Volume() {
		f.widen(t.precision, b.from[row*width*size:], picture.Nth(in, 1, row), width)
	}
	for d, p := range slices.Backward(f.passes) {
		if p.taps == 0 {
			continue
		}
		b.table = resize(b.table, t.recordSize(p.taps))
		records, inner, outer := t.table(c, tile, d, b.table), in.Box[:d].Volume(), out.Box[d+1:].Volume()
		b.to = resize(b.to, outer*out.Box[d].Len()*inner*size)
		to, together := b.to, 1
		if p.step == stream.Whole(1) {
			together = out.Box[d].Len() // the results all have the same weights
		}
		for o := range outer {
			for i := out.Box[d].Lo; i < out.Box[d].Hi; i += together {
				record := records[i%p.step.Den*t.recordSize(p.taps):][:t.recordSize(p.taps)]
				first := i/p.step.Den*p.step.Num + int(stream.Lanes[int32](record)[0]) - in.Box[d].Lo
				t.combine(to[:together*inner*size], b.from[(o*in.Box[d].Len()+first)*inner*size:], inner, record)
				to = to[together*inner*size:]
			}
		}
		b.from, b.to = b.to, b.from
	}
	width = out.Box[0].Len()
	for row := range out.Box[1:].Volume() {
		values := b.from[row*width*size:][:width*size]
		if t.blend != nil {
			b.to = resize(b.to, 2*len(values))
			f.widen(t.precision, b.to, picture.Nth(in.Sub(out.Box), 1, row), width)
			copy(b.to[len(values):], values)
			t.combine(values, b.to, width, t.blend)
		}
		f.narrow(t, picture.Nth(out, 1, row), values, width)
	}
	return nil
}

// combine sets each value of to from the taps that start at the same index of
// from, and lie step values apart.
func (p precision) combine(to, from []byte, step int, record table) {
	clear(to)
	switch weights := record[recordHeader:]; p {
	case fixed:
		sums := stream.Lanes[int16](to)
		for k, negated := range stream.Lanes[int32](weights) {
			for i, v := range stream.Lanes[int16](from)[k*step:][:len(sums)] {
				sums[i] -= int16((int32(v)*(negated>>16) + 1<<14) >> 15)
			}
		}
	case single:
		combine(stream.Lanes[float32](to), stream.Lanes[float32](from), step, stream.Lanes[float32](weights))
	default:
		combine(stream.Lanes[float64](to), stream.Lanes[float64](from), step, stream.Lanes[float64](weights))
	}
}

func combine[F floats.Float](sums, from []F, step int, weights []F) {
	for k, w := range weights {
		for i, v := range from[k*step:][:len(sums)] {
			sums[i] += F(v * w) //nolint:unconvert // it keeps the product from being fused
		}
	}
}
