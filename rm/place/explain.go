package place

import (
	"fmt"
	"slices"
	"time"

	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

// Explain tells what each device offers for a stage, and which would be used.
func (p *Placer) Explain(s *plan.Stage) []monitor.Choice {
	remaining, measured := p.onCPU()
	var choices []monitor.Choice
	for _, d := range p.Devices {
		route := d.Fit.Routes[s.ID]
		if route.Refused != nil {
			choices = append(choices, monitor.Choice{Device: d.Info.Name, Reason: route.Refused.Error()})
			continue
		}
		o := p.typical(d, s)
		c := monitor.Choice{
			Device: d.Info.Name, Tile: route.Tile,
			ComputeSeconds: o.Compute.Seconds(), TransferSeconds: o.Transfer.Seconds(), LaunchSeconds: o.Launch.Seconds(),
		}
		for _, k := range route.Kernels {
			c.Variants = append(c.Variants, k.Variant.Name)
		}
		if c.Chosen, c.Reason = p.verdict(d, s, remaining, measured); c.Chosen && route.Streamed {
			c.Reason += "; each tile is copied there and back"
		} else if c.Chosen && route.Core != "" {
			c.Reason += p.sliding(d, s)
		}
		if !d.stages[s.ID].compute.Known() {
			c.ComputeSeconds = 0 // a projection is no measurement
		}
		choices = append(choices, c)
	}
	return choices
}

func (p *Placer) verdict(d *Device, s *plan.Stage, remaining time.Duration, measured bool) (bool, string) {
	first := p.Devices[slices.IndexFunc(p.Devices, func(d *Device) bool { return p.Allowed(d, s) })]
	switch {
	case !p.Allowed(d, s):
		return false, "a named device takes the stage"
	case d.Named:
		return true, "it is named"
	case d == first && slices.ContainsFunc(p.Devices, func(d *Device) bool { return d.Named }):
		return true, "no named device can run the stage"
	case d == first && slices.ContainsFunc(p.Devices, func(other *Device) bool {
		return p.Allowed(other, s) && new(p.typical(d, s)).outclassedBy(p.typical(other, s))
	}):
		return true, "it works until a much faster device has started"
	case d == first:
		return true, "it takes each cell that no other device would finish sooner"
	case !p.promising(d, s):
		return false, "it shares the CPU's cores, and has not measured faster"
	case !p.helps(d, s) && d.Info.Board != nil:
		return false, p.declined(d, s)
	case !p.helps(d, s):
		return false, "it is too slow to take a useful share"
	case measured && !p.WorthStarting(d, remaining):
		return false, fmt.Sprintf("it takes %v to start, and the CPU needs about %v in all",
			d.StartTime().Round(time.Millisecond), remaining.Round(time.Millisecond))
	case !d.stages[s.ID].compute.Known():
		return true, "it is unmeasured, so it starts in the background and is tried if the job lasts"
	default:
		return true, fmt.Sprintf("it starts in the background in %v, then takes each cell that it would finish first", d.StartTime().Round(time.Millisecond))
	}
}

// onCPU predicts the time of the whole job on the CPU, if it has an end and
// every stage has been measured.
func (p *Placer) onCPU() (total time.Duration, measured bool) {
	cpu := p.Devices[0]
	for _, s := range p.plan.Stages {
		if s.Root.Role != plan.Compute {
			continue
		}
		if s.Endless() || !cpu.stages[s.ID].compute.Known() {
			return 0, false
		}
		total += cpu.wall(cpu.Predict(s, s.Root.Demand.Volume()))
	}
	return total, true
}
