package median

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// columns returns the kernel for large windows of up to 12 bits. It keeps a
// histogram of each column and moves those down the picture, after Perreault and
// Hébert, so its cost hardly depends on the window's size along x and y.
func columns(c *task.Call) task.Kernel {
	// A sample is two digits, each with so many bins. A strip of a row shares its histograms.
	e, bins, strip, tally, sweep := c.In[0].Elem, 16, 512, tally8, sweep8
	switch {
	case depth(e) > 10:
		bins, strip, tally, sweep = 64, 256, tally12, sweep12
	case e.Bits > 8:
		bins, tally, sweep = 32, tally10, sweep10
	}
	planes, column, size := 1+bins, 2*bins, e.Size()
	axes, n := c.Reads[0].Axes, samples(c)
	across, down, rank := axes[0].Extent, 1, min(len(axes), 2)
	if rank == 2 {
		down = axes[1].Extent
	}
	enter, leave := stairs(bins, 1), stairs(bins, -1)
	work := planes * column * (strip + across + 1)
	return task.Kernel{Scratch: work + 8*n, Run: func(t *task.Tile) error {
		offsets := window(stream.Lanes[int64](t.Scratch[work:][:8*n]), c, t.In[0])
		height, inPitch, outPitch := t.Box[1:rank].Volume(), t.In[0].Stride[rank-1], t.Out[0].Stride[rank-1]
		for sheet := range t.Box[rank:].Volume() {
			in, out := picture.Under(t.In[0], t.Box, rank, sheet), picture.Nth(t.Out[0], rank, sheet)
			for x := 0; x < t.Box[0].Len(); x += strip {
				width := min(strip, t.Box[0].Len()-x)
				pitch := column * ((width + across) | 1) // an odd pitch spreads the planes over the cache
				count := func(y int, stairs []int16) {
					for layer := 0; layer < n; layer += across * down {
						tally(&t.Scratch[0], pitch, &in[int(offsets[layer])+y*inPitch+x*size], width+across-1, &stairs[0])
					}
				}
				clear(t.Scratch[:planes*pitch])
				for y := 1 - down; y < height; y++ {
					if count(y+down-1, enter); y >= 0 {
						sweep(&out[y*outPitch+x*size], &t.Scratch[0], pitch, width, across, uint32(n/2)*0x00010001)
						count(y, leave)
					}
				}
			}
		}
		return nil
	}}
}

// stairs returns what each digit adds to the cumulative counts of its bins.
func stairs(bins int, change int16) []int16 {
	s := make([]int16, bins*bins)
	for i := range s {
		if i%bins >= i/bins {
			s[i] = change
		}
	}
	return s
}
