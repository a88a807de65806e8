package rm_test

import (
	"errors"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/rearrange"
	"github.com/accelnode/accelnode/rm"
)

func TestTransposedLongRowsTakeFewRuns(t *testing.T) {
	source, g := media.NewMemory(stream.Single(stream.Array(stream.F32, 200_000, 3))), &graph.Graph{}
	in := check(g.Input("in", source.Layout()))(t)
	out, err := g.Apply(rearrange.Transpose, nil, in.Streams...)
	if err := errors.Join(err, g.Output("out", graph.Single(out[0]))); err != nil {
		t.Fatal(err)
	}
	job := rm.Job{Graph: g, Inputs: map[string]graph.Source{"in": source}, Outputs: map[string]graph.Writer{"out": new(media.Memory)}}
	if runs := check(rm.Open(rm.Config{Threads: 1, Devices: []drivers.Device{}}).Run(t.Context(), job))(t).Devices[0].Runs; runs == 0 || runs > 200 {
		t.Errorf("it took %d runs", runs)
	}
}
