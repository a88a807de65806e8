// Package bench checks each variant of some tasks on each device, then times the
// right ones beside the CPU. It also compiles and tunes kernels ahead of time.
//
// It knows no kernel: calls come from the graphs of jobs, from packs' examples
// and from users' files. Timings mean little if two runs share a machine.
package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/probe"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/place"
)

// DefaultTime is the usual Options.Time.
const DefaultTime = 250 * time.Millisecond

// mostChecks is how many checks run at once. On a GPU, each takes a context.
const mostChecks = 8

// Options adjust Run.
type Options struct {
	// Devices are those whose variants are checked and timed.
	Devices []drivers.Device
	// Threads is the lanes of the CPU and of packs' C kernels.
	Threads int
	// CheckOnly leaves out the timing. Otherwise the CPU joins Devices, as the baseline.
	CheckOnly bool
	// Time is about how long one variant is timed at one size. A sweep
	// stops before a size at which one sample would take longer.
	Time time.Duration
	// HangLimit is as for a run.
	HangLimit time.Duration
	// Progress is told of each step before it starts, from any goroutine.
	Progress func(step string)
}

// Run checks, then times, every variant of the cases. A variant that is wrong
// or fails is in the report, and is no error.
func Run(ctx context.Context, cases []Case, o Options) (*Report, error) {
	r := newReport(cases, o)
	var checks errgroup.Group
	checks.SetLimit(min(o.Threads, mostChecks))
	for _, k := range r.Kernels {
		for _, res := range k.Results {
			checks.Go(func() error {
				o.Progress("checking " + k.Call + ", " + res.Name())
				res.settle(k.check(ctx, res))
				return context.Cause(ctx)
			})
		}
	}
	if err := checks.Wait(); err != nil {
		return nil, err
	}
	r.condemn()
	if !o.CheckOnly {
		if err := r.time(ctx, o); err != nil {
			return nil, err
		}
	}
	for _, k := range r.Kernels {
		k.compare()
	}
	r.Verdict = r.verdict()
	return r, nil
}

// time times every kernel, while the operating system times its own part.
func (r *Report) time(ctx context.Context, o Options) error {
	var names []string
	for _, d := range o.Devices {
		names = append(names, d.Info().Name)
	}
	p := probe.Start(probe.SubjectsFor(names)...)
	defer p.Close()
	for _, k := range r.Kernels {
		if err := k.time(ctx, o); err != nil {
			return err
		}
		r.condemn()
	}
	r.Probe = p.Read()
	for _, h := range r.Probe.Histograms {
		r.Notes = append(r.Notes, "Linux timed "+h.String()+".")
	}
	return nil
}

// check compares a variant with the reference on generated tiles, and with the
// expected outputs if the case has any.
func (k *Kernel) check(ctx context.Context, res *Result) error {
	c := k.from.Call
	if res.Status == Declined || res.Status == Reference && c.Task.Reference != nil {
		return nil
	}
	options := conform.Options{Reference: k.reference}
	if res.Status == Reference {
		options.Reference = nil
	}
	err := conform.Check(ctx, c, res.subject, options)
	if err != nil && !errors.Is(err, conform.ErrNoReference) || k.from.example == nil {
		return err
	}
	e := k.from.example
	want, reading := e.Expected(ctx)
	if want == nil {
		return errors.Join(reading, err)
	}
	s := res.subject
	s.Variant.Tolerance = max(s.Variant.Tolerance, e.Tolerance)
	timer, err := conform.NewTimer(ctx, c, s, conform.Workload{
		Box: stream.BoxOf(c.Space...), Want: want, Fill: func(in []stream.View) error { return e.Fill(ctx, in) },
	})
	if err != nil {
		return err
	}
	return errors.Join(timer.Verify(ctx), timer.Close())
}

// settle records the outcome of a check.
func (res *Result) settle(err error) {
	var mismatch *stream.MismatchError
	switch {
	case err == nil:
	case errors.As(err, &mismatch), errors.Is(err, conform.ErrWrite), errors.Is(err, conform.ErrRead):
		res.reject(Wrong, err.Error())
	case !errors.Is(err, conform.ErrNoReference):
		res.reject(Failed, err.Error())
	case res.Status != Reference:
		res.Status, res.Why = Unchecked, "the pack has no C reference and no expected files"
	}
}

func (res *Result) reject(s Status, why string) {
	res.Status, res.Why, res.Points, res.Projection, res.Capped = s, why, nil, nil, false
}

// condemn takes back the pass of a variant that is wrong in any call of its task.
func (r *Report) condemn() {
	for _, results := range r.byVariant() {
		i := slices.IndexFunc(results, func(res *Result) bool { return res.Status == Wrong })
		for _, res := range results {
			if i >= 0 && res.usable() {
				res.reject(Wrong, "in another call: "+results[i].Why)
			}
		}
	}
}

// byVariant groups the results of each variant on each device.
func (r *Report) byVariant() (groups [][]*Result) {
	index := map[[4]string]int{}
	for _, k := range r.Kernels {
		for _, res := range k.Results {
			key := [...]string{k.Task, res.Variant, res.subject.Variant.Pack, res.Device}
			if _, ok := index[key]; !ok {
				index[key], groups = len(groups), append(groups, nil)
			}
			groups[index[key]] = append(groups[index[key]], res)
		}
	}
	return groups
}

// Record keeps in dir which of the packs' variants passed and which did not, so
// that runs know how much of their work to check.
func (r *Report) Record(dir string) error {
	for _, results := range r.byVariant() {
		s := results[0].subject
		bad := slices.ContainsFunc(results, (*Result).Bad)
		right := slices.ContainsFunc(results, func(res *Result) bool { return res.Status == Right })
		if s.Variant.Pack != "" && (bad || right) {
			if err := place.SetPassed(dir, s.Device.Info(), results[0].task, s.Variant, !bad); err != nil {
				return err
			}
		}
	}
	return nil
}

// A limited device counts a launch as hung after a time.
type limited struct {
	drivers.Device
	limit time.Duration
}

type limitedSession struct {
	drivers.Session
	limit time.Duration
}

func withLimit(d drivers.Device, limit time.Duration) drivers.Device {
	if d.Info().Kind == task.CPU {
		return d
	}
	// A run doubles its limit twice before it gives up, which lets a runtime
	// finish compiling at a first launch.
	return limited{d, 4 * limit}
}

func (d limited) Open(ctx context.Context, c drivers.Config) (drivers.Session, error) {
	s, err := d.Device.Open(ctx, c)
	return limitedSession{s, d.limit}, err
}

func (s limitedSession) Submit(b *drivers.Batch) {
	b.Limit = s.limit
	s.Session.Submit(b)
}
