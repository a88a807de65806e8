package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	maxSizes                   = 5
	fewestSamples, mostSamples = 3, 10
	// patience is how many times its limit a size may take to get the fewest samples.
	patience = 6
	// sampleTime is how long a sample should last, in at most mostRounds.
	sampleTime = 10 * time.Millisecond
	mostRounds = 256
	// mostBytes limits the inputs and outputs of the largest size.
	mostBytes = 256 << 20
)

// time sweeps each usable variant over the sizes. At each size, the outputs of
// the reference, or else of a built-in CPU variant, are what later ones must give.
func (k *Kernel) time(ctx context.Context, o Options) error {
	c := k.from.Call
	fill, content, err := k.from.inputs(ctx)
	if err != nil {
		return fmt.Errorf("make the inputs of %v: %w", c, err)
	}
	var sizes []conform.Workload
	for _, box := range sweep(c) {
		sizes = append(sizes, conform.Workload{Box: box, Fill: fill, Content: content})
	}
	for _, res := range k.Results {
		if simulated(res.subject.Device) && res.usable() {
			o.Progress("simulating " + k.Call)
			if res.settle(k.project(ctx, res, sizes)); ctx.Err() != nil {
				return context.Cause(ctx)
			}
			continue
		}
		for i := 0; i < len(sizes) && res.usable() && !res.Capped; i++ {
			o.Progress(fmt.Sprintf("timing %s, %s, at %s", k.Call, res.Name(), sizeName(c, sizes[i].Box)))
			sample, err := res.measure(ctx, c, &sizes[i], o.Time)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if res.settle(err); err == nil && i+1 < len(sizes) {
				now, next, memory := sizes[i].Box, sizes[i+1].Box, res.subject.Device.Info().Memory
				res.Capped = sample.Seconds()*float64(next.Volume())/float64(now.Volume()) > o.Time.Seconds() ||
					memory > 0 && footprint(c, next) > memory/2
			}
		}
	}
	return nil
}

// measure checks the variant's outputs at one size, and adds a point. It
// returns the least that a sample could take.
func (res *Result) measure(ctx context.Context, c *task.Call, size *conform.Workload, limit time.Duration) (sample time.Duration, err error) {
	w, info, variant := *size, res.subject.Device.Info(), res.subject.Variant
	rounds := info.Lanes
	if res.onCPU() {
		w.Tile = coreTile(c, w.Box, info.Lanes)
	}
	if info.Memory == 0 {
		rounds = stream.CeilDiv(info.Lanes, w.Box.Volume()/stream.BoxOf(w.Tile...).Volume())
	}
	timer, err := conform.NewTimer(ctx, c, res.subject, w)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, timer.Close()) }()
	switch {
	case w.Want != nil:
		err = timer.Verify(ctx)
	case res.Status == Reference || variant.Kind == task.CPU && variant.Pack == "":
		size.Want, err = timer.Outputs(ctx)
	default:
		_, err = timer.Outputs(ctx)
	}
	if err != nil {
		return 0, fmt.Errorf("%v at %s: %w", c, sizeName(c, w.Box), err)
	}
	p := Point{Size: sizeName(c, w.Box), Applications: w.Box.Volume(), Bytes: timer.InBytes + timer.OutBytes}
	if err := res.sample(ctx, timer, &p, rounds, limit); err != nil {
		return 0, err
	}
	res.Points = append(res.Points, p)
	return time.Duration(p.EndToEnd.Median * float64(rounds) * float64(time.Second)), nil
}

// sample fills in the times of a point. Each takes at least the given rounds.
func (res *Result) sample(ctx context.Context, timer *conform.Timer, p *Point, rounds int, limit time.Duration) (err error) {
	seconds := func(t conform.Time, failure error) (wall, busy float64) {
		err = errors.Join(err, failure)
		return t.Wall.Seconds(), max(t.Busy, time.Nanosecond).Seconds()
	}
	start, separate := time.Now(), res.subject.Device.Info().Memory > 0
	warm, _ := seconds(timer.Stream(ctx, rounds))
	if err != nil {
		return err
	}
	rounds *= max(min(int(sampleTime.Seconds()/warm), mostRounds/rounds), 1)
	var whole, kernel, up, down []float64
	more := func() bool {
		spent := time.Since(start)
		return whole == nil || len(whole) < fewestSamples && spent < patience*limit || len(whole) < mostSamples && spent < limit
	}
	for more() {
		wall, _ := seconds(timer.Stream(ctx, rounds))
		wall /= float64(rounds)
		whole = append(whole, wall)
		if separate && err == nil {
			var busy float64
			if wall, busy = seconds(timer.Compute(ctx, 1)); !res.onCPU() {
				wall = busy
			}
			upload, _ := seconds(timer.Upload(ctx))
			download, _ := seconds(timer.Download(ctx))
			up, down = append(up, upload), append(down, download)
		}
		if kernel = append(kernel, wall); err != nil {
			return err
		}
	}
	p.EndToEnd, p.Kernel = newSeries(whole), newSeries(kernel)
	if separate {
		p.Upload, p.Download = float64(timer.InBytes)/newSeries(up).Median, float64(timer.OutBytes)/newSeries(down).Median
	}
	return nil
}

// sweep returns boxes about the middle of a call's applications, smallest first.
// From all of them, it takes fewer frames, and then a quarter of the area each time.
func sweep(c *task.Call) (boxes []stream.Box) {
	const ofOpen = 1024 // applications along a dimension that has no end
	space := slices.Clone(c.Space)
	for d, n := range space {
		if n > stream.MaxElems {
			space[d] = ofOpen
		}
	}
	sizes := slices.Clone(space)
	for len(boxes) < maxSizes {
		box := make(stream.Box, len(sizes))
		for d, n := range sizes {
			lo := (space[d] - n + 1) / 2
			box[d] = stream.Span{Lo: lo, Hi: lo + n}
		}
		if footprint(c, box) <= mostBytes || box.Volume() == 1 {
			boxes = slices.Insert(boxes, 0, box)
		}
		switch d := outermost(sizes); {
		case d < 0:
			return boxes
		case d >= 2:
			sizes[d] = stream.CeilDiv(sizes[d], 8)
		case d == 1 && sizes[0] > 1:
			sizes[0], sizes[1] = stream.CeilDiv(sizes[0], 2), stream.CeilDiv(sizes[1], 2)
		default:
			sizes[d] = stream.CeilDiv(sizes[d], 4)
		}
	}
	return boxes
}

// outermost returns the last dimension whose size is above 1, or -1.
func outermost(sizes []int) int {
	d := len(sizes) - 1
	for d >= 0 && sizes[d] == 1 {
		d--
	}
	return d
}

// footprint returns the bytes of the inputs and outputs of a box.
func footprint(c *task.Call, apps stream.Box) (bytes int) {
	types := slices.Concat(c.In, c.Out)
	for i, p := range slices.Concat(c.Reads, c.Writes) {
		bytes += p.Map(make(stream.Box, len(p.Axes)), apps).Volume() * types[i].Elem.Size()
	}
	return bytes
}

// coreTile cuts a box as a run does: into tiles that fit a core's cache, and
// that are enough to keep every core busy unless they would be tiny.
func coreTile(c *task.Call, box stream.Box, threads int) []int {
	const cache, tiny, tilesEach = 512 << 10, 32 << 10, 4
	tile := make([]int, len(box))
	for d, s := range box {
		tile[d] = s.Len()
	}
	least := footprint(c, stream.BoxOf(slices.Repeat([]int{1}, len(box))...)) // no cut saves this
	for {
		d, one := outermost(tile), stream.BoxOf(tile...)
		bytes := footprint(c, one) - least
		if d < 0 || bytes <= tiny || bytes <= cache && box.Volume() >= tilesEach*threads*one.Volume() {
			return tile
		}
		if d == 1 && tile[0] > 32*tile[1] {
			d = 0
		}
		tile[d] = stream.CeilDiv(tile[d], 2)
	}
}

// sizeName gives the part of a call's largest stream that a box stands for, as
// in 1920x1080x8.
func sizeName(c *task.Call, apps stream.Box) string {
	types, largest := slices.Concat(c.In, c.Out), 0
	for i, t := range types {
		if t.Box().Volume() >= types[largest].Box().Volume() {
			largest = i
		}
	}
	var sides []string
	for d, a := range slices.Concat(c.Reads, c.Writes)[largest].Axes {
		n := a.Extent
		if a.Block.Num > 0 {
			n = max(a.Block.Times(apps[a.Order].Len()), 1)
		}
		sides = append(sides, strconv.Itoa(min(n, types[largest].Dims[d].Size)))
	}
	return strings.Join(sides, "x")
}
