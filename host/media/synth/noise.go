package synth

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/accelnode/accelnode/host/stream"
)

// Noise is streams of uniform noise with the given layout. It is a graph.Reader.
// Floats lie between -1 and 1, and integers anywhere in their range.
type Noise stream.Layout

// Layout implements graph.Source.
func (n Noise) Layout() stream.Layout { return stream.Layout(n) }

// Read implements graph.Reader.
func (n Noise) Read(ctx context.Context, member int, dst stream.View) error {
	t := n.Members[member].Type
	size, stride := t.Elem.Bits/8, make([]int, len(t.Dims))
	seed := uint64(stream.Pack(stride, t.Box(), t.Elem.Size()))
	whole := stream.View{Box: t.Box(), Stride: stride}
	var source rand.PCG
	var lane [8]byte
	dst.Box.Rows(func(at []int) {
		row, first := stream.Row[byte](dst, at...), whole.Offset(at...)
		for i := 0; i < len(row); i += size {
			source.Seed(seed, uint64(first+i))
			binary.LittleEndian.PutUint64(lane[:], laneOf(t.Elem, source.Uint64()))
			copy(row[i:], lane[:size])
		}
	})
	return ctx.Err()
}

// laneOf turns random bits into the bits of a lane.
func laneOf(e stream.Elem, random uint64) uint64 {
	unit := float64(int64(random)) / (1 << 63)
	switch {
	case e.Kind == stream.Unsigned:
		return random & e.Max
	case e.Kind == stream.Signed:
		return random&(2*e.Max-1) - e.Max
	case e.Bits == 32:
		return uint64(math.Float32bits(float32(unit)))
	}
	return math.Float64bits(unit)
}
