package denoise

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Shrink is shrink.
var Shrink = &task.Task{
	Name: "shrink",
	Doc: `Remove noise from each frame by shrinking its local spectra.

Every 8x8 block at even coordinates goes through the transform of H.264. Let P be
the power of a coefficient plus those of the four beside it, where the block's mean
counts as 0 and the spectrum's edge repeats. Each coefficient but the mean is
multiplied by max(1 - 8 V / P, 0). V is the variance of the noise, times the share
at the block's middle over 255. It is that of coarse noise where the two frequencies
add up to 4 or less, of fine noise from 10, and linear between. Each sample is the
mean of what its 16 blocks give, so there are no seams.`,
	In:        []task.Port{{Name: "merged", Doc: "The means and shares of merge_frames: u16x2 over x, y, t."}, noisePort},
	Out:       []task.Port{{Name: "out", Doc: "A plane of the given depth."}},
	Params:    []task.Param{depthParam},
	Bind:      bindShrink,
	Reference: referenceShrink,
	Variants:  []task.Variant{shrinkCL},
	Version:   "1",
}

const (
	hop          = 2 // between blocks
	shrinkMargin = side - hop
	overlaps     = side / hop // blocks on a sample, along each dimension

	// A tile is shrunk in strips of at most this width.
	stripWidth = 120
)

func bindShrink(c *task.Call) error {
	if c.In[0].Elem != mergedElem || len(c.In[0].Dims) != 3 {
		return c.Refuse(0, "u16x2 over x, y and t", "pass the result of merge_frames")
	}
	if err := checkNoise(c, 1); err != nil {
		return err
	}
	c.Read(blocks(side, shrinkMargin))
	c.Read(wholeFrames(c.In[1]))
	c.Write(c.In[0].WithElem(stream.Sample(c.Int("depth"))), side, side)
	return nil
}

// A tuning is the constants of one frame's shrinking.
type tuning struct {
	thresholds [2 * side]float32 // for a share of 1, by the sum of the frequencies
	scale      float32           // from the sum of a sample's blocks to the output
	limit      float32
}

// A band is a row of blocks. It completes the first hop of its rows, from column
// x on. Its blocks start shrinkMargin before that column.
type band struct {
	x, y, frame int
	width       int
	kept        bool // whether those rows are in the tile
}

// eachBand sets k for each frame, and visits the bands of each strip from the top.
func eachBand(c *task.Call, t *task.Tile, k *tuning, visit func(b band)) {
	e, xs, ys := c.Out[0].Elem, t.Out[0].Box[0], t.Out[0].Box[1]
	k.scale, k.limit = 1/float32(int(overlaps*overlaps)<<(fullDepth-e.Depth())), float32(e.Max)
	for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
		fine, coarse := variances(t.In[1], frame)
		for sum := range k.thresholds {
			sixths := float32(min(max(10-sum, 0), 6))
			k.thresholds[sum] = (float32(coarse*sixths) + float32(fine*(6-sixths))) * thresholdUnit
		}
		for x := xs.Lo; x < xs.Hi; x += stripWidth {
			for y := ys.Lo - shrinkMargin; y < ys.Hi; y += hop {
				visit(band{x, y, frame, min(xs.Hi-x, stripWidth), y >= ys.Lo})
			}
		}
	}
}

const thresholdUnit float32 = 8.0 / 6 / fullShare

// gains divide the coefficients by the norms of both directions.
var gains = func() (g [side]line) {
	for v := range side {
		for u := range side {
			g[v][u] = 1 / (norms[v] * norms[u])
		}
	}
	return g
}()

// referenceShrink does the vertical transforms once for each column of a band,
// since all the blocks on that column share them.
func referenceShrink(c *task.Call, t *task.Tile) error {
	var k tuning
	var pending [stripWidth]line // each column's sums so far, from the band's top
	eachBand(c, t, &k, func(b band) {
		var columns, sums [stripWidth + 2*shrinkMargin]line
		left, width := b.x-shrinkMargin, b.width+2*shrinkMargin
		for y := range side {
			row := stream.Row[uint16](t.In[0], left, b.y+y, b.frame)
			for x := range width {
				columns[x][y] = float32(row[2*x])
			}
		}
		for x := range width {
			columns[x] = forward(columns[x])
		}
		shares := stream.Row[uint16](t.In[0], left+side/2, b.y+side/2, b.frame)[1:]
		for x := 0; x+side <= width; x += hop {
			k.addBlock((*[side]line)(sums[x:]), (*[side]line)(columns[x:]), float32(max(shares[2*x], 1)))
		}
		for x := range b.width {
			column := backward(sums[shrinkMargin+x])
			for y := range shrinkMargin {
				column[y] += pending[x][y]
			}
			copy(pending[x][:], column[hop:])
			for y := 0; y < hop && b.kept; y++ {
				to, v := from(t.Out[0], b.x+x, b.y+y, b.frame), round(column[y]*k.scale, k.limit)
				if to[0] = byte(v); t.Out[0].Stride[0] == 2 {
					to[1] = byte(v >> 8)
				}
			}
		}
	})
	return nil
}

// addBlock shrinks a block whose columns are transformed, and adds it to sums in that form.
func (k *tuning) addBlock(sums, columns *[side]line, share float32) {
	var spectrum, power [side]line
	for v := range side {
		var row line
		for x := range row {
			row[x] = columns[x][v]
		}
		for u, c := range forward(row) {
			spectrum[v][u] = float32(c * gains[v][u])
			power[v][u] = float32(spectrum[v][u] * c)
		}
	}
	power[0][0] = 0
	for v, row := range spectrum {
		for u := range row {
			if u+v > 0 {
				threshold := float32(k.thresholds[u+v] * share)
				p := power[v][u] + power[v][max(u-1, 0)] + power[v][min(u+1, side-1)] + power[max(v-1, 0)][u] + power[min(v+1, side-1)][u]
				row[u] = float32(row[u] * (1 - threshold/max(p, threshold)))
			}
		}
		for x, sample := range backward(row) {
			sums[x][v] += sample
		}
	}
}
