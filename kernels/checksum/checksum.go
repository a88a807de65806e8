// Package checksum declares the task that hashes each frame of a video.
// Residual files store its values, so its definition never changes.
package checksum

import (
	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

// Task is checksum.
var Task = &task.Task{
	Name: "checksum",
	Doc: `Hash each frame of one or more planes.

The sum of a frame is the 64-bit XXH3, with seed 0 and the default secret, of
its samples: plane after plane in the order given, each from the top row down
and from left to right, with no padding. A sample wider than a byte is
little-endian. For all the planes of a video, those are the bytes that follow
the FRAME line in a Y4M file.`,
	In:        []task.Port{{Name: "planes", Doc: "Streams that share their outermost dimension.", Many: true}},
	Out:       []task.Port{{Name: "sum", Doc: "A u64 for each frame."}},
	Bind:      bind,
	Reference: reference,
	Version:   "1",
}

func bind(c *task.Call) error {
	for i, in := range c.In {
		var p stream.Pattern
		for _, d := range in.Dims[:len(in.Dims)-1] {
			if d.Size == stream.Open {
				return c.Refuse(i, "frames of a known size", "give the input as a file")
			}
			p.Axes = append(p.Axes, stream.Fixed(stream.Span{Hi: d.Size}))
		}
		p.Axes = append(p.Axes, stream.Tiled(0, 1, 0))
		c.Read(p)
	}
	c.Write(stream.Type{Elem: stream.U64, Dims: []stream.Dim{c.In[0].Outer()}})
	return picture.CheckLengths(c, "pass the planes of one video")
}

func reference(_ *task.Call, t *task.Tile) error {
	var h xxh3.Hasher
	sums := stream.Row[uint64](t.Out[0], t.Box[0].Lo)
	for frame := range sums {
		h.Reset()
		for _, plane := range t.In {
			hashFrame(&h, plane, frame)
		}
		sums[frame] = h.Sum64()
	}
	return nil
}

// hashFrame writes the longest runs that have no gaps, since the hasher copies
// both ends of each.
func hashFrame(h *xxh3.Hasher, v stream.View, frame int) {
	rank, outer, run := 0, len(v.Box)-1, v.Stride[0]
	for ; rank < outer && v.Stride[rank] == run; rank++ {
		run *= v.Box[rank].Len()
	}
	runs := v.Box[rank:outer].Volume()
	for i := range runs {
		_, _ = h.Write(picture.Nth(v, rank, frame*runs+i)[:run]) // it never fails
	}
}
