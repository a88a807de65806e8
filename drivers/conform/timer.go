package conform

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A Workload is what a Timer measures.
type Workload struct {
	// Box is the applications to compute.
	Box stream.Box
	// Tile is the applications of one batch along each dimension. Batches run
	// on all the device's lanes. If it is nil, the box is one batch.
	Tile []int
	// Content is Smooth by default.
	Content Content
	// Fill, if set, writes other inputs over the generated ones.
	Fill func(in []stream.View) error
	// Want, if set, holds the outputs that Verify expects within Box, in place
	// of those of the Go reference.
	Want []stream.View
}

// A Timer measures one variant on one workload, in a session of its own.
type Timer struct {
	// InBytes and OutBytes are what the inputs and outputs hold, and so what
	// Upload and Download move.
	InBytes, OutBytes int

	rig                    *rig
	trial                  *Trial
	runs                   []drivers.Op
	uploading, downloading []drivers.Op
}

// NewTimer loads a variant, and puts the inputs on its device.
func NewTimer(ctx context.Context, c *task.Call, s Subject, w Workload) (*Timer, error) {
	tiles := []stream.Box{w.Box}
	switch {
	case len(w.Box) != len(c.Space) || w.Box.Empty() || !stream.BoxOf(c.Space...).Contains(w.Box):
		return nil, fmt.Errorf("time %v: the box %v is not among its applications, %v", c, w.Box, stream.BoxOf(c.Space...))
	case w.Tile == nil:
	case len(w.Tile) != len(w.Box) || slices.Min(w.Tile) < 1:
		return nil, fmt.Errorf("time %v: a tile needs %d positive sizes, not %v", c, len(w.Box), w.Tile)
	default:
		tiles = cut(w.Box, w.Tile)
	}
	trial := planTrial(c, w.Box, cmp.Or(w.Content, Smooth), 0, style{})
	r, err := openRig(ctx, c, s, trial.Bytes, s.Device.Info().Lanes, false)
	if err != nil {
		return nil, fmt.Errorf("time %v, %v: %w", c, s, err)
	}
	t := &Timer{rig: r, trial: trial}
	if err := t.load(ctx, w, tiles); err != nil {
		_ = t.Close() // err says more
		return nil, fmt.Errorf("time %v, %v: %w", c, s, err)
	}
	return t, nil
}

func (t *Timer) load(ctx context.Context, w Workload, tiles []stream.Box) error {
	trial, on := t.trial, t.rig.target(drivers.Local)
	trial.generate()
	trial.Want = w.Want
	if w.Fill != nil {
		if err := w.Fill(trial.In); err != nil {
			return err
		}
	}
	copy(on.Host, trial.image)
	for _, tile := range tiles {
		t.runs = append(t.runs, trial.runOp(on, tile))
	}
	for i, o := range trial.layout.operands {
		if end := trial.layout.ends[i]; i < len(trial.In) {
			t.InBytes, t.uploading = t.InBytes+end-o.Offset, append(t.uploading, on.upload(o.Offset, end))
		} else {
			t.OutBytes, t.downloading = t.OutBytes+end-o.Offset, append(t.downloading, on.download(o.Offset, end))
		}
	}
	_, err := t.Upload(ctx)
	return err
}

// Upload times copying the inputs to the device. It takes no time on a device
// that works in host memory.
func (t *Timer) Upload(ctx context.Context) (Time, error) { return t.transfer(ctx, t.uploading) }

// Download is like Upload, for copying the outputs back.
func (t *Timer) Download(ctx context.Context) (Time, error) { return t.transfer(ctx, t.downloading) }

func (t *Timer) transfer(ctx context.Context, ops []drivers.Op) (Time, error) {
	if !t.rig.separate {
		return Time{}, nil
	}
	return submit(ctx, t.rig.Target, ops)
}

// Compute times the kernel alone. Each batch runs its tile the given number of
// times, which hides the cost of submitting it but leaves its data in cache.
func (t *Timer) Compute(ctx context.Context, repeats int) (Time, error) {
	batches := make([][]drivers.Op, len(t.runs))
	for i := range batches {
		batches[i] = slices.Repeat(t.runs[i:i+1], repeats)
	}
	return submit(ctx, t.rig.Target, batches...)
}

// Stream times rounds of the whole workload, transfers included, all under way
// at once on the device's lanes. They share memory, and write the same bytes.
func (t *Timer) Stream(ctx context.Context, rounds int) (Time, error) {
	round := slices.Collect(slices.Chunk(t.runs, 1))
	if t.rig.separate {
		round = [][]drivers.Op{slices.Concat(t.uploading, t.runs, t.downloading)}
	}
	return submit(ctx, t.rig.Target, slices.Repeat(round, rounds)...)
}

// Outputs computes the workload once more, and returns copies of its outputs.
func (t *Timer) Outputs(ctx context.Context) ([]stream.View, error) {
	if _, err := t.Compute(ctx, 1); err != nil {
		return nil, err
	}
	if _, err := t.Download(ctx); err != nil {
		return nil, err
	}
	return t.trial.collect(t.rig.Host[:t.trial.Bytes])
}

// Verify computes the workload once more, and compares it with the Go reference.
func (t *Timer) Verify(ctx context.Context) error {
	got, err := t.Outputs(ctx)
	if err != nil {
		return err
	}
	return t.trial.compare(got, t.rig.Tolerance)
}

// Close ends the session and frees its memory.
func (t *Timer) Close() error { return t.rig.close() }
