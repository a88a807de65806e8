//go:build !race

package warp_test

import (
	"testing"

	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
)

func TestOpenCL(t *testing.T) {
	opencltest.Conform(t, 1<<15, formats[3].between(t, 2, 7), formats[2].warp(t))
}
