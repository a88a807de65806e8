package opencl

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl/cl"
	"github.com/accelnode/accelnode/drivers/worker"
	"github.com/accelnode/accelnode/host/task"
)

// PCI vendor numbers.
const (
	vendorAMD    = 0x1002
	vendorNVIDIA = 0x10de
	vendorIntel  = 0x8086
)

// A survey is what one runtime offers.
type survey struct {
	Runtime Runtime
	Devices []description
	Unfit   []string // a sentence for each device that cannot be used
	Failure string   // why the runtime did not load or answer
}

// describeLibrary runs in a worker, and returns a survey as JSON.
func describeLibrary(library string) ([]byte, error) {
	restore := worker.SaveSignals()
	devices, err := cl.Devices(library)
	restore()
	if err != nil {
		return nil, err
	}
	var s survey
	for i, d := range devices {
		if why := unfit(d); why != "" {
			s.Unfit = append(s.Unfit, d.Text(cl.Name)+" "+why)
			continue
		}
		s.Devices = append(s.Devices, description{Index: i, Vendor: d.Int(cl.VendorID), Info: describe(d), Identity: identity(d)})
	}
	return json.Marshal(s)
}

func unfit(d cl.Device) string {
	version := d.Text(cl.Version)
	switch {
	case strings.HasPrefix(version, "OpenCL 1.0"), strings.HasPrefix(version, "OpenCL 1.1"):
		return "offers only " + version + ", and 1.2 is needed"
	case d.Int(cl.Available) == 0:
		return "is not available"
	case d.Int(cl.CompilerAvailable) == 0:
		return "has no compiler"
	case d.Int(cl.EndianLittle) == 0:
		return "is big-endian"
	case d.Text(cl.Profile) == "EMBEDDED_PROFILE" && !strings.Contains(d.Text(cl.Extensions), "cles_khr_int64"):
		return "has no 64-bit integers"
	}
	return ""
}

func identity(d cl.Device) string {
	platform, version := d.Platform()
	return strings.Join([]string{platform, version, d.Text(cl.Name), d.Text(cl.Version), d.Text(cl.DriverVersion)}, "\n")
}

// describe gives a device's name without its final number.
func describe(d cl.Device) drivers.Info {
	platform, _ := d.Platform()
	info := drivers.Info{Kind: task.OpenCL, Model: d.Text(cl.Name), Version: platform + " " + d.Text(cl.DriverVersion)}
	info.SharesCores = d.Int(cl.Type)&cl.TypeCPU != 0
	info.GPU = d.Int(cl.Type)&cl.TypeGPU != 0 && !info.SharesCores
	info.Unified = d.Int(cl.HostUnifiedMemory) != 0 || info.SharesCores
	info.Name = "opencl:" + slug(info.Model)
	info.Lacks = lacking(d.Text(cl.Extensions), d.Int(cl.SingleFPConfig))

	// Lanes copy to and from pinned memory, and one core cannot fill a bus.
	info.Lanes = 8
	if info.Unified {
		info.Lanes = 3
	}
	if info.SharesCores {
		// Every such runtime has the same processor, so it takes its platform's name.
		info.Name = "opencl:" + slug(strings.Replace(platform, "Portable Computing Language", "pocl", 1))
	}
	if info.GPU {
		var bus [4]uint32
		address := "*"
		if d.Decode(cl.PCIBusInfo, &bus) {
			address = fmt.Sprintf("%04x:%02x:%02x.%x", bus[0], bus[1], bus[2], bus[3])
		}
		vendor := d.Int(cl.VendorID)
		info.Display = vendor == vendorNVIDIA && d.Int(cl.KernelTimeoutNV) != 0 || drivesScreen("/", vendor, address)
	}
	info.Memory = usableMemory(info, d.Int(cl.GlobalMemSize), d.Int(cl.MaxMemAllocSize))
	return info
}

// lacking returns the optional arithmetic that a device does not report.
func lacking(extensions string, floats int) (lacks task.Arithmetic) {
	if !slices.Contains(strings.Fields(extensions), "cl_khr_fp64") {
		lacks |= task.Doubles
	}
	if floats&cl.Denormals == 0 {
		lacks |= task.Subnormals
	}
	if floats&cl.CorrectlyRoundedDivideSqrt == 0 {
		lacks |= task.RoundedDivision
	}
	return lacks
}

// usableMemory leaves room for the runtime, and half for the desktop or the host
// where the device shares with them. A session's memory is one buffer.
func usableMemory(info drivers.Info, total, largestBuffer int) int {
	free := total - total/8
	if info.Display || info.Unified {
		free = total / 2
	}
	return max(min(free, largestBuffer)-(info.Lanes+2)*2*gap, 1)
}

// slug turns "Intel(R) Arc(TM) A770" into intel-arc-a770.
func slug(name string) string {
	name = strings.NewReplacer("(r)", "", "(tm)", "").Replace(strings.ToLower(name))
	words := strings.FieldsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 {
		return "device"
	}
	return strings.Join(words, "-")
}

// drivesScreen reports whether a screen is connected to a vendor's card at a
// PCI address, which may be "*".
func drivesScreen(root string, vendor int, address string) bool {
	for _, card := range glob(root, "sys/bus/pci/devices", address) {
		if readNumber(filepath.Join(card, "vendor")) != vendor {
			continue
		}
		for _, status := range glob(card, "drm/card*/card*/status") {
			if readText(status) == "connected" {
				return true
			}
		}
	}
	return false
}

// glob returns the paths under dir that match a pattern of the driver's own.
func glob(dir string, pattern ...string) []string {
	quoted := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(dir)
	paths, _ := filepath.Glob(filepath.Join(quoted, filepath.Join(pattern...)))
	return paths
}

// readText returns the first line of a small file that is not blank, or "".
func readText(path string) string {
	text, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(string(text), byteOrderMark)), "\n")
	return strings.TrimSpace(line)
}

// readNumber returns the hexadecimal number in a sysfs file, or 0.
func readNumber(path string) (n int) {
	_, _ = fmt.Sscanf(readText(path), "0x%x", &n)
	return n
}
