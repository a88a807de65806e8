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
		to := b.to
		for o := range outer {
			for i := out.Box[d].Lo; i < out.Box[d].Hi; i++ {
				record := records[i%p.step.Den*t.recordSize(p.taps):][:t.recordSize(p.taps)]
				first := i/p.step.Den*p.step.Num + int(stream.Lanes[int32](record)[0]) - in.Box[d].Lo
				t.combine(to[:inner*size], b.from[(o*in.Box[d].Len()+first)*inner*size:], inner, record)
				to = to[inner*size:]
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
	switch weights := record[recordHeader:]; p {
	case fixed:
		in, negated := stream.Lanes[int16](from), stream.Lanes[int32](weights)
		for i := range len(to) / 2 {
			sum := int32(0)
			for k, w := range negated {
				sum -= (int32(in[i+k*step])*(w>>16) + 1<<14) >> 15
			}
			stream.Lanes[int16](to)[i] = int16(sum)
		}
	case single:
		combine(stream.Lanes[float32](to), stream.Lanes[float32](from), step, stream.Lanes[float32](weights))
	default:
		combine(stream.Lanes[float64](to), stream.Lanes[float64](from), step, stream.Lanes[float64](weights))
	}
}

func combine[F floats.Float](to, from []F, step int, weights []F) {
	for i := range to {
		sum := F(0)
		for k, w := range weights {
			sum += F(from[i+k*step] * w)
		}
		to[i] = sum
	}
}
