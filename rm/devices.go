package rm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/drivers/native"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// kinds are the words of Config.On that name a kind of device.
var kinds = []string{"cpu", "native", "gpu", "opencl", "fpga", "sim"}

// Devices returns the devices that Config.On picks, or for auto all of them,
// the CPU first. It is an error if a word picks none.
func (m *Manager) Devices(ctx context.Context) ([]drivers.Device, error) {
	candidates, err := m.candidates(ctx, nil, true)
	var devices []drivers.Device
	for _, c := range candidates {
		if c.Named || m.auto() {
			devices = append(devices, c.Device)
		}
	}
	return devices, err
}

func (m *Manager) auto() bool {
	on := m.config.On
	return len(on) == 0 || len(on) == 1 && strings.EqualFold(on[0], "auto")
}

// addOpenCL offers a job the OpenCL devices, under auto. Unless they are known,
// looking for them is left until the job proves long enough.
func (m *Manager) addOpenCL(work *educe.Job) {
	if !m.auto() || m.config.Devices != nil || mem.Shareable() <= 2*m.config.Memory || m.shared.onlyCPU() {
		return
	}
	offered := func(devices []drivers.Device) (candidates []place.Candidate) {
		for _, d := range devices {
			candidates = append(candidates, place.Candidate{Device: d})
		}
		candidates, _ = m.shared.offered(candidates) // none of them is named
		return candidates
	}
	if devices, ok := m.shared.knownOpenCL(); ok {
		work.Devices = append(work.Devices, offered(devices)...)
		return
	}
	work.Discover = func(ctx context.Context) []place.Candidate {
		devices, _ := opencl.Discover(ctx) // it fails only once the job is over
		return offered(devices)
	}
}

// candidates returns the CPU and the named devices, and for auto, with discover,
// all others. The native device and boards come with them if the graph has code
// for those, or is nil.
func (m *Manager) candidates(ctx context.Context, g *graph.Graph, discover bool) ([]place.Candidate, error) {
	c := m.config
	if m.auto() {
		c.On = nil
	}
	if c.Waveform != "" && !c.simulates() {
		return nil, plan.UsageError("only the simulated board has a waveform; add --on sim")
	}
	named := func(d drivers.Device) bool {
		return slices.ContainsFunc(c.On, func(word string) bool { return picks(word, d) })
	}
	devices := append([]drivers.Device{cpu.Device(c.Threads)}, c.Devices...)
	if c.Devices == nil {
		if d := native.New(c.Threads); g == nil || uses(g, task.Native) || named(d) {
			devices = append(devices, d)
		}
		if m.auto() && (g == nil || uses(g, task.FPGA)) || unmet(c.On, devices) != "" {
			boards, err := c.boards()
			if err != nil {
				return nil, err
			}
			devices = append(devices, boards...)
		}
		if m.auto() && discover || unmet(c.On, devices) != "" {
			found, err := opencl.Discover(ctx)
			if err != nil {
				return nil, err
			}
			devices = append(devices, found...)
		}
	}
	if word := unmet(c.On, devices); word != "" {
		return nil, absent(word, devices)
	}
	var candidates []place.Candidate
	for _, d := range devices {
		if m.auto() && !d.Info().Simulated() || named(d) || d.Info().Kind == task.CPU || d.Info().Kind == task.Native {
			candidates = append(candidates, place.Candidate{Device: d, Named: named(d)})
		}
	}
	return candidates, nil
}

func picks(word string, d drivers.Device) bool {
	info := d.Info()
	return strings.EqualFold(word, info.Name) || strings.EqualFold(word, string(info.Kind)) && !info.Simulated() ||
		strings.EqualFold(word, "gpu") && info.GPU
}

// unmet returns the first word that picks no device, quoted, or "".
func unmet(words []string, devices []drivers.Device) string {
	for _, word := range words {
		if !slices.ContainsFunc(devices, func(d drivers.Device) bool { return picks(word, d) }) {
			return fmt.Sprintf("%q", word)
		}
	}
	return ""
}

// absent returns the error for a word that picks nothing. A kind that this
// machine lacks is a failure, and any other word a mistake.
func absent(word string, devices []drivers.Device) error {
	names := make([]string, len(devices))
	for i, d := range devices {
		names[i] = d.Info().Name
	}
	switch kind := strings.ToLower(strings.Trim(word, `"`)); {
	case kind == "fpga":
		return fmt.Errorf("there is no %s device here; name a board with --board or in %s, or simulate one with --on sim", word, buses.File())
	case slices.Contains(kinds, kind):
		return fmt.Errorf("there is no %s device here, only %s; accelnode doctor says why", word, strings.Join(names, ", "))
	}
	return plan.UsageError(fmt.Sprintf("no device is named %s; give auto alone, or any of %s", word,
		strings.Join(slices.Concat(kinds, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(kinds, name) })), ", ")))
}

// uses reports whether any task of a graph has code for a kind of device.
func uses(g *graph.Graph, kind task.Kind) bool {
	return slices.ContainsFunc(g.Nodes, func(n *graph.Node) bool {
		return n.Call != nil && slices.ContainsFunc(n.Call.Task.Variants, func(v task.Variant) bool { return v.Kind == kind })
	})
}
