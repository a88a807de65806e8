package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
	"github.com/dustin/go-humanize"
)

// A Fit is how a plan runs on one device.
type Fit struct {
	Routes []*Route // by stage
	Lanes  int
	// Scratch is the bytes for each lane, and Memory those for resident cells.
	Scratch, Memory int
}

// A Route is how one stage runs on one device.
type Route struct {
	// Refused, if not nil, is why the device cannot run the stage.
	Refused error
	Kernels []Kernel
	Tile    []int
	Scratch int
	// Streamed says that cells stay in host memory, and each tile copies the
	// rectangles that it needs to the device's scratch and back.
	Streamed bool
	// Core is the key of a board's core, and Step how many applications of a row
	// it takes at a time.
	Core string
	Step int
}

// A Kernel is the code for one step.
type Kernel struct {
	Step    *Step
	Variant task.Variant
	Kernel  task.Kernel
}

func (r *Route) kernel(s *Step) *Kernel {
	if r != nil {
		for i := range r.Kernels {
			if r.Kernels[i].Step == s {
				return &r.Kernels[i]
			}
		}
	}
	return nil
}

var errHostOnly = errors.New("the host reads and writes all data")

// route picks a variant for each step of a stage.
func (s *Stage) route(info drivers.Info) *Route {
	r := &Route{}
	if s.Root.Role != Compute && info.Kind != task.CPU {
		return &Route{Refused: errHostOnly}
	}
	for _, step := range s.Steps {
		if step.Role != Compute || step.isShift() {
			continue
		}
		v, k, err := step.Call.Best(info.Kind)
		if err == nil {
			err = info.Refuses(step.Call, v, k)
		}
		if err != nil {
			return &Route{Refused: err}
		}
		r.Kernels = append(r.Kernels, Kernel{step, v, k})
	}
	return r
}

// forCores says whether to cut a tile further: to fit the cache, unless that
// repeats too much overlap, and to give every thread a share.
func (p *Plan) forCores(threads int) func(footprint, float64, float64) bool {
	size := float64(p.sizes.Tile)
	return func(f footprint, tiles, growth float64) bool {
		return f.touched > size && (growth <= maxRepeat || p.sizes.Tile < leastCell) ||
			tiles < float64(threads) && f.touched > size/8
	}
}

func (p *Plan) fitCPU(threads int) *Fit {
	fit := &Fit{Lanes: threads}
	for _, s := range p.Stages {
		r := s.route(drivers.Info{Kind: task.CPU})
		fit.Routes = append(fit.Routes, r)
		switch {
		case s.Root.Role == Write || s.Root.Role == Join: // it has a thread and scratch of its own
			r.Tile, r.Scratch = s.Largest(), whole(s.measure(s.Largest(), r).scratch)
		case s.Root.Role != Compute:
			r.Tile = s.Largest()
		case r.Refused == nil:
			s.tile(r, s.grain(p.sizes.Cell), p.forCores(threads))
			fit.Scratch = max(fit.Scratch, r.Scratch)
		}
	}
	return fit
}

// Fit plans for a device with memory of its own, of which it may take budget
// bytes. Where a stage's cells fit there, they stay resident, and a cell is one
// tile. Otherwise the stage is streamed through whatever tiles do fit.
func (p *Plan) Fit(info drivers.Info, budget, ahead int) *Fit {
	fit := &Fit{Lanes: info.Lanes}
	for _, s := range p.Stages {
		r := s.route(info)
		if fit.Routes = append(fit.Routes, r); r.Refused == nil && info.Kind != task.Native {
			fit.Lanes = min(fit.Lanes, max(budget/2/max(whole(s.measure(s.Largest(), r).scratch), 1), 2))
		}
	}
	// Scratch may take half of the budget, or all of it if no tile fits otherwise.
	if !p.fitRoutes(fit, info, budget/2/fit.Lanes, budget/2) {
		fit.Lanes = 1
		p.fitRoutes(fit, info, budget, 0)
	}
	for i, r := range fit.Routes {
		if r.Refused == nil && r.Scratch > budget {
			r.Refused = fmt.Errorf("one application needs %s of device memory, and the budget is %s",
				humanize.IBytes(uint64(r.Scratch)), humanize.IBytes(uint64(budget)))
		}
		if r.Refused != nil {
			continue
		}
		if fit.Scratch = max(fit.Scratch, r.Scratch); !r.Streamed {
			fit.Memory = max(fit.Memory, 2*p.Stages[i].Need+(ahead+2)*p.Pace)
		}
	}
	fit.Memory = min(fit.Memory, budget-fit.Lanes*fit.Scratch)
	return fit
}

// fitRoutes cuts tiles to fit a lane's scratch, and reports whether all do.
func (p *Plan) fitRoutes(fit *Fit, info drivers.Info, scratch, resident int) bool {
	for i, r := range fit.Routes {
		if r.Refused != nil {
			continue
		}
		s, onCores := p.Stages[i], info.Kind == task.Native
		r.Streamed = onCores || s.Need > resident
		s.tile(r, s.grain(p.sizes.Cell), func(f footprint, tiles, growth float64) bool {
			return f.scratch > float64(scratch) || onCores && p.forCores(fit.Lanes)(f, tiles, growth)
		})
	}
	return !slices.ContainsFunc(fit.Routes, func(r *Route) bool { return r.Refused == nil && r.Scratch > scratch })
}
