// Package rm is the resource manager: it runs a graph on the devices at hand.
package rm

import (
	"context"
	"errors"
	"io"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/rm/monitor"
)

// ErrUsage marks an error in what was asked for, such as a selection outside an
// output, an unknown device or a budget that is too small. No work was done.
var ErrUsage = errors.New("wrong usage")

// Config sets what a Manager may use. The zero value suits most programs.
type Config struct {
	// Threads is how many CPU threads compute. The default is every core that
	// the process's affinity and cgroup allow.
	Threads int
	// Memory caps the stream buffers of a job in host memory, in bytes. The
	// default is what the job needs, and at most half of what is available.
	Memory int
	// DeviceMemory caps the bytes that a job takes on each other device.
	DeviceMemory int
	// Scratch is the directory for spills.
	Scratch string
	// On lists the kinds or names of the devices to use: auto, cpu, gpu,
	// opencl, native, fpga, sim, or a name from Devices. The default is auto.
	On []string
	// VerifyAll compares every result of another device with the reference
	// before it is used. By default, a sample is.
	VerifyAll bool
	// Devices, if not nil, stand in for the devices that would be discovered.
	Devices []drivers.Device
}

// A Job is a graph with its data.
type Job struct {
	Graph *graph.Graph
	// Inputs and Outputs are bound to the graph's slots by name. Only the
	// outputs named here are computed. Plan accepts nil writers.
	Inputs  map[string]graph.Source
	Outputs map[string]graph.Writer
	Select  graph.Selection
	// Progress, if set, is called as output is delivered. It must not block.
	Progress func(monitor.Progress)
	// Trace, if set, receives a trace that Perfetto opens.
	Trace io.Writer
}

// A Manager runs jobs. It holds nothing between them, so it needs no closing,
// and it is safe for concurrent use.
type Manager struct{ config Config }

// Open returns a manager.
func Open(c Config) *Manager { return &Manager{c} }

// Threads returns how many CPU threads compute.
func (m *Manager) Threads() int { return m.config.Threads }

// Run computes the job's outputs. The report is nil only if no work started.
func (m *Manager) Run(ctx context.Context, job Job) (*monitor.Report, error) {
	return nil, errors.New("the engine is being written")
}

// Plan says how Run would go about the job.
func (m *Manager) Plan(ctx context.Context, job Job) (*monitor.Plan, error) {
	return nil, errors.New("the engine is being written")
}
