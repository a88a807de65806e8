package pixels

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
)

// A Matrix has, for each new plane, the weights of three old ones and an offset.
// They must have so few bits that every sum is exact.
type Matrix [3][4]float64

// Apply makes three rows of n samples of size bytes. They are rounded down, and
// limited to the range of that size.
func (m *Matrix) Apply(to, from [][]byte, n, size int) {
	if !m.vectors(to, from, n, size) {
		eachPixel(to, from, n, size, m.pixel)
	}
}

func (m *Matrix) pixel(in [3]float64) (out [3]float64) {
	for i, w := range m {
		out[i] = w[0]*in[0] + w[1]*in[1] + w[2]*in[2] + w[3]
	}
	return out
}

// Levels say how YUV samples hold colours. Vector code relies on the order of the fields.
type Levels struct {
	// Samples become fractions of full scale through these.
	black, lumaGain, neutral, chromaGain   float64
	toRed, toBlue, ofRed, ofBlue, perGreen float64
	// white is the greatest RGB sample, which fills 8 or 16 bits.
	white, half float64
}

// NewLevels returns those of a depth, at limited or at full range.
func NewLevels(depth int, limited bool, m stream.Matrix) *Levels {
	unit, full := float64(int(1)<<(depth-8)), 1/float64(int(1)<<depth-1)
	// The standards give four decimals, so these are exact until they are divided.
	const one = 1e4
	red, blue := math.Round(m.Red*one), math.Round(m.Blue*one)
	l := &Levels{
		lumaGain: full, neutral: 128 * unit, chromaGain: full,
		toRed: 2 * (one - red) / one, toBlue: 2 * (one - blue) / one, ofRed: m.Red, ofBlue: m.Blue, perGreen: one / (one - red - blue),
		white: float64(int(1)<<stream.Sample(depth).Bits - 1), half: 0.5,
	}
	if limited {
		l.black, l.lumaGain, l.chromaGain = 16*unit, 1/(219*unit), 1/(224*unit)
	}
	return l
}

// Grey returns the sample at full range for a luma sample.
func (l *Levels) Grey(luma int) uint16 {
	return limit(l.sample((float64(luma)-l.black)*l.lumaGain), l.white)
}

// ToRGB makes rows of red, green and blue, from n samples of size bytes in each plane.
func (l *Levels) ToRGB(to, from [][]byte, n, size int) {
	if !l.vectors(to, from, n, size) {
		eachPixel(to, from, n, size, l.pixel)
	}
}

// pixel rounds each product, so that every processor gives the same.
func (l *Levels) pixel(in [3]float64) [3]float64 {
	luma := float64((in[0] - l.black) * l.lumaGain)
	red := luma + float64(l.toRed*(in[2]-l.neutral)*l.chromaGain)
	blue := luma + float64(l.toBlue*(in[1]-l.neutral)*l.chromaGain)
	green := (luma - float64(l.ofRed*red) - float64(l.ofBlue*blue)) * l.perGreen
	return [3]float64{l.sample(red), l.sample(green), l.sample(blue)}
}

func (l *Levels) sample(level float64) float64 { return float64(level*l.white) + l.half }

func limit(x, greatest float64) uint16 { return uint16(min(max(x, 0), greatest)) }

func eachPixel(to, from [][]byte, n, size int, f func([3]float64) [3]float64) {
	if size == 1 {
		eachPixelOf[uint8](to, from, n, f)
	} else {
		eachPixelOf[uint16](to, from, n, f)
	}
}

func eachPixelOf[T uint8 | uint16](to, from [][]byte, n int, f func([3]float64) [3]float64) {
	a, b, c := stream.Lanes[T](from[0]), stream.Lanes[T](from[1]), stream.Lanes[T](from[2])
	for x := range n {
		for i, level := range f([3]float64{float64(a[x]), float64(b[x]), float64(c[x])}) {
			stream.Lanes[T](to[i])[x] = T(limit(level, float64(^T(0))))
		}
	}
}
