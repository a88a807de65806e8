package opencl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A Timing is how one of a program's tunings did.
type Timing struct {
	Tuning task.Tuning
	Time   time.Duration // of the kernel alone, on the whole workload
	Err    error         // why it was passed over
	Best   bool
}

// Tune builds and times each tuning of a variant on a device from this package.
// It remembers the fastest that conforms to the reference, which every later
// Load of the same program on that device uses. A workload with no Box stands
// for about a frame. Tune fails if no tuning works.
func Tune(ctx context.Context, c *task.Call, s conform.Subject, w conform.Workload) ([]Timing, error) {
	k, err := s.Variant.Prepare(c)
	if err != nil {
		return nil, err
	}
	d, ok := s.Device.(*device)
	if !ok || k.Program == nil {
		return nil, fmt.Errorf("tune %v, %v: only OpenCL kernels have tunings", c, s)
	}
	if w.Box == nil {
		w.Box = aboutAFrame(c)
	}
	tunings := candidates(k.Program)
	timings := make([]Timing, len(tunings))
	best := -1
	for i, tuning := range tunings {
		t, only := &timings[i], conform.Subject{Device: d, Variant: WithTuning(s.Variant, tuning)}
		t.Tuning = tuning
		t.Time, t.Err = leastTime(ctx, c, only, w)
		// A later tuning must win by more than the noise.
		if t.Err == nil && (best < 0 || t.Time < timings[best].Time*97/100) {
			if err := conform.Check(ctx, c, only, conform.Options{Trials: 4}); err == nil || errors.Is(err, conform.ErrNoReference) {
				best = i
			} else {
				t.Err = err
			}
		}
	}
	if ctx.Err() != nil || best < 0 {
		return nil, cmp.Or(context.Cause(ctx), timings[0].Err)
	}
	timings[best].Best = true
	remember(d.description.Identity, k.Program, best)
	return timings, nil
}

// WithTuning returns an OpenCL variant whose programs have only the given tuning.
func WithTuning(v task.Variant, t task.Tuning) task.Variant {
	prepare := v.Prepare
	v.Prepare = func(c *task.Call) (task.Kernel, error) {
		k, err := prepare(c)
		if err == nil {
			only := *k.Program
			only.Tunings, k.Program = []task.Tuning{t}, &only
		}
		return k, err
	}
	return v
}

// aboutAFrame returns the first applications, up to a few million bytes at any port.
func aboutAFrame(c *task.Call) stream.Box {
	const most = 4 << 20
	types, patterns := slices.Concat(c.In, c.Out), slices.Concat(c.Reads, c.Writes)
	box := stream.BoxOf(slices.Repeat([]int{1}, len(c.Space))...)
	fits := func() bool {
		for i, p := range patterns {
			if p.Map(make(stream.Box, len(p.Axes)), box).Volume()*types[i].Elem.Size() > most {
				return false
			}
		}
		return true
	}
	for d, n := range c.Space {
		for box[d].Hi = min(n, most); box[d].Hi > 1 && !fits(); {
			box[d].Hi /= 2
		}
	}
	return box
}

func leastTime(ctx context.Context, c *task.Call, s conform.Subject, w conform.Workload) (least time.Duration, err error) {
	timer, err := conform.NewTimer(ctx, c, s, w)
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, timer.Close()) }()
	// The first run may include compiling, and a GPU takes a while to raise its clock.
	const fewest, enough = 3, 100 * time.Millisecond
	least = time.Hour
	for runs, start := 0, time.Now(); runs < fewest || time.Since(start) < enough; runs++ {
		t, err := timer.Compute(ctx, 1)
		if err != nil {
			return 0, err
		}
		least = min(least, t.Busy)
	}
	return least, nil
}

// candidates returns a program's tunings, or the driver's if it has none.
func candidates(p *task.Program) []task.Tuning {
	if len(p.Tunings) > 0 {
		return p.Tunings
	}
	groups := [][2]int{{64, 4}, {256, 1}, {16, 16}, {16, 4}, {1, 1}}
	if p.Rank == 1 {
		groups = [][2]int{{256, 1}, {64, 1}, {1, 1}}
	}
	tunings := make([]task.Tuning, len(groups))
	for i, g := range groups {
		tunings[i].Group = g
	}
	return tunings
}

func tuningKey(identity string, p *task.Program) string {
	return fmt.Sprintln(identity, p.Entry, fullSource(p, task.Tuning{}, task.Defines{}), candidates(p))
}

// recall returns the index of the candidate that suits a device, if one is known.
func recall(identity string, p *task.Program) (int, bool) {
	text, ok := tuningCache.Get(tuningKey(identity, p))
	i, err := strconv.Atoi(string(text))
	return i, ok && err == nil && i >= 0 && i < len(candidates(p))
}

func remember(identity string, p *task.Program, i int) {
	tuningCache.Put(tuningKey(identity, p), []byte(strconv.Itoa(i)))
}
