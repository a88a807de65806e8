package place

import (
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
)

// newBoardRig returns a rig whose device is a board that takes 1 ms a cell.
func newBoardRig(t *testing.T) rig {
	r := newRig(t, drivers.Info{})
	of := r.stage.Root.Call.Task
	of.Variants = []task.Variant{{Kind: task.FPGA, Prepare: func(c *task.Call) (task.Kernel, error) {
		return c.OnCore(task.Core{Name: "step", Cycles: 10})
	}}}
	info := drivers.Info{Name: "board", Kind: task.FPGA, Lanes: 1, Board: &drivers.Board{ClockMHz: 10, Rate: 1e9, LoadTime: time.Second}}
	r.Devices = r.Devices[:1]
	r.device = r.Add(Candidate{Device: described{info: info}}, r.plan.FitBoard(1, 1024, func(*task.Core) error { return nil }))
	return r
}

func TestABoardStartsOnlyIfItWouldHelp(t *testing.T) {
	for onCPU, reason := range map[time.Duration]string{
		0:                      "projected to take at least 1 ms a cell, so it starts only if the CPU proves to need over 0.25 ms",
		100 * time.Microsecond: "projected to take at least 1 ms a cell and the CPU takes 0.1 ms, so it would not help",
		time.Second:            "starts in the background",
	} {
		r := newBoardRig(t)
		if onCPU > 0 {
			r.cpu.stages[r.stage.ID].compute.Observe(onCPU, 1000)
		}
		c := r.Explain(r.stage)[1]
		if helps := onCPU == time.Second; !strings.Contains(c.Reason, reason) || c.Chosen != helps || r.WorthStarting(r.device, time.Hour) != helps {
			t.Errorf("beside a CPU that takes %v: %v", onCPU, c)
		}
	}
}

func TestLoadingACoreCountsAgainstABoard(t *testing.T) {
	for core, want := range map[string]int{"": 50, "another": 0} {
		r := newBoardRig(t)
		r.measure(time.Millisecond, time.Millisecond, 0)
		r.device.core = core
		if n := r.share(); n != want {
			t.Errorf("holding core %q, it takes %d of 100 cells, want %d", core, n, want)
		}
	}
}
