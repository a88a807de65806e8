package colour

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// A term is a sample's position in an application's window, and its weight.
type term struct {
	at     [2]int
	weight int
}

// A filter has the terms of each sample that an application writes, by row and
// column. Their weights add up to 1<<sampleBits.
type filter [][][]term

// newFilter returns the bilinear filter between two subsamplings. Its positions
// count from the block's first sample, until window moves them.
func newFilter(from, to, block [2]int, siting string) filter {
	// tent returns the weights of sample i along dimension d, from position -reach.
	const reach = 4
	tent := func(d, i int) (weights [3 * reach]int, total int) {
		centre := func(i, covers int) int { return 2*i*covers + int(2*picture.Sited(siting, d, covers)) } // in half pixels
		for k := range weights {
			distance := centre(k-reach, from[d]) - centre(i, to[d])
			weights[k] = max(2*max(from[d], to[d])-max(distance, -distance), 0)
			total += weights[k]
		}
		return weights, total
	}
	f := make(filter, block[1]/to[1])
	for y := range f {
		f[y] = make([][]term, block[0]/to[0])
		for x := range f[y] {
			across, width := tent(0, x)
			down, height := tent(1, y)
			// Rounding the running sum keeps the total exact. Only 4×4 needs any.
			sum, given := 0, 0
			for row, a := range down {
				for column, b := range across {
					sum += a * b
					if w := (sum<<sampleBits+width*height/2)/(width*height) - given; w > 0 {
						f[y][x], given = append(f[y][x], term{[2]int{column - reach, row - reach}, w}), given+w
					}
				}
			}
		}
	}
	return f
}

// window returns the least axis that holds the terms of an input's filters along
// dimension d, and makes their positions count from its start.
func window(d, step int, filters ...filter) stream.Axis {
	var positions []*int
	least, most := math.MaxInt, math.MinInt
	for _, f := range filters {
		for _, row := range f {
			for _, terms := range row {
				for k := range terms {
					at := &terms[k].at[d]
					positions, least, most = append(positions, at), min(least, *at), max(most, *at)
				}
			}
		}
	}
	for _, at := range positions {
		*at -= least
	}
	return stream.Axis{Origin: least, Extent: most - least + 1, Step: 1, Block: stream.Whole(step), Order: d}
}
