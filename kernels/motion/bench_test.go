package motion

import (
	"fmt"
	"testing"

	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/host/task"
)

// BenchmarkSearch times the CPU variants on a typical tile. Its rate counts the
// absolute differences of a search that skips nothing.
func BenchmarkSearch(b *testing.B) {
	const width, height = 512, 320
	for _, s := range []setting{
		{block: 16, search: 16, depth: 8}, {block: 16, search: 16, depth: 10}, {block: 16, search: 16, depth: 16},
		{block: 4, search: 16, depth: 8}, {block: 8, search: 16, depth: 8},
		{block: 32, search: 16, depth: 8}, {block: 64, search: 16, depth: 8},
		{block: 16, search: 4, depth: 8}, {block: 16, search: 64, depth: 8},
	} {
		s.cols, s.rows = width/s.block, height/s.block
		land, levels := hills(s.depth), 1<<s.depth
		b.Run(fmt.Sprintf("block=%d/search=%d/depth=%d", s.block, s.search, s.depth), func(b *testing.B) {
			s.bench(b, "moving", land.moved(3, -2).plus(noise(1, levels/32)), land.plus(noise(2, levels/32)))
			s.bench(b, "noise", noise(1, levels), noise(2, levels))
			s.bench(b, "flat", land, flat(levels/2))
		})
	}
}

func (s setting) bench(b *testing.B, name string, new, old scene) {
	c := s.call(b)
	tile := conformtest.Whole(c)
	paint(tile.In[0], new)
	paint(tile.In[1], old)
	differences := tile.In[0].Box.Volume() * (2*s.search + 1) * (2*s.search + 1)
	for _, v := range Search.Variants {
		if v.Kind != task.CPU {
			continue
		}
		b.Run(name+"/"+v.Name, func(b *testing.B) {
			run := prepare(b, v, c, tile)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.N)*float64(differences)/float64(b.Elapsed().Nanoseconds()), "Gdiff/s")
		})
	}
}
