package place

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/plan"
)

type described struct {
	drivers.Device
	info drivers.Info
}

func (d described) Info() drivers.Info { return d.info }

type zeros struct{}

func (zeros) Layout() stream.Layout                        { return stream.Single(stream.Array(stream.U8, 1000)) }
func (zeros) Read(context.Context, int, stream.View) error { return nil }

// A rig is one stage, with a one-thread CPU and one other device.
type rig struct {
	*Placer
	stage       *plan.Stage
	cpu, device *Device
}

func newRig(t *testing.T, info drivers.Info) rig {
	step := &task.Task{
		Name: "step", In: make([]task.Port, 1), Out: make([]task.Port, 1),
		Bind:      func(c *task.Call) error { c.Read(stream.Pointwise(1)); c.Write(c.In[0]); return nil },
		Reference: func(*task.Call, *task.Tile) error { return nil },
		Variants:  []task.Variant{{Kind: task.OpenCL, Prepare: func(*task.Call) (task.Kernel, error) { return task.Kernel{}, nil }}},
	}
	g := &graph.Graph{}
	in, _ := g.Input("in", zeros{}.Layout())
	out, err := g.Apply(step, nil, in.Streams...)
	if err != nil || g.Output("out", graph.Single(out[0])) != nil {
		t.Fatal(err)
	}
	p, err := plan.Build(plan.Request{Graph: g, Inputs: map[string]graph.Source{"in": zeros{}}, Outputs: map[string]graph.Writer{"out": nil}, Threads: 1, Budget: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	info.Name, info.Kind, info.Lanes, info.Memory = "device", task.OpenCL, 4, 1<<20
	r := rig{Placer: New(p, OpenRecord("").Model()), stage: p.Stages[1]}
	r.cpu, r.device = r.Add(Candidate{Device: cpu.Device(1)}, p.CPU), r.Add(Candidate{Device: described{info: info}}, p.Fit(info, info.Memory, 4))
	r.cpu.State = Ready
	return r
}

// measure teaches the model the time of a cell on the CPU and on the device, and
// of its upload.
func (r rig) measure(onCPU, onDevice, upload time.Duration) {
	for range keptSamples {
		r.cpu.stages[r.stage.ID].compute.Observe(onCPU, 1000)
		r.device.stages[r.stage.ID].compute.Observe(onDevice, 1000)
		r.device.Upload.Observe(upload, 1000)
	}
}

// share returns how many of 100 queued cells go to the device.
func (r rig) share() (n int) {
	r.device.State = Ready
	for range 100 {
		o := r.Choose(r.stage, 1000, func(d *Device) (up, down int) { return 1000 * d.ID, 0 })
		o.Accept()
		n += o.Device.ID
	}
	return n
}

func TestWorkIsSharedByEarliestFinish(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		info                    drivers.Info
		onCPU, onDevice, upload time.Duration
		least, most             int
	}{
		"three times as fast":       {drivers.Info{GPU: true}, 3 * s, s, 0, 74, 76},
		"held back by its bus":      {drivers.Info{GPU: true}, 3 * s, s, 3 * s, 49, 51},
		"far faster":                {drivers.Info{GPU: true}, 9 * s, s, 0, 100, 100},
		"far slower":                {drivers.Info{GPU: true}, s, 9 * s, 0, 0, 0},
		"slower, on the same cores": {drivers.Info{SharesCores: true}, 2 * s, 3 * s, 0, 0, 0},
		"faster, on the same cores": {drivers.Info{SharesCores: true}, 3 * s, 2 * s, 0, 100, 100},
	} {
		r := newRig(t, c.info)
		r.measure(c.onCPU, c.onDevice, c.upload)
		if n := r.share(); n < c.least || n > c.most {
			t.Errorf("%s: the device got %d%%, want %d to %d", name, n, c.least, c.most)
		}
	}
}

func TestADeclinedDeviceIsTriedAgain(t *testing.T) {
	r := newRig(t, drivers.Info{GPU: true})
	r.measure(time.Second, 9*time.Second, 0)
	r.device.stages[r.stage.ID].chosen = time.Now().Add(-time.Hour)
	if n := r.share(); n != 1 {
		t.Errorf("the device got %d cells, want 1", n)
	}
}

func TestADeviceStartsOnlyWhenItPays(t *testing.T) {
	gpu, shared := newRig(t, drivers.Info{GPU: true}), newRig(t, drivers.Info{SharesCores: true})
	if gpu.WorthStarting(gpu.device, usualStart) || !gpu.WorthStarting(gpu.device, 2*usualStart) || shared.WorthStarting(shared.device, time.Hour) {
		t.Error("an unmeasured device must start only for a long job, and only if it has cores of its own")
	}
	gpu.measure(time.Second, 9*time.Second, 0)
	if gpu.WorthStarting(gpu.device, 10*usualStart) || !gpu.WorthStarting(gpu.device, time.Hour) {
		t.Error("a slow device must start only for a job so long that measuring it again is free")
	}
}

func TestOneSpikeDoesNotMoveACost(t *testing.T) {
	var c Cost
	for _, took := range []time.Duration{900, 900, 900, 10, 10, 10, 10, 5000} {
		c.Observe(took, 1)
	}
	if got := c.Predict(3); got != 30 {
		t.Errorf("predicted %v, want 30ns", got)
	}
}

func TestMeasurementsPersistAndMerge(t *testing.T) {
	dir, info := t.TempDir(), drivers.Info{Name: "device"}
	if err := os.WriteFile(filepath.Join(dir, "costs"), []byte("dam\n"+keyOf(info, "a")+" NaN -1 aged"), 0o600); err != nil {
		t.Fatal(err)
	}
	models := map[string]*Model{"a": OpenRecord(dir).Model(), "b": OpenRecord(dir).Model()}
	for work, m := range models {
		if m.cost(info, work).Observe(time.Second, 1); m.Save() != nil {
			t.Fatal("cannot save")
		}
	}
	if m := OpenRecord(dir).Model(); m.cost(info, "a").Predict(2).Round(time.Millisecond) != 2*time.Second || !m.cost(info, "b").Known() {
		t.Errorf("the saved costs are %v", m.record.lines)
	}
}
