// Package denoise declares the tasks that measure noise and remove it: roughness
// and noise_level measure, merge_frames averages along time, and shrink filters
// each frame by itself. It keeps no state.
//
// Between the tasks, samples and noise are on the scale of 16 bits, whatever the
// video's depth. Where they compute in float32, the order of operations is part
// of the definition, and only exact products are ever fused with a sum.
package denoise

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

const (
	fullDepth     = 16
	maxNeighbours = 16
)

// The ports that have a few numbers for each frame.
var (
	noisePort = task.Port{Name: "noise", Doc: "The standard deviations of fine and of coarse noise, on the scale of 16 bits: u16[x=2 y=1 t]."}
	trustPort = task.Port{Name: "trust", Doc: "A byte along x for each neighbour, with y=1: 0 in the frames where it is to be left out."}
)

// checkPlanes checks that the given inputs are planes of one type.
func checkPlanes(c *task.Call, first int, others ...int) error {
	plane := c.In[first]
	if picture.CheckSamples(c, first) != nil || len(plane.Dims) != 3 {
		return c.Refuse(first, "unsigned samples of 8 to 16 bits over x, y and t", "pass a plane of a video")
	}
	for _, i := range others {
		if err := checkFrames(c, i, plane.Elem, plane.Dims[0].Size, plane.Dims[1].Size, "pass planes of the same size and depth"); err != nil {
			return err
		}
	}
	return nil
}

// checkFrames checks the element of an input, and the size of its frames.
func checkFrames(c *task.Call, input int, e stream.Elem, width, height int, remedy string) error {
	in := c.In[input]
	if len(in.Dims) != 3 || in.Elem.WithMax(e.Max) != e || in.Elem.Max > e.Max || in.Dims[0].Size != width || in.Dims[1].Size != height {
		return c.Refuse(input, fmt.Sprintf("%v[x=%d y=%d t]", e, width, height), remedy)
	}
	return picture.CheckLengths(c, "pass streams of the same video")
}

func checkNoise(c *task.Call, input int) error {
	return checkFrames(c, input, stream.U16, 2, 1, "pass the result of noise_level")
}

func checkTrust(c *task.Call, input, neighbours int) error {
	if neighbours > maxNeighbours {
		return fmt.Errorf("it takes at most %d neighbours, not %d", maxNeighbours, neighbours)
	}
	return checkFrames(c, input, stream.U8, neighbours, 1, "concatenate a flag for each neighbour along x")
}

// wholeFrames returns the pattern in which each application reads all of its frame.
func wholeFrames(t stream.Type) stream.Pattern {
	box := t.Box()
	return stream.Pattern{Axes: []stream.Axis{stream.Fixed(box[0]), stream.Fixed(box[1]), stream.Tiled(2, 1, 0)}}
}

// blocks returns the pattern of square blocks with a margin. Its edge mirrors,
// since a repeated sample would hide its noise.
func blocks(side, margin int) stream.Pattern {
	return stream.Pattern{
		Axes: []stream.Axis{stream.Tiled(0, side, margin), stream.Tiled(1, side, margin), stream.Tiled(2, 1, 0)},
		Edge: stream.Edge{Rule: stream.Mirror},
	}
}

// from returns the memory of a view from a position on.
func from(v stream.View, x, y, frame int) []byte { return v.Data[v.Offset(x, y, frame):] }

// variances returns those of the fine and the coarse noise of a frame. They are never 0.
func variances(noise stream.View, frame int) (fine, coarse float32) {
	const least = 1.0 / 1024
	level := stream.Row[uint16](noise, 0, 0, frame)
	f, c := float32(level[0]), float32(level[1])
	return float32(f*f) + least, float32(c*c) + least
}
