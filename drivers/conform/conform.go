// Package conform checks any variant on any device against its task's reference,
// and times it. It reaches a device only through drivers.Session, and makes its
// inputs from a call's types and patterns alone, so it knows no kernel.
//
// Check runs many trials in a session of its own. A Trial is one tile, which can
// also run in a session that is already open. A Timer measures a box of
// applications. Each Trial and Timer is for one goroutine at a time.
package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
)

// A wrong variant gives an error that wraps a *stream.MismatchError, ErrWrite or ErrRead.
var (
	ErrWrite = errors.New("the kernel wrote out of bounds")
	ErrRead  = errors.New("the kernel reached out of bounds")
	// ErrNoReference means that the kernel ran and stayed in bounds, but that
	// nothing says what its outputs should be.
	ErrNoReference = errors.New("the task has no reference")
)

// A Subject is a variant on a device.
type Subject struct {
	Device  drivers.Device
	Variant task.Variant
}

func (s Subject) String() string {
	return fmt.Sprintf("the %s variant on %s", s.Variant.Name, s.Device.Info().Name)
}

// Options adjust Check. The zero value is a sound choice.
type Options struct {
	Seed   uint64
	Trials int // 24 by default
	// Samples limits a tile, by the samples that its applications touch when
	// each is counted alone. It is 1<<18 by default. One application always fits.
	Samples int
	// Reference, if set, defines the result in place of the task's Go reference.
	Reference *Subject
}

// Check runs a variant on tiles of many shapes, layouts and contents. It returns
// the first way in which the variant differs from the reference, or strays from
// its boxes. Reads are policed only for Go kernels that work in host memory.
func Check(ctx context.Context, c *task.Call, s Subject, o Options) error {
	if err := check(ctx, c, s, o); err != nil {
		return fmt.Errorf("%v over %v, %v: %w", c, c.In, s, err)
	}
	return nil
}

func check(ctx context.Context, c *task.Call, s Subject, o Options) (err error) {
	trials, most := planTrials(c, o, fenceable(s.Device))
	subject, err := openRig(ctx, c, s, most, 1, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, subject.close()) }()
	var reference *rig
	if o.Reference != nil {
		if reference, err = openRig(ctx, c, *o.Reference, most, 1, true); err != nil {
			return fmt.Errorf("the reference, %v: %w", o.Reference, err)
		}
		defer func() { err = errors.Join(err, reference.close()) }()
	}
	var unchecked error
	for i, t := range trials {
		trials[i] = nil
		t.generate()
		if reference != nil {
			if err := t.Learn(ctx, reference.target(drivers.Local)); err != nil {
				return fmt.Errorf("the reference, %v: %w", o.Reference, err)
			}
		}
		memory := [...]drivers.Memory{drivers.Local, drivers.Scratch}[i%2]
		if err := t.Run(ctx, subject.target(memory)); errors.Is(err, ErrNoReference) {
			unchecked = ErrNoReference
		} else if err != nil {
			return err
		}
	}
	return unchecked
}

// planTrials returns trials with no data yet, and the most bytes that one needs.
func planTrials(c *task.Call, o Options, fences bool) (trials []*Trial, most int) {
	r := rand.New(rand.NewPCG(o.Seed, 0))
	apps := max(cmp.Or(o.Samples, 1<<18)/samplesTouched(c), 1)
	for i := range cmp.Or(o.Trials, 24) {
		style := style{ragged: r.IntN(4) > 0}
		if fences {
			style.fence = [...]fence{fenceEnd, fenceStart, fenceEnd}[i%3]
		}
		limit := apps
		if i == 1 {
			limit = 1
		}
		// Seven against three and two: every content meets every placement.
		content := [...]Content{Smooth, Random, Periodic, Extremes, Flat, Opposite, Random}[i%7]
		t := planTrial(c, randomBox(r, c, limit), content, r.Uint64(), style)
		trials, most = append(trials, t), max(most, t.Bytes)
	}
	return trials, most
}
