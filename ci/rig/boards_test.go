//go:build rig

package rig

import (
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/rm/bringup"
)

func (r *Rig) testPredict(t *testing.T) {
	for _, l := range links {
		t.Run(l.name, func(t *testing.T) {
			sent, loads, card := r.Sent(), len(r.Loaded()), r.Card.Stats()
			report, d := r.predictOn(t, l.board, "")

			// A block is 33×33 candidates of 256 differences, and no core does 256 a clock.
			const blocks = frames * ((width + 15) / 16) * ((height + 15) / 16)
			sent = r.Sent() - sent
			t.Logf("%d bytes reached the pins; %s", sent, show(d))
			if b := d.Board; b.Busy < blocks*33*33 || b.BytesIn < frames*width*height || b.BytesIn > uint64(sent) || d.Faults+int(b.BadFrames) != 0 {
				t.Error("the board's counters do not show the work")
			}

			if l.board == PCIe {
				now := r.Card.Stats()
				if got := report.Probe.Histogram("interrupt").Count; got == 0 || got != uint64(d.Board.Traffic.Interrupts) {
					t.Errorf("the probe counts %d interrupts: %v", got, report.Probe.Missing)
				}
				if d.Board.Traffic.InPlace == 0 || now.MostQueued < 2 || now.BothWays == card.BothWays {
					t.Errorf("the card did not move the job's own memory, by lists, both ways at once: %+v", now)
				}
				return
			}
			var requests uint64
			for _, name := range []string{"usb_out", "usb_in", "usb_control"} {
				h := report.Probe.Histogram(name)
				if requests += h.Count; h.Count == 0 {
					t.Errorf("the probe saw no %s: %v", name, report.Probe.Missing)
				}
			}
			if requests != uint64(d.Board.Traffic.Transfers) {
				t.Errorf("the probe counts %d requests", requests)
			}
			chip, want := r.Board.Loader, image.UART
			if l.board == FIFO {
				chip, want = r.Board.FIFO, image.FIFO
			}
			if loaded := r.Loaded()[loads:]; len(loaded) != 1 || loaded[0].Link != want || loaded[0].Core.Name != "search" {
				t.Errorf("the FPGA got %d images, and not just the shipped search for this link", len(loaded))
			}
			if s := chip.Stats(); s.MostIn < 2 || d.Board.Traffic.Dry != 0 {
				t.Errorf("transfers did not overlap, or the queue ran dry: %+v", s)
			}
			r.AwaitBoard(t) // the serial driver has its ports back
		})
	}
}

func (r *Rig) testCommands(t *testing.T) {
	t.Run("Test", func(t *testing.T) { // not on the UART, which takes 50 clocks a byte
		reports := decode[[]bringup.Report](t, r.Must(t, "accelnode fpga test --json --time 20ms --board "+FIFO+" --board "+PCIe))
		if len(reports) != 2 || !reports[0].Passed || !reports[1].Passed {
			t.Errorf("%s", show(reports))
		}
	})
	t.Run("Load", func(t *testing.T) {
		const load = "accelnode fpga load convolve --board " + UART
		r.Must(t, load)
		if loaded := r.Loaded(); loaded[len(loaded)-1].Core.Name != "convolve" {
			t.Error("another core was loaded")
		}
		r.Board.JumperForFlash(true)
		defer r.Board.JumperForFlash(false)
		if result, err := r.Run(load); err != nil || result.Status != 1 || !strings.Contains(result.Stderr, "J6") {
			t.Errorf("with the jumpers set for flash: %+v, %v", result, err)
		}
	})
}

// testPlainUser is a user with no privilege, before and after being given the devices.
func (r *Rig) testPlainUser(t *testing.T) {
	asUser := func(script string) string {
		return r.Must(t, "su user -c 'set -e; cd; "+script+"'")
	}
	r.Must(t, "mkdir -p /etc /home; echo user:x:1000:1000::/home:/bin/sh >/etc/passwd; chown 1000 /home; chmod a+r want*")
	findings := decode[[]drivers.Finding](t, asUser("ulimit -l 2048; accelnode doctor --json --board "+FIFO+" --board "+PCIe))
	for subject, fix := range map[string]string{"probe": "perfmon", "fpga:usb:": "udev", "fpga:pcie:": "/dev/vfio/", "locked memory": "memlock"} {
		if !slices.ContainsFunc(findings, func(f drivers.Finding) bool {
			return strings.HasPrefix(f.Subject, subject) && f.State == drivers.Denied && strings.Contains(f.Fix, fix)
		}) {
			t.Errorf("doctor does not say that %s is denied, and how to mend it: %s", subject, show(findings))
		}
	}
	r.Must(t, "chmod a+rw /dev/bus/usb/*/* /dev/vfio/*")
	for _, board := range []string{FIFO, PCIe} {
		asUser(predict("/clip.y4m", "got", "--on fpga --report report.json --board "+board) + "; " + sameOutputs("/tmp/want", "got"))
		if report, d := r.report(t, "/home/report.json"); d.Runs == 0 || d.Faults != 0 || report.Probe.Histograms != nil || report.Probe.Missing == nil {
			t.Errorf("%s", show(report))
		}
	}
}
