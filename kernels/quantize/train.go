package quantize

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/reduce"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/arith"
	"github.com/accelnode/accelnode/kernels/fold"
	"github.com/accelnode/accelnode/kernels/histogram"
)

// scanned is how many distances are read at once in the search for far vectors.
const scanned = 1 << 14

var toleranceParam = task.Param{
	Name: "tolerance", Default: task.Float(1e-4),
	Doc: "It has settled when a round lowers the total distance by no more than this share.",
}

// Train is train_codebook.
var Train = &task.Task{
	Name: "train_codebook",
	Doc: `Improve a codebook by k-means, until it settles.

Each round is a graph that finds the nearest code for every vector, and moves each
code to the mean of those that it got. A code that got none takes the farthest
vector of another, from those with the greatest total distance first.`,
	In: []task.Port{
		{Name: "vectors", Doc: "As for nearest_code."},
		{Name: "start", Doc: "The codebook to start from."},
	},
	Out: []task.Port{{Name: "codebook", Doc: "Floats, of the precision in which nearest_code searches."}},
	Params: []task.Param{
		{Name: "rounds", Doc: "The most rounds. A note says if it has not settled by then.", Default: task.Int(300), Max: 1_000_000},
		toleranceParam,
	},
	Bind: func(c *task.Call) error {
		if c.Float("tolerance") < 0 {
			return &task.ParamError{Param: toleranceParam, Value: c.Args["tolerance"], Want: "at least 0"}
		}
		search, err := Nearest.Call(nil, c.In...)
		if err != nil {
			return errors.Unwrap(err)
		}
		c.Write(c.In[1].WithElem(search.Out[1].Elem))
		return nil
	},
	Spawn:   graph.Spawn(train),
	Version: "1",
}

// A trainer holds a codebook, and what its latest round found.
type trainer struct {
	book
	scope   *graph.Scope
	vectors graph.Stream
	// found holds the results of nearest_code, which are not kept.
	found             []graph.Stream
	counts, distances []float64 // the totals of each code
}

func train(ctx context.Context, s *graph.Scope, c *task.Call, in []graph.Stream) ([]graph.Stream, error) {
	numbers, err := read(ctx, s, in[1], nil)
	if err != nil {
		return nil, err
	}
	t := &trainer{book: book{c.Out[0], numbers}, scope: s, vectors: in[0]}
	before, settled := math.Inf(1), false
	for round := 0; round < c.Int("rounds") && !settled; round++ {
		total, err := t.move(ctx)
		if err != nil {
			return nil, err
		}
		refilled, err := t.refill(ctx)
		if err != nil {
			return nil, err
		}
		settled, before = !refilled && (total == 0 || before-total <= float64(c.Float("tolerance")*total)), total
	}
	if !settled && c.Int("rounds") > 0 {
		s.Note("the codebook had not settled when it reached the limit of %d rounds; allow more rounds, or a greater tolerance", c.Int("rounds"))
	}
	if used := len(t.counts) - len(t.empty()); settled && used < len(t.counts) {
		s.Note("only %d of the %d codes are used, since no more of the vectors are distinct", used, len(t.counts))
	}
	out, err := t.stream(s)
	return []graph.Stream{out}, err
}

// totals runs the graph of a round, and returns the sum of the rows of code_sums.
func (t *trainer) totals(ctx context.Context) ([]float64, error) {
	codebook, err := t.stream(t.scope)
	if err == nil {
		t.found, err = t.scope.Apply(Nearest, nil, t.vectors, codebook)
	}
	if err != nil {
		return nil, err
	}
	blocks, err := t.scope.Apply(Sums, nil, t.vectors, codebook, t.found[0], t.found[1])
	if err != nil {
		return nil, err
	}
	var over reduce.Over
	for _, dim := range blocks[0].Type().Dims[1:] {
		over.Dims = append(over.Dims, dim.Name)
	}
	tasks := task.NewRegistry(fold.Task, fold.Running, fold.Last, fold.Ones, histogram.Task, arith.Task)
	sum, err := reduce.Apply(tasks, reduce.Sum, blocks[0], over)
	if err != nil {
		return nil, err
	}
	return read(ctx, t.scope, sum, nil)
}

// move takes each code to the mean of its vectors, and returns their total
// distance from where the codes were.
func (t *trainer) move(ctx context.Context) (total float64, err error) {
	sums, err := t.totals(ctx)
	if err != nil {
		return 0, err
	}
	k, n := t.of.Outer().Size, length(t.of)
	t.counts, t.distances = sums[:k], sums[k:2*k]
	if slices.Max(t.counts) == 0 {
		return 0, errors.New("no vector has a finite distance from any code, so there is nothing to train on; remove NaN, infinite and huge numbers")
	}
	for i, offset := range sums[2*k:] {
		if members := t.counts[i/n]; members > 0 {
			t.set(i, t.numbers[i]+offset/members)
		}
	}
	for _, d := range t.distances {
		total += d
	}
	return total, nil
}

// empty returns the codes that got no vector.
func (t *trainer) empty() (codes []int) {
	for code, members := range t.counts {
		if members == 0 {
			codes = append(codes, code)
		}
	}
	return codes
}

// refill moves empty codes to far vectors, and reports whether it moved any.
func (t *trainer) refill(ctx context.Context) (bool, error) {
	var donors []int
	for code, d := range t.distances {
		if d > 0 {
			donors = append(donors, code)
		}
	}
	empty := t.empty()
	if len(empty) == 0 || len(donors) == 0 {
		return false, nil
	}
	slices.SortStableFunc(donors, func(a, b int) int { return cmp.Compare(t.distances[b], t.distances[a]) })
	farthest, err := t.farthest(ctx)
	if err != nil {
		return false, err
	}
	for i := range min(len(empty), len(donors)) {
		v, err := readVector(ctx, t.scope, t.vectors, farthest[donors[i]])
		if err != nil {
			return false, err
		}
		copy(t.code(empty[i]), v)
	}
	return true, nil
}

// farthest returns the first of the farthest vectors of each code, by its index.
func (t *trainer) farthest(ctx context.Context) ([]int, error) {
	found, err := t.scope.Compute(ctx, t.found...)
	if err != nil {
		return nil, err
	}
	farthest, greatest, index := make([]int, len(t.counts)), make([]float64, len(t.counts)), 0
	for box := range pieces(found[0].Type().Sizes()) {
		codes, err := read(ctx, t.scope, found[0], box)
		if err != nil {
			return nil, err
		}
		distances, err := read(ctx, t.scope, found[1], box)
		if err != nil {
			return nil, err
		}
		for i, d := range distances {
			if code := int(codes[i]); code >= 0 && d > greatest[code] {
				greatest[code], farthest[code] = d, index+i
			}
		}
		index += len(codes)
	}
	return farthest, nil
}

// pieces cuts an array into boxes of up to scanned elements, in row-major order.
func pieces(sizes []int) iter.Seq[stream.Box] {
	return func(yield func(stream.Box) bool) {
		sides, grid, room := make([]int, len(sizes)), make(stream.Box, len(sizes)), scanned
		for d, size := range sizes {
			sides[d] = min(size, room)
			grid[d].Hi, room = stream.CeilDiv(size, sides[d]), room/sides[d]
		}
		at := make([]int, len(sizes))
		for ok := grid.First(at); ok; ok = grid.Next(at) {
			box := make(stream.Box, len(sizes))
			for d, side := range sides {
				box[d] = stream.Span{Lo: at[d] * side, Hi: min((at[d]+1)*side, sizes[d])}
			}
			if !yield(box) {
				return
			}
		}
	}
}
