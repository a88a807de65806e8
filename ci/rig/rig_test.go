//go:build rig

package rig

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/accelnode/accelnode/ci/rig/guest"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
	"github.com/accelnode/accelnode/rm/monitor"
)

var script = flag.String("script", "", "run this in the guest, in place of the tests; it has $UART, $FIFO and $PCIE")

func TestMain(m *testing.M) {
	simtest.Share()
	os.Exit(m.Run())
}

// The clip's sizes are odd, and small since emulation is slow.
const width, height, frames = 49, 35, 2

// A link is one way to a board.
type link struct{ name, board string }

var links = []link{{"FIFO", FIFO}, {"UART", UART}, {"PCIe", PCIe}}

// TestRig runs everything in one guest, since a boot takes seconds.
func TestRig(t *testing.T) {
	r := Start(t, map[string]string{
		"/bin/accelnode":   guest.Build(t, "./cmd/accelnode"),
		"/bin/inside.test": guest.BuildTest(t, "./ci/rig/inside"),
		"/bin/probe.test":  guest.BuildTest(t, "./drivers/probe"),
		"/bin/vfio.test":   guest.BuildTest(t, "./drivers/fpga/pcie/vfio"),
		"/clip.y4m":        writeClip(t),
	})
	if *script != "" {
		t.Log(r.Must(t, "exec 2>&1; UART="+UART+" FIFO="+FIFO+" PCIE="+PCIe+"; "+*script))
		t.Logf("FT2232H %+v\nFT232H %+v\nXDMA %+v", r.Board.Loader.Stats(), r.Board.FIFO.Stats(), r.Card.Stats())
		return
	}
	strangers := func() string {
		return fmt.Sprint(r.Adapters[0].Stats(), r.Adapters[1].Stats(), r.Must(t, "ls -i /sys/bus/usb/drivers/ftdi_sio/1-[34]:*/"))
	}
	enumerated := strangers()
	r.Must(t, predict("/clip.y4m", "want", "--on cpu"))

	t.Run("Predict", r.testPredict)
	t.Run("Commands", r.testCommands)
	t.Run("PlainUser", r.testPlainUser)
	t.Run("Faults", r.testFaults)
	t.Run("Replug", r.testReplug)
	t.Run("Probe", r.testProbe)
	t.Run("Edu", func(t *testing.T) { r.mustPass(t, "vfio.test", "Test", "") })

	if now := strangers(); now != enumerated {
		t.Errorf("adapters that were never named were touched:\n%s\nbecame\n%s", enumerated, now)
	}
}

// writeClip makes a video of noise that drifts, and returns its path.
func writeClip(t *testing.T) string {
	const chroma = (width + 1) / 2 * ((height + 1) / 2)
	noise := make([]byte, 3*width*height)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	clip := fmt.Appendf(nil, "YUV4MPEG2 W%d H%d F25:1 Ip C420jpeg\n", width, height)
	for i := range frames {
		clip = append(append(clip, "FRAME\n"...), noise[i*(2*width+3):][:width*height+2*chroma]...)
	}
	file := filepath.Join(t.TempDir(), "clip.y4m")
	if err := os.WriteFile(file, clip, 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

// predict returns the command for the main job, whose outputs start with name.
func predict(clip, name, options string) string {
	return fmt.Sprintf("accelnode run predict %s -o vectors=%[2]s.npy -o cost=%[2]s-cost.npy -o residual=%[2]s.y4m %s", clip, name, options)
}

// sameOutputs returns a script that compares the outputs of two runs.
func sameOutputs(a, b string) string {
	return fmt.Sprintf("for end in .npy -cost.npy .y4m; do cmp %s$end %s$end; done", a, b)
}

// predictOn runs the main job on a board, and checks its bytes.
func (r *Rig) predictOn(t *testing.T, board, options string) (*monitor.Report, *monitor.DeviceReport) {
	t.Helper()
	r.Must(t, predict("/clip.y4m", "got", "--on fpga --report report.json --board "+board+" "+options)+"; "+sameOutputs("want", "got"))
	return r.report(t, "report.json")
}

// report reads a report, and finds the board in it.
func (r *Rig) report(t *testing.T, file string) (*monitor.Report, *monitor.DeviceReport) {
	t.Helper()
	report := decode[*monitor.Report](t, r.Must(t, "cat "+file))
	for _, d := range report.Devices {
		if d.Board != nil {
			return report, d
		}
	}
	t.Fatalf("no board took part: %s", show(report))
	return nil, nil
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func show[T any](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

// mustPass runs the tests of a program in the guest that match a pattern. There must be some.
func (r *Rig) mustPass(t *testing.T, program, pattern, options string) {
	t.Helper()
	r.Must(t, fmt.Sprintf("trap 'cat log' EXIT; %s -test.v -test.run %s %s >log; grep -q '^--- PASS' log", program, pattern, options))
}
