package mpeg2

import "slices"

// The standard leaves the rounding of the inverse transform open, and what two
// transforms differ by adds up from one P picture to the next. These weights and
// roundings give the very samples of FFmpeg's decoder, which most players use.
const (
	rowShift, columnShift = 11, 20
	columnRounding        = 32 * 16383
)

// The shifts of the forward transform leave its results a fraction.
const firstShift, secondShift = 12, 19 - fraction

// basis holds the weight of each frequency at each position: 2^14 √2 cos((2x + 1) uπ / 16).
var basis = func() (b [side][side]int32) {
	cosines := [...]int32{0, 22725, 21407, 19266, 16383, 12873, 8867, 4520}
	for x := range side {
		b[0][x] = cosines[4]
		for u := 1; u < side; u++ {
			if angle := abs(((2*x+1)*u+16)%32 - 16); angle < 8 {
				b[u][x] = cosines[angle]
			} else {
				b[u][x] = -cosines[16-angle]
			}
		}
	}
	return b
}()

// forward turns samples, row by row, into coefficients.
func (b *block) forward() {
	var half block
	for i := range half {
		sum := int32(1 << (firstShift - 1))
		for y, weight := range basis[i%side] {
			sum += weight * int32(b[y*side+i/side])
		}
		half[i] = int16(sum >> firstShift)
	}
	for i := range b {
		sum := int32(1 << (secondShift - 1))
		for x, weight := range basis[i/side] {
			sum += weight * int32(half[x*side+i%side])
		}
		b[i] = int16(sum >> secondShift)
	}
}

// inverse turns whole coefficients into samples, row by row.
func (b *block) inverse() {
	var half block
	for v := range side {
		var line [side]int16
		for u := range line {
			line[u] = b[u*side+v]
		}
		flat := !slices.ContainsFunc(line[1:], func(c int16) bool { return c != 0 })
		for x := range side {
			sum := int32(1 << (rowShift - 1))
			for u, c := range line {
				sum += basis[u][x] * int32(c)
			}
			if half[v*side+x] = int16(sum >> rowShift); flat {
				half[v*side+x] = 8 * line[0]
			}
		}
	}
	for i := range b {
		sum := int32(columnRounding)
		for v := range side {
			sum += basis[v][i/side] * int32(half[v*side+i%side])
		}
		b[i] = int16(sum >> columnShift)
	}
}
