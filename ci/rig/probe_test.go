//go:build rig

package rig

import (
	"testing"

	"github.com/accelnode/accelnode/drivers/probe"
)

// testProbe covers what testPredict does not, which compares the probe's counts
// with the drivers'.
func (r *Rig) testProbe(t *testing.T) {
	t.Run("Trace", func(t *testing.T) {
		report, _ := r.predictOn(t, FIFO, "--trace trace.json")
		type event struct {
			Name string
			Args map[string]any // numbers or text
		}
		sums := map[string]float64{}
		for _, e := range decode[struct{ TraceEvents []event }](t, r.Must(t, "cat trace.json")).TraceEvents {
			for key, value := range e.Args {
				if n, ok := value.(float64); ok && key != "mean_us" {
					sums[e.Name] += n
				}
			}
		}
		for _, name := range []string{"run_queue", "usb_out", "usb_in", "usb_control"} {
			if want := float64(report.Probe.Histogram(name).Count); want == 0 || sums[name] != want || sums[name+" histogram"] != want {
				t.Errorf("%s: the report counts %v, and the trace %v", name, want, sums)
			}
		}
	})
	t.Run("Bench", func(t *testing.T) {
		text := r.Must(t, "accelnode bench motion_search --input /clip.y4m -p block=8 -p search=1 --time 1ms --json --on fpga --board "+PCIe)
		if reading := decode[struct{ Probe probe.Reading }](t, text).Probe; reading.Histogram("interrupt").Count == 0 {
			t.Errorf("%+v", reading)
		}
	})
	t.Run("Scheduler", func(t *testing.T) { r.mustPass(t, "probe.test", "RunQueue", "") })
	t.Run("OtherProcesses", func(t *testing.T) {
		onBoard := predict("/clip.y4m", "got", "--frames 0:1 --on fpga --board ")
		r.mustPass(t, "probe.test", "OtherProcesses", "-traffic '"+onBoard+FIFO+"; "+onBoard+PCIe+"'")
	})
}
