package motion

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

var testBlocks = []int{4, 8, 16, 32, 64}

// A setting is a call on one picture of cols×rows blocks.
type setting struct{ block, search, depth, cols, rows int }

func (s setting) call(t testing.TB, outer ...int) *task.Call {
	t.Helper()
	in := stream.Array(stream.Sample(s.depth), append([]int{s.cols * s.block, s.rows * s.block}, outer...)...)
	return conformtest.Call(t, Search, task.Args{"block": task.Int(s.block), "search": task.Int(s.search)}, in, in)
}

// A scene gives the sample at any position, inside the picture or not.
type scene func(x, y int) int

func paint(v stream.View, s scene) {
	for y := v.Box[1].Lo; y < v.Box[1].Hi; y++ {
		for x := v.Box[0].Lo; x < v.Box[0].Hi; x++ {
			for i := range v.Stride[0] {
				v.Data[v.Offset(x, y)+i] = byte(s(x, y) >> (8 * i))
			}
		}
	}
}

func flat(value int) scene { return func(_, _ int) int { return value } }

// noise returns a scene of independent samples below n.
func noise(seed uint64, n int) scene {
	return func(x, y int) int {
		var g rand.PCG
		g.Seed(seed+uint64(x)*0x9e3779b97f4a7c15, uint64(y))
		return int(g.Uint64() % uint64(n))
	}
}

// hills returns a scene of the given depth that has detail at every scale.
func hills(depth int) scene {
	corner := noise(1, 1<<depth)
	return func(x, y int) (sum int) {
		x, y = x+1024, y+1024
		for i, n := range []int{64, 16, 4} {
			u, v, col, row := x%n, y%n, x/n, y/n
			top := (n-u)*corner(col, row) + u*corner(col+1, row)
			bottom := (n-u)*corner(col, row+1) + u*corner(col+1, row+1)
			sum += ((n-v)*top + v*bottom) / (n * n) >> (1 + 2*i)
		}
		return sum
	}
}

func (s scene) moved(dx, dy int) scene { return func(x, y int) int { return s(x+dx, y+dy) } }

func (s scene) plus(o scene) scene { return func(x, y int) int { return s(x, y) + o(x, y) } }

// A match is the result for one block.
type match struct{ dx, dy, cost int }

// eachVariant calls visit with every CPU variant's matches, the reference first.
func (s setting) eachVariant(t *testing.T, new, old scene, visit func(name string, got []match)) {
	t.Helper()
	c := s.call(t)
	tile := conformtest.Whole(c)
	paint(tile.In[0], new)
	paint(tile.In[1], old)
	for _, v := range Search.All() {
		if v.Kind != task.CPU {
			continue
		}
		run := prepare(t, v, c, tile)
		for _, out := range tile.Out {
			paint(out, flat(-1))
		}
		run()
		var got []match
		vectors := stream.Lanes[int16](tile.Out[0].Data)
		for i, cost := range stream.Lanes[uint32](tile.Out[1].Data) {
			got = append(got, match{int(vectors[2*i]), int(vectors[2*i+1]), int(cost)})
		}
		visit(fmt.Sprintf("%s %+v", v.Name, s), got)
	}
}

// prepare returns a function that runs a variant on a tile.
func prepare(t testing.TB, v task.Variant, c *task.Call, tile *task.Tile) func() {
	t.Helper()
	k, err := v.Prepare(c)
	if err != nil {
		t.Fatal(err)
	}
	// Go aligns an allocation whose size is a multiple of the page size.
	tile.Scratch = make([]byte, k.Scratch, (k.Scratch+8191)&^8191)
	return func() {
		if err := k.Run(tile); err != nil {
			t.Fatal(err)
		}
	}
}

func TestKnownAnswers(t *testing.T) {
	for _, block := range testBlocks {
		for _, depth := range []int{8, 10, 12, 13, 16} {
			top, area, grain := 1<<depth-1, block*block, noise(2, 1<<depth)
			stripes := scene(func(x, _ int) int { return x & 3 * (top / 3) })
			lattice := scene(func(x, y int) int { return grain(x&3, y&3) })
			for _, c := range []struct {
				name     string
				new, old scene
				want     match
			}{
				{"still", grain, grain, match{}},
				{"least against greatest", flat(0), flat(top), match{0, 0, area * top}},
				{"greatest against least", flat(top), flat(0), match{0, 0, area * top}},
				{"stripes against flat", stripes, flat(0), match{0, 0, area * (top / 3) * 6 / 4}},
				{"ties go to zero", flat(0), stripes, match{0, 0, area * (top / 3) * 6 / 4}},
				{"ties go up", stripes.moved(1, 0), stripes, match{-7, -10, 0}},
				{"ties go up, then left", lattice.moved(2, 1), lattice, match{-10, -7, 0}},
				{"first corner", grain.moved(-10, -10), grain, match{-10, -10, 0}},
				{"last corner", grain.moved(10, 10), grain, match{10, 10, 0}},
				{"smooth", hills(depth).moved(5, -2), hills(depth), match{5, -2, 0}},
			} {
				setting{block, 10, depth, 2, 2}.eachVariant(t, c.new, c.old, func(name string, got []match) {
					if want := slices.Repeat([]match{c.want}, 4); !slices.Equal(got, want) {
						t.Errorf("%s, %s: got %v, want %v", c.name, name, got, want)
					}
				})
			}
		}
	}
}

// agree checks that every variant gives the reference's matches.
func (s setting) agree(t *testing.T, new, old scene) {
	t.Helper()
	var want []match
	s.eachVariant(t, new, old, func(name string, got []match) {
		if want == nil {
			want = got
		}
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("%s, block %d: got %v, want %v", name, i, got[i], want[i])
			}
		}
	})
}

// Pictures larger than a region, with bands that lead down every path: still,
// moving, grainy, flat and pure noise.
func TestLargePictures(t *testing.T) {
	for i, block := range testBlocks {
		for j, depth := range []int{8, 10, 16} {
			if testing.Short() && (i+j)%3 != 2 {
				continue
			}
			land, grain, static := hills(depth), noise(4, 1<<depth/16), noise(5, 1<<depth)
			old := func(x, y int) int {
				return [...]scene{land, land.plus(grain), static, flat(3), land}[(x+2*y+900)/150%5](x, y)
			}
			new := func(x, y int) int {
				return [...]scene{land.moved(3, -5), old, land.plus(grain).moved(-9, 1), static.moved(40, 0)}[(2*x+y)/130%4](x, y)
			}
			setting{block, 8 + j, depth, 320 / block, 384 / block}.agree(t, new, old)
		}
	}
}

// When new is old plus a constant, bounds equal costs, and candidates differ by
// less than the bits that sums drop. Any bound that is too high loses the winner.
func TestTightBounds(t *testing.T) {
	for _, block := range testBlocks {
		for depth := 8; depth <= 16; depth++ {
			for _, n := range []int{2, 1 << depth / 64} {
				high, low := flat(1<<depth/2).plus(noise(6, n)), flat(5).plus(noise(7, n))
				s := setting{block, 7, depth, 1 + 64/block, 2}
				s.agree(t, high, low)
				s.agree(t, low, high)
			}
		}
	}
}

func TestEveryRange(t *testing.T) {
	for search := range 129 {
		if testing.Short() && search%16 != 0 {
			continue
		}
		// The true motion is at the limit in one block, and just past it in the other.
		s := setting{testBlocks[search%4], search, []int{8, 10, 16}[search%3], 2, 1}
		old := hills(s.depth)
		s.agree(t, func(x, y int) int { return old(x+search+x/s.block, y+search) }, old)
	}
}

func TestConforms(t *testing.T) {
	searches := []int{0, 1, 2, 7, 16, 36}
	if testing.Short() {
		searches = []int{7}
	}
	var calls []*task.Call
	for _, block := range testBlocks {
		for _, depth := range []int{8, 11, 15} {
			for _, search := range searches {
				calls = append(calls, setting{block, search, depth, 40, 20}.call(t, []int{3, stream.Open}[:search%3]...))
			}
		}
	}
	conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 6, Samples: 1 << 14}, calls...)
	if !testing.Short() {
		conformtest.Check(t, cpu.Device(1), conform.Options{Trials: 3, Samples: 1},
			setting{64, 128, 16, 2, 2}.call(t), setting{16, 128, 8, 2, 2}.call(t))
	}
}

// Samples past the depth have no right answer, but vectors must stay in range.
func TestSamplesPastDepth(t *testing.T) {
	for _, block := range testBlocks {
		for _, depth := range []int{9, 12, 14} {
			setting{block, 8, depth, 3, 3}.eachVariant(t, noise(8, 1<<16), hills(16), func(name string, got []match) {
				for _, m := range got {
					if max(m.dx, -m.dx, m.dy, -m.dy) > 8 {
						t.Errorf("%s: %v is out of range", name, m)
					}
				}
			})
		}
	}
}

func TestAllocatesNothing(t *testing.T) {
	c := setting{16, 16, 8, 3, 2}.call(t)
	tile := conformtest.Whole(c)
	paint(tile.In[0], hills(8).moved(1, 2))
	paint(tile.In[1], hills(8))
	for _, v := range Search.Variants {
		if v.Kind == task.CPU {
			if n := testing.AllocsPerRun(3, prepare(t, v, c, tile)); n != 0 {
				t.Errorf("%s allocates %v times", v.Name, n)
			}
		}
	}
}

func TestTypes(t *testing.T) {
	luma := stream.Array(stream.U8, 1920, 1080, stream.Open)
	c := conformtest.Call(t, Search, task.Args{"search": task.Int(7)}, luma, luma)
	if got, want := fmt.Sprint(c.Out), "[i16x2(±7)[x=120 y=68 t=open] u32[x=120 y=68 t=open]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if d := c.Out[1].Dims; d[0].Scale != 16 || d[1].Scale != 16 || d[2].Scale != 1 {
		t.Errorf("the scales are wrong: %v", d)
	}
	for want, in := range map[string][2]stream.Type{
		"8 to 16 bits":   {luma.WithElem(stream.F32), luma},
		"two or more":    {stream.Array(stream.U8, 9), stream.Array(stream.U8, 9)},
		"size and depth": {luma, luma.WithElem(stream.U16)},
		`port "old"`:     {luma, stream.Array(stream.U8, 960, 540, stream.Open)},
	} {
		if _, err := Search.Call(nil, in[:]...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want an error with %q", in, err, want)
		}
	}
}
