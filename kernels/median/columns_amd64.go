package median

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// strip is how many samples of a row are computed from one set of histograms.
const strip = 512

// columns returns the kernel for large windows of bytes. It keeps a histogram
// of each column and moves those down the picture, after Perreault and Hébert,
// so its cost hardly depends on the window's size along x and y.
func columns(c *task.Call) task.Kernel {
	const planes, vector = 17, 32
	axes, n := c.Reads[0].Axes, samples(c)
	across, down, rank := axes[0].Extent, 1, min(len(axes), 2)
	if rank == 2 {
		down = axes[1].Extent
	}
	enter, leave := stairs(1), stairs(-1)
	work := planes * vector * (strip + across + 1)
	return task.Kernel{Scratch: work + 8*n, Run: func(t *task.Tile) error {
		offsets := window(stream.Lanes[int64](t.Scratch[work:][:8*n]), c, t.In[0])
		height, inPitch, outPitch := t.Box[1:rank].Volume(), t.In[0].Stride[rank-1], t.Out[0].Stride[rank-1]
		for sheet := range t.Box[rank:].Volume() {
			in, out := picture.Under(t.In[0], t.Box, rank, sheet), picture.Nth(t.Out[0], rank, sheet)
			for x := 0; x < t.Box[0].Len(); x += strip {
				width := min(strip, t.Box[0].Len()-x)
				pitch := vector * ((width + across) | 1) // an odd pitch spreads the planes over the cache
				count := func(y int, stairs *[16][16]int16) {
					for layer := 0; layer < n; layer += across * down {
						tally(&t.Scratch[0], pitch, &in[int(offsets[layer])+y*inPitch+x], width+across-1, stairs)
					}
				}
				clear(t.Scratch[:planes*pitch])
				for y := 1 - down; y < height; y++ {
					if count(y+down-1, enter); y >= 0 {
						sweep(&out[y*outPitch+x], &t.Scratch[0], pitch, width, across, uint32(n/2)*0x00010001)
						count(y, leave)
					}
				}
			}
		}
		return nil
	}}
}

// stairs returns what each nibble adds to 16 cumulative counts.
func stairs(change int16) *[16][16]int16 {
	var s [16][16]int16
	for nibble := range s {
		for i := nibble; i < len(s); i++ {
			s[nibble][i] = change
		}
	}
	return &s
}
