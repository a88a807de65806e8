package place

import (
	"fmt"
	"time"

	"github.com/accelnode/accelnode/rm/plan"
	"github.com/dustin/go-humanize"
)

// project returns the least time that a board could take for some applications
// of a stage. Unlike other devices, it need not be tried to be found too slow.
func (d *Device) project(s *plan.Stage, apps int) time.Duration {
	route := d.Fit.Routes[s.ID]
	if route.Refused != nil {
		return 0
	}
	return time.Duration(d.Info.Board.Project(route.Kernels[0].Kernel.Program) * float64(apps) * float64(time.Second))
}

// setup returns the time to load the core of a stage, unless the board will have
// it anyway: the engine runs all the work for one core before it loads another.
func (d *Device) setup(s *plan.Stage) time.Duration {
	core := d.Fit.Routes[s.ID].Core
	if d.core == "" || d.core == core {
		return 0
	}
	for i, w := range d.stages {
		if w.pending > 0 && d.Fit.Routes[i].Core == core {
			return 0
		}
	}
	return d.Info.Board.LoadTime
}

// declined says why a board does not help with a stage.
func (p *Placer) declined(d *Device, s *plan.Stage) string {
	short := func(t time.Duration) string { return fmt.Sprintf("%.3g ms", t.Seconds()*1e3) }
	board, cpu := p.typical(d, s).Compute, p.typical(p.Devices[0], s).Compute
	cost := "takes " + short(board)
	if !d.stages[s.ID].compute.Known() {
		cost = "is projected to take at least " + short(board)
	}
	if cpu == 0 {
		return fmt.Sprintf("it %s a cell, so it starts only if the CPU proves to need over %s", cost, short(board/usefulShare))
	}
	return fmt.Sprintf("it %s a cell and the CPU takes %s, so it would not help", cost, short(cpu))
}

// sliding says how a board runs a stage.
func (p *Placer) sliding(d *Device, s *plan.Stage) string {
	route := d.Fit.Routes[s.ID]
	text := fmt.Sprintf("; each row slides through %s of its memory in steps of %d", humanize.IBytes(uint64(d.Fit.Memory)), route.Step)
	for _, other := range d.Fit.Routes {
		if other.Refused == nil && other.Core != route.Core {
			return fmt.Sprintf("%s, and loading this core in place of another takes %v", text, d.Info.Board.LoadTime)
		}
	}
	return text
}
