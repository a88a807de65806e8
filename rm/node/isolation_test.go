package node_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/node"
)

// hazardous returns a job whose task has a fault, which the client is spared.
func hazardous(t *testing.T, how string, in graph.Source) (client.Job, *media.Memory) {
	g, out := &graph.Graph{}, &media.Memory{}
	made := must(g.Apply(nodetest.Hazard, nil, must(g.Input("x", in.Layout()))(t).Streams...))(t)
	ok(t, g.Output("out", graph.Single(made[0])))
	made[0].Node.Call.Args["how"] = task.Text(how)
	return client.Job{Graph: g, Inputs: map[string]graph.Source{"x": in}, Outputs: map[string]graph.Writer{"out": out}}, out
}

// alone starts a node on which Bob has a job under way. That must finish well
// after whatever the test does, and Ann must hold nothing once she has left.
func alone(t *testing.T, config node.Config) *nodetest.Node {
	n := nodetest.Start(t, config)
	bystander := n.As("bob")
	live := must(bystander.Create(t.Context(), "s", ramp(4).Layout(), 0))(t)
	job, out := scripted(t, plusOne, client.NewRef(live.Object, ramp(4).Layout()))
	ctx := context.WithoutCancel(t.Context())
	wait := background(func() error { return bystander.Run(ctx, job) })
	t.Cleanup(func() {
		ok(t, live.Write(ctx, 0, ramp(4).View(0)))
		if ok(t, wait()); !bytes.Equal(out.View(0).Data, []byte{1, 2, 3, 4}) {
			t.Errorf("the bystander got %v", out.View(0).Data)
		}
		eventually(func() bool { bytes, connections := n.Held("ann"); return bytes+connections == 0 })
	})
	return n
}

func TestRunawayScriptsFailAlone(t *testing.T) {
	ann := alone(t, node.Config{SandboxMemory: 64 << 20, SandboxTime: node.Time{Duration: time.Millisecond}}).As("ann")
	for _, c := range []struct{ body, why string }{
		{"while True:\n    pass", "never ends"},
		{"s = 'a' * 1000000\n  while True:\n    s.count('ab')", "CPU time"},
		{"s = 'a'\n  while True:\n    s += s", "64 MiB of memory"},
	} {
		o := must(ann.Define(t.Context(), wire.Procedure{Name: "runaway", Script: "def main(x):\n  " + c.body}))(t)
		job, _ := scripted(t, plusOne, ramp(4))
		job.Graph, job.Task = nil, o
		refused(t, ann.Run(t.Context(), job), "", c.why)
		ok(t, ann.Remove(t.Context(), o))
	}
}

func TestBadGraphsFailAlone(t *testing.T) {
	ann, ctx := alone(t, node.Config{SandboxMemory: 64 << 20}).As("ann"), t.Context()
	for how, why := range map[string]string{"panic in Bind": "panicked", "allocate": "64 MiB of memory", "panic in the kernel": "panicked"} {
		job, _ := hazardous(t, how, ramp(4))
		err := ann.Run(ctx, job)
		if refused(t, err, "", why); strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: the error has a stack: %v", how, err)
		}
	}

	vast := declared{layout: stream.Single(stream.Array(stream.U8, 1<<25, 1<<25, stream.Open))}
	job, _ := scripted(t, "def main(x):\n  return x", vast)
	refused(t, ann.Run(ctx, job), "", "memory")

	job, _ = scripted(t, plusOne, ramp(4))
	q := must(job.Request())(t)
	for graph, why := range map[string]string{
		`{"version":1,"nodes":[` + strings.Repeat(`{},`, 1<<20) + `{}]}`: "memory",
		`"` + strings.Repeat("a", wire.MaxMessage) + `"`:                 "the limits are",
		`{"version":1,"nodes":[{"in":[[7,7]]}]}`:                         "does not belong",
	} {
		q.Graph = json.RawMessage(graph)
		_, err := client.Call(ctx, ann, wire.Run, q)
		refused(t, err, "", why)
	}
	works(t, ann)
}

// A declared feed has a layout, and is never read.
type declared struct {
	graph.Feed
	layout stream.Layout
}

func (d declared) Layout() stream.Layout { return d.layout }

func TestSamplesPastTheirTypeNeverReachAKernel(t *testing.T) {
	ann := alone(t, node.Config{}).As("ann")
	lying := media.NewMemory(stream.Single(stream.Array(stream.Sample(10), 37, 3)))
	stream.Row[uint16](lying.View(0), 0, 1)[20] = 1024
	for _, in := range []graph.Source{lying, piped{lying}} {
		job, _ := scripted(t, "def main(x):\n  return x + 1", in)
		refused(t, ann.Run(t.Context(), job), wire.ErrUsage, "does not fit its type")
	}
	refused(t, must(ann.Create(t.Context(), "s", lying.Layout(), 0))(t).Write(t.Context(), 0, lying.View(0)), wire.ErrUsage, "does not fit its type")
}

func TestRangesAreExact(t *testing.T) {
	for _, e := range []stream.Elem{stream.U8.WithMax(1), stream.U8.WithMax(100), stream.I8.WithMax(127), stream.I8.WithMax(3), stream.I8, stream.U8, stream.U8.WithMax(0)} {
		for sample := range 256 {
			magnitude := sample
			if e.Kind == stream.Signed && sample >= 128 {
				magnitude = 256 - sample
			}
			v := stream.NewView(e, stream.BoxOf(11))
			v.Data[sample%11] = byte(sample)
			if err := node.CheckRange("x", e, v); (err != nil) != (uint64(magnitude) > e.Max) {
				t.Errorf("%v, byte %d: %v", e, sample, err)
			}
		}
	}
}

func TestUnwrittenMemoryHoldsNothingOfAnotherJob(t *testing.T) {
	n := nodetest.Start(t, node.Config{})
	secret := ramp(1 << 16)
	copy(secret.View(0).Data, bytes.Repeat([]byte{0xa5}, 1<<16))
	for range 3 {
		job, _ := scripted(t, "def main(x):\n  return flip(x, 'x')", secret)
		ok(t, n.As("ann").Run(t.Context(), job))
		job, out := hazardous(t, "write nothing", media.NewMemory(secret.Layout()))
		if ok(t, n.As("bob").Run(t.Context(), job)); slices.Max(out.View(0).Data) != 0 {
			t.Fatal("Bob's output holds bytes that he never gave")
		}
	}
}

// A freezing connection stops delivering to its client, as if that were suspended.
type freezing struct {
	net.Conn
	frozen *atomic.Bool
	thaw   chan struct{}
}

func (f freezing) Write(b []byte) (int, error) {
	if f.frozen.Load() {
		<-f.thaw
	}
	return f.Conn.Write(b)
}

func TestAFrozenClientFailsAlone(t *testing.T) {
	// A loaded machine may make any client look frozen, so none has a job that must succeed meanwhile.
	n := nodetest.Start(t, node.Config{Stall: node.Time{Duration: time.Second}})
	conn := freezing{n.Pipe("ann"), new(atomic.Bool), make(chan struct{})}
	ann := must(client.New(t.Context(), conn))(t)
	defer ann.Close()
	held := hold(t, ann)
	conn.frozen.Store(true)
	eventually(func() bool { bytes, connections := n.Held("ann"); return bytes+connections == 0 })
	if s := must(n.Job(held.id))(t).Status(); s.State != wire.Failed || !strings.Contains(s.Reason, "stalled") {
		t.Errorf("the job is %+v", s)
	}
	close(conn.thaw)
	refused(t, held.wait(), wire.ErrLost)
	works(t, n.Dial())
}

func TestAClientThatNeverGivesItsDataFailsAlone(t *testing.T) {
	ann := alone(t, node.Config{Idle: node.Time{Duration: time.Second}}).As("ann")
	job, _ := scripted(t, plusOne, gated{Reader: ramp(4)})
	refused(t, ann.Run(t.Context(), job), "", "stalled", `"x"`)
}

func TestQuotas(t *testing.T) {
	n := alone(t, node.Config{Users: map[string]node.User{"ann": {Objects: 1 << 20, Connections: 1}}})
	ann, ctx := n.As("ann"), t.Context()
	_, err := client.New(ctx, n.Pipe("ann"))
	refused(t, err, wire.ErrBusy, "limit of 1 connections")

	for err = nil; err == nil; {
		_, err = ann.Create(ctx, fmt.Sprint(len(must(ann.List(ctx, ann.Environment()))(t))), ramp(200<<10).Layout(), 0)
	}
	refused(t, err, wire.ErrBusy, "quota of 1.0 MiB")
	ok(t, ann.Remove(ctx, ann.Object(wire.Stream, "0")))
	must(ann.Create(ctx, "again", ramp(200<<10).Layout(), 0))(t)
	_, err = ann.Create(ctx, "vast", stream.Single(stream.Array(stream.F64, 1<<30, stream.Open)), 1<<59)
	refused(t, err, wire.ErrUsage, "too large")
	_, err = ann.Create(ctx, "deep", stream.Single(stream.Array(stream.U8, slices.Repeat([]int{1}, wire.MaxRank+1)...)), 0)
	refused(t, err, wire.ErrUsage, "at most 64")
	_, err = ann.Status(ctx, wire.StatusRequest{IDs: make([]string, 1025)})
	refused(t, err, wire.ErrUsage, "at most 1024")
	_, err = ann.Status(ctx, wire.StatusRequest{IDs: make([]string, 20000)})
	refused(t, err, wire.ErrBusy, "this call takes")
}
