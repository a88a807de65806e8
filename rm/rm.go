// Package rm is the resource manager: it runs a graph on the devices at hand.
//
//	report, err := rm.Open(rm.Config{}).Run(ctx, rm.Job{Graph: g, Inputs: in, Outputs: out})
//
// It wires the packages below it together: plan cuts the work, educe follows
// demand, place picks devices, and mem owns the buffers.
package rm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// ErrUsage marks an error in what was asked for, such as a selection outside an
// output, an unknown device or a budget that is too small.
var ErrUsage = plan.ErrUsage

// MaxThreads is the most CPU threads that a manager uses.
const MaxThreads = 1024

// DefaultHangLimit is the default for Config.HangLimit.
const DefaultHangLimit = 10 * time.Second

// gpuSlab groups small frames into launches that fill a card.
const gpuSlab = 12 << 20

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
	// Scratch is the directory for spills. The default is $TMPDIR or /var/tmp.
	Scratch string
	// Meter, if set, limits what is spilled there.
	Meter mem.Meter
	// On lists the kinds or names of the devices to use: auto, cpu, gpu,
	// opencl, native, fpga, sim, or the name of a device. The default is auto.
	On []string
	// VerifyAll compares every result of another device with the reference
	// before it is used. By default, a sample is.
	VerifyAll bool
	// HangLimit is the least time after which a launch on a device counts as hung.
	HangLimit time.Duration
	// Boards names the FPGA boards that may be touched, as docs/boards.md says. With
	// none, the user's boards.toml does.
	Boards []string
	// Waveform, if set, is a VCD file for the signals of the simulated board.
	Waveform string
	// Devices, if not nil, stand in for the devices that would be discovered.
	Devices []drivers.Device
	// Sizes overrides the sizes of cells and tiles. Results never depend on it.
	Sizes plan.Sizes
}

// A Job is a graph with its data.
type Job struct {
	Graph *graph.Graph
	// Inputs and Outputs are bound to the graph's slots by name. Only the
	// outputs named here are computed. Plan accepts nil writers.
	Inputs  map[string]graph.Source
	Outputs map[string]graph.Writer
	Select  graph.Selection
	// Boxes, if it lists an output, stands in for Select with a box of each member.
	Boxes map[string][]stream.Box
	// Progress, if set, is called as output is delivered. It must not block.
	Progress func(monitor.Progress)
	// Trace, if set, receives a trace that Perfetto opens.
	Trace io.Writer
	// View, if set, shows the job's stages to whoever looks.
	View *monitor.View
	// Probe adds the kernel's timings of this whole process to the report and the
	// trace, as far as it has the privilege.
	Probe bool
	// Realtime, if set, paces the job by its source's rate and gives each frame a deadline.
	Realtime *Realtime
	// Waiting, if set, is told why the job waits on a shared machine, and "" when it
	// goes on. Warn is told at once what would otherwise be a note in the report: that a
	// rate cannot be met. Neither may block.
	Waiting, Warn func(text string)
	// Granted, if set, is called once Run has the job's memory on a shared machine.
	Granted func()

	followed bool // by more runs on the same devices
}

// A Manager runs jobs. It holds nothing between them, so it needs no closing,
// and it is safe for concurrent use.
type Manager struct {
	config Config

	// These are set on a shared machine: share once the job is let in.
	shared *Shared
	user   User
	asked  int // bytes of memory, if the user said
	share  *place.Share
}

// Open returns a manager.
func Open(c Config) *Manager {
	if c.Threads < 1 {
		c.Threads = runtime.GOMAXPROCS(0)
	}
	c.Threads = min(c.Threads, MaxThreads)
	c.HangLimit = cmp.Or(c.HangLimit, DefaultHangLimit)
	if available := mem.Available(); c.Memory < 1 {
		c.Memory = available / 2
	} else {
		c.Memory = min(c.Memory, available)
	}
	return &Manager{config: c}
}

// Threads returns how many CPU threads compute.
func (m *Manager) Threads() int { return m.config.Threads }

// Memory returns the most bytes that a job's stream buffers may take.
func (m *Manager) Memory() int { return m.config.Memory }

// Run computes the job's outputs. The report is nil only if no work started.
func (m *Manager) Run(ctx context.Context, job Job) (*monitor.Report, error) {
	var trace *monitor.Trace
	if job.Trace != nil {
		trace = monitor.NewTrace(job.Trace)
	}
	stopProbe := m.watch(job, trace) // from now, since planning may ask a board what it runs
	report, err := m.run(ctx, job, trace)
	if reading := stopProbe(); report != nil {
		report.Probe = reading
	}
	if trace != nil {
		err = errors.Join(err, trace.Close())
	}
	return report, err
}

func (m *Manager) run(ctx context.Context, job Job, trace *monitor.Trace) (*monitor.Report, error) {
	// Planning the outline finds most mistakes before any task has spawned.
	outline, spawns, err := job.outline()
	if err != nil {
		return nil, err
	}
	work, err := m.prepare(ctx, outline, false)
	if err != nil {
		return nil, err
	}
	if m.shared != nil {
		var leave func()
		if m, leave, err = m.admit(ctx, outline, &work, len(spawns) > 0); err != nil {
			return nil, err
		}
		defer leave()
	}
	// A series saves no costs: it keeps devices open, and would teach that they start at once.
	if len(spawns) > 0 {
		return m.runSeries(ctx, job, trace)
	}
	work.Model, work.Trace = m.model(), trace
	report, err := educe.Run(ctx, work)
	// A short job on the CPU alone measures little, and would notice the write.
	if err == nil && (report.Seconds > 0.05 || len(report.Devices) > 1) {
		_ = work.Model.Save() // measurements only steer, so a read-only cache is no failure
	}
	return report, err
}

// prepare plans a job and picks the devices that it may use. With explain, it
// leaves nothing to be found out later.
func (m *Manager) prepare(ctx context.Context, job Job, explain bool) (educe.Job, error) {
	c := m.config
	work := educe.Job{
		Inputs: job.Inputs, Outputs: job.Outputs, Progress: job.Progress,
		DeviceMemory: c.DeviceMemory, VerifyAll: c.VerifyAll, HangLimit: c.HangLimit, SpillDir: c.Scratch, Meter: c.Meter,
		Share: m.share, Warn: job.Warn, View: job.View,
	}
	var err error
	if work.Devices, err = m.candidates(ctx, job.Graph, explain); err != nil {
		return work, err
	}
	if work.Devices, err = m.shared.offered(work.Devices); err != nil {
		return work, err
	}
	request := plan.Request{
		Graph: job.Graph, Inputs: job.Inputs, Outputs: job.Outputs, Select: job.Select, Boxes: job.Boxes,
		Threads: c.Threads, Budget: c.Memory, Sizes: c.Sizes, FindLeast: explain, Apart: forBoards(work.Devices),
	}
	if slices.ContainsFunc(work.Devices, func(d place.Candidate) bool { return d.Named && d.Info().GPU }) {
		request.Sizes.Slab = cmp.Or(c.Sizes.Slab, gpuSlab)
	}
	if job.Realtime != nil {
		if work.Realtime, err = job.realtime(); err != nil {
			return work, err
		}
		shapeForTime(&request, work.Realtime)
	}
	if work.Plan, err = plan.Build(request); err != nil {
		return work, err
	}
	if !explain && uses(job.Graph, task.OpenCL) && (job.followed || !work.Plan.OverAtOnce()) {
		m.addOpenCL(&work)
	}
	if job.Realtime != nil {
		err = work.Plan.KeepsTime(job.Realtime.Drop)
	}
	return work, err
}

// model returns what has been measured of this machine's devices.
func (m *Manager) model() *place.Model { return m.record().Model() }

func (m *Manager) record() *place.Record {
	switch {
	case m.shared != nil:
		return m.shared.record
	case m.config.Devices != nil:
		return place.OpenRecord("")
	}
	return place.OpenRecord(drivers.CacheDir())
}
