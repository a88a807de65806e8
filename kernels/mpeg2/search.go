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
		p := probes.take()
		defer probes.Put(p)
		searchTile(c, t, p, &tries{miss, descend, tryRing})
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

// A probe is the state of the search for one block. The generator of the
// assembly has a copy of its fields.
type probe struct {
	at, newStride, oldStride int // at is the block's offset in old
	column                   int // of the block, from which vector code knows what to prefetch
	price, cost              int // of a bit of a vector, and of the best
	lo, hi, left, best       vector
	seeds                    [4]vector
}

// tries are the parts of the search that vector code takes over.
type tries struct {
	miss measurer
	// descend needs seeds of whole pixels.
	descend func(p *probe, block, old []byte)
	// ring needs a best vector of whole pixels whose neighbours are all legal.
	ring func(p *probe, block, old []byte)
}

// A measurer returns the sum of absolute differences at a legal vector.
type measurer func(p *probe, block, old []byte, v vector) int

func miss(p *probe, block, old []byte, v vector) (sum int) {
	from := displace(p.at, p.oldStride, v)
	for y := range macro {
		for x, sample := range block[y*p.newStride:][:macro] {
			sum += abs(int(sample) - int(from.sample(old, y*p.oldStride+x)))
		}
	}
	return sum
}

// try keeps the best of the legal vectors that are some steps from a centre.
// Among equals the first stays.
func (p *probe) try(miss measurer, block, old []byte, centre vector, steps ...vector) {
	for _, step := range steps {
		v := vector{centre.x + step.x, centre.y + step.y}
		if v.within(p.lo, p.hi) != v {
			continue
		}
		if cost := p.rate(v) + miss(p, block, old, v); cost < p.cost {
			p.cost, p.best = cost, v
		}
	}
}

// descend tries the seeds, and then walks downhill from the best by whole pixels.
func descend(p *probe, block, old []byte) {
	p.try(miss, block, old, vector{}, p.seeds[:]...)
	for range mostSteps {
		from := p.best
		if p.try(miss, block, old, from, cross...); p.best == from {
			break
		}
	}
}

func tryRing(p *probe, block, old []byte) { p.try(miss, block, old, p.best, ring...) }

// rate is about what the bits of a vector cost, beyond the least.
func (p *probe) rate(v vector) int {
	return p.price * (bits.Len16(uint16(abs(v.x-p.left.x))) + bits.Len16(uint16(abs(v.y-p.left.y))))
}

func searchTile(c *task.Call, t *task.Tile, p *probe, try *tries) {
	now, old, size := t.In[0], t.In[1], c.In[0].Dims
	qscale, search, gop, gain := c.Int("qscale"), c.Int("search"), c.Int("gop"), int16(2*c.Int("gain"))
	p.newStride, p.oldStride, p.price = now.Stride[1], old.Stride[1], vectorPrice*qscale
	eachRow(t, func(y, frame int) {
		out, guide := row[vector](t.Out[0], 0, y, frame), row[vector](t.In[3], 0, y/guided, frame)
		here, below := row[vector](t.In[2], 0, y, frame), row[vector](t.In[2], 0, y+1, frame)
		blocks, start, left := now.Data[now.Offset(0, y*macro, frame):], old.Offset(0, y*macro, frame), vector{}
		p.lo.y, p.hi.y = legal(y, size[1].Size, search)
		intra := frame%gop == 0
		for x := range out {
			if p.lo.x, p.hi.x = legal(x, size[0].Size, search); intra {
				out[x] = here[x].within(p.lo, p.hi)
				continue
			}
			far := guide[x/guided]
			p.column, p.at = x, start+x*macro
			p.seeds = [4]vector{left.whole(), here[x].whole(), below[min(x+1, len(out)-1)].whole(), vector{far.x * gain, far.y * gain}.within(p.lo, p.hi).whole()}
			left = p.find(try, blocks[x*macro:], old.Data, left, qscale)
			out[x] = left
		}
	})
}

// find returns the vector of a block.
func (p *probe) find(try *tries, block, old []byte, left vector, qscale int) vector {
	still := try.miss(p, block, old, vector{})
	if still < stillBelow*qscale {
		return vector{}
	}
	p.left = left
	p.best, p.cost = vector{}, still+p.rate(vector{})
	try.descend(p, block, old)
	at := p.best
	if at.x > p.lo.x && at.x < p.hi.x && at.y > p.lo.y && at.y < p.hi.y {
		try.ring(p, block, old)
	} else {
		p.try(try.miss, block, old, at, ring...)
	}
	if abs(left.x-at.x)|abs(left.y-at.y) > 1 { // the ring did not hold it
		p.try(try.miss, block, old, left, vector{})
	}
	if still <= p.cost+stillBonus*qscale {
		return vector{}
	}
	return p.best
}

// whole rounds down to whole pixels.
func (v vector) whole() vector { return vector{v.x &^ 1, v.y &^ 1} }

func (v vector) within(lo, hi vector) vector {
	return vector{min(max(v.x, lo.x), hi.x), min(max(v.y, lo.y), hi.y)}
}

// A place is where a vector leads in a plane: an offset, and the distances from it
// to the samples that lie beyond a half, or else 0.
type place struct{ at, right, down int }

func displace(at, stride int, v vector) place {
	return place{at + int(v.y>>1)*stride + int(v.x>>1), int(v.x & 1), int(v.y&1) * stride}
}

// sample returns the prediction of the sample at an offset from the place.
func (p place) sample(plane []byte, offset int) byte {
	i := p.at + offset
	return byte((int(plane[i]) + int(plane[i+p.right]) + int(plane[i+p.down]) + int(plane[i+p.right+p.down]) + 2) >> 2)
}
