package rm_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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

// These tests run on a simulated clock, on which a kernel takes the time that it sleeps.

// A costly is a job over a ramp, each frame of which takes some time.
type costly struct {
	rm.Job
	out      *recorder
	computed atomic.Int64 // frames
}

func newCostly(t *testing.T, source graph.Source, cost time.Duration) *costly {
	c := &costly{out: &recorder{}}
	slow := increment(source.Layout().Members[0].Type.Outer().Size, sameFrame, nil)
	compute := slow.Reference
	slow.Reference = func(call *task.Call, tile *task.Tile) error {
		time.Sleep(cost * time.Duration(tile.Box[2].Len()))
		c.computed.Add(int64(tile.Box[2].Len()))
		return compute(call, tile)
	}
	slow.Variants[0].Prepare = func(call *task.Call) (task.Kernel, error) {
		return task.Kernel{Run: func(tile *task.Tile) error { return slow.Reference(call, tile) }}, nil
	}
	c.Job = chain(t, c.out, []graph.Source{source}, slow)
	return c
}

// A machine is shared by jobs that run in the background until the test ends.
type machine struct {
	*rm.Shared
	t    *testing.T
	ctx  context.Context
	jobs sync.WaitGroup
}

func simulate(t *testing.T, c rm.Config, queue int, test func(t *testing.T, m *machine)) {
	synctest.Test(t, func(t *testing.T) {
		if c.Threads, c.Sizes = 2, smallCells; c.Devices == nil {
			c.Devices = []drivers.Device{}
		}
		ctx, cancel := context.WithCancel(t.Context())
		m := &machine{Shared: rm.Share(c, queue), t: t, ctx: ctx}
		defer func() {
			cancel()
			m.jobs.Wait()
			for _, d := range m.Usage().Devices {
				if d.HeldBytes != 0 {
					t.Errorf("%d bytes of %s are still held", d.HeldBytes, d.Name)
				}
			}
		}()
		test(t, m)
	})
}

func (m *machine) start(u rm.User, c rm.Config, job rm.Job) {
	m.jobs.Go(func() {
		if _, err := m.For(u, c).Run(m.ctx, job); err != nil && m.ctx.Err() == nil {
			m.t.Error(err)
		}
	})
	synctest.Wait()
}

// endless starts a job that outlasts the test.
func (m *machine) endless(u rm.User, c rm.Config, cost time.Duration) *costly {
	job := newCostly(m.t, &ramp{frames: 1 << 30}, cost)
	m.start(u, c, job.Job)
	return job
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance*want {
		t.Errorf("%s is %.4g, want %.4g", what, got, want)
	}
}

func TestUsersShareADeviceByWeightNotByJobs(t *testing.T) {
	for _, on := range []string{"cpu", "test"} {
		config := rm.Config{Devices: []drivers.Device{&testDevice{kind: task.OpenCL, memory: 1 << 30}}}
		simulate(t, config, 0, func(t *testing.T, m *machine) {
			c := rm.Config{On: []string{on}}
			var many []*costly
			for i := range 4 {
				many = append(many, m.endless(rm.User{Name: "many"}, c, time.Duration(2+3*i)*time.Millisecond))
			}
			m.endless(rm.User{Name: "one", Weight: 3}, c, 5*time.Millisecond)
			time.Sleep(3 * time.Second)
			users := m.Usage().Users
			wantNear(t, on+": the ratio of the shares", users[1].Devices[on].BusySeconds/users[0].Devices[on].BusySeconds, 3, 0.1)
			if on == "cpu" {
				for i, job := range many { // each has a quarter of a quarter of two lanes
					wantNear(t, "a job's seconds", float64(job.computed.Load())*float64(2+3*i)/1000, 3*2.0/16, 0.15)
				}
			}
		})
	}
}

func TestAnIdleUserSavesUpLittle(t *testing.T) {
	simulate(t, rm.Config{}, 0, func(t *testing.T, m *machine) {
		check(m.For(rm.User{Name: "late"}, rm.Config{}).Run(m.ctx, newCostly(t, &ramp{frames: 1}, 0).Job))(t)
		early := m.endless(rm.User{Name: "early"}, rm.Config{}, 10*time.Millisecond)
		time.Sleep(3 * time.Second)
		before := early.computed.Load()
		wantNear(t, "the frames of a lone user", float64(before), 600, 0.02)
		m.endless(rm.User{Name: "late"}, rm.Config{}, 10*time.Millisecond)
		time.Sleep(time.Second)
		wantNear(t, "the frames beside another user", float64(early.computed.Load()-before), 100, 0.1)
	})
}

// A stalled reader never answers.
type stalled struct{ ramp }

func (*stalled) Read(ctx context.Context, _ int, _ stream.View) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestStalledJobsHoldNoCore(t *testing.T) {
	simulate(t, rm.Config{}, 0, func(t *testing.T, m *machine) {
		m.start(rm.User{Name: "a"}, rm.Config{}, newCostly(t, &stalled{ramp{frames: 99}}, 0).Job)
		deaf := newCostly(t, &ramp{frames: 99}, 0)
		deaf.out.onWrite = func(ctx context.Context, _ []stream.View) error { <-ctx.Done(); return ctx.Err() }
		m.start(rm.User{Name: "a"}, rm.Config{}, deaf.Job)
		job := newCostly(t, &ramp{frames: 100}, 10*time.Millisecond)
		report := check(m.For(rm.User{Name: "b"}, rm.Config{}).Run(m.ctx, job.Job))(t)
		wantFrames(t, job.out, 100, func(i int) int { return i + 1 })
		wantNear(t, "the time", report.Seconds, 0.5, 0.03)
	})
}

func TestAFullQueueRefuses(t *testing.T) {
	simulate(t, rm.Config{}, 3, func(t *testing.T, m *machine) {
		refused := func(u rm.User, words ...string) {
			_, err := m.For(u, rm.Config{}).Run(m.ctx, newCostly(t, &ramp{frames: 1}, 0).Job)
			if wantError(t, err, words...); !errors.Is(err, rm.ErrBusy) {
				t.Errorf("%v is not ErrBusy", err)
			}
		}
		ann := rm.User{Name: "ann", Jobs: 2}
		m.endless(ann, rm.Config{}, time.Second)
		m.endless(ann, rm.Config{}, time.Second)
		refused(ann, "ann has 2 jobs")
		m.endless(rm.User{Name: "bob"}, rm.Config{}, time.Second)
		refused(rm.User{Name: "cy"}, "the node has 3 jobs")
	})
}

func TestJobsWaitForMemoryAndLeaveRoomForOthers(t *testing.T) {
	simulate(t, rm.Config{Memory: 64 << 20}, 0, func(t *testing.T, m *machine) {
		var jobs []*costly
		var reasons sync.Map
		for range 12 {
			job := newCostly(t, &ramp{frames: 20}, 10*time.Millisecond)
			job.Waiting = func(why string) { reasons.Store(why, true) }
			m.start(rm.User{Name: "greedy"}, rm.Config{}, job.Job)
			jobs = append(jobs, job)
		}
		if held := m.Usage().Devices[0].HeldBytes; held > 32<<20 || held < 24<<20 {
			t.Errorf("a lone user holds %d MiB of 64", held>>20)
		}
		other := newCostly(t, &ramp{frames: 1}, 0)
		other.Waiting = func(why string) { t.Errorf("another user waits %s", why) }
		check(m.For(rm.User{Name: "other"}, rm.Config{}).Run(m.ctx, other.Job))(t)
		m.jobs.Wait()
		for _, job := range jobs {
			wantFrames(t, job.out, 20, func(i int) int { return i + 1 })
		}
		var all []string
		for why := range reasons.Range {
			text, _ := why.(string)
			all = append(all, text)
		}
		share := func(why string) bool { return strings.HasSuffix(why, "the user's share is in use") }
		if !slices.ContainsFunc(all, share) || !slices.Contains(all, "") {
			t.Errorf("the jobs said %q", all)
		}
	})
}

func TestACallerCannotWidenTheMachine(t *testing.T) {
	config := rm.Config{On: []string{"cpu"}, Devices: []drivers.Device{&testDevice{kind: task.OpenCL, memory: 1 << 30}}}
	simulate(t, config, 0, func(t *testing.T, m *machine) {
		run := func(u rm.User, c rm.Config) (*monitor.Report, error) {
			return m.For(u, c).Run(m.ctx, newCostly(t, &ramp{frames: 10}, 100*time.Millisecond).Job)
		}
		wantNear(t, "the time on many threads", check(run(rm.User{}, rm.Config{Threads: 64}))(t).Seconds, 0.5, 0.01)
		_, err := run(rm.User{}, rm.Config{On: []string{"test"}})
		wantError(t, err, "does not offer test")
		_, err = run(rm.User{Memory: 100}, rm.Config{Memory: 1 << 30})
		wantError(t, err, "100 B is too small")
	})
}
