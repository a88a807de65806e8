package rm_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
)

const faultFrames = 120

// runOnDevice runs one task over a pipe, on a test device.
func runOnDevice(t *testing.T, device *testDevice, config rm.Config, step *task.Task) (*recorder, *monitor.Report, error) {
	device.kind, device.memory = task.OpenCL, 1<<24
	config.Sizes, config.Devices, config.On = smallCells, []drivers.Device{device}, []string{"test"}
	out := &recorder{}
	report, err := rm.Open(config).Run(t.Context(), chain(t, out, []graph.Source{pipe{ramp: &ramp{frames: faultFrames}}}, step))
	return out, report, err
}

// wrongFrom spoils whole frames from one on, but not the tile of the proof.
func wrongFrom(frame int) func(*task.Tile) {
	var proved atomic.Bool
	return func(t *task.Tile) {
		if proved.Swap(true) && t.Box[2].Lo >= frame {
			t.Out[0].Data[0]++
		}
	}
}

func wantRecovery(t *testing.T, out *recorder, report *monitor.Report, err error, note string) *monitor.DeviceReport {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	wantFrames(t, out, faultFrames, func(i int) int { return i + 1 })
	if notes := strings.Join(report.Notes, "\n"); !strings.Contains(notes, note) || note == "" && notes != "" {
		t.Errorf("the notes are %q, want %q", notes, note)
	}
	return report.Devices[1]
}

func TestANamedDeviceDoesAllTheWork(t *testing.T) {
	out, report, err := runOnDevice(t, &testDevice{}, rm.Config{}, increment(1, sameFrame, nil))
	d := wantRecovery(t, out, report, err, "")
	if d.Runs != faultFrames || report.Devices[0].Runs != 0 || d.UploadedBytes != faultFrames*frameBytes || d.CheckedRuns != 4 {
		t.Errorf("the device did %+v and the CPU %+v", d, report.Devices[0])
	}
}

func TestAFrameTakesTwoBatches(t *testing.T) {
	device := &testDevice{}
	out, report, err := runOnDevice(t, device, rm.Config{}, increment(1, sameFrame, nil))
	d := wantRecovery(t, out, report, err, "")
	// The proof is one more, and each checked cell comes down alone.
	if want := 2*faultFrames + 1 + d.CheckedRuns; device.batches != want || d.DownloadedBytes != faultFrames*frameBytes {
		t.Errorf("%d batches brought %d bytes down, want %d batches", device.batches, d.DownloadedBytes, want)
	}
}

func TestASlowProofKeepsItsDevice(t *testing.T) {
	out, report, err := runOnDevice(t, &testDevice{firstLaunch: 3 * time.Second}, rm.Config{HangLimit: time.Second}, increment(1, sameFrame, nil))
	if d := wantRecovery(t, out, report, err, ""); d.Runs != faultFrames {
		t.Errorf("the device did %+v", d)
	}
}

func TestADeviceIsSparedArithmeticThatItLacks(t *testing.T) {
	for _, c := range []struct {
		needs     task.Arithmetic
		tolerance float64
		note      string
	}{
		{task.Subnormals, 0, ""},
		{task.RoundedDivision, 0, "increment needs correctly rounded division, which test lacks"},
		{task.RoundedDivision, 0.001, ""},
		{task.Doubles, 0.001, "increment needs 64-bit floats, which test lacks"},
	} {
		step := increment(1, sameFrame, nil)
		v := &step.Variants[0]
		k, _ := v.Prepare(nil)
		k.Program = &task.Program{Needs: c.needs}
		v.Tolerance, v.Prepare = c.tolerance, func(*task.Call) (task.Kernel, error) { return k, nil }
		out, report, err := runOnDevice(t, &testDevice{lacks: task.Doubles | task.RoundedDivision}, rm.Config{}, step)
		if err != nil {
			t.Fatal(err)
		}
		wantFrames(t, out, faultFrames, func(i int) int { return i + 1 })
		if notes := strings.Join(report.Notes, ""); !strings.Contains(notes, c.note) || (report.Devices[0].Runs == 0) != (c.note == "") {
			t.Errorf("needing %v, the CPU did %d runs, and the notes are %q", c.needs, report.Devices[0].Runs, notes)
		}
	}
}

func TestAFaultCostsARetry(t *testing.T) {
	device := &testDevice{fails: func(batch int) bool { return batch == 100 }}
	out, report, err := runOnDevice(t, device, rm.Config{}, increment(1, sameFrame, nil))
	if d := wantRecovery(t, out, report, err, "is restarted"); d.Faults != 1 || d.LostRuns == 0 || d.Runs == 0 {
		t.Errorf("the device did %+v", d)
	}
}

func TestAWrongVariantFailsItsProof(t *testing.T) {
	step := increment(1, sameFrame, func(t *task.Tile) { t.Out[0].Data[0]++ })
	out, report, err := runOnDevice(t, &testDevice{}, rm.Config{}, step)
	if d := wantRecovery(t, out, report, err, "failed on a test tile"); d.Runs != 0 {
		t.Errorf("the device did %+v", d)
	}
}

func TestWrongResultsThatWereNotDeliveredAreRecomputed(t *testing.T) {
	out, report, err := runOnDevice(t, &testDevice{}, rm.Config{}, increment(1, sameFrame, wrongFrom(0)))
	if d := wantRecovery(t, out, report, err, "wrong result"); d.Runs == 0 || report.Devices[0].Runs != faultFrames {
		t.Errorf("the device did %+v and the CPU %+v", d, report.Devices[0])
	}
}

func TestWrongResultsThatNoCheckSawAreRecomputed(t *testing.T) {
	var proved atomic.Bool
	second := make(chan struct{})
	step := increment(1, sameFrame, func(t *task.Tile) {
		if !proved.Swap(true) {
			return
		}
		switch t.Out[0].Data[0]++; t.Box[2].Lo {
		case 0: // it is checked, but only once the next one is made
			<-second
		case 1:
			close(second)
		}
	})
	out, report, err := runOnDevice(t, &testDevice{}, rm.Config{}, step)
	wantRecovery(t, out, report, err, "wrong result")
}

func TestAVariantThatIsOnlyCloseRunsOnlyWhenNamed(t *testing.T) {
	step := increment(1, sameFrame, nil)
	step.Variants[0].Tolerance = 1
	for on, refused := range map[string]bool{"auto": true, "test": false} {
		config := rm.Config{On: []string{on}, Devices: []drivers.Device{&testDevice{kind: task.OpenCL, memory: 1 << 24}}}
		plan := check(rm.Open(config).Plan(t.Context(), chain(t, &recorder{}, []graph.Source{&ramp{frames: 1}}, step)))(t)
		if choices := fmt.Sprint(plan.Stages[1].Choices); strings.Contains(choices, "only close") != refused {
			t.Errorf("on %s, the choices are %s", on, choices)
		}
	}
}

func TestWrongResultsThatWereDeliveredFailTheRun(t *testing.T) {
	_, _, err := runOnDevice(t, &testDevice{}, rm.Config{}, increment(1, sameFrame, wrongFrom(90)))
	wantError(t, err, "wrong result", "frames 0 to ", "already delivered")
}

func TestVerifyAllLetsNothingWrongThrough(t *testing.T) {
	fromPack := increment(1, sameFrame, wrongFrom(90))
	fromPack.Variants[0].Pack = "hash"
	for step, config := range map[*task.Task]rm.Config{increment(1, sameFrame, wrongFrom(90)): {VerifyAll: true}, fromPack: {}} {
		out, report, err := runOnDevice(t, &testDevice{}, config, step)
		if d := wantRecovery(t, out, report, err, "wrong result"); d.CheckedRuns == 0 || report.Devices[0].Runs > faultFrames-10 {
			t.Errorf("the device did %+v and the CPU %+v", d, report.Devices[0])
		}
	}
}

func TestWhatFallsBackIsReported(t *testing.T) {
	step := increment(1, sameFrame, nil)
	step.Variants = nil
	_, report, err := runOnDevice(t, &testDevice{}, rm.Config{}, step)
	if want := "increment runs on cpu: increment has no opencl variant"; err != nil || len(report.Notes) != 1 || report.Notes[0] != want {
		t.Errorf("got %v and the notes %q, want %q", err, report.Notes, want)
	}
}

func TestATaskWithNowhereElseToGoFails(t *testing.T) {
	step := increment(1, sameFrame, nil)
	step.Reference = nil
	device := &testDevice{fails: func(batch int) bool { return batch%10 == 0 }}
	_, _, err := runOnDevice(t, device, rm.Config{}, step)
	wantError(t, err, "increment on test", errInjected.Error())
}

func TestADeviceJoinsOnlyALongJob(t *testing.T) {
	for frames, joins := range map[int]bool{1: false, 1000: true} {
		step, out := increment(frames, sameFrame, nil), &recorder{}
		reference := step.Reference
		step.Reference = func(c *task.Call, t *task.Tile) error {
			time.Sleep(5 * time.Millisecond)
			return reference(c, t)
		}
		config := rm.Config{Threads: 1, Sizes: smallCells, Devices: []drivers.Device{&testDevice{kind: task.OpenCL, memory: 1 << 24}}}
		report := check(rm.Open(config).Run(t.Context(), chain(t, out, []graph.Source{&ramp{frames: frames}}, step)))(t)
		wantFrames(t, out, frames, func(i int) int { return i + 1 })
		if used := report.Devices; used[0].Runs == 0 || joins != (len(used) == 2 && used[1].Runs > 0) {
			t.Errorf("%d frames ran on %d devices, the last with %+v", frames, len(used), used[len(used)-1])
		}
	}
}
