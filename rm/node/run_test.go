package node_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/node"
)

// A piped array is a feed of unknown length.
type piped struct{ from *media.Memory }

func (p piped) Layout() stream.Layout {
	l := p.from.Layout()
	dims := l.Members[0].Type.Dims
	dims[len(dims)-1].Size = stream.Open
	return l
}

func (p piped) Next(_ context.Context, dst []stream.View) (int, error) {
	all := p.from.View(0)
	stream.Copy(dst[0], all)
	return dst[0].Box[len(all.Box)-1].Intersect(all.Box[len(all.Box)-1]).Len(), nil
}

// locally returns the output of a job when no node runs it.
func locally(t *testing.T, job client.Job) []byte {
	out := &media.Memory{}
	must(rm.Open(rm.Config{On: []string{"cpu"}}).Run(t.Context(), rm.Job{
		Graph: job.Graph, Inputs: job.Inputs, Outputs: map[string]graph.Writer{"out": out}, Select: job.Select,
	}))(t)
	return out.View(0).Data
}

const (
	blurred = "def main(x):\n  return blur(x, sigma = 1)"
	spawns  = "def add(x):\n  return cast(x + value(max(max(x), axis = 0)) // 50, 'u8')\ndef main(x):\n  return spawn(add, x)"
)

func TestAServedJobGivesTheBytesOfALocalOne(t *testing.T) {
	n, clip := nodetest.Start(t, node.Config{}), ramp(300, 200, 9)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for _, c := range []*client.Client{n.Dial(), n.As("ann")} { // with shared memory, and without
		for _, text := range []string{blurred, spawns} {
			for _, in := range []graph.Source{clip, piped{clip}} {
				job, out := scripted(t, text, in)
				job.Select = graph.Selection{"x": {Lo: 3, Hi: 290}, "t": {Lo: 1, Hi: 100}}
				var (
					total monitor.Total
					trace bytes.Buffer
					last  wire.JobStatus
				)
				job.Report, job.Trace, job.Progress = total.Add, &trace, func(s wire.JobStatus) { last = s }
				want := locally(t, job)
				jobs.Go(func() {
					if err := c.Run(t.Context(), job); err != nil || !bytes.Equal(out.View(0).Data, want) {
						t.Errorf("%s: %v, or the output differs", text, err)
					} else if total.Report.Frames != 8 || last.Done != 8 || last.State != wire.Done || !json.Valid(trace.Bytes()) {
						t.Errorf("the report has %d frames, the last news was %+v, and the trace has %d bytes", total.Report.Frames, last, trace.Len())
					}
				})
			}
		}
	}
}

func TestFramesLargerThanTheSharedMemoryGoThroughTheSocket(t *testing.T) {
	frame := ramp(6000, 6000, 1)
	job, out := scripted(t, "def main(x):\n  return x", piped{frame})
	if ok(t, nodetest.Start(t, node.Config{}).Dial().Run(t.Context(), job)); !bytes.Equal(out.View(0).Data, frame.View(0).Data) {
		t.Error("the frame has changed")
	}
}

func TestAGraphThatSpawnsRunsInAWorker(t *testing.T) {
	n, ctx := nodetest.Start(t, node.Config{}), t.Context()
	c, clip := n.As("ann"), ramp(30, 20, 5)
	in, out := must(c.Create(ctx, "in", clip.Layout(), 0))(t), must(c.Create(ctx, "out", clip.Layout(), 0))(t)
	ok(t, in.Write(ctx, 0, clip.View(0)))
	job, _ := scripted(t, spawns, clip)
	want := locally(t, job)
	job.Inputs["x"], job.Outputs["out"] = client.Ref{Object: in.Object}, client.Ref{Object: out.Object}
	q := must(job.Request())(t)
	must(client.Call(ctx, c, wire.Run, q))(t)
	got := stream.NewView(stream.U8, clip.View(0).Box)
	if must(out.Demand(ctx, 0, got))(t); !bytes.Equal(got.Data, want) {
		t.Error("the output differs from a local run's")
	}

	// Only that worker can reach the slots of a job.
	q.Inputs["x"] = wire.Binding{Object: c.Object(wire.Job, "x")}
	_, err := client.Call(ctx, c, wire.Run, q)
	refused(t, err, wire.ErrUsage, "is not a stream")
}

type failing struct {
	graph.Writer
	err error
}

func (f failing) Write(context.Context, []stream.View) error { return f.err }

func TestErrorsKeepTheirMeaning(t *testing.T) {
	c := nodetest.Start(t, node.Config{}).Dial()
	job, out := scripted(t, plusOne, ramp(4))
	job.Select = graph.Selection{"x": {Lo: 9, Hi: 12}}
	refused(t, c.Run(t.Context(), job), wire.ErrUsage)

	full := errors.New("the disk is full")
	job.Select, job.Outputs["out"] = nil, failing{out, full}
	if err := c.Run(t.Context(), job); !errors.Is(err, full) {
		t.Errorf("got %v, want the writer's own error", err)
	}
}

func TestStatusAndCancel(t *testing.T) {
	n, ctx := nodetest.Start(t, node.Config{Users: map[string]node.User{"ann": {Jobs: 2, Memory: 1 << 20}}}), t.Context()
	ann, bob, admin := n.As("ann"), n.As("bob"), n.Dial()
	first := hold(t, ann)
	job, _ := scripted(t, plusOne, ramp(4))
	second := background(func() error { return ann.Run(ctx, job) })
	eventually(func() bool {
		jobs := must(admin.Status(ctx, wire.StatusRequest{}))(t).Jobs
		return len(jobs) == 2 && jobs[0].State == wire.Running && jobs[1].State == wire.Waiting && strings.Contains(jobs[1].Reason, "memory")
	})
	refused(t, ann.Run(ctx, job), wire.ErrBusy, "ann has 2 jobs")
	if seen := must(bob.Status(ctx, wire.StatusRequest{}))(t); len(seen.Jobs) > 0 || bytes.Contains(seen.Usage, []byte("ann")) {
		t.Errorf("Bob sees %+v and %s", seen.Jobs, seen.Usage)
	}

	var waited wire.StatusReply
	wait := background(func() (err error) {
		waited, err = ann.Status(ctx, wire.StatusRequest{IDs: []string{first.id}, Wait: true})
		return err
	})
	must(admin.Cancel(ctx, first.id))(t)
	refused(t, first.wait(), wire.ErrCancelled, "cancelled by "+admin.User())
	if ok(t, errors.Join(second(), wait())); waited.Jobs[0].State != wire.Cancelled {
		t.Errorf("status gave %+v", waited.Jobs)
	}
	_, err := ann.Cancel(ctx, "nothing")
	refused(t, err, wire.ErrMissing)
}

func TestStoppingDrains(t *testing.T) {
	n := nodetest.Start(t, node.Config{Drain: node.Time{Duration: time.Hour}})
	c := n.Dial()
	held := hold(t, c)
	stopped := background(func() error { n.Stop(); return nil })
	job, _ := scripted(t, plusOne, ramp(4))
	eventually(func() bool { return errors.Is(c.Run(t.Context(), job), wire.ErrBusy) })
	close(held.open)
	ok(t, errors.Join(held.wait(), stopped()))

	n = nodetest.Start(t, node.Config{Drain: node.Time{Duration: time.Millisecond}})
	held = hold(t, n.Dial())
	n.Stop()
	refused(t, held.wait(), wire.ErrBusy, "stopping")
	_, err := client.Dial(t.Context(), n.Socket)
	refused(t, err, "", "no node listens")
}

func TestOneNodeServesADirectoryOfAnyLength(t *testing.T) {
	n := nodetest.StartIn(t, filepath.Join(t.TempDir(), strings.Repeat("long", 40)), node.Config{})
	_, err := node.Open(n.Dir, node.Config{}, slog.New(slog.DiscardHandler))
	refused(t, err, "", "another node is serving it")
	works(t, n.Dial())
}

func TestADirectoryThatOthersCanWriteIsRefused(t *testing.T) {
	dir := t.TempDir()
	ok(t, os.Chmod(dir, 0o777))
	_, err := node.Open(dir, node.Config{}, slog.New(slog.DiscardHandler))
	refused(t, err, "", "another user can write")
}

func BenchmarkTinyJob(b *testing.B) {
	c := nodetest.Start(b, node.Config{}).Dial()
	job, _ := scripted(b, plusOne, ramp(64, 64))
	ok(b, c.Run(b.Context(), job))
	for b.Loop() {
		ok(b, c.Run(b.Context(), job))
	}
}
