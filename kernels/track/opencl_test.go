//go:build !race

package track_test

import (
	"testing"

	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
)

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, refine(t, 8, 16, 7, 8, 4), between(t, 8, 8, 31, 2, 400, 1001))
}
