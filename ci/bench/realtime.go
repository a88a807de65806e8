package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/jobs"
	"github.com/accelnode/accelnode/rm/monitor"
)

func init() {
	suites["realtime"] = func(b *bench) {
		n := b.startNode("")
		defer n.stop()
		clip := b.filtered("720p", "-vf scale=1280:720")
		alone := n.predictLooped(clip, timedFrames/5, nil)
		capacity := float64(alone.Frames) / alone.Seconds
		n.besideBatch(clip, capacity, uint32(os.Getuid()), "the same user's")
		if os.Getuid() == 0 {
			n.besideBatch(clip, capacity, lightUser, "those of another user of equal weight")
		}
	}
}

const timedFrames = 10_000

// besideBatch runs a real-time job at half of a capacity, while a user runs batch jobs.
func (n *servedNode) besideBatch(clip string, capacity float64, uid uint32, whose string) {
	ctx, over := context.WithCancel(context.Background())
	var batch errgroup.Group
	var batchJobs atomic.Int64
	for range 2 { // so that one is under way while the other starts
		batch.Go(func() (err error) {
			for ; ctx.Err() == nil && err == nil; batchJobs.Add(1) {
				err = n.predictAs(uid, clip).Run()
			}
			return err
		})
	}
	report := n.predictLooped(clip, timedFrames, &wire.Realtime{Rate: capacity / 2, Drop: true})
	over()
	check(batch.Wait())
	t := report.Realtime
	row(fmt.Sprintf("720p `predict` in real time at half of %.0f frames/s, beside batch jobs: %s", capacity, whose),
		fmt.Sprintf("%d of %d late or dropped", t.Late, t.Frames), fmt.Sprintf("the batch jobs %.0f frames/s", float64(batchJobs.Load())*n.frames(clip)/report.Seconds),
		100*(1-float64(t.Late)/float64(t.Frames)), "%", atLeast(99.9))
}

// predictLooped runs predict on the node, over a clip that repeats to some length.
func (n *servedNode) predictLooped(clip string, frames int, realtime *wire.Realtime) (report monitor.Report) {
	ctx := context.Background()
	file := must(media.OpenAll(ctx, []string{filepath.Join(n.dir, clip)}, media.Options{}))[0]
	defer func() { check(file.Close()) }()
	reader, _ := file.Source().(graph.Reader)
	in := looped{reader, frames}
	g := must(must(jobs.Load(ctx, "predict", kernels.Registry())).Graph(ctx, []stream.Layout{in.Layout()}, nil))
	check(n.client.Run(ctx, client.Job{
		Graph: g, Inputs: map[string]graph.Source{g.Inputs[0].Name: in}, Outputs: map[string]graph.Writer{"vectors": discard{}},
		Settings: wire.Settings{Realtime: realtime}, Report: func(text json.RawMessage) { check(json.Unmarshal(text, &report)) },
	}))
	return report
}

// discard is a sink that never holds the job up.
type discard struct{}

func (discard) Begin(stream.Layout) error                  { return nil }
func (discard) Write(context.Context, []stream.View) error { return nil }

// looped repeats a clip.
type looped struct {
	clip   graph.Reader
	frames int
}

func (l looped) Layout() stream.Layout { return l.clip.Layout().WithLength(l.frames) }

func (l looped) Read(ctx context.Context, member int, dst stream.View) error {
	outer, length := len(dst.Box)-1, l.clip.Layout().Members[member].Type.Outer().Size
	for i := range dst.Box[outer].Len() {
		frame, t := stream.View{Data: dst.Data[i*dst.Stride[outer]:], Box: slices.Clone(dst.Box), Stride: dst.Stride}, (dst.Box[outer].Lo+i)%length
		frame.Box[outer] = stream.Span{Lo: t, Hi: t + 1}
		if err := l.clip.Read(ctx, member, frame); err != nil {
			return err
		}
	}
	return nil
}
