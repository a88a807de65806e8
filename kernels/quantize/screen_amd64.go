package quantize

import (
	"math"

	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/internal/floats"
)

// A screen pays for vectors of these lengths, if one number of each code takes so many bytes in all.
const minScreenLength, maxScreenLength, minScreenBytes = 16, 4096, 512

const screenLanes = groupBytes / 4

// A rounder scales n differences from a centre, and rounds them to int16. It returns
// their greatest magnitude before scaling, and the sum of the results' squares.
type rounder[F floats.Float] func(to *byte, from, centre *F, n int, scale float32) (peak float32, norm uint32)

func round32(to *byte, from, centre *float32, n int, scale float32) (peak float32, norm uint32)
func round64(to *byte, from, centre *float64, n int, scale float32) (peak float32, norm uint32)

// score sets each lane's score for each code to its half less their dot product.
func score(scores, least, halves *int32, group, book *byte, pairs, passes int)

// sift lists the codes whose score is below the limit in some lane.
func sift(list, scores, limits *int32, codes int) int

// A screen finds the few codes that may be nearest to the vectors of a group. It
// measures distances on a grid of 16-bit integers, which is two or four times as fast,
// and allows for all that rounding can do. So it never changes a result.
type screen[F floats.Float] struct {
	round  rounder[F]
	n      int     // the length of a vector, a multiple of 8
	book   []F     // its first code is the grid's origin
	scale  float32 // steps of the grid in 1, or 0 if no grid suits the book
	limit  float32 // the farthest that a vector may lie from the origin, along any axis
	halves []int32 // of each code's squared length on the grid

	gridBook, gridRows, gridGroup []byte
	scores, list                  []int32
}

func screenBytes(n, codes int) int { return codes*(groupBytes+2*n+8) + n*groupBytes }

func newScreen[F floats.Float](scratch []byte, book []F, n int, round rounder[F]) screen[F] {
	take := func(bytes int) (b []byte) {
		b, scratch = scratch[:bytes], scratch[bytes:]
		return b
	}
	codes, s := len(book)/n, screen[F]{round: round, n: n, book: book}
	s.gridRows, s.gridGroup, s.scores = take(2*n*screenLanes), take(2*n*screenLanes), stream.Lanes[int32](take(codes*groupBytes))
	s.gridBook, s.halves, s.list = take(2*n*codes), stream.Lanes[int32](take(4*codes)), stream.Lanes[int32](take(4*codes))
	for code := range codes {
		peak, _ := round(&s.gridBook[0], &book[code*n], &book[0], n, 0)
		s.limit = max(s.limit, 2*peak)
	}
	if !(s.limit > 0x1p-40 && s.limit < 0x1p40) { // or squares might underflow, or overflow
		return s
	}
	// With vectors within q steps and codes within q/2, a score is within 0.625nq².
	s.scale = float32(math.Sqrt(math.MaxInt32/0.63/float64(n))) / s.limit
	for code := range codes {
		_, norm := round(&s.gridBook[2*n*code], &book[code*n], &book[0], n, s.scale)
		s.halves[code] = int32(norm / 2)
	}
	return s
}

// shortlist returns, in order, codes that include the nearest to each of screenLanes rows.
// It returns nil if it cannot tell.
func (s *screen[F]) shortlist(rows []F) []int32 {
	if s.scale == 0 {
		return nil
	}
	var norms [screenLanes]uint32
	for lane := range norms {
		peak, norm := s.round(&s.gridRows[2*s.n*lane], &rows[lane*s.n], &s.book[0], s.n, s.scale)
		if norms[lane] = norm; !(peak <= s.limit) {
			return nil
		}
	}
	move.Sheet{To: s.gridGroup, ToRow: groupBytes, From: s.gridRows, Step: 2 * s.n, FromRow: 4, Size: 4, Width: screenLanes, Height: s.n / 2}.Fast()
	limits := s.list[:screenLanes] // sift reads them before it writes
	score(&s.scores[0], &limits[0], &s.halves[0], &s.gridGroup[0], &s.gridBook[0], s.n/2, len(s.halves)/passCodes)
	// The grid moves each number by at most 0.51 steps, and so a distance by slack.
	// The reference's own rounding scales a distance by less than inexact.
	slack, inexact := 1.02*math.Sqrt(float64(s.n)), 1+float64(s.n)*0x1p-22
	for lane, least := range limits {
		norm := float64(norms[lane])
		reach := (math.Sqrt(norm+2*float64(least)+1)+slack)*inexact + slack
		limits[lane] = int32(min((reach*reach-norm)/2+2, math.MaxInt32))
	}
	return s.list[:sift(&s.list[0], &s.scores[0], &limits[0], len(s.halves))]
}
