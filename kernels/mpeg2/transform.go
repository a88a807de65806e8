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
		transformTile(c, t, strip.code)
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

// A strip is the part of a row of macroblocks that lies in a tile.
type strip struct {
	source, old, out [3]plane
	// modes start with the vector of each macroblock, or as intra where there is no choice.
	modes  []mode
	levels []block
	*quantisers
}

func transformTile(c *task.Call, t *task.Tile, code func(strip)) {
	size, first, search, gop := c.In[0].Dims, t.Box[0].Lo, c.Int("search"), c.Int("gop")
	q, _ := c.Derived.(*quantisers)
	eachRow(t, func(y, frame int) {
		s := strip{modes: row[mode](t.Out[3], first, y, frame), levels: row[block](t.Out[4], first*blocks, y, frame), quantisers: q}
		for i, n := range [...]int{macro, side, side} {
			s.source[i], s.old[i], s.out[i] = planeAt(t.In[i], first*n, y*n, frame), planeAt(t.In[3+i], first*n, y*n, frame), planeAt(t.Out[i], first*n, y*n, frame)
		}
		codes, age := row[[2]uint8](t.In[7], 0, 0, frame)[0], frame%gop
		most := vector{reach(codes[0]), reach(codes[1])}
		top, bottom := legal(y, size[1].Size, search)
		for i, v := range row[vector](t.In[6], first, y, frame) {
			if age == 0 || gop > refreshEvery && (age+first+i+y)%refreshEvery == 0 {
				s.modes[i] = mode{intra: 1}
				continue
			}
			left, right := legal(first+i, size[0].Size, search)
			s.modes[i] = mode{vector: vector{min(max(v.x, left, -most.x), right, most.x-1), min(max(v.y, top, -most.y), bottom, most.y-1)}}
		}
		code(s)
	})
}

// blockOf returns the plane from block b of the ith macroblock on.
func blockOf(planes *[3]plane, i, b int) plane {
	if b < 4 {
		return planes[0].from(i*macro+b%2*side, b/2*side)
	}
	return planes[b-3].from(i*side, 0)
}

// fetch returns the blocks, row by row, to which a vector leads from the ith macroblock.
func fetch(planes *[3]plane, i int, v vector) (m [blocks]block) {
	for b := range m {
		if b == 4 {
			v = vector{v.x / 2, v.y / 2}
		}
		from := blockOf(planes, i, b)
		for j := range m[b] {
			m[b][j] = from.sample(j%side, j/side, v)
		}
	}
	return m
}

func (s strip) code() {
	for i := range s.modes {
		m, q := &s.modes[i], &s.inter
		source, picture := fetch(&s.source, i, vector{}), fetch(&s.old, i, m.vector)
		misses, spread, burden := measure(&source, &picture)
		if m.intra != 0 || spread+intraPrice*s.qscale < burden {
			*m, q, picture = mode{intra: 1}, &s.intra, [blocks]block{}
		}
		for b := range blocks {
			levels := &s.levels[i*blocks+b]
			if m.pattern <<= 1; max(misses[b], misses[b^1]) >= int(q.quiet) && q.code(levels, source[b], &picture[b]) {
				m.pattern++
			} else {
				*levels = block{}
			}
			to := blockOf(&s.out, i, b)
			for j, sample := range picture[b] {
				to.data[to.from(j%side, j/side).at] = byte(sample)
			}
		}
	}
}

// measure returns each block's sum of absolute differences from its prediction, how far the
// luma lies from the means of its blocks, and what the prediction leaves to code, to compare
// with that. A change of brightness takes few levels, so it counts for little.
func measure(source, picture *[blocks]block) (misses [blocks]int, spread, burden int) {
	for b := range blocks {
		mean, other := source[b].mean(), picture[b].mean()
		for i, sample := range source[b] {
			miss := int(abs(sample - picture[b][i]))
			if misses[b] += miss; b < 4 {
				spread += int(abs(sample - mean))
				burden += 4*miss + 15*int(abs(sample-min(max(picture[b][i]+mean-other, 0), 255)))
			}
		}
	}
	return misses, spread, burden / 16
}

func (b *block) mean() int16 {
	sum := int16(blockSize / 2)
	for _, sample := range b {
		sum += sample
	}
	return sum / blockSize
}
