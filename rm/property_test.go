package rm_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// These are defaults: -rapid.seed=0 -rapid.checks=100000 searches further.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "600", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

func TestRandomGraphsOnTheCPU(t *testing.T) {
	var spills, loops, spawned int
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		report := w.check(rm.Config{Devices: []drivers.Device{}})
		spills, spawned = spills+min(report.SpilledBytes, 1), spawned+report.SpawnedRuns
		if slices.ContainsFunc(w.graph.Nodes, (*graph.Node).IsFeedback) {
			loops++
		}
	})
	if !t.Failed() && (spills == 0 || loops == 0 || spawned == 0) {
		t.Errorf("%d graphs spilled, %d had loops and %d were spawned; the test must cover each", spills, loops, spawned)
	}
}

func TestRandomGraphsOnAFailingDevice(t *testing.T) {
	var runs, faults int
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		every := w.draw(0, 60)
		device := &testDevice{
			kind: []task.Kind{task.OpenCL, task.Native}[w.draw(0, 3)/3], memory: 1 << 30,
			// The first batches are the proofs, which must pass for any work to follow.
			fails: func(batch int) bool { return every > 0 && batch%(every+len(w.nodes)+1) == 0 },
		}
		config := rm.Config{Devices: []drivers.Device{device}, On: []string{"test", "cpu"}[:w.draw(1, 2)], VerifyAll: w.rarely(4)}
		if w.rarely(2) {
			config.DeviceMemory = 1 << w.draw(9, 18)
		}
		for _, d := range w.check(config).Devices {
			if d.Name == "test" {
				runs, faults = runs+d.Runs, faults+d.Faults
				if config.DeviceMemory > 0 && d.PeakBytes > config.DeviceMemory {
					t.Errorf("the device held %d bytes, over its budget of %d", d.PeakBytes, config.DeviceMemory)
				}
			}
		}
		if device.open != 0 {
			t.Errorf("%d sessions were left open", device.open)
		}
	})
	if !t.Failed() && (runs == 0 || faults == 0) {
		t.Errorf("the device did %d runs and had %d faults; the test must cover both", runs, faults)
	}
}

// check runs the graph by a random plan, and compares it with the judge.
func (w *world) check(config rm.Config) *monitor.Report {
	t := w.t
	encoded, err := w.graph.Encode()
	w.must(err)
	job := rm.Job{Inputs: w.inputs, Outputs: map[string]graph.Writer{}}
	job.Graph, err = graph.Decode(encoded, w.tasks)
	w.must(err)
	recorders := map[string]*recorder{}
	for _, name := range slices.Sorted(maps.Keys(w.outputs)) {
		if len(recorders) == 0 || !w.rarely(4) {
			recorders[name] = &recorder{}
			job.Outputs[name] = recorders[name]
		}
	}
	job.Select = w.selection(job)

	config.Threads = w.draw(1, 5)
	config.Sizes = plan.Sizes{Slab: 1 << w.draw(0, 14), Cell: 1 << w.draw(0, 15), Tile: 1 << w.draw(0, 13)}
	explained, err := rm.Open(config).Plan(context.Background(), job)
	w.must(err)
	t.Log(explained)
	config.Memory = explained.LeastBytes - 1
	if _, err := rm.Open(config).Run(context.Background(), job); config.Memory > 0 && !errors.Is(err, rm.ErrUsage) {
		t.Fatalf("a budget below the least gave %v", err)
	}
	config.Memory = max(explained.LeastBytes*[]int{1, 1, 2, 1000}[w.draw(0, 3)], 1)

	// The deadline only turns a deadlock into a failure that can be shrunk.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	report, err := rm.Open(config).Run(ctx, job)
	// The least budget does not cover the graphs that are made on the way.
	for len(explained.Spawns) > 0 && errors.Is(err, rm.ErrUsage) && config.Memory < 1<<30 {
		for _, in := range w.inputs {
			if feed, ok := in.(*judgedFeed); ok {
				feed.next = 0
			}
		}
		config.Memory *= 2
		report, err = rm.Open(config).Run(ctx, job)
	}
	w.must(err)
	if report.PeakBytes > config.Memory {
		t.Errorf("the job held %d bytes, over its budget of %d", report.PeakBytes, config.Memory)
	}
	wanted := map[*array]*bounds{}
	for name, r := range recorders {
		for i, a := range w.outputs[name] {
			box := selected(a, job.Select)
			want := stream.NewView(stream.U8.WithLanes(a.Width), box)
			if a.fill(want, box); !bytes.Equal(r.members[i].Bytes(), want.Data) {
				t.Fatalf("member %d of %s differs from the judge in %v:\n%x\n%x", i, name, box, r.members[i].Bytes(), want.Data)
			}
			if wanted[a] == nil {
				wanted[a] = &bounds{}
			}
			at := make([]int, len(box))
			for ok := box.First(at); ok; ok = box.Next(at) {
				wanted[a].include(at)
			}
		}
	}
	if w.plain && len(config.Devices) == 0 { // a device also runs tiles to prove its kernels
		w.checkDemand(demanded(w.nodes, wanted))
	}
	return report
}

func (w *world) checkDemand(demand map[int]bounds) {
	for node, tiles := range w.tiles {
		for _, tile := range tiles {
			for d, s := range tile {
				if b := demand[node]; b == nil || s.Lo < b[d][0] || s.Hi-1 > b[d][1] {
					w.t.Fatalf("node %d computed the tile %v, but only %v is demanded", node, tile, b)
				}
			}
		}
	}
}

// selection picks a part that every requested output has.
func (w *world) selection(job rm.Job) graph.Selection {
	sizes := map[string]int{}
	for name := range job.Outputs {
		for _, a := range w.outputs[name] {
			for d, dim := range a.streamType().Dims {
				if sizes[dim.Name] == 0 || a.Sizes[d] < sizes[dim.Name] {
					sizes[dim.Name] = a.Sizes[d]
				}
			}
		}
	}
	selection := graph.Selection{}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		if w.rarely(3) {
			lo := w.draw(0, sizes[name]-1)
			selection[name] = stream.Span{Lo: lo, Hi: w.draw(lo+1, sizes[name])}
		}
	}
	return selection
}

func selected(a *array, selection graph.Selection) stream.Box {
	box := stream.BoxOf(a.Sizes...)
	for d, dim := range a.streamType().Dims {
		_, region := selection["y"]
		list := len(a.Sizes) == 1 && dim.Name == "x" && dim.Size == stream.Open // which a region leaves whole
		if s, ok := selection[dim.Name]; ok && !(region && list) {
			box[d] = s
		}
	}
	return box
}
