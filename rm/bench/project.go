package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/fpga"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
	"github.com/accelnode/accelnode/drivers/native"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	simulatedCycles = 2e6     // about the most that a projection takes
	comparedBytes   = 8 << 20 // the largest size that it is compared at
)

// roundTrips are what a tile is assumed to wait for its last result, by link. A
// simulation cannot tell, since its host is never late.
var roundTrips = map[image.Link]time.Duration{image.FIFO: 250 * time.Microsecond, image.UART: time.Millisecond, image.AXIS: 10 * time.Microsecond}

// WithSimulator returns devices with a simulated board on a link: fifo, uart or
// pcie. With no link, it adds one only if a pack has a core.
func WithSimulator(devices []drivers.Device, cases []Case, link string) ([]drivers.Device, error) {
	ofPack := func(c Case) bool {
		return slices.ContainsFunc(c.Call.Task.Variants, func(v task.Variant) bool { return v.Kind == task.FPGA && v.Pack != "" })
	}
	if link == "" && (slices.ContainsFunc(devices, simulated) || !slices.ContainsFunc(cases, ofPack)) {
		return devices, nil
	}
	options, ok := map[string]sim.Options{
		"": {}, "fifo": {}, "uart": {Link: image.UART}, "pcie": {Board: "litefury", Link: image.AXIS},
	}[strings.ToLower(link)]
	if !ok {
		return nil, usagef("no link is named %q; give fifo, uart or pcie", link)
	}
	d, err := fpga.Simulator(options)
	return append(slices.DeleteFunc(slices.Clone(devices), simulated), d), err
}

func simulated(d drivers.Device) bool { return d.Info().Simulated() }

// A Projection is what a core would take on a real board, beside what one CPU core
// does take. It comes from the cycles of a simulation that includes the link.
type Projection struct {
	Model    string  `json:"model"`
	ClockMHz float64 `json:"clock_mhz"`
	Channels int     `json:"channels"` // each with a core
	// Counters are the simulated board's, for this many Applications on one channel.
	Applications int              `json:"applications"`
	Counters     drivers.Counters `json:"counters"`

	Size             string  `json:"size"`
	ProjectedSeconds float64 `json:"projected_seconds"`
	CPUSeconds       float64 `json:"one_cpu_core_seconds,omitempty"` // 0 with no CPU variant
	CPUVariant       string  `json:"cpu_variant,omitempty"`
	// BreakEven is the applications from which the board is projected to win, or 0 if
	// it never does. To win it needs as many cores, and a link of as many bytes a second.
	BreakEven   int     `json:"break_even_applications,omitempty"`
	CoresNeeded int     `json:"cores_needed,omitempty"`
	RateNeeded  float64 `json:"rate_needed,omitempty"`
}

// project simulates the first rows of the largest size that it compares.
func (k *Kernel) project(ctx context.Context, res *Result, sizes []conform.Workload) error {
	c, info, size := k.from.Call, res.subject.Device.Info(), sizes[0]
	for _, w := range sizes {
		if footprint(c, w.Box) <= comparedBytes {
			size = w
		}
	}
	kernel, err := res.subject.Variant.Prepare(c)
	if err != nil {
		return err
	}
	clock, part := info.Board.ClockMHz*1e6, size
	part.Want, part.Box = nil, firstRows(size.Box, int(simulatedCycles/(info.Board.Project(kernel.Program)*clock)))
	took, err := compute(ctx, c, res.subject, part, 1)
	if err != nil {
		return err
	}
	p := &Projection{
		Model: info.Model, ClockMHz: info.Board.ClockMHz, Channels: info.Lanes,
		Applications: part.Box.Volume(), Counters: took.Counters, Size: sizeName(c, size.Box),
	}
	apps, wait := float64(size.Box.Volume()), roundTrips[image.Link(info.Board.Link)].Seconds()
	onBoard := p.each(p.Counters.Cycles) / clock / float64(p.Channels)
	res.Projection, p.ProjectedSeconds = p, wait+apps*onBoard

	host, ok := oneCore(c)
	if !ok {
		return nil
	}
	size.Tile = coreTile(c, size.Box, 1)
	if took, err = compute(ctx, c, host, size, fewestSamples); err != nil {
		return err
	}
	p.CPUVariant, p.CPUSeconds = host.Variant.Name, took.Wall.Seconds()
	onCPU, t := p.CPUSeconds/apps, kernel.Program.Traffic()
	if onBoard < onCPU {
		p.BreakEven = int(math.Ceil(wait / (onCPU - onBoard)))
	}
	p.CoresNeeded = int(math.Ceil(max(p.each(p.Counters.Busy), float64(max(kernel.Program.Core.Cycles, t.In, t.Out))) / clock / onCPU))
	p.RateNeeded = p.each(p.Counters.BytesIn+p.Counters.BytesOut) / onCPU
	return nil
}

func (p *Projection) each(count uint64) float64 { return float64(count) / float64(p.Applications) }

// firstRows returns the start of a box, with about the given applications.
func firstRows(box stream.Box, apps int) stream.Box {
	box = slices.Clone(box)
	for d := range box {
		n := max(min(box[d].Len(), apps), 1)
		box[d].Hi, apps = box[d].Lo+n, apps/n
	}
	return box
}

// oneCore returns the variant that a run would use on one core of the host.
func oneCore(c *task.Call) (conform.Subject, bool) {
	for _, d := range []drivers.Device{cpu.Device(1), native.New(1)} {
		if v, _, err := c.Best(d.Info().Kind); err == nil {
			return conform.Subject{Device: d, Variant: v}, true
		}
	}
	return conform.Subject{}, false
}

// compute returns the quickest of some tries at a workload.
func compute(ctx context.Context, c *task.Call, s conform.Subject, w conform.Workload, tries int) (best conform.Time, err error) {
	timer, err := conform.NewTimer(ctx, c, s, w)
	if err != nil {
		return best, err
	}
	for i := 0; i < tries && err == nil; i++ {
		var t conform.Time
		if t, err = timer.Compute(ctx, 1); i == 0 || t.Wall < best.Wall {
			best = t
		}
	}
	return best, errors.Join(err, timer.Close())
}

// lines gives the projection as sentences.
func (p *Projection) lines() []string {
	c := p.Counters
	lines := []string{
		fmt.Sprintf("simulated: %d cycles for %s, so %s each; busy in %.1f%% of them; %s bytes to the board and %s from it for each",
			c.Cycles, plural(p.Applications, "application"), digits(p.each(c.Cycles)), 100*float64(c.Busy)/float64(c.Cycles),
			digits(p.each(c.BytesIn)), digits(p.each(c.BytesOut))),
		fmt.Sprintf("projected, not measured: %s at %s with link time included, for %s at %g MHz (%s)",
			duration(p.ProjectedSeconds), p.Size, plural(p.Channels, "FPGA core"), p.ClockMHz, p.Model),
	}
	if p.CPUSeconds == 0 {
		return lines
	}
	even := fmt.Sprintf("projected break-even: from %s at a time", plural(p.BreakEven, "application"))
	if p.BreakEven == 0 {
		even = fmt.Sprintf("projected break-even: at no size; it would take %s at this clock, and a link of %s MB/s",
			plural(p.CoresNeeded, "FPGA core"), digits(p.RateNeeded/1e6))
	}
	return append(lines, fmt.Sprintf("measured: %s on one CPU core (%s), so %s", duration(p.CPUSeconds), p.CPUVariant, p.contest()), even)
}

// contest says which is faster, and by how much.
func (p *Projection) contest() string {
	if p.CPUSeconds > p.ProjectedSeconds {
		return fmt.Sprintf("this FPGA would beat one CPU core by %s", ratio(p.CPUSeconds/p.ProjectedSeconds))
	}
	return fmt.Sprintf("one CPU core beats this FPGA by %s", ratio(p.ProjectedSeconds/p.CPUSeconds))
}

// projectedVerdict gives the projection that is best for its board.
func (r *Report) projectedVerdict() (text string) {
	var best float64
	for _, k := range r.Kernels {
		for _, res := range k.Results {
			if p := res.Projection; p != nil && p.CPUSeconds/p.ProjectedSeconds > best {
				best, text = p.CPUSeconds/p.ProjectedSeconds, fmt.Sprintf("at its best, in %s, %s (projected)", k.Task, p.contest())
			}
		}
	}
	return text
}
