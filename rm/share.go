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
	model   *place.SharedModel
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
		model: place.ShareModel(m.loadModel()), disk: mem.NewDisk(c.Scratch),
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
// one of those is named. The CPU is always there.
func (s *Shared) offered(candidates []place.Candidate) ([]place.Candidate, error) {
	on := s.whole.config.On
	withheld := func(c place.Candidate) bool {
		return !s.whole.auto() && c.Info().Kind != task.CPU && !slices.ContainsFunc(on, func(word string) bool { return picks(word, c.Device) })
	}
	for _, c := range candidates {
		if c.Named && withheld(c) {
			return nil, plan.UsageError(fmt.Sprintf("this node does not offer %s, only %s", c.Info().Name, strings.Join(on, ", ")))
		}
	}
	return slices.DeleteFunc(candidates, withheld), nil
}

// restrict keeps a job to the devices that the machine shares.
func (s *Shared) restrict(work *educe.Job) (err error) {
	if discover := work.Discover; discover != nil {
		work.Discover = func(ctx context.Context) []place.Candidate {
			found, _ := s.offered(discover(ctx)) // none of them is named
			return found
		}
		if on := s.whole.config.On; len(on) == 1 && picks(on[0], work.Devices[0].Device) {
			work.Discover = nil
		}
	}
	work.Devices, err = s.offered(work.Devices)
	return err
}

// ample returns the memory that a shared job asks for.
func ample(work educe.Job) int {
	if slices.ContainsFunc(work.Devices, func(d place.Candidate) bool { return d.Info().Unified }) {
		return 2 * work.Plan.Ample()
	}
	return work.Plan.Ample()
}

// runShared waits for a job's memory, and runs it within that.
func (m *Manager) runShared(ctx context.Context, job Job) (*monitor.Report, error) {
	share, err := m.shared.commons.Enter(m.user, job.Waiting)
	if err != nil {
		return nil, err
	}
	defer share.Leave()
	outline, spawns, err := job.outline()
	if err != nil {
		return nil, err
	}
	work, err := m.prepare(ctx, outline, false)
	if err != nil {
		return nil, err
	}
	want := ample(work)
	if len(spawns) > 0 {
		want = max(want, seriesBytes)
	}
	grant, err := share.Reserve(ctx, work.Devices[0].Info(), work.Plan.Least, min(cmp.Or(m.asked, want), m.config.Memory))
	if err != nil {
		return nil, err
	}
	defer grant.Close()
	granted := *m
	granted.config.Memory, granted.share = grant.Bytes, share
	if len(spawns) > 0 || grant.Bytes < want || job.Probe {
		return granted.run(ctx, job, nil)
	}
	work.Plan, work.Share = work.Plan.Within(grant.Bytes), share
	return granted.run(ctx, job, &work)
}
