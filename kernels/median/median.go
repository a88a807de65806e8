// Package median declares the median filter, for windows of any rank.
//
// Every variant compares keys: whole numbers that are in the same order as the
// samples. So floats have one order, NaNs and signed zeros included.
package median

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// The limits of a window: along one axis, and in all.
const (
	maxSide    = 255
	maxSamples = maxSide * maxSide
)

// Task is median.
var Task = &task.Task{
	Name: "median",
	Doc: `Replace each sample with the median of a window around it.

A side of n starts n/2 samples back, rounded down, and of an even number of
samples the greater middle one is taken, as in SciPy's median_filter. Floats
are in the total order of IEEE 754: -0 is below 0, and a NaN lies beyond the
infinity of its sign.`,
	In:  []task.Port{{Name: "in", Doc: "Numbers of any type, over any dimensions."}},
	Out: []task.Port{{Name: "out", Doc: "A stream of the same type."}},
	Params: []task.Param{
		{
			Name: "size", Default: task.Text("3"), OrNumber: true,
			Doc: `The window: one side for x and y, or a side for each axis in NumPy's order, such as "1,3,3". A side is 1 to 255, and a window holds at most 65025 samples.`,
		},
		picture.EdgeParam,
	},
	Bind:      bind,
	Reference: reference,
	Variants:  []task.Variant{openCL, {Name: "sliding", Kind: task.CPU, Prepare: slide}},
	Version:   "1",
}

func bind(c *task.Call) error {
	in := c.In[0]
	sides, err := parseSize(c.Text("size"), len(in.Dims))
	if err != nil {
		return &task.ParamError{Param: c.Task.Params[0], Value: c.Args["size"], Want: err.Error()}
	}
	p := stream.Pointwise(len(in.Dims))
	for d, n := range sides {
		p.Axes[d].Origin, p.Axes[d].Extent = -(n / 2), n
	}
	p.Edge = picture.Edge(c)
	c.Read(p)
	c.Write(in)
	return nil
}

// parseSize returns the first sides of a window, innermost first. Its error
// says what the size must be.
func parseSize(text string, rank int) (sides []int, err error) {
	words := strings.Split(text, ",")
	if len(words) == 1 {
		words = slices.Repeat(words, min(rank, 2))
	} else if len(words) != rank {
		return nil, fmt.Errorf("one number, or %d of them for a stream of %d dimensions", rank, rank)
	}
	samples := 1
	for _, word := range slices.Backward(words) {
		n, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || n < 1 || n > maxSide {
			return nil, fmt.Errorf("from 1 to %d along each axis, in whole numbers", maxSide)
		}
		if samples *= n; samples > maxSamples {
			return nil, fmt.Errorf("a window of at most %d samples", maxSamples)
		}
		sides = append(sides, n)
	}
	return sides, nil
}

// samples returns how many samples a call's window holds.
func samples(c *task.Call) int {
	n := 1
	for _, a := range c.Reads[0].Axes {
		n *= a.Extent
	}
	return n
}

// window fills offsets with the distance in bytes from the first sample of a
// window to each of its samples, innermost dimension fastest.
func window(offsets []int64, c *task.Call, in stream.View) []int64 {
	offsets = append(offsets[:0], 0)
	for d, a := range c.Reads[0].Axes {
		inner := len(offsets)
		for i := range inner * (a.Extent - 1) {
			offsets = append(offsets, offsets[i]+int64(in.Stride[d]))
		}
	}
	return offsets
}

func reference(c *task.Call, t *task.Tile) error {
	switch c.In[0].Elem.Bits {
	case 8:
		sortEach[uint8](c, t)
	case 16:
		sortEach[uint16](c, t)
	case 32:
		sortEach[uint32](c, t)
	default:
		sortEach[uint64](c, t)
	}
	return nil
}

// flips returns the bits that turn a lane into its unsigned key: those to flip
// in every lane, and those to flip as well if its top bit is set.
func flips(e stream.Elem) (always, negative uint64) {
	top := uint64(1) << (e.Bits - 1)
	switch e.Kind {
	case stream.Signed:
		return top, 0
	case stream.Float:
		return top, top - 1
	default:
		return 0, 0
	}
}

// depth returns how many bits of a key can be set.
func depth(e stream.Elem) int {
	if e.Kind == stream.Unsigned {
		return max(e.Depth(), 1)
	}
	return e.Bits
}

func sortEach[T uint8 | uint16 | uint32 | uint64](c *task.Call, t *task.Tile) {
	e := c.In[0].Elem
	always, negative := flips(e)
	flip := func(v T) T { return v ^ v>>(e.Bits-1)*T(negative) }
	offsets := window(nil, c, t.In[0])
	keys := make([]T, len(offsets))
	picture.EachRow(t, nil, func(row, in []byte) {
		out := stream.Lanes[T](row)
		for x := range out {
			for i, offset := range offsets {
				keys[i] = flip(stream.Lanes[T](in[offset:])[x]) ^ T(always)
			}
			slices.Sort(keys)
			out[x] = flip(keys[len(keys)/2] ^ T(always))
		}
	})
}
