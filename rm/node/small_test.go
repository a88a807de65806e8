package node_test

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node"
)

// Small data goes with the request and the reply, and small pieces go in batches.
func TestEverySizeOfDataGivesTheSameBytes(t *testing.T) {
	ann := nodetest.Start(t, node.Config{}).As("ann")
	for _, rows := range []int{1, wire.MaxWhole / 64, wire.MaxWhole/64 + 1, 20_000} {
		for _, memory := range []int{0, 256 << 10} {
			in := ramp(64, rows)
			job, out := scripted(t, "def main(x):\n  return x", in)
			job.Settings.Memory = memory
			if ok(t, ann.Run(t.Context(), job)); !bytes.Equal(out.View(0).Data, in.View(0).Data) {
				t.Errorf("%d rows in a budget of %d come back changed", rows, memory)
			}
		}
	}
}

func TestARequestCannotPointPastItsSamples(t *testing.T) {
	ann := nodetest.Start(t, node.Config{}).As("ann")
	job, _ := scripted(t, plusOne, ramp(4))
	for _, span := range []stream.Span{{Hi: 4}, {Lo: -4}} {
		q := must(job.Request())(t)
		q.Inputs["x"] = wire.Binding{Layout: q.Inputs["x"].Layout, Whole: span}
		refused(t, errorOf(client.Call(t.Context(), ann, wire.Run, q)), wire.ErrUsage, "do not describe")
		q = must(job.Request())(t)
		q.Graph, q.GraphAt = nil, span
		refused(t, errorOf(client.Call(t.Context(), ann, wire.Run, q)), wire.ErrUsage, "has no graph")
	}
}

// A choking writer refuses its first piece, and then closes a channel.
type choking struct {
	graph.Writer
	choked chan struct{}
}

var errChoked = errors.New("choked")

func (w choking) Write(context.Context, []stream.View) error {
	close(w.choked)
	return errChoked
}

// A lingering reader gives its first box, and the others once a channel is closed.
type lingering struct {
	graph.Reader
	until chan struct{}
}

func (r lingering) Read(ctx context.Context, member int, dst stream.View) error {
	if dst.Box[1].Lo > 0 {
		<-r.until
	}
	return r.Reader.Read(ctx, member, dst)
}

func TestABatchWaitsForNothingAndKeepsItsError(t *testing.T) {
	ann := nodetest.Start(t, node.Config{}).As("ann")
	for _, rows := range []int{4, 20_000} { // the job ends first, or halts with less than a batch
		choked := make(chan struct{})
		job, out := scripted(t, "def main(x):\n  return x", lingering{ramp(64, rows), choked})
		job.Outputs[script.SoleOutput], job.Settings.Memory = choking{out, choked}, 256<<10
		if err := ann.Run(t.Context(), job); !errors.Is(err, errChoked) {
			t.Errorf("with %d rows, got %v", rows, err)
		}
	}
}
