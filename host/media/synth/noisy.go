package synth

import (
	"context"

	"github.com/accelnode/accelnode/host/stream"
)

// Noisy is a clip as a camera in poor light would see it: each sample has its
// own noise, with a standard deviation of about 10. It is a graph.Reader.
type Noisy struct{ *Clip }

// Read implements graph.Reader.
func (n Noisy) Read(ctx context.Context, member int, dst stream.View) error {
	if err := n.Clip.Read(ctx, member, dst); err != nil || n.layout.Members[member].Name == stream.Params {
		return err
	}
	dst.Box.Rows(func(at []int) {
		row, seed := stream.Row[byte](dst, at...), uint32(1000+8*at[2]+2*member)
		for i, v := range row {
			noise := (random(at[0]+i, at[1], seed) - random(at[0]+i, at[1], seed+1)) / 10
			row[i] = byte(min(max(int(v)+noise, 0), 255))
		}
	})
	return nil
}
