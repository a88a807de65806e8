package rm_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
)

// The jobs here have 100 frames a second. Two lanes can spend 20 ms on each.
const period = 10 * time.Millisecond

// A clip is a ramp over time, with a rate.
type clip struct{ ramp }

func timed(l stream.Layout) stream.Layout {
	l.Tags = []string{"F100:1"}
	return l
}

func (c *clip) Layout() stream.Layout { return timed(c.ramp.Layout()) }

// A camera is a live feed, which pauses for a second before frame 50.
type camera struct{ pipe }

func (c camera) Layout() stream.Layout { return timed(c.pipe.Layout()) }

func (c camera) Next(ctx context.Context, dst []stream.View) (int, error) {
	if time.Sleep(period); dst[0].Box[2].Lo == 50 {
		time.Sleep(time.Second)
	}
	return c.pipe.Next(ctx, dst)
}

func realtime(t *testing.T, m *rm.Manager, source graph.Source, cost time.Duration, drop bool) (*costly, *monitor.Report) {
	job := newCostly(t, source, cost)
	job.Realtime = &rm.Realtime{Drop: drop}
	return job, check(m.Run(t.Context(), job.Job))(t)
}

func TestRealtimeKeepsPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, report := realtime(t, onCPU(), &clip{ramp{frames: 200}}, period, true)
		wantFrames(t, job.out, 200, func(i int) int { return i + 1 })
		wantNear(t, "the time", report.Seconds, 2, 0.02)
		if got := report.Realtime; got.Frames != 200 || got.Late != 0 || got.Rate != 100 || report.Notes != nil {
			t.Errorf("got %+v and %q", got, report.Notes)
		}
	})
}

func TestLateFramesAreCountedAndKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, report := realtime(t, onCPU(), &clip{ramp{frames: 100}}, 4*period, false)
		wantFrames(t, job.out, 100, func(i int) int { return i + 1 })
		if got := report.Realtime; got.Late < 90 || got.Dropped != 0 {
			t.Errorf("got %+v", got)
		}
		wantNear(t, "the worst lateness", report.Realtime.WorstSeconds, 0.9, 0.1)
		if len(report.Notes) != 1 || !strings.Contains(report.Notes[0], "100 a second cannot be met: this machine can do about 50,") {
			t.Errorf("the notes are %q", report.Notes)
		}
	})
}

func TestDroppedFramesCostNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &clip{ramp{frames: 250}}
		job := newCostly(t, source, 4*period)
		job.Realtime = &rm.Realtime{Drop: true}
		next := 0
		job.out.onWrite = func(_ context.Context, piece []stream.View) error {
			if frames := piece[0].Box[2]; frames.Lo != next {
				t.Errorf("frames %v follow %d", frames, next)
			}
			next++
			return nil
		}
		report := check(onCPU().Run(t.Context(), job.Job))(t)
		got := report.Realtime
		var kept []int
		for i := range 250 {
			if !slices.ContainsFunc(got.DroppedSpans, func(s stream.Span) bool { return s.Lo <= i && i < s.Hi }) {
				kept = append(kept, i)
			}
		}
		wantFrames(t, job.out, 250-got.Dropped, func(i int) int { return kept[i] + 1 })
		wantNear(t, "the frames kept", float64(len(kept)), 125, 0.1)
		if n := int64(len(kept)); job.computed.Load() != n || source.read.Load() != n || got.Late-got.Dropped > 10 || report.Seconds > 2.7 {
			t.Errorf("computed %d and read %d in %g s, for %+v", job.computed.Load(), source.read.Load(), report.Seconds, got)
		}
		if job.out.layout.Members[0].Type.Outer().Size != stream.Open {
			t.Error("the writer was promised a length")
		}
	})
}

func TestTheClockFollowsALiveSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, report := realtime(t, onCPU(), camera{pipe{ramp: &ramp{frames: 100}}}, period/2, true)
		wantFrames(t, job.out, 100, func(i int) int { return i + 1 })
		if got := report.Realtime; got.Late != 1 {
			t.Errorf("one frame came late, but got %+v", got)
		}
	})
}

func TestDeadlinesGoFirstWithinTheShare(t *testing.T) {
	for _, c := range []struct {
		name, batchUser string
		cost            time.Duration
		onTime          bool
		batchPart       float64
	}{
		{"beside another user", "other", period * 9 / 10, true, 0.55},
		{"a little over half", "other", period * 106 / 100, true, 0.47},
		{"beside the user's own batch", "user", period * 16 / 10, true, 0.2},
		{"past the share", "other", period * 16 / 10, false, 0.45},
		{"past the whole machine", "user", 3 * period, false, 0.1},
	} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, rm.Config{}, 0, func(t *testing.T, m *machine) {
				var batch []*costly
				for range 3 {
					batch = append(batch, m.endless(rm.User{Name: c.batchUser}, rm.Config{}, 3*time.Millisecond))
				}
				_, report := realtime(t, m.For(rm.User{Name: "user"}, rm.Config{}), &clip{ramp{frames: 500}}, c.cost, false)
				if got := report.Realtime; (got.Late == 0) != c.onTime || (report.Notes == nil) != (c.onTime && (c.batchUser == "user" || c.cost < period)) {
					t.Errorf("got %+v and %q", got, report.Notes)
				}
				var frames int64
				for _, job := range batch {
					frames += job.computed.Load()
				}
				wantNear(t, "the batch jobs' part", float64(frames)*0.003/2/report.Seconds, c.batchPart, 0.15)
			})
		})
	}
}

func TestRealtimeRefusesWhatHasNoClock(t *testing.T) {
	job := newCostly(t, &ramp{frames: 5}, 0)
	for rate, want := range map[float64]string{0: "no input has one", -1: "not -1"} {
		job.Realtime = &rm.Realtime{Rate: rate}
		_, err := onCPU().Run(t.Context(), job.Job)
		wantError(t, err, want)
	}
	last := chain(t, &recorder{}, []graph.Source{&clip{ramp{frames: 5}}}, increment(1, stream.Axis{Extent: 1, Step: 1, Block: stream.Whole(0), Order: 2}, nil))
	last.Realtime = &rm.Realtime{}
	_, err := onCPU().Run(t.Context(), last)
	wantError(t, err, "none of these outputs follows")
}
