// Points writes an input for the hologram pack to standard output,
// as an npy array: two turns of a helix, 90 to 110 mm behind the hologram.
package main

import (
	"context"
	"log"
	"math"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
)

func main() {
	if err := write(context.Background(), "-", helix(96)); err != nil {
		log.Fatal(err)
	}
}

// helix returns the x, y, z and amplitude of n points.
func helix(n int) (points []float32) {
	for i := range n {
		along := float64(i) / float64(n)
		sin, cos := math.Sincos(4 * math.Pi * along)
		radius := 1 + 2*along
		points = append(points, float32(radius*cos), float32(radius*sin), float32(90+20*along), 1)
	}
	return points
}

func write(ctx context.Context, path string, points []float32) error {
	t := stream.Array(stream.F32, 4, len(points)/4)
	v := stream.NewView(t.Elem, t.Box())
	copy(stream.Lanes[float32](v.Data), points)
	outputs := media.NewOutputs(media.Options{})
	defer outputs.Abort()
	w, err := outputs.Create(path)
	if err != nil {
		return err
	}
	if err := w.Begin(stream.Single(t)); err != nil {
		return err
	}
	if err := w.Write(ctx, []stream.View{v}); err != nil {
		return err
	}
	return outputs.Commit(ctx)
}
