package reduce

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// BinDim names the innermost dimension of a histogram.
const BinDim = "bin"

// Bins cuts the values from Low to High, both included, into equal parts.
type Bins struct {
	Count     int
	Low, High float64
}

// EachValue returns a bin for each value of a whole-number type of up to 16 bits.
func EachValue(e stream.Elem) (Bins, error) {
	if e.Kind == stream.Float || e.Max >= 1<<16 || e.Kind == stream.Signed && e.Max > 1<<15 {
		return Bins{}, errors.New("only whole numbers of up to 16 bits have a bin for each value; give the bins and their range")
	}
	low, high := 0, int(e.Max)+1
	if e.Kind == stream.Signed {
		low, high = -int(e.Max), min(high, 1<<(e.Bits-1))
	}
	return Bins{high - low, float64(low), float64(high)}, nil
}

// Histogram adds the u64 counts of in's samples in each bin to its graph.
// Samples outside the bins, and NaNs, are not counted.
func Histogram(tasks task.Registry, in graph.Stream, bins Bins, over Over) (graph.Stream, error) {
	b, err := newBuilder(tasks, in, over)
	if err != nil {
		return graph.Stream{}, err
	}
	// A block holds many more samples than there are bins, if it can.
	t, room, block := in.Type(), max(1<<16, 8*bins.Count), 1
	var blocks []string
	for _, dim := range t.Dims {
		if block = 1; slices.Contains(b.Dims, dim.Name) {
			block = min(dim.Size, room)
		}
		if dim == t.Outer() {
			block = min(block, max(b.stride/frameSamples(t), leastBlock))
		}
		room, blocks = room/block, slices.Insert(blocks, 0, strconv.Itoa(block))
	}
	counts := b.call(BinsTask, task.Args{
		"bins": task.Int(bins.Count), "low": task.Float(bins.Low), "high": task.Float(bins.High),
		"block": task.Text(strings.Join(blocks, ",")),
	}, in, b.call(OnesTask, nil, in))
	counts = b.reduce(Sum, counts, max(block*frameSamples(t), frameSamples(counts.Type())+1))
	return counts, b.err
}
