package denoise

import (
	"math"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Merge is merge_frames.
var Merge = &task.Task{
	Name: "merge_frames",
	Doc: `Average each frame with its warped neighbours, where they match it.

Let D be the mean squared difference from a neighbour over the 5x5 samples around
one, as a multiple of what noise alone gives: the sum of the two variances. The
frame has weight 1. The neighbour has weight clamp((2.5 - D) / 2, 0, 1) squared,
or 0 if D is under 1/32, since a copy of the frame brings the same noise.

The mean is on the scale of 16 bits. The share is the part of the noise's variance
that is left, out of 255: the sum of the squared weights over their squared sum.`,
	In: []task.Port{
		{Name: "frame", Doc: "A plane of 8 to 16 bits over x, y, t."},
		noisePort, trustPort,
		{Name: "neighbours", Doc: "Up to 16 other frames, warped onto it.", Many: true},
	},
	Out:       []task.Port{{Name: "merged", Doc: "u16x2 for each sample: its mean and its share."}},
	Bind:      bindMerge,
	Reference: referenceMerge,
	Variants:  []task.Variant{mergeCL},
	Version:   "1",
}

const (
	firstNeighbour = 3 // among the inputs
	mergeMargin    = 2
	window         = 2*mergeMargin + 1
	fullShare      = 255

	// A tile is merged in patches of at most this size.
	patchWidth, patchHeight = 120, 20
)

var mergedElem = stream.U16.WithLanes(2)

func bindMerge(c *task.Call) error {
	var neighbours []int
	for i := firstNeighbour; i < len(c.In); i++ {
		neighbours = append(neighbours, i)
	}
	for _, err := range []error{checkPlanes(c, 0, neighbours...), checkNoise(c, 1), checkTrust(c, 2, len(neighbours))} {
		if err != nil {
			return err
		}
	}
	c.Read(blocks(1, mergeMargin))
	c.Read(wholeFrames(c.In[1]))
	c.Read(wholeFrames(c.In[2]))
	for range neighbours {
		c.Read(blocks(1, mergeMargin))
	}
	c.Write(c.In[0].WithElem(mergedElem))
	return nil
}

// A ramp turns a window's sum of squared differences into a weight.
type ramp struct {
	least, most float32 // the sums that have a weight
	slope       float32
}

func (r ramp) weight(sum float32) float32 {
	if sum < r.least {
		return 0
	}
	w := min(max((r.most-sum)*r.slope, 0), 1)
	return float32(w * w)
}

// A patch is a rectangle of one frame.
type patch struct {
	x, y, frame   int
	width, height int
	ramp          ramp
	scale         float32 // from the frame's samples to 16 bits
	trust         []uint8
}

func eachPatch(c *task.Call, t *task.Tile, visit func(p patch)) {
	p := patch{scale: float32(int(1) << (fullDepth - c.In[0].Elem.Depth()))}
	for p.frame = t.Box[2].Lo; p.frame < t.Box[2].Hi; p.frame++ {
		fine, coarse := variances(t.In[1], p.frame)
		usual := float32((fine + coarse) * (window * window / (p.scale * p.scale)))
		p.ramp, p.trust = ramp{usual / 32, float32(usual * 2.5), 0.5 / usual}, stream.Row[uint8](t.In[2], 0, 0, p.frame)
		for p.y = t.Box[1].Lo; p.y < t.Box[1].Hi; p.y += patchHeight {
			for p.x = t.Box[0].Lo; p.x < t.Box[0].Hi; p.x += patchWidth {
				p.width, p.height = min(t.Box[0].Hi-p.x, patchWidth), min(t.Box[1].Hi-p.y, patchHeight)
				visit(p)
			}
		}
	}
}

func referenceMerge(c *task.Call, t *task.Tile) error {
	eachPatch(c, t, func(p patch) {
		if c.In[0].Elem.Bits == 8 {
			mergePatch[uint8](t, p)
		} else {
			mergePatch[uint16](t, p)
		}
	})
	return nil
}

func mergePatch[T uint8 | uint16](t *task.Tile, p patch) {
	var weights, squares, pulls [patchHeight][patchWidth]float32
	var differences [patchHeight + window - 1][patchWidth + window - 1]float32
	var columns [patchWidth + window - 1]float32
	for i, trust := range p.trust {
		if trust == 0 {
			continue
		}
		for y := range p.height + window - 1 {
			own := stream.Row[T](t.In[0], p.x-mergeMargin, p.y-mergeMargin+y, p.frame)
			other := stream.Row[T](t.In[firstNeighbour+i], p.x-mergeMargin, p.y-mergeMargin+y, p.frame)
			for x := range p.width + window - 1 {
				differences[y][x] = float32(other[x]) - float32(own[x])
			}
		}
		for y := range p.height {
			clear(columns[:])
			for k := range window {
				for x, d := range differences[y+k][:p.width+window-1] {
					columns[x] += float32(d * d)
				}
			}
			for x := range p.width {
				w := p.ramp.weight(columns[x] + columns[x+1] + columns[x+2] + columns[x+3] + columns[x+4])
				weights[y][x] += w
				squares[y][x] += float32(w * w)
				pulls[y][x] += float32(w * differences[y+mergeMargin][x+mergeMargin])
			}
		}
	}
	for y := range p.height {
		out := stream.Row[uint16](t.Out[0], p.x, p.y+y, p.frame)
		for x, own := range stream.Row[T](t.In[0], p.x, p.y+y, p.frame)[:p.width] {
			part := 1 / (weights[y][x] + 1)
			out[2*x] = round((float32(pulls[y][x]*part)+float32(own))*p.scale, math.MaxUint16)
			out[2*x+1] = round((squares[y][x]+1)*part*part*fullShare, fullShare)
		}
	}
}

// round returns the nearest whole number from 0 to limit, with halves to even.
func round(v, limit float32) uint16 {
	return uint16(math.RoundToEven(float64(min(max(v, 0), limit))))
}
