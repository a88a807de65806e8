package separable

import (
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/floats"
	"github.com/accelnode/accelnode/kernels/internal/fourier"
)

// A precision is the type in which a filter works.
type precision int

const (
	// fixed is for 8-bit samples. It has 16 bits, of which fraction are below the
	// point. Weights have 15 bits there, and each product is rounded.
	fixed precision = iota
	single
	double
)

const (
	fraction = 6
	// A product in fixed point is off by at most 1/128. With this many in all,
	// a flat picture stays flat.
	maxFixedTaps = 56
	// Fixed point holds results up to twice the greatest sample.
	maxFixedGain = 1.98
	// Each doubling of 1 + amount costs a bit of the fraction.
	maxFixedAmount = 3
)

// size returns the bytes of a value.
func (p precision) size() int { return 2 << p }

// weightSize returns the bytes of a weight in a table.
func (p precision) weightSize() int { return max(p.size(), 4) }

// A table has a record for each phase of a pass. That holds two int32, the
// position of its first tap and the distance from there to that of the next
// result, and then the weights. A weight in fixed point is negated, so that 1
// fits, and fills both halves of an int32.
type table []byte

const recordHeader = 8

func (p precision) recordSize(taps int) int { return recordHeader + taps*p.weightSize() }

// tables are the numbers with which every variant computes a filter.
type tables struct {
	precision
	records []table // by dimension
	// blend is the one record that combines the input with the filtered samples.
	blend table
	// shift is the bits below the point in the last value, in fixed point.
	shift int
	// fourier is the transform of a filter that has one.
	fourier *fourier.Transform
}

func (f *filter) makeTables() *tables {
	t := &tables{precision: f.cheapest(), records: make([]table, len(f.passes)), shift: fraction}
	if f.transform > 0 {
		t.fourier = fourier.New(f.transform, t.size())
		return t
	}
	for d, p := range f.passes {
		if p.taps == 0 {
			continue
		}
		size, w := t.recordSize(p.taps), make([]float64, p.taps)
		t.records[d] = make(table, p.step.Den*size)
		for phase := range p.step.Den {
			record := t.records[d][phase*size:]
			header := stream.Lanes[int32](record)
			header[0], header[1] = int32(p.first(phase)), int32(p.first(phase+1)-p.first(phase))
			if p.weigh != nil {
				p.weights(w, phase)
				t.setWeights(record, w)
			}
		}
	}
	if f.amount != 0 {
		w := []float64{1 + f.amount, -f.amount}
		for t.precision == fixed && w[0] > 1 {
			w[0], w[1], t.shift = w[0]/2, w[1]/2, t.shift-1
		}
		t.blend = make(table, t.recordSize(len(w)))
		t.setWeights(t.blend, w)
	}
	return t
}

func (p precision) setWeights(record table, weights []float64) {
	switch record = record[recordHeader:]; p {
	case single:
		to := stream.Lanes[float32](record)[:len(weights)]
		for k, w := range weights {
			to[k] = float32(w)
		}
		return
	case double:
		copy(stream.Lanes[float64](record), weights)
		return
	}
	sum, rounded := 0.0, 0
	for k, w := range weights {
		// Rounding the running sum keeps the total exact.
		sum += w
		n := int(math.Round(sum*(1<<15))) - rounded
		stream.Lanes[uint32](record)[k], rounded = uint32(uint16(-n))*0x10001, rounded+n
	}
}

// cheapest returns the fastest type that is exact enough.
func (f *filter) cheapest() precision {
	deep := func(e stream.Elem) bool { return e != stream.F32 && e.Bits > 16 }
	switch {
	case deep(f.in) || deep(f.out):
		return double
	case f.in == stream.U8 && f.out == stream.U8 && f.zero == 0 && f.amount <= maxFixedAmount && f.fitsFixed():
		return fixed
	default:
		return single
	}
}

// fitsFixed reports whether the passes neither overflow nor err much in fixed point.
func (f *filter) fitsFixed() bool {
	// Values lie from -overshoot to 1 + overshoot times the greatest sample.
	overshoot, taps := 0.0, 0
	for _, p := range f.passes {
		if taps += p.taps; float64(taps)*max(f.amount, 1) > maxFixedTaps {
			return false
		}
		worst, w := 0.0, make([]float64, p.taps)
		for phase := range p.step.Den {
			if p.weights(w, phase); slices.Max(w) > 1 {
				return false
			}
			negative := 0.0
			for _, weight := range w {
				negative -= min(weight, 0)
			}
			worst = max(worst, negative)
		}
		overshoot += float64(worst * (1 + 2*overshoot))
	}
	return 1+overshoot <= maxFixedGain
}

// table returns that of a pass. If the tile brings the weights, it builds the
// table in spare, with the weights reversed.
func (t *tables) table(c *task.Call, tile *task.Tile, d int, spare []byte) table {
	if len(c.In) == 1 {
		return t.records[d]
	}
	record := spare[:copy(spare, t.records[d][:recordHeader])+len(t.records[d][recordHeader:])]
	if t.precision == single {
		reversed[float32](record[recordHeader:], tile.In[1].Data, c.In[1].Elem)
	} else {
		reversed[float64](record[recordHeader:], tile.In[1].Data, c.In[1].Elem)
	}
	return record
}

func reversed[F floats.Float](to, from []byte, e stream.Elem) {
	weights := stream.Lanes[F](to)
	floats.Convert(weights, from, e, len(weights))
	slices.Reverse(weights)
}
