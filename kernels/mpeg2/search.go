package mpeg2

import (
	"math/bits"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Search is mpeg2_search.
var Search = &task.Task{
	Name: "mpeg2_search",
	Doc: `Find the vectors that are cheapest to code, for blocks of 16 pixels.

The cost of a vector is the sum of absolute differences, plus a price for how
far it is from the vector to its left. Each block starts from the best of zero,
that vector, two hints and the guide, walks downhill by whole pixels, and then
tries the halves. No vector points outside the picture. For an I picture, the
hints pass through.`,
	In: []task.Port{
		{Name: "new", Doc: "An 8-bit luma plane."},
		{Name: "old", Doc: "The plane to predict it from."},
		{Name: "hints", Doc: "A vector for each block, such as those of the frame before."},
		{Name: "guide", Doc: "A vector for each 4 by 4 blocks, in steps of gain pixels, such as motion_search finds at a smaller size."},
	},
	Out: []task.Port{{Name: "vectors", Doc: "dx and dy for each block, in halves of a pixel."}},
	Params: []task.Param{
		qscaleParam, gopParam, searchParam,
		{Name: "gain", Doc: "The pixels in a step of the guide.", Default: task.Int(4), Min: 1, Max: 16},
	},
	Bind: bindSearch,
	Reference: func(c *task.Call, t *task.Tile) error {
		searchTile(c, t, search.run)
		return nil
	},
	Variants: openCL("search.cl", sharedSource+searchSource, nil),
	Version:  "1",
}

const (
	// mostSteps limits the walk downhill.
	mostSteps = 24
	// guided is the blocks along each side that share a vector of the guide.
	guided = 4
)

// Prices and limits, as sums of absolute differences for each unit of qscale.
const (
	stillBelow  = 24 // a block that misses by less at rest is not searched
	stillBonus  = 3  // what needing no vector is worth
	vectorPrice = 2  // of a doubling of the distance from the vector to the left
)

// ring holds the eight neighbours, and cross the four that are a whole pixel away.
var (
	ring  = []vector{{-1, 0}, {1, 0}, {0, -1}, {0, 1}, {-1, -1}, {1, -1}, {-1, 1}, {1, 1}}
	cross = []vector{{-2, 0}, {2, 0}, {0, -2}, {0, 2}}
)

func bindSearch(c *task.Call) error {
	err := checkInputs(c, "pass two 8-bit luma planes of one size, and vectors for their blocks", func(luma stream.Type) []stream.Type {
		guide := stream.Array(vectorElem, stream.CeilDiv(luma.Dims[0].Size, guided*macro), stream.CeilDiv(luma.Dims[1].Size, guided*macro), luma.Dims[2].Size)
		return []stream.Type{luma.WithElem(stream.U8), luma.WithElem(stream.U8), grid(luma, vectorElem), guide}
	})
	if err != nil {
		return err
	}
	out := grid(c.In[0], vectorElem.WithMax(uint64(2*c.Int("search"))))
	columns := out.Dims[0].Size
	c.Read(across(columns*macro, macro, 0))
	c.Read(across(columns*macro, macro, c.Int("search")))
	c.Read(across(columns, 1, 1))
	guide := across(c.In[3].Dims[0].Size, 1, 0)
	guide.Axes[1].Block.Den = guided
	c.Read(guide)
	c.Write(out, columns)
	return nil
}

// A search is that of one row of blocks. The generator of the assembly has a copy of its fields.
type search struct {
	now, old                plane
	here, below, guide, out []vector
	width, reach, qscale    int
	gain                    int16
	lo, hi                  vector // the limits along x change with the block

	// The block being searched.
	left, best vector
	cost       int
}

func searchTile(c *task.Call, t *task.Tile, run func(search)) {
	size, gop := c.In[0].Dims, c.Int("gop")
	s := search{width: size[0].Size, reach: c.Int("search"), qscale: c.Int("qscale"), gain: int16(2 * c.Int("gain"))}
	eachRow(t, func(y, frame int) {
		s.now, s.old = planeAt(t.In[0], 0, y*macro, frame), planeAt(t.In[1], 0, y*macro, frame)
		s.here, s.below = row[vector](t.In[2], 0, y, frame), row[vector](t.In[2], 0, y+1, frame)
		s.guide, s.out = row[vector](t.In[3], 0, y/guided, frame), row[vector](t.Out[0], 0, y, frame)
		if s.lo.y, s.hi.y = legal(y, size[1].Size, s.reach); frame%gop != 0 {
			run(s)
			return
		}
		for x, hint := range s.here {
			s.lo.x, s.hi.x = legal(x, s.width, s.reach)
			s.out[x] = hint.within(s.lo, s.hi)
		}
	})
}

func (s search) run() {
	for x := range s.out {
		s.lo.x, s.hi.x = legal(x, s.width, s.reach)
		far := s.guide[x/guided]
		far = vector{far.x * s.gain, far.y * s.gain}.within(s.lo, s.hi)
		s.left = s.find(s.left.whole(), s.here[x].whole(), s.below[min(x+1, len(s.out)-1)].whole(), far.whole())
		s.out[x], s.now, s.old = s.left, s.now.from(macro, 0), s.old.from(macro, 0)
	}
}

// find returns the vector of a block.
func (s *search) find(seeds ...vector) vector {
	still := s.miss(vector{})
	if still < stillBelow*s.qscale {
		return vector{}
	}
	s.best, s.cost = vector{}, still+s.rate(vector{})
	s.try(vector{}, seeds...)
	for range mostSteps {
		from := s.best
		if s.try(from, cross...); s.best == from {
			break
		}
	}
	s.try(s.best, ring...)
	if s.try(s.left, vector{}); still <= s.cost+stillBonus*s.qscale {
		return vector{}
	}
	return s.best
}

// try keeps the best of the legal vectors that are some steps from a centre.
// Among equals the first stays.
func (s *search) try(centre vector, steps ...vector) {
	for _, step := range steps {
		v := vector{centre.x + step.x, centre.y + step.y}
		if v.within(s.lo, s.hi) != v {
			continue
		}
		if cost := s.rate(v) + s.miss(v); cost < s.cost {
			s.cost, s.best = cost, v
		}
	}
}

// miss returns the sum of absolute differences at a legal vector.
func (s *search) miss(v vector) (sum int) {
	for y := range macro {
		for x, sample := range s.now.data[s.now.from(0, y).at:][:macro] {
			sum += int(abs(int16(sample) - s.old.sample(x, y, v)))
		}
	}
	return sum
}

// rate is about what the bits of a vector cost, beyond the least.
func (s *search) rate(v vector) int {
	return vectorPrice * s.qscale * (bits.Len16(uint16(abs(v.x-s.left.x))) + bits.Len16(uint16(abs(v.y-s.left.y))))
}
