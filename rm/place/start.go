package place

import (
	"slices"
	"time"

	"github.com/accelnode/accelnode/rm/plan"
)

// usualStart is assumed of a device that was never started.
const usualStart = 300 * time.Millisecond

// StartTime predicts how long the device takes to start.
func (d *Device) StartTime() time.Duration {
	switch len(d.Start.samples) {
	case 0:
		return usualStart
	case 1: // the first start also compiled
		return min(d.Start.Predict(1), usualStart)
	}
	return d.Start.Predict(1)
}

// WorthLooking reports whether devices that are not even discovered could help
// a job that has this long to go on the host's cores.
func WorthLooking(remaining time.Duration) bool { return remaining > usualStart }

// Prospect reports whether a device could ever be given work in this job.
func (p *Placer) Prospect(d *Device) bool {
	return slices.ContainsFunc(p.plan.Stages, func(s *plan.Stage) bool {
		return p.Allowed(d, s) && p.promising(d, s) || p.Reference(s) == d
	})
}

// WorthStarting reports whether an idle device should start, in the background,
// for a job that has this long to go on the host's cores.
func (p *Placer) WorthStarting(d *Device, remaining time.Duration) bool {
	if d.State != Idle || remaining < d.StartTime()*3/2 {
		return false
	}
	return slices.ContainsFunc(p.plan.Stages, func(s *plan.Stage) bool {
		// A long job can afford to measure a declined device again.
		return p.Allowed(d, s) && p.promising(d, s) && (p.helps(d, s) || d.Info.Board == nil && remaining > retryAfter*d.StartTime())
	})
}

// helps reports whether a device would take a useful share of a stage beside
// the CPU, or might for all that is known.
func (p *Placer) helps(d *Device, s *plan.Stage) bool {
	cpu := p.typical(p.Devices[0], s)
	if cpu.Compute == 0 { // a board, whose time is known, waits until the CPU's is too
		return d.Info.Board == nil || !p.Devices[0].Able(s)
	}
	return new(p.typical(d, s)).pace() < usefulShare*cpu.Compute
}

// typical returns the offer for a whole cell, when a device gets one new cell
// of each input and gives back all that it makes.
func (p *Placer) typical(d *Device, s *plan.Stage) Offer {
	var up, down int
	if d.Info.Memory > 0 && !d.Fit.Routes[s.ID].Streamed {
		for _, in := range s.Stored() {
			up += in.CellBytes()
		}
		down = s.Delivered()
	}
	return p.offer(d, s, applications(s), up, down)
}

// Load returns the part of the devices' time that it takes to keep up with a
// source of some rate, as far as costs are measured. Each stage is taken to be
// spread over all devices that may run it.
func (p *Placer) Load(rate float64) (load float64) {
	for _, s := range p.plan.Stages {
		if s.Root.Role != plan.Compute || !s.Paced() {
			continue
		}
		var cells float64 // in a second
		for _, d := range p.Devices {
			if d.State == Gone || !p.Allowed(d, s) || !p.promising(d, s) {
				continue
			}
			if o := p.typical(d, s); o.Compute > 0 {
				cells += 1 / o.pace().Seconds()
			}
		}
		if demand := s.Root.Demand; cells > 0 {
			frame := float64(demand[:len(demand)-1].Volume()) / s.Source(1)
			load += rate * frame / float64(applications(s)) / cells
		}
	}
	return load
}
