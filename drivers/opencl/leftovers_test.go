package opencl_test

import (
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers"
)

func TestAJobFindsNothingOfAnotherInDeviceMemory(t *testing.T) {
	// A runtime on the host's cores now hands out dirty memory, as a card's may.
	t.Setenv("MALLOC_PERTURB_", "85")
	const size = 256 << 10
	host := bytesAt(drivers.Host, 0, size)
	everywhere(t, func(t *testing.T, d drivers.Device) {
		for _, job := range []string{"first", "second"} {
			t.Run(job, func(t *testing.T) {
				r := open(t, d, size, size)
				for _, m := range []drivers.Memory{drivers.Local, drivers.Scratch} {
					randomise(r.host[:size], 1)
					if r.do(copyOp(host, bytesAt(m, 0, size))); slices.Max(r.host[:size]) > 0 {
						t.Errorf("memory %d holds bytes that the job never wrote", m)
					}
					randomise(r.host[:size], 2)
					r.do(copyOp(bytesAt(m, 0, size), host))
				}
			})
		}
	})
}
