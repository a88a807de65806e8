// Package picture holds the checks and the geometry that tasks on the planes of
// a video share. It keeps no state.
package picture

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// CheckSamples refuses an input whose elements are not picture samples.
func CheckSamples(c *task.Call, input int) error {
	e := c.In[input].Elem
	if e.Depth() < 8 || e.Depth() > 16 || e != stream.Sample(e.Depth()) {
		return c.Refuse(input, "unsigned samples of 8 to 16 bits", "pass a plane of a video")
	}
	return nil
}

// Grey returns the middle of an element's range: 2^(depth−1) if it is unsigned,
// and otherwise 0.
func Grey(e stream.Elem) uint64 {
	if e.Kind != stream.Unsigned || e.Max == 0 {
		return 0
	}
	return 1 << (e.Depth() - 1)
}

// CheckLengths reports whether all inputs agree on their outermost dimension,
// as far as that is known.
func CheckLengths(c *task.Call, remedy string) error {
	known := -1
	for i, in := range c.In {
		switch size := in.Outer().Size; {
		case size == stream.Open:
		case known < 0:
			known = i
		case size != c.In[known].Outer().Size:
			return fmt.Errorf("%q has %d frames, but %q has %d; %s",
				c.Task.Input(known).Name, c.In[known].Outer().Size, c.Task.Input(i).Name, size, remedy)
		}
	}
	return nil
}

// Nth cuts v into pieces that span its first rank dimensions, and returns the
// memory from the start of piece i. With rank 1 the pieces are rows.
func Nth(v stream.View, rank, i int) []byte { return Under(v, v.Box, rank, i) }

// Joined returns how many dimensions of a box lie with no gaps in two views, and
// so make one row, and the samples in that.
func Joined(box stream.Box, a, b stream.View) (rank, samples int) {
	for rank, samples = 1, box[0].Len(); rank < len(box); rank, samples = rank+1, samples*box[rank].Len() {
		if a.Stride[rank] != samples*a.Stride[0] || b.Stride[rank] != samples*b.Stride[0] {
			break
		}
	}
	return rank, samples
}

// Under is like Nth, but counts the pieces of a box of applications that step
// through v one sample at a time, so v may have margins.
func Under(v stream.View, apps stream.Box, rank, i int) []byte {
	offset := 0
	for d := rank; i > 0; d++ {
		n := apps[d].Len()
		offset += i % n * v.Stride[d]
		i /= n
	}
	return v.Data[offset:]
}
