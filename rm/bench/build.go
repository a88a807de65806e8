package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/host/task"
)

// A Built is the outcome of compiling and tuning one program on one device.
type Built struct {
	Device string
	Call   *task.Call
	Best   opencl.Timing
	Tried  int
	Err    error
}

// String gives the outcome in one line.
func (b Built) String() string {
	name := fmt.Sprintf("%s: %v", b.Device, b.Call)
	if len(b.Call.In) > 0 {
		name += fmt.Sprintf(" over %v", b.Call.In[0])
	}
	if b.Err != nil {
		return fmt.Sprintf("%s: failed: %v", name, b.Err)
	}
	return fmt.Sprintf("%s: %v, %s, the best of %d", name, b.Best.Tuning, duration(b.Best.Time.Seconds()), b.Tried)
}

// Build compiles and tunes the OpenCL variant that a run would use for each
// case, which leaves it in the cache. It calls done for one case at a time, and
// fails only when ctx ends.
func Build(ctx context.Context, cases []Case, d drivers.Device, done func(Built)) error {
	var builds errgroup.Group
	var reporting sync.Mutex
	// Most of the time goes to compiling and to starting workers, which does not
	// disturb a card. Tune keeps the least of many times, so neither do its launches.
	if builds.SetLimit(4); d.Info().SharesCores || d.Info().Unified {
		builds.SetLimit(1)
	}
	for _, c := range cases {
		v, k, err := c.Call.Best(task.OpenCL)
		if err != nil || d.Info().Refuses(c.Call, v, k) != nil || ctx.Err() != nil {
			continue // a run leaves this call to the CPU
		}
		builds.Go(func() error {
			timings, err := opencl.Tune(ctx, c.Call, conform.Subject{Device: d, Variant: v}, conform.Workload{})
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			b := Built{Device: d.Info().Name, Call: c.Call, Tried: len(timings), Err: err}
			if err == nil {
				b.Best = timings[slices.IndexFunc(timings, func(t opencl.Timing) bool { return t.Best })]
			}
			reporting.Lock()
			defer reporting.Unlock()
			done(b)
			return nil
		})
	}
	return cmp.Or(builds.Wait(), context.Cause(ctx))
}
