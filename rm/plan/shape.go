package plan

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/dustin/go-humanize"
)

// Sizes are the bytes that cells and tiles aim to touch. The result never
// depends on them. A zero field takes its default.
type Sizes struct {
	// Slab is for all the cells that cover one stretch of the outermost
	// dimension. Small frames are grouped up to it.
	Slab int
	// Cell is where one frame is cut into several cells.
	Cell int
	// Tile is for one run on a core, and suits its second-level cache.
	Tile int
}

var defaultSizes = Sizes{Slab: 2 << 20, Cell: 16 << 20, Tile: 400 << 10}

// leastCell is the smallest size that a tight budget brings cells down to.
const leastCell = 4 << 10

// fitBudget shapes the stages with the largest cells that leave room to look
// ahead, or failing that with about the least memory.
func (p *Plan) fitBudget(r Request) error {
	ladder := []Sizes{{
		Slab: cmp.Or(r.Sizes.Slab, defaultSizes.Slab),
		Cell: cmp.Or(r.Sizes.Cell, defaultSizes.Cell),
		Tile: cmp.Or(r.Sizes.Tile, defaultSizes.Tile),
	}}
	for s := ladder[0]; s.Cell > leastCell; ladder = append(ladder, s) {
		s.Cell /= 2
		s.Slab, s.Tile = min(s.Slab, s.Cell), min(s.Tile, s.Cell)
	}
	need := p.shape(ladder[0], r.Threads)
	if p.Least = need; need > r.Budget/3 || r.FindLeast {
		needs := make([]int, len(ladder))
		for i, sizes := range ladder {
			needs[i] = p.shape(sizes, r.Threads)
		}
		if p.Least = slices.Min(needs); p.Least > r.Budget {
			return usage("a memory budget of %s is too small for this job; the least that works is %dKiB",
				humanize.IBytes(uint64(r.Budget)), stream.CeilDiv(p.Least, 1024))
		}
		enough := min(max(r.Budget/3, p.Least+p.Least/4), r.Budget)
		need = p.shape(ladder[slices.IndexFunc(needs, func(n int) bool { return n <= enough })], r.Threads)
	}
	// Threads after the first take their scratch from half of the surplus.
	surplus := r.Budget - need
	p.CPU.Lanes = min(r.Threads, 1+surplus/2/max(p.CPU.Scratch, 1))
	p.Pool = p.Need() + surplus - (p.CPU.Lanes-1)*p.CPU.Scratch
	p.Ahead = min(max(2+p.CPU.Lanes/2, defaultSizes.Slab*2/max(p.Pace, 1)), 64+p.CPU.Lanes)
	return nil
}

// Need returns the bytes of cells with which any one cell can be made.
func (p *Plan) Need() int {
	return slices.MaxFunc(p.Stages, func(a, b *Stage) int { return cmp.Compare(a.Need, b.Need) }).Need
}

// shape cuts every stage, and returns the least budget for that cut.
func (p *Plan) shape(sizes Sizes, threads int) int {
	p.sizes = sizes
	stretch := p.stretches(sizes.Slab)
	for _, s := range p.Stages {
		if s.Root.Role == Hold {
			s.setCell(s.Root.In[0].Stream.From.Stage.Cell)
		} else {
			s.cut(stretch[s.outerName()], sizes.Cell)
		}
	}
	p.Pace = 0
	for _, s := range p.Stages {
		need := s.measure(s.Largest(), nil).cells
		for _, out := range s.Root.Out {
			need += float64(out.cellBytes)
			p.Pace += out.cellBytes
		}
		s.Need = whole(need)
	}
	p.CPU = p.fitCPU(threads)
	bytes := p.Need() + p.CPU.Scratch
	for _, s := range p.Sinks {
		bytes += p.CPU.Routes[s.ID].Scratch
	}
	return bytes
}

func (s *Stage) outerName() string {
	if len(s.Root.Out) > 0 {
		return s.Root.Out[0].Type.Outer().Name
	}
	return s.Root.In[0].Stream.Type.Outer().Name
}

// stretches returns how many source samples a cell spans along each outermost
// dimension. Stages share it, or one with tiny elements would draw thousands of
// frames at once from the others.
func (p *Plan) stretches(slab int) map[string]float64 {
	const sample = 64
	bytes, live := map[string]float64{}, map[string]bool{}
	for _, s := range p.Stages {
		s.grid = nil
		size := make([]int, len(s.Root.Demand))
		for d, span := range s.Root.Demand {
			size[d] = span.Len()
		}
		size[len(size)-1] = 1
		one := s.measure(size, nil).touched
		size[len(size)-1] += sample
		bytes[s.outerName()] += (s.measure(size, nil).touched - one) / sample * s.Root.rate
		if s.Root.Role == Feed && len(s.Root.Out[0].Type.Dims) > 2 && s.Root.Call.Space[0] == stream.Open {
			live[s.outerName()] = true // a frame from a pipe must not wait for the next
		}
	}
	for name, n := range bytes {
		if bytes[name] = float64(slab) / max(n, 1); live[name] {
			bytes[name] = 1
		}
	}
	return bytes
}

// cut picks the grid. It cuts a dimension only once those outside it are down
// to one application, so that cells follow each other in a row-major file.
func (s *Stage) cut(stretch float64, limit int) {
	cell := slices.Repeat([]int{stream.Open}, len(s.Root.Demand))
	cell[len(cell)-1] = floorPow2(whole(stretch * s.Root.rate))
	if d := s.Root.loopDim(); d >= 0 {
		cell[d] = min(cell[d], floorPow2(s.Root.loop.back))
	}
	s.Cell = cell
	floor := max(float64(limit), 2*s.measure(slices.Repeat([]int{1}, len(cell)), nil).touched)
	for d := len(cell) - 1; d >= 0 && s.measure(s.Largest(), nil).touched > floor; {
		if n := s.Largest()[d]; n > 1 {
			cell[d] = floorPow2(n - 1)
		} else {
			d--
		}
	}
	s.setCell(cell)
}

func (s *Stage) setCell(cell []int) {
	s.Cell = cell
	s.grid = s.indexes(slices.Clone(s.Root.Demand))
	for _, out := range s.Root.Out {
		out.cellBytes = whole(aligned(volume(extents(out.Pattern, s.Largest())) * float64(out.Type.Elem.Size())))
	}
}

func floorPow2(n int) int { return 1 << (bits.Len(uint(max(n, 1))) - 1) }

// tile cuts a cell, halving whichever dimension adds the least traffic, for as
// long as more says so. more gets the footprint of a tile, the number of tiles,
// and how many times the uncut cell's traffic one more cut would bring.
func (s *Stage) tile(r *Route, more func(f footprint, tiles, growth float64) bool) {
	const rowCost = 128 // bytes that starting a row is worth
	cell := s.Largest()
	traffic := func(size []int) (total, tiles float64) {
		tiles = 1
		for d, n := range cell {
			tiles *= float64(n) / float64(size[d])
		}
		f := s.measure(size, r)
		return tiles * (f.touched + rowCost*f.rows), tiles
	}
	uncut, _ := traffic(cell)
	for r.Tile = cell; ; {
		var best []int
		var least float64
		for d, n := range slices.Backward(r.Tile) {
			size := slices.Clone(r.Tile)
			// Round halves keep to the blocks of fused steps.
			unit := min(floorPow2(n/8), 64)
			size[d] = stream.CeilDiv(stream.CeilDiv(n, 2), unit) * unit
			if cost, _ := traffic(size); n > 1 && (best == nil || cost < least*0.999) {
				best, least = size, cost
			}
		}
		f := s.measure(r.Tile, r)
		r.Scratch = whole(f.scratch)
		if _, tiles := traffic(r.Tile); best == nil || !more(f, tiles, least/uncut) {
			return
		}
		r.Tile = best
	}
}
