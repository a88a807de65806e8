//go:build !race

// These tests run on one goroutine, and the race detector makes the reference
// twenty times slower.

package motion

import (
	"fmt"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

var testBlocks = []int{4, 8, 16, 32, 64}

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
			setting{block, 10 - j, depth, 320 / block, 384 / block}.agree(t, new, old)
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
				s := setting{block, 10, depth, 1 + 64/block, 2}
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

// Small blocks are searched four at a time, with keys that just fit.
func TestSweepsAtTheirLimits(t *testing.T) {
	grain := noise(2, 256)
	setting{4, 128, 8, 5, 1}.agree(t, grain.moved(128, 128), grain)
	setting{8, 9, 8, 37, 43}.agree(t, hills(8).moved(2, -1), hills(8).plus(noise(3, 8)))
	setting{8, 9, 8, 5, 1}.agree(t, flat(255), func(x, y int) int { return grain(x, y) / 255 })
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
