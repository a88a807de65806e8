package rm_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
)

// These tests run on a simulated clock, on which each part takes the time that it sleeps.

type slowReader struct {
	*ramp
	cost time.Duration
}

func (r slowReader) Read(ctx context.Context, member int, dst stream.View) error {
	time.Sleep(r.cost)
	return r.ramp.Read(ctx, member, dst)
}

type slowFeed struct {
	pipe
	cost time.Duration
}

func (f slowFeed) Next(ctx context.Context, dst []stream.View) (int, error) {
	time.Sleep(f.cost)
	return f.pipe.Next(ctx, dst)
}

// A slowBus is a device on which each copy takes 10 ms.
type slowBus struct{ *testDevice }

func (d slowBus) Open(ctx context.Context, c drivers.Config) (drivers.Session, error) {
	s, err := d.testDevice.Open(ctx, c)
	inner := s.(*testSession)
	_ = inner.lanes.Close()
	inner.lanes = drivers.StartLanes(1, func(b *drivers.Batch) error {
		if b.Ops[0].Kind == drivers.Copy {
			time.Sleep(10 * time.Millisecond)
		}
		return inner.run(b)
	})
	return s, err
}

func paced(t *testing.T, source graph.Source, kernel, sink time.Duration) rm.Job {
	c := newCostly(t, source, kernel)
	c.out.onWrite = func(context.Context, []stream.View) error {
		time.Sleep(sink)
		return nil
	}
	return c.Job
}

func TestTheLimitIsWhatTakesLongest(t *testing.T) {
	const frames, ms = 100, time.Millisecond
	file := func(cost time.Duration) graph.Source { return slowReader{&ramp{frames: frames}, cost} }
	for _, c := range []struct {
		source       graph.Source
		kernel, sink time.Duration
		on           string
		realtime     *rm.Realtime
		rival        bool
		want         string
	}{
		{source: file(30 * ms), kernel: 2 * ms, sink: ms, want: "limited by the source: reading a took"},
		{source: slowFeed{pipe{ramp: &ramp{frames: frames}}, 10 * ms}, kernel: 8 * ms, sink: ms, want: "limited by the source: reading a took"},
		{source: file(ms), kernel: 10 * ms, sink: 2 * ms, want: "limited by a kernel: increment kept cpu busy 9"},
		{source: file(ms), kernel: 10 * ms, sink: 8 * ms, want: "limited by the sink: writing out took 9"},
		{source: file(ms), kernel: ms, on: "test", want: "limited by the bus: transfers to and from test took 9"},
		{source: file(ms), kernel: 10 * ms, rival: true, want: "other jobs had 7"},
		{source: file(ms), kernel: 2 * ms, realtime: &rm.Realtime{Rate: 25}, want: "limited by the source: it kept time at 25 a second"},
	} {
		config := rm.Config{Devices: []drivers.Device{slowBus{&testDevice{kind: task.OpenCL, memory: 1 << 30}}}}
		simulate(t, config, 0, func(t *testing.T, m *machine) {
			cpu := rm.Config{On: []string{"cpu"}}
			if c.rival {
				m.endless(rm.User{Name: "rival", Weight: 3}, cpu, 5*ms)
			}
			if c.on != "" {
				cpu.On[0] = c.on
			}
			job := paced(t, c.source, c.kernel, c.sink)
			job.Realtime = c.realtime
			if got := check(m.For(rm.User{}, cpu).Run(m.ctx, job))(t).Limit(); !strings.Contains(got.Text, c.want) {
				t.Errorf("got %q, want %q", got.Text, c.want)
			}
		})
	}
}

func TestAViewShowsWhereBackOffHoldsAJob(t *testing.T) {
	const stuck = time.Hour
	endless := func() graph.Source { return &ramp{frames: 1 << 30} }
	for _, c := range []struct {
		name         string
		source       graph.Source
		kernel, sink time.Duration
		memory       int
		want, why    string
	}{
		{name: "sink", source: endless(), sink: stuck, want: "held held running", why: "write out has its whole window"},
		{name: "kernel", source: pipe{ramp: &ramp{frames: 1 << 30}}, kernel: stuck, want: "held running waiting", why: "write out has its whole window"},
		{name: "source", source: pipe{ramp: &ramp{frames: 3}, blocks: true}, want: "running idle idle"},
		{name: "memory", source: endless(), sink: stuck, memory: 1, want: "held held running", why: "waits for memory"},
	} {
		synctest.Test(t, func(t *testing.T) {
			config := rm.Config{Threads: 2, Sizes: smallCells, Devices: []drivers.Device{}}
			job := paced(t, c.source, c.kernel, c.sink)
			if c.memory > 0 {
				config.Memory = check(rm.Open(config).Plan(t.Context(), job))(t).LeastBytes
			}
			job.View = &monitor.View{}
			ctx, cancel := context.WithCancel(t.Context())
			over := make(chan struct{})
			go func() {
				defer close(over)
				_, _ = rm.Open(config).Run(ctx, job)
			}()
			synctest.Wait()
			g := job.View.Graphs(ctx)[0]
			if got, why := states(g), strings.Join(g.BackOff, "; "); got != c.want || !strings.Contains(why, c.why) || c.why == "" && why != "" {
				t.Errorf("behind a stuck %s the stages are %q, because %q; want %q, because %q", c.name, got, why, c.want, c.why)
			}
			cancel()
			<-over
			if g = job.View.Graphs(t.Context())[0]; states(g) != "idle idle idle" || !slices.Equal(g.Stages[2].Reads, []int{1}) {
				t.Errorf("after the end, the view has %+v", g)
			}
		})
	}
}

func states(g monitor.Graph) string {
	var words []string
	for _, s := range g.Stages {
		word := "idle"
		switch {
		case s.Running > 0:
			word = "running"
		case s.Waiting > 0:
			word = "waiting"
		case s.Held:
			word = "held"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestAViewHearsOfFaultsAndShowsEachDevice(t *testing.T) {
	device := &testDevice{kind: task.OpenCL, memory: 1 << 30, fails: func(batch int) bool { return batch > 100 }}
	simulate(t, rm.Config{Devices: []drivers.Device{device}}, 0, func(t *testing.T, m *machine) {
		var faults []string
		job := paced(t, &ramp{frames: 100}, time.Millisecond, 0)
		job.View = &monitor.View{Fault: func(device, _ string) { faults = append(faults, device) }}
		report := check(m.For(rm.User{}, rm.Config{On: []string{"test"}}).Run(m.ctx, job))(t)
		if len(faults) == 0 || len(faults) != report.Devices[1].Faults || faults[0] != "test" {
			t.Errorf("heard of faults on %q, and the report counts %d", faults, report.Devices[1].Faults)
		}
		if places := job.View.Graphs(m.ctx)[0].Stages[1].Places; len(places) != 2 || places[1].Device != "test" || places[0].BusySeconds == 0 {
			t.Errorf("the kernel ran at %+v", places)
		}
		if cpu := m.Usage().Users[0].Devices["cpu"]; cpu.UploadedBytes < 100*64*64 || cpu.DownloadedBytes != 100*64*64 {
			t.Errorf("the CPU's transfers are %+v", cpu)
		}
	})
}
