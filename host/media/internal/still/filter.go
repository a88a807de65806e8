package still

// PNG's filters, by their numbers.
const (
	filterNone = iota
	filterSub
	filterUp
	filterAverage
	filterPaeth
	filters
)

// A filterer holds a row as each filter leaves it, after the filter's number.
type filterer struct {
	lines        []byte
	pitch, pixel int
}

func newFilterer(rowBytes, pixel int) *filterer {
	f := &filterer{make([]byte, filters*(1+rowBytes)), 1 + rowBytes, pixel}
	for i := range filters {
		f.lines[i*f.pitch] = byte(i)
	}
	return f
}

// best returns the line whose bytes, as signed numbers, have the least sum of magnitudes.
func (f *filterer) best(row, above []byte) []byte {
	var costs [filters]int
	f.try(&costs, row, above, 0, f.pixel)
	f.try(&costs, row, above, f.vectors(&costs, row, above), len(row))
	best := filterUp
	for _, i := range [...]int{filterPaeth, filterNone, filterSub, filterAverage} {
		if costs[i] < costs[best] {
			best = i
		}
	}
	return f.lines[best*f.pitch:][:f.pitch]
}

// try filters some bytes of a row.
func (f *filterer) try(costs *[filters]int, row, above []byte, start, end int) {
	for x := start; x < end; x++ {
		for i := range filters {
			miss := row[x] - guess(i, row, above, x, f.pixel)
			f.lines[i*f.pitch+1+x] = miss
			costs[i] += int(min(miss, -miss))
		}
	}
}

// unfilter makes a row from a line. It may read and write filterSlack bytes past each.
func unfilter(filter int, row, line, above []byte, pixel int) {
	if !unfilterVectors(filter, row, line, above, pixel) {
		for x, miss := range line {
			row[x] = miss + guess(filter, row, above, x, pixel)
		}
	}
}

const filterSlack = 8

// guess returns what a filter expects of a byte.
func guess(filter int, row, above []byte, x, pixel int) byte {
	left, up, corner := 0, int(above[x]), 0
	if x >= pixel {
		left, corner = int(row[x-pixel]), int(above[x-pixel])
	}
	if filter != filterPaeth {
		return byte([...]int{0, left, up, (left + up) / 2}[filter])
	}
	// It takes the neighbour that is nearest to the plane through all three.
	distance := func(n int) int { return max(left+up-corner-n, n+corner-left-up) }
	switch {
	case distance(left) <= min(distance(up), distance(corner)):
		return byte(left)
	case distance(up) <= distance(corner):
		return byte(up)
	}
	return byte(corner)
}
