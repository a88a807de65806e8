package median

import (
	"errors"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// group is how many neighbouring keys share a count of their own, so that the
// median crosses empty stretches quickly.
const group = 64

// slide returns the kernel that moves a histogram along each row. Its cost for
// a sample follows the face of the window, not its volume.
func slide(c *task.Call) (task.Kernel, error) {
	switch e := c.In[0].Elem; {
	case e.Bits > 16 || e.Lanes > 1:
		return task.Kernel{}, errors.New("it takes one lane of 8 or 16 bits")
	case e.Bits == 8:
		return slider[uint8](c), nil
	default:
		return slider[uint16](c), nil
	}
}

func slider[T uint8 | uint16](c *task.Call) task.Kernel {
	e, n, side := c.In[0].Elem, samples(c), c.Reads[0].Axes[0].Extent
	always, _ := flips(e)
	keys := 1 << e.Bits
	return task.Kernel{Scratch: 8*n + 2*(keys+keys/group), Run: func(t *task.Tile) error {
		face := window(stream.Lanes[int64](t.Scratch[:8*n]), c, t.In[0])
		for i := range n / side {
			face[i] = face[i*side] / int64(e.Size())
		}
		counts := stream.Lanes[uint16](t.Scratch[8*n:])[:keys+keys/group]
		clear(counts)
		h := histogram[T]{face: face[:n/side], flip: T(always), keys: counts[:keys], groups: counts[keys:]}
		picture.EachRow(t, nil, func(out, in []byte) { h.row(stream.Lanes[T](out), stream.Lanes[T](in), side) })
		return nil
	}}
}

// A histogram counts the keys in a window, and how many lie below a guess at
// their median.
type histogram[T uint8 | uint16] struct {
	face         []int64 // the offsets of the samples that share an x
	flip         T
	keys, groups []uint16
	guess, below int
}

// row leaves the histogram empty, as it found it.
func (h *histogram[T]) row(out, in []T, side int) {
	for x := range len(out) + side - 1 {
		if h.count(in[x:], 1); x >= side-1 {
			out[x-side+1] = h.find(len(h.face) * side / 2)
			h.count(in[x-side+1:], -1)
		}
	}
	for x := range side - 1 {
		h.count(in[len(out)+x:], -1)
	}
}

func (h *histogram[T]) count(in []T, change int) {
	keys, groups, flip, guess, below := h.keys, h.groups, h.flip, h.guess, 0
	for _, offset := range h.face {
		key := int(in[offset] ^ flip)
		keys[key] += uint16(change)
		groups[key/group] += uint16(change)
		below -= (key - guess) >> 63
	}
	h.below += below * change
}

// find returns the sample that has rank others before it.
func (h *histogram[T]) find(rank int) T {
	for h.below > rank {
		if h.guess%group == 0 && h.below-int(h.groups[h.guess/group-1]) > rank {
			h.guess -= group
			h.below -= int(h.groups[h.guess/group])
		} else {
			h.guess--
			h.below -= int(h.keys[h.guess])
		}
	}
	for h.below+int(h.keys[h.guess]) <= rank {
		if all := int(h.groups[h.guess/group]); h.guess%group == 0 && h.below+all <= rank {
			h.guess, h.below = h.guess+group, h.below+all
		} else {
			h.guess, h.below = h.guess+1, h.below+int(h.keys[h.guess])
		}
	}
	return T(h.guess) ^ h.flip
}
