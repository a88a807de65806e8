package track

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// The inputs of Between after its two pictures.
const (
	forward = 2 + iota
	backward
	forwardCost
	backwardCost
	cuts
)

// costFloor is the cost below which a block is not taken to be hidden in the other frame.
const costFloor = 256

// Between is motion_between.
var Between = &task.Task{
	Name: "motion_between",
	Doc: `Find the motion through each block of the frames at a new rate.

New frame n lies at the old time n × take / give, between now and next. Each of
its blocks tries the forward and backward vectors that pass near it, and zero,
by matching the two ends of each. It scores and steps as refine_motion does.

The share of next grows with the time. It grows too where the block's end in
next has no match in now, being uncovered, and shrinks where its end in now is
about to be covered. An end outside the picture has no share. At an old frame's
own time, and across a cut, vectors and shares are 0.`,
	In: []task.Port{
		{Name: "now", Doc: "Each old frame: u8 over x, y, t."},
		{Name: "next", Doc: "The frame after each."},
		{Name: "forward", Doc: "Quarter-pixel vectors from the blocks of now to next."},
		{Name: "backward", Doc: "Those from the blocks of next to now."},
		{Name: "forward_cost", Doc: "The cost of each forward vector."},
		{Name: "backward_cost", Doc: "The cost of each backward vector."},
		{Name: "cut", Doc: "One byte for each frame, over x, y, t: not 0 if next is another scene."},
	},
	Out: []task.Port{
		{Name: "vectors", Doc: "The motion from now to next for each block of each new frame, in quarters of a pixel."},
		{Name: "share", Doc: "How much of each block comes from next, from 0 to 256."},
	},
	Params: append([]task.Param{
		blockParam, smoothness,
		{Name: "gain", Doc: "2 if the vectors were found in pictures of half the size.", Default: task.Int(1), Min: 1, Max: 2},
	}, picture.TimingParams...),
	Bind:      bindBetween,
	Reference: searcher(between).reference,
	Variants:  []task.Variant{openCL("between.cl", betweenSource, "motion_between")},
	Version:   "1",
}

func checkBetween(c *task.Call) error {
	if err := checkPictures(c); err != nil {
		return err
	}
	field, gain, searched := c.In[forward], c.Int("gain"), c.In[0].WithElem(stream.U8)
	for d := range 2 {
		searched.Dims[d].Size = stream.CeilDiv(searched.Dims[d].Size, gain)
	}
	if err := picture.CheckField(c, forward, searched); err != nil {
		return err
	}
	if gain*picture.Travel(field) > picture.MaxTravel {
		return c.Refuse(forward, fmt.Sprintf("vectors of at most %d pixels", picture.MaxTravel/gain), "track with a smaller search")
	}
	if field.Dims[0].Scale*gain < c.Int("block") {
		return &task.ParamError{Param: blockParam, Value: c.Args["block"], Want: "no larger than the blocks of the vectors"}
	}
	for i, e := range []stream.Elem{field.Elem, Cost, Cost} {
		if in, want := c.In[backward+i], field.WithElem(e); in.Elem != e || !in.SameShape(want) {
			return c.Refuse(backward+i, want.String(), "track both ways with the same settings")
		}
	}
	if cut := c.In[cuts]; cut.Elem.Size() != 1 || len(cut.Dims) != 3 || !slices.Equal(cut.Sizes()[:2], []int{1, 1}) {
		return c.Refuse(cuts, "one byte for each frame, over x, y and t", "pass the cut of track")
	}
	return picture.CheckLengths(c, "pass the results of one video")
}

func bindBetween(c *task.Call) error {
	if err := checkBetween(c); err != nil {
		return err
	}
	field, block, timing := c.In[forward], c.Int("block"), picture.TimingOf(c)
	field.Elem.Max *= uint64(c.Int("gain"))
	side, travel, time := 1<<fieldShift(c), timing.Reach(picture.Travel(field)), timing.Axis(0)
	c.Read(windows(block, travel+2, time))
	c.Read(windows(block, travel+2, time))
	for range 4 {
		c.Read(around(bits.Len(uint(side/block))-1, stream.CeilDiv(travel+1, side)+1, time))
	}
	one := stream.Fixed(stream.Span{Hi: 1})
	c.Read(stream.Pattern{Axes: []stream.Axis{one, one, time}})
	out := timing.Retimed(picture.Field(c.In[0], field.Elem, block))
	c.Write(out)
	c.Write(out.WithElem(stream.U16.WithMax(picture.Whole)))
	return nil
}

// fieldShift returns log2 of the side of the blocks of input 2.
func fieldShift(c *task.Call) int {
	return bits.Len(uint(c.In[forward].Dims[0].Scale*max(c.Int("gain"), 1))) - 1
}

// A moment is one new frame of a tile.
type moment struct {
	in                   []stream.View
	origins              [cuts]int // the offset of position (0, 0) of the old frame, in each input
	phase                int
	shift                int // from pixels to blocks of the fields
	width, height, block int
	gain                 int16
}

// under returns the offset in a field of the block under a pixel.
func (m *moment) under(input, x, y int) int {
	v := &m.in[input]
	return m.origins[input] + x>>m.shift*v.Stride[0] + y>>m.shift*v.Stride[1]
}

// end returns where the motion v through a pixel lies in now, or with a phase
// less a whole frame, in next.
func end(x, y int, v vector, phase int) (int, int) {
	return x + back(int(v.x), phase), y + back(int(v.y), phase)
}

// gather gives block i of a batch the vectors that pass near a pixel, as motion from now to next.
func (m *moment) gather(p *probe, i, x, y int) {
	for side, gain := range [...]int16{m.gain, -m.gain} {
		input := forward + side
		field, stride := m.in[input].Data, m.in[input].Stride[1]
		motion := func(at int) vector { return vectorsIn(field[at : at+4])[0].times(gain) }
		ex, ey := end(x, y, motion(m.under(input, x, y)), m.phase-side*picture.Whole)
		at := m.under(input, ex, ey)
		p.centres[side][i] = motion(at)
		for j, d := range [...]int{-4, 4, -stride, stride} {
			p.near[4*side+j][i] = motion(at + d)
		}
	}
}

// share weighs the two ends of the motion v through a pixel.
func (m *moment) share(x, y int, v vector) uint16 {
	var weights [2]int
	for side, input := range [...]int{forwardCost, backwardCost} {
		phase := m.phase - side*picture.Whole
		ex, ey := end(x, y, v, phase)
		cost := stream.Lanes[uint16](m.in[input].Data[m.under(input, ex, ey):])[0]
		weights[side] = (picture.Whole - abs(phase)) * (int(cost) + costFloor) * m.seen(x, ex, m.width) * m.seen(y, ey, m.height)
	}
	if weights[0]+weights[1] == 0 {
		return uint16(m.phase)
	}
	return uint16((2*picture.Whole*weights[1]/(weights[0]+weights[1]) + 1) / 2)
}

// seen returns how many pixels of a block's side stay within the picture when its
// centre moves from at to end. Those that were outside do not count as lost.
func (m *moment) seen(at, end, size int) int {
	lo, hi := max(at-m.block/2, 0)+end-at, min(at+m.block/2, size)+end-at
	return max(min(hi, size)-max(lo, 0), 0)
}

func between(c *task.Call, t *task.Tile, vectorised bool) {
	vectors, shares := t.Out[0], t.Out[1]
	block, timing, left := c.Int("block"), picture.TimingOf(c), t.Box[0].Lo
	m := moment{in: t.In, shift: fieldShift(c), width: c.In[0].Dims[0].Size, height: c.In[0].Dims[1].Size, block: block, gain: int16(c.Int("gain"))}
	var p probe
	var centres [batchSize]struct{ x, y int }
	p.open(c, t, vectorised)
	finish := func() {
		n := &p.near
		p.search([]*column{&p.centres[0], &n[0], &n[1], &n[2], &n[3], &p.centres[1], &n[4], &n[5], &n[6], &n[7]}, 1, 1)
		for i, at := range centres[:p.blocks] {
			*p.vectors[i], *p.others[i] = p.best[i], m.share(at.x, at.y, p.best[i])
		}
		p.blocks = 0
	}
	for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
		old, phase := timing.At(frame)
		for i := range m.origins {
			m.origins[i] = t.In[i].Offset(0, 0, old)
		}
		m.phase, p.phase = phase, phase
		still := phase == 0 || stream.Row[uint8](t.In[cuts], 0, 0, old)[0] != 0
		for row := t.Box[1].Lo; row < t.Box[1].Hi; row++ {
			out, share := vectorsOf(vectors, left, row, frame), stream.Row[uint16](shares, left, row, frame)
			if still {
				clear(out)
				clear(share)
				continue
			}
			for col := range share {
				i, x, y := p.blocks, (left+col)*block+block/2, row*block+block/2
				p.newAt[i] = m.origins[0] + (y-window/2)*p.newStride + x - window/2
				p.oldAt[i] = m.origins[1] + (y-window/2)*p.oldStride + x - window/2
				centres[i].x, centres[i].y, p.vectors[i], p.others[i] = x, y, &out[col], &share[col]
				m.gather(&p, i, x, y)
				if p.blocks++; p.blocks == batchSize {
					finish()
				}
			}
		}
		finish()
	}
}
