// Package opencltest gives tests the OpenCL devices that ci/tools/opencl.sh
// installs. A device that is missing fails the test.
package opencltest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl"
)

// Each runs a subtest on PoCL. Without -short it also runs one on Oclgrind, and
// on each of Others.
func Each(t *testing.T, test func(t *testing.T, d drivers.Device)) {
	t.Run("pocl", func(t *testing.T) { test(t, PoCL(t)) })
	if testing.Short() {
		return
	}
	t.Run("oclgrind", func(t *testing.T) { test(t, Oclgrind(t)) })
	for _, d := range Others(t) {
		t.Run(d.Info().Name, func(t *testing.T) { test(t, d) })
	}
}

// PoCL returns the everyday device.
func PoCL(tb testing.TB) drivers.Device { return must(tb, pocl) }

// Others returns the full-speed devices whose compiler is not PoCL's: the GPUs,
// and on amd64 Intel's CPU runtime. That takes micromamba to install, so only
// CI insists on it.
func Others(tb testing.TB) []drivers.Device {
	tb.Helper()
	if _, err := intel(); runtime.GOARCH != "amd64" || errors.Is(err, os.ErrNotExist) && os.Getenv("CI") == "" {
		return GPUs(tb)
	}
	return append(GPUs(tb), must(tb, intel))
}

// GPUs returns the machine's GPUs, if it has any.
func GPUs(tb testing.TB) []drivers.Device {
	tb.Helper()
	devices, err := opencl.Discover(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	return slices.DeleteFunc(devices, func(d drivers.Device) bool { return !d.Info().GPU })
}

// Slow reports whether d is an interpreter, which needs small tiles.
func Slow(d drivers.Device) bool { return strings.HasPrefix(d.Info().Name, "opencl:oclgrind") }

var pocl = sync.OnceValues(func() (drivers.Device, error) {
	return first(opencl.Runtime{Library: "libpocl.so.2"})
})

var intel = sync.OnceValues(func() (drivers.Device, error) {
	dir, err := os.Getwd()
	for err == nil && dir != "/" {
		library := filepath.Join(dir, ".tools/opencl/lib/intel-ocl-cpu/libintelocl.so")
		if _, err := os.Stat(library); err == nil {
			return first(opencl.Runtime{Library: library})
		}
		dir = filepath.Dir(dir)
	}
	return nil, fmt.Errorf("find Intel's runtime under .tools: %w", os.ErrNotExist)
})

func first(r opencl.Runtime) (drivers.Device, error) {
	devices, err := r.Devices(context.Background())
	if err != nil {
		return nil, err
	}
	if len(devices) == 0 {
		return nil, fmt.Errorf("%s has no device", r.Library)
	}
	return devices[0], nil
}

func must(tb testing.TB, find func() (drivers.Device, error)) drivers.Device {
	tb.Helper()
	d, err := find()
	if err != nil {
		tb.Fatalf("%v (run ci/tools/opencl.sh)", err)
	}
	return d
}
