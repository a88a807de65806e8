package reduce_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/reduce"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

// A pipe gives an array over and over, without telling its length.
type pipe struct {
	*media.Memory
	length int
}

func (p pipe) Layout() stream.Layout {
	l := p.Memory.Layout()
	dims := l.Members[0].Type.Dims
	dims[len(dims)-1].Size = stream.Open
	return l
}

func (p pipe) Next(_ context.Context, dst []stream.View) (int, error) {
	from, to := p.View(0), dst[0]
	sizes := p.Memory.Layout().Members[0].Type.Sizes()
	stream.Gather(to, from, stream.Wrap, sizes)
	return to.Box[len(sizes)-1].Intersect(stream.Span{Hi: p.length}).Len(), nil
}

func piped(m *media.Memory, length int) graph.Source {
	return struct{ graph.Feed }{pipe{m, length}}
}

type reduction func(graph.Stream) (graph.Stream, error)

func apply(op reduce.Op, over reduce.Over) reduction {
	return func(in graph.Stream) (graph.Stream, error) { return reduce.Apply(kernels.Registry(), op, in, over) }
}

func run(t *testing.T, c rm.Config, source graph.Source, r reduction) (*media.Memory, *monitor.Report, error) {
	t.Helper()
	g, out := &graph.Graph{}, &media.Memory{}
	in, err := g.Input("in", source.Layout())
	if err != nil {
		t.Fatal(err)
	}
	s, err := r(in.Streams[0])
	if err == nil {
		err = g.Output("out", graph.Single(s))
	}
	if err != nil {
		return nil, nil, err
	}
	c.Devices, c.Scratch = []drivers.Device{}, t.TempDir()
	report, err := rm.Open(c).Run(t.Context(), rm.Job{Graph: g, Inputs: map[string]graph.Source{"in": source}, Outputs: map[string]graph.Writer{"out": out}})
	return out, report, err
}

// A kind is an element type, and how to write and read its lanes.
type kind struct {
	elem stream.Elem
	set  func(data []byte, i int, v float64)
	get  func(data []byte, i int) float64
}

func kindOf[T stream.Lane](e stream.Elem) kind {
	return kind{e, func(b []byte, i int, v float64) { stream.Lanes[T](b)[i] = T(v) }, func(b []byte, i int) float64 { return float64(stream.Lanes[T](b)[i]) }}
}

var kinds = []kind{
	kindOf[uint8](stream.U8), kindOf[uint16](stream.U16), kindOf[uint32](stream.U32), kindOf[uint64](stream.U64),
	kindOf[int8](stream.I8), kindOf[int16](stream.I16), kindOf[int32](stream.I32), kindOf[int64](stream.I64),
	kindOf[float32](stream.F32), kindOf[float64](stream.F64),
}

func values(m *media.Memory) (all []float64) {
	e, data := m.Layout().Members[0].Type.Elem, m.View(0).Data
	k := kinds[slices.IndexFunc(kinds, func(k kind) bool { return k.elem.Kind == e.Kind && k.elem.Bits == e.Bits })]
	for i := range len(data) / (e.Bits / 8) {
		all = append(all, k.get(data, i))
	}
	return all
}

// randomArray has values whose sums a float64 holds exactly, unless they are floats.
func randomArray(r *rand.Rand) *media.Memory {
	k, sizes := kinds[r.IntN(len(kinds))], make([]int, 1+r.IntN(4))
	room := []int{50, 5000, 5000, 50_000, 400_000}[r.IntN(5)]
	for _, d := range r.Perm(len(sizes)) {
		sizes[d] = 1 + int(math.Pow(float64(room), math.Sqrt(r.Float64())))%room
		room = max(room/sizes[d], 1)
	}
	m := media.NewMemory(stream.Single(stream.Array(k.elem, sizes...)))
	data, limit := m.View(0).Data, math.Exp2(float64(min(k.elem.Bits, 32)))
	for i := range len(data) / k.elem.Size() {
		v := r.Float64() * limit
		if k.elem.Kind != stream.Unsigned {
			v -= limit / 2
		}
		k.set(data, i, v)
	}
	return m
}

// groups sorts the samples by the result that they go to.
func groups(m *media.Memory, dims []string) [][]float64 {
	var all [][]float64
	t := m.Layout().Members[0].Type
	for i, v := range values(m) {
		index, stride := 0, 1
		for _, dim := range t.Dims {
			if !slices.Contains(dims, dim.Name) {
				index, stride = index+i%dim.Size*stride, stride*dim.Size
			}
			i /= dim.Size
		}
		if all == nil {
			all = make([][]float64, stride)
		}
		all[index] = append(all[index], v)
	}
	return all
}

var bins = reduce.Bins{Count: 5, Low: -64, High: 256}

// naive returns the results for one group of samples.
func naive(op reduce.Op, group []float64) []float64 {
	sum, counts := 0.0, make([]float64, bins.Count)
	for _, v := range group {
		if sum += v; v >= bins.Low && v <= bins.High {
			counts[min(int(v+64)/64, 4)]++
		}
	}
	return map[reduce.Op][]float64{
		reduce.Sum: {sum}, reduce.Mean: {sum / float64(len(group))}, reduce.Min: {slices.Min(group)}, reduce.Max: {slices.Max(group)}, "histogram": counts,
	}[op]
}

func TestRandomReductions(t *testing.T) {
	seeds := 60
	if testing.Short() {
		seeds = 15
	}
	for seed := range seeds {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		m, op := randomArray(r), []reduce.Op{reduce.Sum, reduce.Mean, reduce.Min, reduce.Max, "histogram"}[seed%5]
		in, over := m.Layout().Members[0].Type, reduce.Over{Keep: r.IntN(2) == 0}
		for _, d := range r.Perm(len(in.Dims))[r.IntN(len(in.Dims)):] {
			over.Dims = append(over.Dims, in.Dims[d].Name)
		}
		do := apply(op, over)
		if op == "histogram" {
			do = func(s graph.Stream) (graph.Stream, error) { return reduce.Histogram(kernels.Registry(), s, bins, over) }
		}
		t.Run(fmt.Sprint(seed, op, in, over), func(t *testing.T) {
			first, _, err := run(t, rm.Config{}, m, do)
			if err != nil {
				t.Fatal(err)
			}
			var want []float64
			for _, group := range groups(m, over.Dims) {
				want = append(want, naive(op, group)...)
			}
			near := func(a, b float64) bool {
				return a == b || in.Elem.Kind == stream.Float && (op == reduce.Sum || op == reduce.Mean) && math.Abs(a-b) < 0.05
			}
			if got := values(first); !slices.EqualFunc(got, want, near) {
				t.Fatalf("got %d results %v, want %d %v", len(got), got[:min(len(got), 5)], len(want), want[:min(len(want), 5)])
			}
			for _, source := range []graph.Source{m, piped(m, in.Outer().Size)} {
				size := func() int { return max(len(m.View(0).Data)/50, 64) << r.IntN(8) }
				c := rm.Config{Threads: 1 + r.IntN(4), Memory: 32 << 10, Sizes: plan.Sizes{Slab: size(), Cell: size(), Tile: size()}}
				again, _, err := run(t, c, source, do)
				for ; errors.Is(err, rm.ErrUsage) && c.Memory < 1<<30; again, _, err = run(t, c, source, do) {
					c.Memory *= 3
				}
				if err != nil || !bytes.Equal(again.View(0).Data, first.View(0).Data) {
					t.Errorf("from %v with %+v, the result differs: %v", source.Layout(), c, err)
				}
			}
		})
	}
}

func TestALongPipeTakesLittleMemory(t *testing.T) {
	for _, sizes := range [][]int{{64, 32, 20_000}, {2, 5_000_000}} {
		length := sizes[len(sizes)-1]
		sizes[len(sizes)-1] = 1
		m := media.NewMemory(stream.Single(stream.Array(stream.U8, sizes...)))
		m.View(0).Data[1] = 200
		outer := m.Layout().Members[0].Type.Outer().Name
		out, report, err := run(t, rm.Config{Memory: 4 << 20}, piped(m, length), apply(reduce.Mean, reduce.Over{Dims: []string{outer}}))
		if err != nil || !slices.Equal(values(out), values(m)) || report.SpilledBytes > 0 {
			t.Errorf("%v: %v, %+v", sizes, err, report)
		}
	}
}

func TestSumsNeverWrap(t *testing.T) {
	for _, sizes := range [][]int{{3}, {40, 2}, {1 << 19}} {
		for _, e := range []stream.Elem{stream.U64, stream.I64} {
			m := media.NewMemory(stream.Single(stream.Array(e, sizes...)))
			lanes := stream.Lanes[uint64](m.View(0).Data)
			lanes[0], lanes[len(lanes)-1] = 1<<63, 1<<63-1
			if out, _, err := run(t, rm.Config{}, m, apply(reduce.Sum, reduce.Over{})); err != nil || stream.Lanes[int64](out.View(0).Data)[0] != -1 {
				t.Errorf("%v of %v fits, but gave %v", sizes, e, err)
			}
			lanes[len(lanes)-1] = 1 << 63
			if _, _, err := run(t, rm.Config{}, m, apply(reduce.Sum, reduce.Over{})); !errors.Is(err, task.ErrOverflow) {
				t.Errorf("%v of %v: got %v", sizes, e, err)
			}
		}
	}
}

func TestAnUnknownDimension(t *testing.T) {
	m := media.NewMemory(stream.Single(stream.Array(stream.U8, 4, 4)))
	if _, _, err := run(t, rm.Config{}, m, apply(reduce.Max, reduce.Over{Dims: []string{"t"}})); err == nil || !strings.Contains(err.Error(), `u8[x=4 y=4] has no dimension "t"`) {
		t.Errorf("got %v", err)
	}
}
