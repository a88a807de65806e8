//go:build rig

package rig

import (
	"flag"
	"os"
	"testing"

	"github.com/accelnode/accelnode/ci/rig/guest"
	"github.com/accelnode/accelnode/drivers/fpga/sim/simtest"
)

var script = flag.String("script", "", "run this in the guest, in place of the tests")

func TestMain(m *testing.M) {
	simtest.Share()
	os.Exit(m.Run())
}

func TestRig(t *testing.T) {
	r := Start(t, map[string]string{"/bin/accelnode": guest.Build(t, "./cmd/accelnode")})
	if *script != "" {
		t.Log(r.Must(t, "exec 2>&1; UART="+UART+" FIFO="+FIFO+" PCIE="+PCIe+"; "+*script))
		t.Logf("FT2232H %+v\nFT232H %+v\nXDMA %+v", r.Board.Loader.Stats(), r.Board.FIFO.Stats(), r.Card.Stats())
		return
	}
}
