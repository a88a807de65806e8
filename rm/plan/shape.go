package plan

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strconv"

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
	// Stretch, if set, is the most source samples that a cell spans along the
	// outermost dimension. It bounds latency.
	Stretch int
}

var defaultSizes = Sizes{Slab: 2 << 20, Cell: 16 << 20, Tile: 400 << 10}

// leastCell is the smallest size that a tight budget brings cells down to.
const leastCell = 4 << 10

// longRow is the most samples in a row of a matrix that is not cut to suit the cache.
const longRow = 1 << 18

// aheadBytes is about the most that looking ahead takes, however many threads there are.
const aheadBytes = 128 << 20

// fitBudget shapes the stages with the largest cells that leave room to look
// ahead, or failing that with about the least memory.
func (p *Plan) fitBudget(r Request) error {
	ladder := []Sizes{{
		Slab: cmp.Or(r.Sizes.Slab, defaultSizes.Slab),
		Cell: cmp.Or(r.Sizes.Cell, defaultSizes.Cell),
		Tile: cmp.Or(r.Sizes.Tile, defaultSizes.Tile),

		Stretch: r.Sizes.Stretch,
	}}
	for s := ladder[0]; s.Cell > leastCell; ladder = append(ladder, s) {
		s.Cell /= 2
		s.Slab, s.Tile = min(s.Slab, s.Cell), min(s.Tile, s.Cell)
	}
	need := p.shape(ladder[0], r.Threads)
	if p.Least = need; need > r.Budget/2 || r.FindLeast {
		needs := make([]int, len(ladder))
		for i, sizes := range ladder {
			needs[i] = p.shape(sizes, r.Threads)
		}
		// The last rungs save little memory at a great cost in time, so they do not count.
		smallest := slices.Min(needs)
		first := func(limit int) int { return slices.IndexFunc(needs, func(n int) bool { return n <= limit }) }
		if p.Least = needs[first(smallest+smallest/3)]; p.Least > r.Budget {
			return usage("a memory budget of %s is too small for this job; the least that works is %dKiB",
				humanize.IBytes(uint64(r.Budget)), stream.CeilDiv(p.Least, 1024))
		}
		need = p.shape(ladder[first(max(r.Budget/2, p.Least))], r.Threads)
	}
	// Threads after the first take their scratch from half of the surplus.
	surplus := r.Budget - need
	p.budget = r.Budget
	p.CPU.Lanes = min(r.Threads, 1+surplus/2/max(p.CPU.Scratch, 1))
	p.Pool = p.Need() + surplus - (p.CPU.Lanes-1)*p.CPU.Scratch
	p.Ahead = min(max(2+p.CPU.Lanes/2, defaultSizes.Slab*2/max(p.Pace, 1)), 16+p.CPU.Lanes)
	p.Ahead = max(p.Ahead, r.Ahead)
	// Large cells hold enough tiles for many threads. Each cell under way holds all
	// that it reads, and a sink's may span several of its producer's.
	pace := max(p.Pace, p.Need())
	for _, s := range p.Sinks {
		pace = max(pace, 2*s.Need)
	}
	// Three cells let reading, computing and writing overlap. Among many stages, or
	// on two cores, two do.
	const manyStages = 16
	fewest := 3
	if len(p.Stages) > manyStages || p.CPU.Lanes <= 2 {
		fewest = 2
	}
	p.Ahead = min(p.Ahead, max(aheadBytes/max(pace, 1), fewest))
	return nil
}

// Need returns the bytes of cells with which any one cell can be made.
func (p *Plan) Need() int {
	return slices.MaxFunc(p.Stages, func(a, b *Stage) int { return cmp.Compare(a.Need, b.Need) }).Need
}

// Ample returns a budget that keeps these cells and threads, with room for every
// stage to work at once and for the sinks to look ahead.
func (p *Plan) Ample() int {
	const spare = 8 << 20
	bytes := spare + 2*p.Least + 2*p.CPU.Lanes*p.CPU.Scratch + (p.Ahead+2)*p.Pace
	for _, s := range p.Stages {
		bytes += s.Need
	}
	return bytes
}

// Within returns the plan for a smaller budget that is still Ample.
func (p *Plan) Within(budget int) *Plan {
	q := *p
	q.Pool, q.budget = p.Pool-(p.budget-budget), budget
	return &q
}

// shape cuts every stage, and returns the least budget for that cut.
func (p *Plan) shape(sizes Sizes, threads int) int {
	p.sizes = sizes
	// Many stages take several slabs, or their cells would be too small to pay for their jobs.
	names := p.outerNames()
	stretch := p.stretches(names, sizes.Slab*min(max(len(p.Stages)/5, 1), 16))
	for _, s := range p.Stages {
		if s.Root.Role == Hold {
			s.setCell(s.Root.In[0].Stream.From.Stage.Cell)
		} else {
			s.cut(stretch[names[s.ID]], s.cellLimit(sizes.Cell))
		}
	}
	for _, s := range slices.Backward(p.Stages) {
		s.follow()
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

// outerNames names the outermost dimension of each stage. Once a step has exchanged
// one for an inner one, a name no longer tells them apart, so lengths do too.
func (p *Plan) outerNames() []string {
	exchanged := slices.ContainsFunc(p.Steps, func(s *Step) bool {
		return slices.ContainsFunc(s.In, func(in *Input) bool {
			return len(s.Out) == 1 && len(s.In) == 1 && in.outer().Block.Num != 0 && in.outer().Order < len(s.Demand)-1
		})
	})
	names := make([]string, len(p.Stages))
	for i, s := range p.Stages {
		var outer stream.Dim
		if len(s.Root.Out) > 0 {
			outer = s.Root.Out[0].Type.Outer()
		} else {
			outer = s.Root.In[0].Stream.Type.Outer()
		}
		if names[i] = outer.Name; exchanged {
			names[i] += strconv.Itoa(outer.Size)
		}
	}
	return names
}

// stretches returns how many source samples a cell spans along each outermost
// dimension. Stages share it, or one with tiny elements would draw thousands of
// frames at once from the others.
func (p *Plan) stretches(names []string, slab int) map[string]float64 {
	const sample = 64
	// The most elements of a list that wait on the heap to be joined, and that wait for
	// more frames from a pipe.
	const anyList, liveList = 256 << 10, 32 << 10
	bytes, least, live := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for _, s := range p.Stages {
		s.grid = nil
		size := make([]int, len(s.Root.Demand))
		for d, span := range s.Root.Demand {
			size[d] = span.Len()
		}
		size[len(size)-1] = 1
		one := s.measure(size, nil).touched
		size[len(size)-1] += sample
		bytes[names[s.ID]] += (s.measure(size, nil).touched - one) / sample * s.Root.rate
		for _, step := range s.Steps {
			for _, in := range step.pacers() {
				if in.outer().Extent == 1 {
					continue // it repeats whole frames, which it reads in place
				}
				// Overlap along it is copied for each cell, so keep it a small share.
				overlap := in.outer().Overlap() / float64(in.Stream.outerBlock()) / in.like.From.rate
				least[names[s.ID]] = max(least[names[s.ID]], 4*overlap)
			}
		}
		if s.Root.Role == Feed && len(s.Root.Out[0].Type.Dims) > 2 && s.Root.Call.Space[0] == stream.Open {
			live[names[s.ID]] = 1 // a frame from a pipe must not wait for the next
		}
		if join := s.Root.Join; s.Root.Role == Feed && join != nil {
			most := float64(anyList)
			if join.paced && join.Call.Space[len(join.Call.Space)-1] == stream.Open {
				most = liveList
			}
			live[names[s.ID]] = min(cmp.Or(live[names[s.ID]], most), most)
		}
	}
	for name, n := range bytes {
		if bytes[name] = max(float64(slab)/max(n, 1), min(least[name], 32*float64(slab)/max(n, 1))); live[name] > 0 {
			bytes[name] = min(bytes[name], live[name])
		}
		if most := p.sizes.Stretch; most > 0 {
			bytes[name] = min(bytes[name], float64(most))
		}
	}
	return bytes
}

// cellLimit gives a file small cells where a window spans many large frames of
// it. A reader holds every cell that its window touches, in each of those frames.
// A plane that is written as part of a whole frame stays whole, which saves a copy.
func (s *Stage) cellLimit(limit int) int {
	if limit == defaultSizes.Cell && s.Root.Role == Compute && slices.ContainsFunc(s.Root.readers(), func(r reader) bool { return r.step.Role == Write && len(r.step.In) > 1 }) {
		return 32 * limit
	}
	if d := s.Root.Demand; len(d) == 2 && d[0].Len() > longRow {
		return min(limit, defaultSizes.Slab/2)
	}
	if s.Root.Role != Read || len(s.Root.Demand) < 3 {
		return limit
	}
	frame := s.Root.Demand[:len(s.Root.Demand)-1].Volume() * s.Root.Out[0].Type.Elem.Size()
	for _, r := range s.Root.readers() {
		if depth := r.input.outer().Most(1); depth > 2 && depth > 4*defaultSizes.Cell/frame {
			return min(limit, defaultSizes.Cell/min(max(floorPow2(2*depth), 8), 256))
		}
	}
	return limit
}

// cut picks the grid.
func (s *Stage) cut(stretch float64, limit int) {
	s.Cell = slices.Repeat([]int{stream.Open}, len(s.Root.Demand))
	s.Cell[len(s.Cell)-1] = floorPow2(whole(stretch * s.Root.rate))
	if s.Root.Role == Read && !slices.ContainsFunc(s.Root.readers(), func(r reader) bool { return r.input.outer().Block.Num != 0 }) {
		s.Cell[len(s.Cell)-1] = stream.Open // a table, which nothing steps through
	}
	if join := s.Root.Join; join != nil && len(s.Cell) == 1 && join.In[0].Stream.From.Call.Rates[join.Member].Elem.Size() == 1 {
		s.Cell[0] = max(s.Cell[0], floorPow2(min(limit, leastCell)/2)) // in real time too, a list of bytes does not go one by one
	}
	grain := s.grain(limit)
	s.Cell[len(s.Cell)-1] = max(s.Cell[len(s.Cell)-1], floorPow2(2*grain[len(grain)-1]-1))
	if d := s.Root.loopDim(); d >= 0 {
		s.Cell[d] = min(s.Cell[d], floorPow2(s.Root.loop.back))
	}
	half := func(n int) int { return floorPow2(n - 1) }
	floor := max(float64(limit), 2*s.measure(grain, nil).touched)
	for size := s.Largest(); s.measure(size, nil).touched > floor; size = s.Largest() {
		d, _ := s.cheapestCut(size, half)
		s.Cell[d] = half(size[d])
	}
	if s.Root.Role == Write && len(s.Root.In) == 1 {
		s.matchRows(s.Root.In[0].Stream)
	}
	// The cells of a sink follow each other in a row-major file, so it is cut
	// along a dimension only where those outside are down to one application.
	for d := 1; s.Root.Role >= Write && d < len(s.Cell); d++ {
		if s.Cell[d-1] != stream.Open {
			s.Cell[d] = 1
		}
	}
	s.setCell(s.Cell)
}

// matchRows gives a sink no more rows than its producer's cells have, if those
// lie within one frame. It then holds less, and writes whole rows with no copy.
func (s *Stage) matchRows(in *Stream) {
	from := in.From.Stage
	if from == nil || in.From.Role != Compute || len(s.Cell) < 3 || volume(extents(in.Pattern, from.Largest())[2:]) > 1 {
		return
	}
	if rows := in.Pattern.Axes[1].Extent; from.Cell[1] != stream.Open {
		s.Cell[1] = min(s.Cell[1], floorPow2(from.Cell[1]*rows))
	}
}

func (s *Stage) setCell(cell []int) {
	s.Cell = cell
	s.grid = s.indexes(slices.Clone(s.Root.Demand))
	for _, out := range s.Root.Out {
		out.cellBytes = whole(aligned(volume(extents(out.Pattern, s.Largest())) * float64(out.Type.Elem.Size())))
	}
}

func floorPow2(n int) int { return 1 << (bits.Len(uint(max(n, 1))) - 1) }

// traffic returns the bytes that each application costs in a box of some size.
func (s *Stage) traffic(size []int) float64 {
	const rowCost = 256 // bytes that starting a row, and the prefetcher, is worth
	f := s.measure(size, nil)
	return (f.touched + rowCost*f.rows) / volume(size)
}

// cheapestCut returns the dimension along which halving a box adds the least
// traffic, the outermost among equals, and that traffic. With one application,
// the dimension is -1.
func (s *Stage) cheapestCut(size []int, half func(int) int) (dim int, least float64) {
	dim = -1
	for d, n := range slices.Backward(size) {
		if n == 1 {
			continue
		}
		size[d] = half(n)
		if cost := s.traffic(size); dim < 0 || cost < least*0.999 {
			dim, least = d, cost
		}
		size[d] = n
	}
	return dim, least
}

// tile halves a route's tile, from a whole cell, for as long as more says so.
// more gets the footprint of a tile, the tiles in a cell, and how many times the
// uncut cell's traffic one more cut would bring, which is infinite below the grain.
func (s *Stage) tile(r *Route, grain []int, more func(f footprint, tiles, growth float64) bool) {
	// Round halves keep to the blocks of fused steps.
	half := func(n int) int {
		unit := min(floorPow2(n/8), 64)
		return stream.CeilDiv(stream.CeilDiv(n, 2), unit) * unit
	}
	r.Tile = s.Largest()
	cell, uncut := volume(r.Tile), s.traffic(r.Tile)
	if k := r.kernel(s.Root); k != nil {
		for d, n := range k.Kernel.Tile[:min(len(k.Kernel.Tile), len(r.Tile))] {
			r.Tile[d] = min(r.Tile[d], max(n, 1))
		}
	}
	for {
		f := s.measure(r.Tile, r)
		r.Scratch = whole(f.scratch)
		d, traffic := s.cheapestCut(r.Tile, half)
		if d >= 0 && half(r.Tile[d]) < grain[d] {
			traffic = math.Inf(1)
		}
		if d < 0 || !more(f, cell/volume(r.Tile), traffic/uncut) {
			return
		}
		r.Tile[d] = half(r.Tile[d])
	}
}
