package node_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/nodetest"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/node"
)

// blockFilter filters sound that comes in blocks. The taps are internal, and the
// end of each process's last block is private.
const blockFilter = `
def main(sound, taps, history):
    n, kept = sound.shape[0], history.shape[0]
    whole = concatenate([history, sound])
    if n == 1:
        fail("the taps are the secret", taps)
    return {"out": crop(fir(whole, taps), x = (kept, kept + n)), "history": crop(whole, x = (n, kept + n))}
`

func floats(values ...float32) *media.Memory {
	m := media.NewMemory(stream.Single(stream.Array(stream.F32, len(values))))
	copy(stream.Lanes[float32](m.View(0).Data), values)
	return m
}

func value(m *media.Memory) wire.Value {
	return wire.Value{Type: m.Layout().Members[0].Type, Data: m.View(0).Data}
}

func TestAProtectedProcedure(t *testing.T) {
	n, ctx := nodetest.Start(t, node.Config{}), t.Context()
	ann := dialAs(t, n, annUID)
	filter := must(ann.Define(ctx, wire.Procedure{
		Name: "filter", Script: blockFilter,
		Internal: map[string]wire.Value{"taps": value(floats(1, 10, 100))},
		Private:  map[string]wire.Value{"history": value(floats(0, 0))},
	}))(t)
	mayRun := must(ann.Grant(ctx, wire.Grant{Object: filter, Rights: wire.Execute}))(t)
	call := func(samples ...float32) (client.Job, *media.Memory) {
		out := &media.Memory{}
		return client.Job{Task: filter, Inputs: map[string]graph.Source{"sound": floats(samples...)}, Outputs: map[string]graph.Writer{"out": out}}, out
	}
	filters := func(c *client.Client, a, b float32, want ...float32) {
		t.Helper()
		job, out := call(a, b)
		var total monitor.Total
		job.Report = total.Add
		if ok(t, c.Run(ctx, job)); !slices.Equal(stream.Lanes[float32](out.View(0).Data), want) || len(total.Report.Stages) > 0 {
			t.Errorf("got %v, want %v; the report has the stages %v", stream.Lanes[float32](out.View(0).Data), want, total.Report.Stages)
		}
	}
	first, second := dialAs(t, n, bobUID), dialAs(t, n, bobUID)
	first.Hold(mayRun)
	second.Hold(mayRun)
	filters(first, 1, 2, 1, 12)
	filters(second, 7, 8, 7, 78)
	filters(first, 3, 4, 123, 234) // each process goes on from its own last block
	filters(second, 9, 0, 789, 890)

	_, err := first.Definition(ctx, filter)
	refused(t, err, wire.ErrDenied)
	for _, peek := range []func(*client.Job){
		func(j *client.Job) { j.Outputs["history"] = &media.Memory{} },
		func(j *client.Job) { j.Outputs["taps"] = &media.Memory{} },
		func(j *client.Job) { j.Inputs["history"] = floats(1, 1) },
		func(j *client.Job) { j.Trace = &bytes.Buffer{} },
	} {
		job, _ := call(5, 6)
		peek(&job)
		refused(t, first.Run(ctx, job), wire.ErrDenied)
	}
	job, _ := call(5)
	refused(t, ann.Run(ctx, job), "", "the secret")
	err = first.Run(ctx, job)
	refused(t, err, "", "only a caller who may read it")
	for _, s := range must(first.Status(ctx, wire.StatusRequest{}))(t).Jobs {
		if strings.Contains(s.Reason+err.Error(), "secret") {
			t.Errorf("%v, or %+v, quotes the script", err, s)
		}
	}
	filters(first, 5, 6, 345, 456) // calls that failed changed nothing

	if got := must(ann.Definition(ctx, filter))(t); !bytes.Equal(got.Internal["taps"].Data, floats(1, 10, 100).View(0).Data) {
		t.Errorf("its owner reads %+v", got)
	}
	first.Close()
	second.Close()
	eventually(func() bool { bytes, _ := n.Held(first.User()); return bytes == 0 })
}

func TestTwoApplicationsShareAStreamThroughAJob(t *testing.T) {
	n, ctx := nodetest.Start(t, node.Config{}), t.Context()
	camera, screen := n.As("ann"), n.Dial()
	const frames, window = 50, 3
	clip := ramp(9, 5, frames)
	raw := must(camera.Create(ctx, "raw", piped{clip}.Layout(), window))(t)
	screen.Hold(must(camera.Grant(ctx, wire.Grant{Object: raw.Object, Rights: wire.Read}))(t))
	bright := must(screen.Create(ctx, "bright", piped{clip}.Layout(), window))(t)
	job, _ := scripted(t, plusOne, must(screen.Ref(ctx, raw.Object))(t))
	job.Outputs["out"] = client.Ref{Object: bright.Object}
	computed := background(func() error { return screen.Run(ctx, job) })
	written := background(func() (err error) {
		for frame := 0; frame < frames && err == nil; frame++ {
			for _, x := range []stream.Span{{Lo: 4, Hi: 9}, {Lo: 0, Hi: 4}} {
				err = errors.Join(err, raw.Write(ctx, 0, clip.View(0).Sub(stream.Box{x, {Hi: 5}, {Lo: frame, Hi: frame + 1}})))
			}
		}
		return errors.Join(err, raw.End(ctx, frames))
	})
	var got []byte
	for at, more := 0, window; more == window; at += window {
		v := stream.NewView(stream.U8, stream.Box{{Hi: 9}, {Hi: 5}, {Lo: at, Hi: at + window}})
		more = must(bright.Demand(ctx, 0, v))(t)
		got = append(got, v.Data[:more*9*5]...)
		ok(t, bright.Release(ctx, at+window))
	}
	ok(t, errors.Join(written(), computed()))
	if job, _ = scripted(t, plusOne, clip); !bytes.Equal(got, locally(t, job)) {
		t.Error("the frames differ from a local run's")
	}
}

func TestABoxLargerThanACallIsCut(t *testing.T) {
	c, ctx := nodetest.Start(t, node.Config{}).Dial(), t.Context()
	frame := ramp(4100, 4100, 1)
	live, got := must(c.Create(ctx, "s", frame.Layout(), 0))(t), stream.NewView(stream.U8, frame.View(0).Box)
	ok(t, live.Write(ctx, 0, frame.View(0)))
	if n := must(live.Demand(ctx, 0, got))(t); n != 1 || !bytes.Equal(got.Data, frame.View(0).Data) {
		t.Errorf("got %d frames, or they differ", n)
	}
}

func TestAllThatAProcessHeldIsCollected(t *testing.T) {
	n, ctx := nodetest.Start(t, node.Config{Users: map[string]node.User{"ann": {LoadCode: new(true)}}}), t.Context()
	conn := n.Pipe("ann")
	ann, other := must(client.New(ctx, conn))(t), n.As("ann")
	defer ann.Close()
	dir := filepath.Join(t.TempDir(), "soften")
	must(pack.Scaffold(dir, kernels.Registry()))(t)
	ok(t, ann.LoadPack(ctx, dir))
	live := must(ann.Create(ctx, "s", ramp(4).Layout(), 0))(t)
	task := must(ann.Define(ctx, wire.Procedure{Name: "p", Script: plusOne}))(t)
	held := hold(t, ann)
	if got := must(other.List(ctx, ann.Environment()))(t); !slices.Equal(got, []wire.Object{live.Object, task}) {
		t.Errorf("the environment holds %v", got)
	}
	packs := filepath.Join(n.Dir, "process-packs")
	if len(must(os.ReadDir(packs))(t)) != 1 || n.Usage().Devices[0].HeldBytes == 0 {
		t.Error("the process holds no pack, or no memory")
	}
	demand := background(func() error {
		_, err := other.Stream(live.Object).Demand(context.WithoutCancel(ctx), 0, ramp(4).View(0))
		return err
	})

	ok(t, conn.Close()) // as when its program is killed
	refused(t, held.wait(), wire.ErrLost)
	refused(t, demand(), wire.ErrMissing)
	eventually(func() bool { bytes, connections := n.Held("ann"); return bytes == 0 && connections == 1 })
	if left := must(other.List(ctx, other.Object(wire.Environment, wire.Any)))(t); !slices.Equal(left, []wire.Object{other.Environment()}) {
		t.Errorf("the environments are %v", left)
	}
	if len(must(os.ReadDir(packs))(t)) != 0 || n.Usage().Devices[0].HeldBytes != 0 {
		t.Error("its pack or its memory is left")
	}
}

func TestAPackStaysInsideItsFolder(t *testing.T) {
	c := nodetest.Start(t, node.Config{}).Dial()
	for _, p := range []wire.Pack{{Name: "../../../x"}, {Name: "x", Files: map[string][]byte{"../../../../tag.key": nil}}} {
		_, err := client.Call(t.Context(), c, wire.LoadPack, p)
		refused(t, err, "", "../")
	}
}
