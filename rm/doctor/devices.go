package doctor

import (
	"context"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga"
	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
)

// A Device is a description for people.
type Device struct {
	drivers.Info
	// Features are the CPU's vector instruction sets.
	Features []string `json:"features,omitempty"`
	// Note says how far a board's driver is tested, and Problem why a named board cannot be used.
	Note    string `json:"note,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Devices asks every runtime afresh, and lists the devices that c allows. Unless
// c.On narrows the list, it includes the named boards that cannot be used.
func Devices(ctx context.Context, c rm.Config) ([]Device, error) {
	if _, err := opencl.Rediscover(ctx); err != nil {
		return nil, err
	}
	found, err := rm.Open(c).Devices(ctx)
	if err != nil {
		return nil, err
	}
	var devices []Device
	for i, d := range found {
		devices = append(devices, Device{Info: d.Info()})
		if kind := d.Info().Kind; kind == task.CPU || kind == task.Native {
			devices[i].Model, devices[i].Features = cpuModel(), features()
		} else if b := d.Info().Board; b != nil && !b.Simulated {
			devices[i].Note = buses.Caveat
		}
	}
	if len(c.On) > 0 {
		return devices, nil
	}
	named, err := buses.Named(c.Boards)
	for _, bus := range named {
		if problem := bus.Check(); problem != nil {
			devices = append(devices, Device{Info: fpga.New(bus, bus.Type()).Info(), Note: buses.Caveat, Problem: problem.Error()})
		}
	}
	return devices, err
}

// cpuModel returns the processor's name. Linux gives none on arm64.
func cpuModel() string {
	text, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.Join(strings.Fields(value), " ")
		}
	}
	return runtime.GOARCH
}

func features() (names []string) {
	for _, f := range []struct {
		name string
		has  bool
	}{
		{"sse4.2", cpu.X86.HasSSE42},
		{"avx2", cpu.X86.HasAVX2},
		{"fma", cpu.X86.HasFMA},
		{"avx512", cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW},
		{"neon", cpu.ARM64.HasASIMD},
		{"sve", cpu.ARM64.HasSVE},
	} {
		if f.has {
			names = append(names, f.name)
		}
	}
	return names
}
