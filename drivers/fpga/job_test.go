package fpga_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"go.uber.org/goleak"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/delay"
	"github.com/accelnode/accelnode/kernels/motion"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

func TestMain(m *testing.M) {
	simtest.Share()
	goleak.VerifyTestMain(m)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func simulator(t testing.TB, o sim.Options) drivers.Device {
	d, err := fpga.Simulator(o)
	check(t, err)
	return d
}

func searchArgs(block, search int) task.Args {
	return task.Args{"block": task.Int(block), "search": task.Int(search)}
}

// A job is a graph over random inputs, whose outputs must not depend on the device.
type job struct {
	rm.Job
	t      *testing.T
	config rm.Config
	notes  []string // of the last run
}

func newJob(t *testing.T) *job {
	return &job{t: t, Job: rm.Job{Graph: &graph.Graph{}, Inputs: map[string]graph.Source{}}}
}

// newSearch returns a search of each frame in the one before, with a cell for each frame.
func newSearch(t *testing.T, block, search, frames int) *job {
	j := newJob(t)
	video := j.input(stream.U8, 51, 21, frames)
	j.output(j.apply(motion.Search, searchArgs(block, search), video, j.apply(delay.Task, nil, video)[0])...)
	j.config.Sizes = plan.Sizes{Slab: 1}
	return j
}

func (j *job) input(e stream.Elem, sizes ...int) graph.Stream {
	name, m := fmt.Sprint("in", len(j.Inputs)), media.NewMemory(stream.Single(stream.Array(e, sizes...)))
	_, _ = rand.NewChaCha8([32]byte{byte(len(j.Inputs))}).Read(m.View(0).Data)
	b, err := j.Graph.Input(name, m.Layout())
	check(j.t, err)
	j.Inputs[name] = m
	return b.Streams[0]
}

func (j *job) apply(t *task.Task, args task.Args, in ...graph.Stream) []graph.Stream {
	out, err := j.Graph.Apply(t, args, in...)
	check(j.t, err)
	return out
}

func (j *job) output(streams ...graph.Stream) {
	for _, s := range streams {
		check(j.t, j.Graph.Output(fmt.Sprint("out", len(j.Graph.Outputs)), graph.Single(s)))
	}
}

// bound returns the job with new outputs, and a manager for it.
func (j *job) bound(devices []drivers.Device, on ...string) (rm.Job, *rm.Manager) {
	work, config := j.Job, j.config
	work.Outputs, config.Devices, config.On = map[string]graph.Writer{}, devices, on
	for _, slot := range j.Graph.Outputs {
		work.Outputs[slot.Name] = &media.Memory{}
	}
	return work, rm.Open(config)
}

// runOn runs the job with a device named, compares it with the CPU's, and returns
// the device's report.
func (j *job) runOn(d drivers.Device) *monitor.DeviceReport {
	j.t.Helper()
	got, manager := j.bound([]drivers.Device{d}, d.Info().Name)
	report, err := manager.Run(j.t.Context(), got)
	check(j.t, err)
	want, manager := j.bound([]drivers.Device{}, "cpu")
	_, err = manager.Run(j.t.Context(), want)
	check(j.t, err)
	for name, w := range want.Outputs {
		if !bytes.Equal(got.Outputs[name].(*media.Memory).View(0).Data, w.(*media.Memory).View(0).Data) {
			j.t.Errorf("%s differs from the CPU's", name)
		}
	}
	if j.notes = report.Notes; len(report.Devices) < 2 || report.Devices[1].Wrong {
		j.t.Fatalf("the board was unused or wrong: %q", report.Notes)
	}
	return report.Devices[1]
}

// choice returns what the plan says of a device for the first stage that computes.
func (j *job) choice(d drivers.Device, on ...string) monitor.Choice {
	j.t.Helper()
	work, manager := j.bound([]drivers.Device{d}, on...)
	p, err := manager.Plan(j.t.Context(), work)
	check(j.t, err)
	for _, s := range p.Stages {
		for _, c := range s.Choices {
			if c.Device == d.Info().Name {
				return c
			}
		}
	}
	return monitor.Choice{}
}
