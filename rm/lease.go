package rm

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
)

// A Lease is one job's place on a shared machine, kept for many runs. Each of its
// tracks takes one run at a time, and keeps memory and devices ready between them.
type Lease struct {
	// Spare is the bytes that the holder may use for buffers of its own.
	Spare int
	// First is the bytes that the first track was granted.
	First int
	// Meter limits the files that it keeps in the scratch folder.
	Meter mem.Meter

	share  *place.Share
	grant  *place.Grant
	tracks []*series
}

// Within returns a manager whose jobs get at most some bytes, if that is positive.
// Unlike Config.Memory, it does not make them ask for more than they need.
func (m *Manager) Within(bytes int) *Manager {
	narrow := *m
	if bytes > 0 {
		narrow.config.Memory = min(m.config.Memory, bytes)
	}
	return &narrow
}

// Lease waits for the memory to run all of some jobs at once, and up to spare bytes
// more. It has a track for each, which takes that job or any part of it. The manager
// must be a shared one, the jobs must not spawn, and the caller must call Close.
func (m *Manager) Lease(ctx context.Context, spare int, jobs ...Job) (_ *Lease, err error) {
	l := &Lease{Meter: m.config.Meter}
	if l.share, err = m.shared.commons.Enter(m.user, jobs[0].Waiting); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			l.share.Leave()
		}
	}()
	var cpu drivers.Info
	least, want := make([]int, len(jobs)), make([]int, len(jobs))
	allLeast, allWant := 0, spare
	for i, job := range jobs {
		job.followed = true
		work, err := m.prepare(ctx, job, false)
		if err != nil {
			return nil, err
		}
		cpu, least[i], want[i] = work.Devices[0].Info(), work.Plan.Least, ample(work)
		allLeast, allWant = allLeast+least[i], allWant+want[i]
	}
	if allLeast > m.config.Memory {
		return nil, ErrUsage
	}
	if l.grant, err = l.share.Reserve(ctx, cpu, allLeast, min(cmp.Or(m.asked, allWant), m.config.Memory)); err != nil {
		return nil, err
	}
	part := float64(l.grant.Bytes-allLeast) / float64(allWant-allLeast)
	l.Spare = int(part * float64(spare))
	for i := range jobs {
		granted := *m
		granted.config.Memory, granted.share = least[i]+int(part*float64(want[i]-least[i])), l.share
		l.First = cmp.Or(l.First, granted.config.Memory)
		l.tracks = append(l.tracks, granted.newSeries(nil))
	}
	return l, nil
}

// Run computes a job on a track. later is how long the track will be busy afterwards,
// and trace may be nil. The report adds up the track's runs, and holds until its next.
func (l *Lease) Run(ctx context.Context, track int, job Job, later time.Duration, trace *monitor.Trace) (*monitor.Report, error) {
	s := l.tracks[track]
	s.later, s.trace = later, trace
	return &s.report, s.run(ctx, job)
}

// Close frees all that the lease holds, once no run is under way.
func (l *Lease) Close() (err error) {
	for _, s := range l.tracks {
		err = errors.Join(err, s.warmth.close())
	}
	l.grant.Close()
	l.share.Leave()
	return err
}
