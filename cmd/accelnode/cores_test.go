//go:build !race

package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
	"github.com/accelnode/accelnode/drivers/fpga/sim/verilate"
	"github.com/accelnode/accelnode/rm/bench"
	"github.com/accelnode/accelnode/rm/monitor"
)

// simulating prepares a run that shares the simulators of all tests.
func (f folder) simulating(format string, args ...any) *process {
	p := f.command(format, args...)
	p.Env = append(p.Env, verilate.CacheVariable+"="+simtest.Dir())
	return p
}

func (f folder) says(text []byte, phrases ...string) {
	f.t.Helper()
	for _, phrase := range phrases {
		if !bytes.Contains(text, []byte(phrase)) {
			f.t.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

func TestPredictOnTheSimulatedBoard(t *testing.T) {
	t.Parallel()
	const cols, rows, frames = 6, 4, 3
	clip := generate("moving", 83, 51, frames, "420jpeg")
	f, want := newFolder(t), newFolder(t)
	f.write("in.y4m", clip.y4m())
	want.command("run predict %s %s --on cpu", f.path("in.y4m"), allOutputs).succeeds()
	f.simulating("run predict in.y4m %s --on sim --report report.json", allOutputs).wait(exitDone)
	f.sameFiles(want, "mv.npy", "cost.npy", "pred.y4m", "res.y4m")
	f.hasCoding(oracle(clip, 16, 16))
	var report monitor.Report
	f.check(json.Unmarshal(f.read("report.json"), &report))
	// 66 elements take a clock for each absolute difference.
	if b := report.Devices[1].Board; !b.Simulated || b.Starts != rows*frames || b.Busy*66 != cols*rows*frames*33*33*256 {
		t.Errorf("the board did not do all of the search: %+v", b)
	}
	f.says(f.command("plan predict in.y4m -o mv.npy --on sim").succeeds(), "on      sim (fpga)", "slides through 8.0 KiB")
	f.says(f.command("plan predict in.y4m -o mv.npy --on sim --block 32").succeeds(), "not on  sim: core search supports a block of 4 to 16, not 32")
	if out := f.command("plan predict in.y4m -o mv.npy").succeeds(); bytes.Contains(out, []byte("sim")) {
		t.Errorf("auto considers the simulator:\n%s", out)
	}
	f.command("run predict in.y4m -o mv.npy --waveform w.vcd").fails(exitUsage, "--on sim")
	f.command("run predict in.y4m -o mv.npy --on sim --waveform in.y4m").fails(exitUsage, ".vcd")
	none := f.command("run predict in.y4m -o mv.npy --on fpga")
	none.Env = append(none.Env, "XDG_CONFIG_HOME="+f.dir)
	none.fails(exitFailed, "--board", "--on sim")
}

func TestNewCoreWorks(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.command("kernels new soften --hdl").wait(exitDone)
	f.write("in.y4m", append([]byte("YUV4MPEG2 W4 H3 F25:1 Cmono\nFRAME\n"), 160, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255))
	if got := f.simulating("run soften/soften.star in.y4m -o - --lift 120 --pack soften --on sim").succeeds(); !bytes.HasSuffix(got,
		[]byte{210, 150, 120, 120, 150, 130, 136, 168, 120, 120, 168, 255}) {
		t.Errorf("the core gives %v", got)
	}

	projected := func(flags string) *bench.Projection {
		var report bench.Report
		f.check(json.Unmarshal(f.simulating("bench --pack soften --time 1ms --json %s", flags).succeeds(), &report))
		f.says([]byte(report.Verdict), "1 variant right", "one CPU core", "(projected)")
		results := report.Kernels[0].Results
		return results[len(results)-1].Projection
	}
	// Each result takes three bytes in and one out, on a link of 35 MB/s.
	usb, pcie := projected(""), projected("--link pcie")
	if least := 4.0 * 1920 * 1080 / 35e6; usb.Size != "1920x1080x1" || usb.ProjectedSeconds < least || usb.ProjectedSeconds > 1.25*least ||
		pcie.ProjectedSeconds > usb.ProjectedSeconds/2 || pcie.CoresNeeded < 1 {
		t.Errorf("the projections are %+v and %+v", usb, pcie)
	}
	f.command("bench --pack soften --link sata").fails(exitUsage, "fifo, uart or pcie")

	f.write("soften/soften.c", []byte(strings.Replace(string(f.read("soften/soften.c")), "sum = 8", "sum = 7", 1)))
	wrong := f.simulating("bench --pack soften --check")
	wrong.wait(exitFailed)
	f.says(wrong.stdout.Bytes(), "Verdict: wrong: soften (fpga on sim)")
	f.write("soften/soften_core.v", []byte("module soften_core (;\n"))
	f.simulating("run soften/soften.star in.y4m -o out.y4m --pack soften --on sim").fails(exitFailed, "soften_core.v:1")
}
