package denoise

import (
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Level is noise_level.
var Level = &task.Task{
	Name: "noise_level",
	Doc: `Estimate the fine and coarse noise of each frame from its roughness.

Each measure is the lower quartile over the frame's blocks, to 1 part in 64,
scaled to the standard deviation of white Gaussian noise. Blocks with no detail
are left out, and if they are over three quarters of all, there is no noise.
Blocks whose noise is clipped at an end of the range count one and a half times.

Detail that the trusted neighbours share is texture. So fine noise is at most the
greatest fine change from one, and about the greatest coarse change over the square
root of 2. Coarse noise is at most the latter, among the neighbours that match: those
whose blocks' sums change by no more than a third of their coarse change. It is at
least the fine noise, and what it has above that counts one and a half times, since
such noise is stronger still at lower frequencies.`,
	In:        []task.Port{trustPort, {Name: "roughness", Doc: "The frame's roughness against each neighbour.", Many: true}},
	Out:       []task.Port{noisePort},
	Params:    []task.Param{depthParam},
	Bind:      bindLevel,
	Reference: func(c *task.Call, t *task.Tile) error { return estimate(c, t, false) },
	Variants:  []task.Variant{levelCL},
	Version:   "1",
}

var depthParam = task.Param{Name: "depth", Doc: "The bits of the video's samples.", Default: task.Int(8), Min: 8, Max: fullDepth}

// What white noise of standard deviation 1 gives: the lower quartile of each
// detail, and the mean of fine detail. Coarse detail holds more of the picture,
// so its figure is raised by a tenth.
const fineQuartile, coarseQuartile, fineMean = 95, 49, 102

// In 256ths: the part of a change that is one frame's noise, and the most fine
// detail that noise can have for its coarse change, with a tenth to spare.
const rootHalf, coarseToFine = 181, 425

// A histogram has a bin for 0, then 64 for each octave: the leading bits of a float32.
type histogram [bins]uint32

const (
	binShift = 17
	firstBin = 127<<6 - 1
	bins     = 25<<6 + 1
)

// binned holds the bin of each measure of a block. Its last lane is 0 if the block has no detail.
type binned [8]uint32

// binBlocks sorts as many blocks as fill out. top is the greatest sum of one.
func binBlocks(out []binned, rough []uint32, top int32) {
	for i := range out {
		b, halves := rough[2*measures*i:][:2*measures], uint32(2)
		if room := min(int(b[blockSum]), int(top)-int(b[blockSum])); room*fineMean < int(b[fineDetail])*roughSide*roughSide {
			halves = 3
		}
		for lane, v := range b {
			out[i][lane] = max(math.Float32bits(float32(v*halves/2))>>binShift, firstBin) - firstBin
		}
		out[i][7] = b[fineDetail] | b[coarseDetail]
	}
}

// quartile returns the least value of the bin that holds the lower quartile of n values.
func (h *histogram) quartile(n uint32) uint64 {
	bin := uint32(0)
	for sum := h[0]; sum < (n+3)/4; sum += h[bin] {
		bin++
	}
	return uint64(math.Float32frombits((bin + firstBin) << binShift))
}

func bindLevel(c *task.Call) error {
	if err := checkTrust(c, 0, len(c.In)-1); err != nil {
		return err
	}
	c.Read(wholeFrames(c.In[0]))
	for i, in := range c.In[1:] {
		const remedy = "pass results of roughness for one plane"
		if len(in.Dims) != 3 {
			return c.Refuse(i+1, "u32x6 over x, y and t", remedy)
		}
		if err := checkFrames(c, i+1, roughElem, c.In[1].Dims[0].Size, c.In[1].Dims[1].Size, remedy); err != nil {
			return err
		}
		c.Read(wholeFrames(in))
	}
	out := stream.Array(stream.U16, 2, 1, 1)
	out.Dims[2] = c.In[0].Outer()
	c.Write(out, 2)
	return nil
}

func estimate(c *task.Call, t *task.Tile, vectorised bool) error {
	depth := c.Int("depth")
	for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
		var trusted bool
		var mostFine, mostCoarse, matched uint64
		for i, trust := range stream.Row[uint8](t.In[0], 0, 0, frame) {
			if trust == 0 {
				continue
			}
			change := quartiles(t.In[1+i], frame, measures, depth, vectorised)
			trusted, mostFine, mostCoarse = true, max(mostFine, change[fineDetail]), max(mostCoarse, change[coarseDetail])
			if 3*change[blockSum] <= change[coarseDetail] {
				matched = max(matched, change[coarseDetail])
			}
		}
		own := quartiles(t.In[1], frame, 0, depth, vectorised)
		fine := own[fineDetail]
		if trusted {
			fine = min(fine, mostFine, mostCoarse*coarseToFine>>8)
		}
		fine = fine << (fullDepth - depth) / fineQuartile
		coarse := min(own[coarseDetail], matched*rootHalf>>8) << (fullDepth - depth) / coarseQuartile
		coarse = fine + (max(coarse, fine)-fine)*3/2
		out := stream.Row[uint16](t.Out[0], 0, 0, frame)
		out[0], out[1] = uint16(min(fine, math.MaxUint16)), uint16(min(coarse, math.MaxUint16))
	}
	return nil
}

// quartiles returns those of the measures that start at a lane, over a frame.
func quartiles(rough stream.View, frame, lane, depth int, vectorised bool) (q [measures]uint64) {
	var counts [measures]histogram
	var counted uint32
	var room [64]binned
	top := int32(roughSide * roughSide * (1<<depth - 1))
	for y := range rough.Box[1].Hi {
		for row := range slices.Chunk(stream.Row[uint32](rough, 0, y, frame), 2*measures*len(room)) {
			blocks := room[:len(row)/(2*measures)]
			if vectorised {
				binVectors(blocks, row, top)
			} else {
				binBlocks(blocks, row, top)
			}
			for i := range blocks {
				if b := &blocks[i]; b[7] != 0 {
					counts[fineDetail][b[lane+fineDetail]]++
					counts[coarseDetail][b[lane+coarseDetail]]++
					counts[blockSum][b[lane+blockSum]]++
					counted++
				}
			}
		}
	}
	if 4*int(counted) >= rough.Box[:2].Volume() {
		for i := range counts {
			q[i] = counts[i].quartile(counted)
		}
	}
	return q
}
