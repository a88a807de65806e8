package mpeg2

import "math"

// fraction is the bits that coefficients have after the point, until they are quantised.
const fraction = 3

// Rounding, in 16ths of a step. It falls with frequency, since a level there ends a
// longer run, and so must earn more.
const intraRounding, interRounding, roundingFall = 6, 2, 4

// What it takes for a predicted block to be coded.
const (
	bitPrice   = 13 // in 16ths of squared error, for each unit of qscale squared
	blockBits  = 6  // about those of its end and its part in the pattern
	levelBits  = 4  // about those of a level at the lowest frequency
	quietBelow = 24 // a sum of absolute differences, for each unit of qscale
)

// A quantiser turns coefficients into levels and back. The generator of the
// assembly has a copy of its fields.
type quantiser struct {
	// The magnitude of a level is (that of its coefficient + bias) × reciprocal / 2^16,
	// from 0 to most. Unless 0, it stands for level × step + offset, and takes about bits.
	bias, reciprocal, step, bits block
	most, offset                 int32
	// A block is coded if four times the squared error that it saves, less price for
	// each of those bits, is above worth.
	price int32
	worth int32
	// A block is not even tried if both it and the one beside it miss by less than quiet.
	quiet int32
}

type quantisers struct {
	intra, inter quantiser
	qscale       int
}

func newQuantisers(qscale int) *quantisers {
	const dcStep = 8
	q, step := &quantisers{qscale: qscale}, 2*qscale
	set := func(q *quantiser, i, step, sixteenths int) {
		q.step[i], q.reciprocal[i], q.bias[i] = int16(step), int16(1<<16/(step<<fraction)), int16(sixteenths*step<<fraction/16)
	}
	for i := range blockSize {
		frequency := i/side + i%side
		fall := roundingFall * min(frequency, side) / side
		set(&q.intra, i, step, intraRounding-fall)
		set(&q.inter, i, step, interRounding-fall)
		q.inter.bits[i] = int16(levelBits + frequency/2)
	}
	set(&q.intra, 0, dcStep, 8)
	q.intra.most, q.intra.worth = mostLevel, math.MinInt32
	q.inter.most, q.inter.offset = int32((mostLevel-qscale)/step), int32(qscale)
	q.inter.price = int32(bitPrice * qscale * qscale / 4)
	q.inter.worth, q.inter.quiet = q.inter.price*blockBits, int32(quietBelow*qscale)
	return q
}

// code sets the levels of the difference of two blocks. If they are worth coding,
// it adds what they stand for to the picture, and reports that.
func (q *quantiser) code(levels *block, b block, picture *block) bool {
	for i := range b {
		b[i] -= picture[i]
	}
	if b.forward(); !q.quantise(levels, &b) {
		return false
	}
	b.inverse()
	for i, change := range b {
		picture[i] = min(max(picture[i]+change, 0), 255)
	}
	return true
}

// quantise sets the levels, replaces the coefficients by those that a decoder gets,
// and reports whether the block is worth coding.
func (q *quantiser) quantise(levels, coefficients *block) bool {
	gain, sum := 0, int16(0)
	for i, c := range coefficients {
		level := min(int16(int(max(abs(c)+q.bias[i], 0))*int(q.reciprocal[i])>>16), int16(q.most))
		value := level * q.step[i]
		if level != 0 {
			value += int16(q.offset)
			gain += int(value)*int(abs(c)-4*value) - int(q.price)*int(q.bits[i])
		}
		if c < 0 {
			level, value = -level, -value
		}
		levels[i], coefficients[i] = level, value
		sum += value
	}
	coefficients[blockSize-1] ^= ^sum & 1 // mismatch control makes the sum odd
	return gain > int(q.worth)
}
