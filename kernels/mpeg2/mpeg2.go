// Package mpeg2 declares the steps of an encoder of MPEG-2 video (ITU-T H.262):
// progressive 4:2:0 frames, I and P pictures, and a slice for each row of
// macroblocks. Search, Range and Transform form a loop with the decoded frames,
// and Slices turns what they give into bytes. It keeps no state between tiles.
package mpeg2

import (
	"fmt"
	"unsafe"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/picture"
)

const (
	side      = 8 // of a block
	blockSize = side * side
	macro     = 16 // the side of a macroblock, in luma
	blocks    = 6  // in a macroblock: four of luma, then u and v
	// mostCode is the greatest f_code that the Main level allows for vertical motion.
	mostCode = 5
	// mostLevel is the greatest magnitude of a level, and of a coefficient.
	mostLevel = 2047
)

var (
	qscaleParam = task.Param{Name: "qscale", Doc: "Half the step of the quantiser.", Default: task.Int(4), Min: 1, Max: 31}
	gopParam    = task.Param{Name: "gop", Doc: "The frames from one I picture to the next.", Default: task.Int(12), Min: 1, Max: 1 << 20}
	searchParam = task.Param{Name: "search", Doc: "Vectors are shorter than this many pixels along each axis.", Default: task.Int(64), Min: 1, Max: 128}

	vectorElem = stream.I16.WithLanes(2)
	codesElem  = stream.U8.WithLanes(2).WithMax(mostCode)
	modeElem   = stream.I16.WithLanes(4)
	blockElem  = stream.I16.WithLanes(blockSize).WithMax(mostLevel)
)

// A vector is in halves of a pixel.
type vector struct{ x, y int16 }

// whole rounds down to whole pixels.
func (v vector) whole() vector { return vector{v.x &^ 1, v.y &^ 1} }

func (v vector) within(lo, hi vector) vector {
	return vector{min(max(v.x, lo.x), hi.x), min(max(v.y, lo.y), hi.y)}
}

// A mode says how a macroblock is coded.
type mode struct {
	vector
	pattern int16 // a bit for each block that has levels, the first highest
	intra   int16
}

// A block holds coefficients or levels. That of horizontal frequency u and
// vertical frequency v is at 8u + v.
type block [blockSize]int16

// A plane is some memory, an offset in it, and the distance between its rows.
type plane struct {
	data       []byte
	at, stride int
}

func planeAt(v stream.View, x, y, frame int) plane {
	return plane{v.Data, v.Offset(x, y, frame), v.Stride[1]}
}

// from returns the plane from another sample on.
func (p plane) from(x, y int) plane { return plane{p.data, p.at + y*p.stride + x, p.stride} }

// sample returns the prediction of a sample by a vector.
func (p plane) sample(x, y int, v vector) int16 {
	i, right, down := p.from(x+int(v.x>>1), y+int(v.y>>1)).at, int(v.x&1), int(v.y&1)*p.stride
	return (int16(p.data[i]) + int16(p.data[i+right]) + int16(p.data[i+down]) + int16(p.data[i+right+down]) + 2) >> 2
}

// row returns the elements of v from a position to the end of its row.
func row[T any](v stream.View, x, y, t int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&v.Data[v.Offset(x, y, t)])), v.Box[0].Hi-x)
}

// eachRow visits the rows of macroblocks in a tile.
func eachRow(t *task.Tile, visit func(y, frame int)) {
	for frame := t.Box[2].Lo; frame < t.Box[2].Hi; frame++ {
		for y := t.Box[1].Lo; y < t.Box[1].Hi; y++ {
			visit(y, frame)
		}
	}
}

// legal returns the least and greatest part of a vector for macroblock i along
// an axis of some size. What is seen of a macroblock never comes from beyond the
// picture, so the samples that pad a decoder's frames do not matter.
func legal(i, size, search int) (lo, hi int16) {
	return int16(-min(2*macro*i, 2*search-1)), int16(min(2*max(size-macro*(i+1), 0), 2*search-1))
}

// grid returns the type with an element for each macroblock of a luma plane.
func grid(luma stream.Type, e stream.Elem) stream.Type {
	t := luma.WithElem(e)
	for d := range 2 {
		t.Dims[d].Size, t.Dims[d].Scale = stream.CeilDiv(t.Dims[d].Size, macro), t.Dims[d].Scale*macro
	}
	return t
}

// perFrame returns the type with one element for each frame of a stream.
func perFrame(of stream.Type, e stream.Elem) stream.Type {
	return stream.Array(e, 1, 1, of.Outer().Size)
}

// checkInputs refuses inputs that are not of the types that want derives from the
// first. Vectors may have any length.
func checkInputs(c *task.Call, remedy string, want func(first stream.Type) []stream.Type) error {
	first := c.In[0]
	if len(first.Dims) != 3 || max(first.Dims[0].Size, first.Dims[1].Size) == stream.Open {
		return c.Refuse(0, "frames over x, y and t", remedy)
	}
	for i, t := range want(first) {
		got := c.In[i].Elem
		if got.Kind == stream.Signed && t.Elem == vectorElem {
			got.Max = vectorElem.Max
		}
		if got != t.Elem || !t.SameShape(c.In[i]) {
			return c.Refuse(i, fmt.Sprint(t), remedy)
		}
	}
	return picture.CheckLengths(c, remedy)
}

// across returns the pattern in which an application reads the whole width of n
// rows, and margin more above and below. Having no margin along x, most of its
// windows need no copy.
func across(width, n, margin int) stream.Pattern {
	return stream.Pattern{Axes: []stream.Axis{stream.Fixed(stream.Span{Hi: width}), stream.Tiled(1, n, margin), stream.Tiled(2, 1, 0)}}
}

// whole returns the pattern in which an application reads a whole frame of t.
func whole(t stream.Type) stream.Pattern {
	p := stream.All(t)
	p.Axes[2] = stream.Tiled(2, 1, 0)
	return p
}

// abs takes no branch, since signs cannot be predicted.
func abs[T int | int16](n T) T {
	sign := T(int(n) >> 63)
	return n ^ sign - sign
}
