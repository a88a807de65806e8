package mpeg2

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Transform is mpeg2_transform.
var Transform = &task.Task{
	Name: "mpeg2_transform",
	Doc: `Predict, transform and quantise each macroblock, and decode it again.

Each vector is first limited to the picture and to its f_code. A macroblock is
intra in an I picture, where its prediction is worse than none, and at least once
in 132 frames. Both quantiser matrices are flat. A predicted block whose levels
would not repay their bits has none.`,
	In: []task.Port{
		{Name: "y", Doc: "The 8-bit luma to code."},
		{Name: "u", Doc: "Its chroma, at half the width and height."},
		{Name: "v", Doc: "Its other chroma."},
		{Name: "old_y", Doc: "The decoded luma of the frame before."},
		{Name: "old_u", Doc: "Its chroma."},
		{Name: "old_v", Doc: "Its other chroma."},
		{Name: "vectors", Doc: "From mpeg2_search."},
		{Name: "codes", Doc: "From mpeg2_range."},
	},
	Out: []task.Port{
		{Name: "decoded_y", Doc: "The luma that a decoder makes."},
		{Name: "decoded_u", Doc: "Its chroma."},
		{Name: "decoded_v", Doc: "Its other chroma."},
		{Name: "modes", Doc: "For each macroblock: dx, dy, the coded block pattern, and 1 if it is intra."},
		{Name: "levels", Doc: "Six blocks for each macroblock, each of 64 lanes, column by column."},
	},
	Params: []task.Param{qscaleParam, gopParam, searchParam},
	Bind:   bindTransform,
	Reference: func(c *task.Call, t *task.Tile) error {
		m := macroblocks.take()
		defer macroblocks.Put(m)
		transformTile(c, t, m, &routines{fetch, store, measure, codePair})
		return nil
	},
	Variants: openCL("transform.cl", sharedSource+transformSource, transformTable),
	Version:  "1",
}

const (
	// refreshEvery is the most frames for which the standard lets the rounding of
	// different inverse transforms add up.
	refreshEvery = 132
	// intraPrice is how much nearer its means a macroblock must be than its prediction,
	// to be intra. It is a sum of absolute differences for each unit of qscale.
	intraPrice = 40
)

func levelsType(modes stream.Type) stream.Type {
	t := modes.WithElem(blockElem)
	t.Dims[0].Size, t.Dims[0].Scale = t.Dims[0].Size*blocks, 1
	return t
}

func bindTransform(c *task.Call) error {
	err := checkInputs(c, "pass the planes of two 8-bit 4:2:0 videos, with their vectors and codes", func(first stream.Type) []stream.Type {
		luma, chroma := first.WithElem(stream.U8), first.WithElem(stream.U8)
		chroma.Dims[0].Size, chroma.Dims[1].Size = (luma.Dims[0].Size+1)/2, (luma.Dims[1].Size+1)/2
		return []stream.Type{luma, chroma, chroma, luma, chroma, chroma, grid(luma, vectorElem), perFrame(luma, codesElem)}
	})
	if err != nil {
		return err
	}
	modes, sides := grid(c.In[0], modeElem), []int{macro, side, side}
	for i, n := range sides {
		c.Read(stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, n, 0), stream.Tiled(1, n, 0), stream.Tiled(2, 1, 0)}})
		c.Write(c.In[i], n, n)
	}
	for _, n := range sides {
		c.Read(across(modes.Dims[0].Size*n, n, stream.CeilDiv(c.Int("search")*n, macro)))
	}
	c.Read(stream.Pointwise(3))
	c.Read(whole(c.In[7]))
	c.Write(modes)
	c.Write(levelsType(modes), blocks)
	c.Derived = newQuantisers(c.Int("qscale"))
	return nil
}

// A pair is two blocks side by side.
type pair [side][2 * side]byte

// samples are a macroblock: its upper luma, its lower luma, and u beside v.
type samples [blocks / 2]pair

// A site is where a macroblock lies in the planes y, u and v.
type site struct {
	places  [3]place
	strides [3]int
	column  int // from which vector code knows what to prefetch
}

// A macroblock is the state of the one being coded. The generator of the assembly
// has a copy of its fields.
type macroblock struct {
	source, picture samples
	// misses are the sums of absolute differences between the two, by block.
	misses [blocks]int
	// spread is how far the source's luma lies from the means of its blocks, and
	// rest how far from the picture, once each block of that has the same mean.
	spread, rest int
	site         site
}

// routines are the parts of the work that vector code takes over.
type routines struct {
	fetch, store func(s *samples, at *site, y, u, v []byte)
	measure      func(m *macroblock)
	codePair     func(levels *[2]block, source, picture *pair, q *quantiser) int
}

// planes are y, u and v from the start of a row of macroblocks.
type planes struct {
	y, u, v         []byte
	starts, strides [3]int
}

func planesAt(views []stream.View, x, y, frame int) planes {
	p := planes{y: views[0].Data, u: views[1].Data, v: views[2].Data}
	for i, n := range [...]int{macro, side, side} {
		p.starts[i], p.strides[i] = views[i].Offset(x*n, y*n, frame), views[i].Stride[1]
	}
	return p
}

// locate sets where a vector leads from the ith macroblock of the row.
func (s *site) locate(p *planes, i int, v vector) *site {
	half := vector{v.x / 2, v.y / 2}
	s.places[0] = displace(p.starts[0]+i*macro, p.strides[0], v)
	s.places[1] = displace(p.starts[1]+i*side, p.strides[1], half)
	s.places[2] = displace(p.starts[2]+i*side, p.strides[2], half)
	s.strides, s.column = p.strides, i
	return s
}

func transformTile(c *task.Call, t *task.Tile, m *macroblock, r *routines) {
	size, first, search, gop := c.In[0].Dims, t.Box[0].Lo, c.Int("search"), c.Int("gop")
	q, _ := c.Derived.(*quantisers)
	eachRow(t, func(y, frame int) {
		source, old, out := planesAt(t.In, first, y, frame), planesAt(t.In[3:], first, y, frame), planesAt(t.Out, first, y, frame)
		modes, levels := row[mode](t.Out[3], first, y, frame), row[block](t.Out[4], first*blocks, y, frame)
		codes, age := row[[2]uint8](t.In[7], 0, 0, frame)[0], frame%gop
		var lo, hi vector
		lo.y, hi.y = legal(y, size[1].Size, search)
		least := vector{-reach(codes[0]), -reach(codes[1])}
		for i, v := range row[vector](t.In[6], first, y, frame) {
			r.fetch(&m.source, m.site.locate(&source, i, vector{}), source.y, source.u, source.v)
			intra := age == 0 || gop > refreshEvery && (age+first+i+y)%refreshEvery == 0
			if !intra {
				lo.x, hi.x = legal(first+i, size[0].Size, search)
				v = v.within(lo, hi).within(least, vector{^least.x, ^least.y})
				r.fetch(&m.picture, m.site.locate(&old, i, v), old.y, old.u, old.v)
				r.measure(m)
				intra = m.spread+intraPrice*q.qscale < m.burden()
			}
			if intra {
				m.picture = samples{}
				modes[i] = mode{pattern: m.code(r, levels[i*blocks:], &q.intra), intra: 1}
			} else {
				modes[i] = mode{vector: v, pattern: m.code(r, levels[i*blocks:], &q.inter)}
			}
			r.store(&m.picture, m.site.locate(&out, i, vector{}), out.y, out.u, out.v)
		}
	})
}

// burden weighs what the prediction leaves to code, to compare with the spread. A change
// of brightness takes few levels, so it counts for little.
func (m *macroblock) burden() int {
	return (15*m.rest + 4*(m.misses[0]+m.misses[1]+m.misses[2]+m.misses[3])) / 16
}

// code sets the levels of the macroblock, adds what they stand for to its picture,
// and returns its pattern.
func (m *macroblock) code(r *routines, levels []block, q *quantiser) int16 {
	pattern := 0
	for i := range m.source {
		both := (*[2]block)(levels[2*i:])
		if pattern <<= 2; q.quiet > 0 && max(m.misses[2*i], m.misses[2*i+1]) < int(q.quiet) {
			*both = [2]block{}
		} else {
			pattern |= r.codePair(both, &m.source[i], &m.picture[i], q)
		}
	}
	return int16(pattern)
}

// line returns a row of block b, the block's plane, and the row's offset from its place.
func (s *samples) line(at *site, b, y int) (line []byte, plane, offset int) {
	line = s[b/2][y][b%2*side:][:side]
	if b < 4 {
		return line, 0, (b/2*side+y)*at.strides[0] + b%2*side
	}
	return line, b - 3, y * at.strides[b-3]
}

func fetch(s *samples, at *site, y, u, v []byte) {
	planes := [...][]byte{y, u, v}
	for i := range blocks * side {
		line, p, offset := s.line(at, i/side, i%side)
		for x := range line {
			line[x] = at.places[p].sample(planes[p], offset+x)
		}
	}
}

func store(s *samples, at *site, y, u, v []byte) {
	planes := [...][]byte{y, u, v}
	for i := range blocks * side {
		line, p, offset := s.line(at, i/side, i%side)
		copy(planes[p][at.places[p].at+offset:], line)
	}
}

func measure(m *macroblock) {
	m.misses, m.spread, m.rest = [blocks]int{}, 0, 0
	for b := range blocks {
		source, picture := m.source[b/2].block(b%2), m.picture[b/2].block(b%2)
		mean, other := source.mean(), picture.mean()
		for i, sample := range source {
			if m.misses[b] += int(abs(sample - picture[i])); b < 4 {
				m.spread += int(abs(sample - mean))
				m.rest += int(abs(sample - min(max(picture[i]+mean-other, 0), 255)))
			}
		}
	}
}

// block returns the left or right block, row by row.
func (p *pair) block(which int) (b block) {
	for i := range b {
		b[i] = int16(p[i/side][which*side+i%side])
	}
	return b
}

func (b *block) mean() int16 {
	sum := int16(blockSize / 2)
	for _, sample := range b {
		sum += sample
	}
	return sum / blockSize
}
