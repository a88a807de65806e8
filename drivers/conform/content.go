package conform

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/accelnode/accelnode/host/stream"
)

// A Content is a kind of input. Integers stay within Elem.Max, and floats
// between -1 and 1.
type Content string

// The kinds of input.
const (
	Random   Content = "random"
	Flat     Content = "flat"     // one value throughout
	Extremes Content = "extreme"  // the least and greatest values, at random
	Opposite Content = "opposite" // the least in one input and the greatest in the next
	Periodic Content = "periodic" // a short repeat of few values, which makes ties
	Smooth   Content = "smooth"   // one scene, shifted in each input, with a little noise
)

// A field gives a lane's value as a fraction of its range. Its layer stands for
// the lane and all dimensions but the first two.
type field func(x, y int, layer uint64) uint64

// field returns the values of one input, which is read by p.
func (c Content) field(seed uint64, input int, p stream.Pattern) field {
	r := rand.New(rand.NewPCG(seed, uint64(input)))
	own := r.Uint64()
	// A shift stays within the margin, so that a search can find it.
	var shift [2]int
	for d, a := range p.Axes[:min(len(p.Axes), 2)] {
		margin := max(-a.Origin, 0)
		shift[d] = r.IntN(2*margin+1) - margin
	}
	switch c {
	case Flat:
		value := [...]uint64{mix(seed, 0, 0), own}[seed%2]
		return func(int, int, uint64) uint64 { return value }
	case Extremes:
		return func(x, y int, layer uint64) uint64 { return -(mix(own+layer, x, y) >> 63) }
	case Opposite:
		return func(int, int, uint64) uint64 { return -((seed + uint64(input)) % 2) }
	case Periodic:
		across, down := 1+int(seed%5), 1+int(seed/5%5)
		return func(x, y int, layer uint64) uint64 {
			x, y = stream.Wrap.Fold(x+shift[0], across), stream.Wrap.Fold(y+shift[1], down)
			return mix(seed+layer, x, y) >> 62 * (math.MaxUint64 / 3)
		}
	case Smooth:
		return func(x, y int, layer uint64) uint64 {
			return scene(seed+layer, x+shift[0], y+shift[1])/64*63 + mix(own+layer, x, y)/64
		}
	default:
		return func(x, y int, layer uint64) uint64 { return mix(own+layer, x, y) }
	}
}

// scene interpolates between random values that lie 16 samples apart.
func scene(seed uint64, x, y int) uint64 {
	between := func(a, b uint64, p int) uint64 { return a/16*uint64(16-p&15) + b/16*uint64(p&15) }
	col, row := x>>4, y>>4
	top := between(mix(seed, col, row), mix(seed, col+1, row), x)
	bottom := between(mix(seed, col, row+1), mix(seed, col+1, row+1), x)
	return between(top, bottom, y)
}

// mix hashes a position.
func mix(seed uint64, x, y int) uint64 {
	h := seed + uint64(x)*0x9e3779b97f4a7c15 + uint64(y)*0xc2b2ae3d27d4eb4f
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return h ^ h>>32
}

// paint fills a view from a field.
func paint(v stream.View, e stream.Elem, f field) {
	size, value := e.Bits/8, scaler(e)
	var lane [8]byte
	v.Box.Rows(func(at []int) {
		y, outer := 0, uint64(0)
		if len(at) > 1 {
			y = at[1]
		}
		for d := 2; d < len(at); d++ {
			outer = mix(outer, at[d]-v.Box[d].Lo, d)
		}
		row := stream.Row[byte](v, at...)
		for x := v.Box[0].Lo; x < v.Box[0].Hi; x++ {
			for k := range e.Lanes {
				binary.LittleEndian.PutUint64(lane[:], value(f(x, y, outer+uint64(k))))
				row = row[copy(row, lane[:size]):]
			}
		}
	})
}

// scaler returns the function from a fraction to the bits of a lane.
func scaler(e stream.Elem) func(uint64) uint64 {
	unit := func(f uint64) float64 { return float64(f)/(1<<63) - 1 }
	switch {
	case e.Kind == stream.Float && e.Bits == 32:
		return func(f uint64) uint64 { return uint64(math.Float32bits(float32(unit(f)))) }
	case e.Kind == stream.Float:
		return func(f uint64) uint64 { return math.Float64bits(unit(f)) }
	}
	least, count := uint64(0), e.Max+1
	if e.Kind == stream.Signed {
		least, count = -e.Max, e.Max+min(e.Max, 1<<(e.Bits-1)-1)+1
	}
	return func(f uint64) uint64 {
		if count != 0 { // otherwise the range is all 64 bits
			f, _ = bits.Mul64(f, count)
		}
		return least + f
	}
}
