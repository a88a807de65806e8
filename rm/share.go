package rm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// A User is whom the jobs on a shared machine run for.
type User = place.User

// ErrBusy matches the refusal of a job when a shared machine's queue is full.
var ErrBusy = place.ErrBusy

// seriesBytes is the memory that a shared job asks for if its tasks spawn, since
// their graphs are not known beforehand.
const seriesBytes = 4 * mostKept

// A Shared is a machine whose devices and memory the jobs of several users share
// by weight. It is safe for concurrent use.
type Shared struct {
	whole   *Manager
	commons *place.Commons
	record  *place.Record
	disk    *mem.Disk
	opencl  atomic.Pointer[sighting]
}

// Share returns a shared machine. c.Threads and c.Memory are for all jobs
// together, and c.On lists the devices that they may use. queue is the most jobs
// that run or wait; 0 takes the default.
func Share(c Config, queue int) *Shared {
	m := Open(c)
	return &Shared{
		whole: m, commons: place.NewCommons(cpu.Device(m.config.Threads).Info(), m.config.Memory, queue),
		record: m.record(), disk: mem.NewDisk(c.Scratch),
	}
}

// Meter returns what counts a user's files in the scratch folder.
func (s *Shared) Meter(u User) mem.Meter { return s.disk.Meter(u.Name, u.Spill) }

// For returns a manager that runs jobs for a user. Of c, it takes On, Threads,
// Memory, DeviceMemory, VerifyAll and HangLimit, and only to narrow the machine's.
func (s *Shared) For(u User, c Config) *Manager {
	m := &Manager{config: s.whole.config, shared: s, user: u, asked: c.Memory}
	narrow := func(limit *int, to ...int) {
		for _, n := range to {
			if n > 0 {
				*limit = min(cmp.Or(*limit, n), n)
			}
		}
	}
	narrow(&m.config.Threads, c.Threads)
	narrow(&m.config.Memory, c.Memory, u.Memory)
	narrow(&m.config.DeviceMemory, c.DeviceMemory)
	m.config.On, m.config.VerifyAll, m.config.Meter = c.On, m.config.VerifyAll || c.VerifyAll, s.Meter(u)
	if c.HangLimit > 0 {
		m.config.HangLimit = min(m.config.HangLimit, c.HangLimit)
	}
	return m
}

// Usage returns what each user has had of each device, and holds now.
func (s *Shared) Usage() monitor.Usage { return s.commons.Usage() }

// A sighting is what opencl.Known said at some time.
type sighting struct {
	devices []drivers.Device
	known   bool
	at      time.Time
}

// knownOpenCL is opencl.Known. That takes longer than a tiny job, so a shared
// machine asks once a second. s may be nil.
func (s *Shared) knownOpenCL() ([]drivers.Device, bool) {
	if s == nil {
		return opencl.Known()
	}
	last := s.opencl.Load()
	if last == nil || time.Since(last.at) > time.Second {
		last = &sighting{at: time.Now()}
		last.devices, last.known = opencl.Known()
		s.opencl.Store(last)
	}
	return last.devices, last.known
}

// offered removes the devices that the machine does not share. It is an error if
// one of those is named. The CPU is always there, also for the code of packs. s may be nil.
func (s *Shared) offered(candidates []place.Candidate) ([]place.Candidate, error) {
	if s == nil {
		return candidates, nil
	}
	on := s.whole.config.On
	withheld := func(c place.Candidate) bool {
		return !s.whole.auto() && c.Info().Kind != task.CPU && c.Info().Kind != task.Native && !slices.ContainsFunc(on, func(word string) bool { return picks(word, c.Device) })
	}
	for _, c := range candidates {
		if c.Named && withheld(c) {
			return nil, plan.UsageError(fmt.Sprintf("this node does not offer %s, only %s", c.Info().Name, strings.Join(on, ", ")))
		}
	}
	return slices.DeleteFunc(candidates, withheld), nil
}

// onlyCPU reports whether the machine shares no other device. s may be nil.
func (s *Shared) onlyCPU() bool {
	return s != nil && len(s.whole.config.On) == 1 && strings.EqualFold(s.whole.config.On[0], "cpu")
}

// ample returns the memory that a shared job asks for.
func ample(work educe.Job) int {
	if slices.ContainsFunc(work.Devices, func(d place.Candidate) bool { return d.Info().Unified }) {
		return 2 * work.Plan.Ample()
	}
	return work.Plan.Ample()
}

// admit waits for the memory of a planned job, and fits the work to what it gets.
// It returns the manager for that grant, and what ends it.
func (m *Manager) admit(ctx context.Context, job Job, work *educe.Job, spawns bool) (_ *Manager, leave func(), err error) {
	share, err := m.shared.commons.Enter(m.user, job.Waiting)
	if err != nil {
		return nil, nil, err
	}
	want := ample(*work)
	if spawns {
		want = max(want, seriesBytes)
	}
	grant, err := share.Reserve(ctx, work.Devices[0].Info(), work.Plan.Least, min(cmp.Or(m.asked, want), m.config.Memory))
	if err != nil {
		share.Leave()
		return nil, nil, err
	}
	if job.Granted != nil {
		job.Granted()
	}
	leave = func() { grant.Close(); share.Leave() }
	granted := *m
	granted.config.Memory, granted.share = grant.Bytes, share
	if grant.Bytes >= want {
		work.Plan, work.Share = work.Plan.Within(grant.Bytes), share
	} else if *work, err = granted.prepare(ctx, job, false); err != nil {
		leave()
		return nil, nil, err
	}
	return &granted, leave, nil
}
