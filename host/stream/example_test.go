package stream_test

import (
	"fmt"

	"github.com/accelnode/accelnode/host/stream"
)

// A search reads blocks of 16×16 with 4 more samples on each side. The pattern gives
// what two blocks of the top row need, and the edge rule where that lies in the picture.
func ExamplePattern_Map() {
	picture := stream.Array(stream.U8, 640, 360)
	search := stream.Pattern{Axes: []stream.Axis{stream.Tiled(0, 16, 4), stream.Tiled(1, 16, 4)}}

	window := search.Map(make(stream.Box, 2), stream.Box{{Lo: 2, Hi: 4}, {Lo: 0, Hi: 1}})
	fmt.Println(window)
	fmt.Println(stream.Clamp.Hull(window, window, picture.Sizes()))
	// Output:
	// [28:68 -4:20]
	// [28:68 0:20]
}

// Views keep the coordinates of their stream, so Gather can fill a window that hangs over its edges.
func ExampleGather() {
	whole := stream.NewView(stream.U16, stream.BoxOf(3))
	copy(stream.Row[uint16](whole, 0), []uint16{100, 200, 300})

	window := stream.NewView(stream.U16, stream.Box{{Lo: -2, Hi: 5}})
	stream.Gather(window, whole, stream.Mirror, []int{3})
	fmt.Println(stream.Row[uint16](window, -2))
	// Output: [200 100 100 200 300 300 200]
}
