//go:build rig

package rig

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/rm/monitor"
)

// midJob returns how many bytes have reached a board when it is halfway through
// the clip. Before that, its memory is cleared and its core is proved.
func (r *Rig) midJob(t *testing.T, board string) int {
	before := r.Sent()
	_, d := r.predictOn(t, board, "")
	return r.Sent() - before - int(d.Board.BytesIn)/2
}

func (r *Rig) testFaults(t *testing.T) {
	midJob := map[string]int{FIFO: r.midJob(t, FIFO), UART: r.midJob(t, UART), PCIe: r.midJob(t, PCIe)}
	var unplugged atomic.Int32
	unplug := func() { r.Board.Plug(false); unplugged.Add(1) }
	cleared := func() int { return r.Board.Loader.Stats().Cleared + r.Board.FIFO.Stats().Cleared }
	mended := func(d *monitor.DeviceReport) bool { return d.Faults == 0 && d.Board.Resyncs > 0 }
	for _, f := range []struct {
		name, board string
		cause       func()
		count       func() int // rises once the driver has met the fault
		outcome     func(*monitor.DeviceReport) bool
	}{
		{"StalledIn", FIFO, func() { r.Board.FIFO.Stall(0x81) }, cleared, mended},
		{"StalledOut", UART, func() { r.Board.Loader.Stall(0x04) }, cleared, mended},
		{"Unplug", FIFO, unplug, func() int { return int(unplugged.Load()) }, func(d *monitor.DeviceReport) bool { return d.LostRuns > 0 }},
		{"DMAError", PCIe, r.Card.FailRead, func() int { return r.Card.Stats().Errors }, mended},
		{
			"LostInterrupt", PCIe, func() { r.Card.LoseInterrupts(4) }, func() int { return r.Card.Stats().Lost },
			func(d *monitor.DeviceReport) bool { return d.Faults == 0 },
		},
	} {
		upset := func(t *testing.T, job func()) {
			before, plugs := f.count(), unplugged.Load()
			r.After(midJob[f.board], f.cause)
			defer func() {
				r.After(0, nil)
				r.Card.LoseInterrupts(0)
				if unplugged.Load() != plugs {
					r.replug(t)
					r.AwaitBoard(t)
				}
			}()
			if job(); f.count() == before {
				t.Error("the fault did not happen, or was not cleared")
			}
		}
		t.Run(f.name, func(t *testing.T) {
			upset(t, func() {
				if _, d := r.predictOn(t, f.board, ""); !f.outcome(d) {
					t.Errorf("the fault missed the job, or had another outcome: %s", show(d))
				}
			})
			upset(t, func() { r.mustPass(t, "inside.test", "LeavesNothing", "-board "+f.board) })
			if n := r.IOMMU.Mapped(); n != 0 {
				t.Errorf("the card can still reach %d bytes", n)
			}
		})
	}
}

// replug waits until Linux has seen the board go, and then plugs it in.
func (r *Rig) replug(t *testing.T) {
	r.Must(t, "while grep -q ^RIG /sys/bus/usb/devices/*/serial; do sleep 0.1; done")
	r.Board.Plug(true)
}

// testReplug keeps one job going, on a pipe, until the board has come back and worked.
func (r *Rig) testReplug(t *testing.T) {
	midJob := r.midJob(t, FIFO)
	gone, working, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	r.After(midJob, func() { r.Board.Plug(false); close(gone) })
	go func() {
		defer close(ended)
		const feed = "(cat /clip.y4m; until [ -e enough ]; do tail -n +2 /clip.y4m; sleep 0.3; done) | tee long.y4m | "
		if result, err := r.Run(feed + predict("-", "got", "--search 2 --on fpga --report report.json --board "+FIFO)); err != nil || result.Status != 0 {
			t.Errorf("%+v, %v", result, err)
		}
	}()
	await := func(event chan struct{}, what string) bool {
		select {
		case <-event:
			return true
		case <-ended:
		case <-time.After(2 * time.Minute):
		}
		t.Errorf("the board never %s", what)
		return false
	}
	if await(gone, "got work") {
		r.After(midJob, func() { close(working) })
		r.replug(t)
		await(working, "got work again")
	}
	r.Must(t, "touch enough")
	<-ended
	r.Must(t, predict("long.y4m", "whole", "--search 2 --on cpu")+"; "+sameOutputs("whole", "got")+"; rm long.y4m whole*")
	if report, d := r.report(t, "report.json"); t.Failed() || d.Faults == 0 || d.Runs == 0 {
		t.Errorf("%s %q", show(d), report.Notes)
	}
	r.AwaitBoard(t)
}
