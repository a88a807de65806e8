// Package opencl is the driver for OpenCL devices. docs/opencl.md describes what
// a kernel sees, and what is cached.
//
// A vendor's code never loads in the calling process. Each runtime is examined
// in a worker of its own, and each session runs in another; see package worker.
// Everything here is safe for concurrent use.
package opencl

import (
	"encoding/json"
	"fmt"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/worker"
)

// The kinds of worker.
const (
	describeKind = "opencl-describe"
	sessionKind  = "opencl"
)

// What the driver keeps from run to run.
const (
	deviceCache drivers.Cache = "opencl/devices"
	binaryCache drivers.Cache = "opencl/binaries"
	tuningCache drivers.Cache = "opencl/tunings"
	probeCache  drivers.Cache = "opencl/probes"
)

func init() {
	worker.RegisterQuery(describeKind, describeLibrary)
	worker.Register(sessionKind, func(spec string) (drivers.Device, error) {
		d := new(localDevice)
		return d, json.Unmarshal([]byte(spec), &d.description)
	})
}

// A Runtime is one vendor's implementation of OpenCL.
type Runtime struct {
	Library string   // a path, or a name for the dynamic linker to find
	Env     []string // NAME=value, added to the environment of its workers
}

// A description is all that the driver knows about a device without opening it.
type description struct {
	Runtime Runtime
	Index   int // among the runtime's devices
	Vendor  int // its PCI number
	Info    drivers.Info
	// Identity changes whenever a cached binary may no longer suit the device.
	Identity string
}

// A device is an OpenCL device, seen from the parent of its workers.
type device struct {
	drivers.Device
	description description
}

func newDevice(d description) (drivers.Device, error) {
	spec, err := json.Marshal(d)
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", d.Info.Name, err)
	}
	command := worker.Command{Kind: sessionKind, Spec: string(spec), Env: d.Runtime.Env}
	return &device{command.Device(d.Info), d}, nil
}
