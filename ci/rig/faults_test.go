//go:build rig

package rig

import (
	"testing"
	"time"
)

// midJob is how many bytes of a job reach the board before a fault.
const midJob = width * height

func (r *Rig) testFaults(t *testing.T) {
	unplugged := 0
	unplug := func() { r.Board.Plug(false); unplugged++ }
	cleared := func() int { return r.Board.Loader.Stats().Cleared + r.Board.FIFO.Stats().Cleared }
	for _, f := range []struct {
		name, board string
		cause       func()
		// count rises once the driver has met the fault.
		count func() int
		// survived says that the board still does all the work.
		survived bool
	}{
		{"StalledIn", FIFO, func() { r.Board.FIFO.Stall(0x81) }, cleared, true},
		{"StalledOut", UART, func() { r.Board.Loader.Stall(0x04) }, cleared, true},
		{"Unplug", FIFO, unplug, func() int { return unplugged }, false},
		{"DMAError", PCIe, r.Card.FailRead, func() int { return r.Card.Stats().Errors }, true},
		{"LostInterrupt", PCIe, func() { r.Card.LoseInterrupts(4) }, func() int { return r.Card.Stats().Lost }, true},
	} {
		upset := func(t *testing.T, job func()) {
			before := f.count()
			r.After(midJob, f.cause)
			job()
			if f.count() == before {
				t.Error("the fault did not happen, or was not cleared")
			}
			r.Card.LoseInterrupts(0)
			if !f.survived {
				r.replug(t)
				r.AwaitBoard(t)
			}
		}
		t.Run(f.name, func(t *testing.T) {
			upset(t, func() {
				if report, d := r.predictOn(t, f.board, ""); f.survived != (d.Faults == 0) {
					t.Errorf("%s", show(report))
				}
			})
			upset(t, func() { r.mustPass(t, "inside.test", "LeavesNothing", "-board "+f.board) })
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
		r.After(2*midJob, func() { close(working) })
		r.replug(t)
		await(working, "got work again")
	}
	r.Must(t, "touch enough")
	<-ended
	r.Must(t, predict("long.y4m", "whole", "--search 2 --on cpu")+"; "+sameOutputs("whole", "got")+"; rm long.y4m whole*")
	if report, d := r.report(t, "report.json"); t.Failed() || d.Faults == 0 || d.Runs == 0 {
		t.Errorf("%s", show(report))
	}
	r.AwaitBoard(t)
}
