// Package place picks the device for each cell: the one with the earliest
// predicted finish, from costs that are measured while jobs run and kept on disk.
// It also says when a device is worth starting. It starts and runs nothing.
//
// A Placer serves one job, from one goroutine.
package place

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/plan"
)

// A Candidate is a device that a job may use.
type Candidate struct {
	drivers.Device
	// Named devices take every stage that they can. The others take the rest.
	Named bool
}

// A State is how far a device is from taking work.
type State uint8

// The states of a device.
const (
	Idle State = iota
	Starting
	Ready
	Gone // it failed for good
)

// A Device is a candidate with its fit to the plan, its costs and its load.
type Device struct {
	Candidate
	ID   int // index in Placer.Devices
	Info drivers.Info
	Fit  *plan.Fit
	// The engine keeps these current. Cause is the last failure.
	State  State
	Faults int
	Cause  error

	// Upload and Download are for each byte. Launch is what a batch takes
	// beyond the device's own time, and Start is for opening it.
	Upload, Download, Launch, Start *Cost

	stages     []work
	queue, bus time.Duration // predicted work that is not finished
	core       string        // that a board was last given work for
}

type work struct {
	compute *Cost // for each application
	pending int
	chosen  time.Time
	trusted bool
}

// A Placer places the cells of one plan.
type Placer struct {
	// Devices starts with the CPU.
	Devices []*Device

	plan  *plan.Plan
	model *Model
}

// New returns a placer with no devices.
func New(p *plan.Plan, m *Model) *Placer { return &Placer{plan: p, model: m} }

// Add adds a device.
func (p *Placer) Add(c Candidate, fit *plan.Fit) *Device {
	info := c.Info()
	d := &Device{
		Candidate: c, ID: len(p.Devices), Info: info, Fit: fit, stages: make([]work, len(p.plan.Stages)),
		Upload: p.model.cost(info, "upload"), Download: p.model.cost(info, "download"),
		Launch: p.model.cost(info, "launch"), Start: p.model.cost(info, "start"),
	}
	for i, s := range p.plan.Stages {
		route := fit.Routes[i]
		w := work{compute: p.model.cost(info, workKey(s, route)), trusted: true}
		for _, k := range route.Kernels {
			t := k.Step.Call.Task
			if k.Variant.Tolerance > 0 && !c.Named && route.Refused == nil {
				route.Refused = errors.New("its variant is only close to the reference, so it runs only when the device is named")
			}
			if k.Variant.Pack != "" && t.Reference != nil && !p.model.record.passed(info, t, k.Variant) {
				w.trusted = false
			}
		}
		d.stages[i] = w
	}
	p.Devices = append(p.Devices, d)
	return d
}

// workKey names a stage by what its cost for each application depends on.
func workKey(s *plan.Stage, r *plan.Route) string {
	key := fmt.Appendf(nil, "size %d", bits.Len(uint(applications(s)))/2)
	if r.Streamed {
		key = append(key, " streamed"...)
	}
	if s.Root.Role != plan.Compute {
		key = append(key, " transfer of "...)
	}
	for _, out := range s.Root.Out {
		key = fmt.Appendf(key, " %v", out.Type.Elem)
	}
	for _, k := range r.Kernels {
		key = fmt.Appendf(key, " %v/%s%s", k.Step.Call, k.Variant.Name, k.Variant.Pack)
		for i, in := range k.Step.Call.In {
			key = fmt.Appendf(key, " %v", in.Elem)
			for _, a := range k.Step.Call.Reads[i].Axes {
				key = fmt.Appendf(key, "×%d", a.Extent)
			}
		}
	}
	return string(key)
}

func applications(s *plan.Stage) int {
	n := 1
	for _, size := range s.Largest() {
		n *= size
	}
	return n
}

// Able reports whether the device can run a stage, now or once it has started.
func (d *Device) Able(s *plan.Stage) bool {
	return d.State != Gone && d.Fit.Routes[s.ID].Refused == nil
}

// Trusted reports whether checking a sample of its results for a stage is enough.
func (d *Device) Trusted(s *plan.Stage) bool { return d.stages[s.ID].trusted }

// Reference returns the device that defines the results of a stage, or nil.
func (p *Placer) Reference(s *plan.Stage) *Device {
	for _, kind := range []task.Kind{task.CPU, task.Native} {
		if i := slices.IndexFunc(p.Devices, func(d *Device) bool { return d.Info.Kind == kind && d.Fit.Routes[s.ID].Refused == nil }); i >= 0 {
			return p.Devices[i]
		}
	}
	return nil
}

// Allowed reports whether a device may take a stage. One that is not named may
// only if no named one can, or while those recover from a fault.
func (p *Placer) Allowed(d *Device, s *plan.Stage) bool {
	return d.Able(s) && (d.Named || !slices.ContainsFunc(p.Devices, func(n *Device) bool {
		return n.Named && n.Able(s) && (n.State == Ready || n.Faults == 0)
	}))
}

// wall converts the time that the device's lanes are busy to time on the clock.
func (d *Device) wall(busy time.Duration) time.Duration {
	if d.Info.Kind == task.CPU || d.Info.Kind == task.Native || d.Info.Board != nil {
		return busy / time.Duration(d.Fit.Lanes)
	}
	return busy
}

// Predict returns how long the device's lanes would be busy with some
// applications of a stage, or 0 if that is not known.
func (d *Device) Predict(s *plan.Stage, apps int) time.Duration {
	if d.Info.Board != nil && !d.stages[s.ID].compute.Known() {
		return d.project(s, apps)
	}
	return d.stages[s.ID].compute.Predict(apps)
}
