package opencl_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/host/task"
)

// PoCL forgives much that a card need not. This runtime does not.
func TestARuntimeThatGivesOnlyWhatItMust(t *testing.T) {
	source, err := os.ReadFile("testdata/meagre.c")
	check(t, err)
	library := buildLibrary(t, "libmeagre.so", string(source))
	if devices, err := (opencl.Runtime{Library: library, Env: []string{"EMBEDDED=1"}}).Devices(t.Context()); err != nil || len(devices) != 0 {
		t.Errorf("with no 64-bit integers, got %d devices and %v", len(devices), err)
	}
	devices, err := opencl.Runtime{Library: library}.Devices(t.Context())
	check(t, err)
	if lacks := devices[0].Info().Lacks; lacks != task.Doubles|task.Subnormals|task.RoundedDivision {
		t.Errorf("it lacks only %v", lacks)
	}
	card, err := opencl.Disguise(devices[0], func(i *drivers.Info) { i.Unified, i.SharesCores = false, false })
	check(t, err)

	r := open(t, card, 64, 0)
	randomise(r.host[:64], 1)
	r.do(upload(64), copyOp(bytesAt(drivers.Host, 64, 64), bytesAt(drivers.Local, 0, 64)))
	if !bytes.Equal(r.host[:64], r.host[64:128]) {
		t.Error("a download was taken before it had arrived")
	}
}
