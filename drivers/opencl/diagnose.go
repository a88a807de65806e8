package opencl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
)

// Diagnose examines the runtimes, their devices and the graphics cards.
// It opens each device, and fails only when ctx ends.
func Diagnose(ctx context.Context) ([]drivers.Finding, error) { return diagnose(ctx, "/") }

func diagnose(ctx context.Context, root string) ([]drivers.Finding, error) {
	list, err := surveyAll(ctx, installed(root))
	if err != nil {
		return nil, err
	}
	devices, err := devicesOf(list)
	if err != nil {
		return nil, err
	}
	var findings []drivers.Finding
	for _, d := range devices {
		findings = append(findings, checkDevice(ctx, d))
	}
	cards := checkCards(root, list)
	if len(cards) == 0 && !slices.ContainsFunc(devices, func(d drivers.Device) bool { return d.Info().GPU }) {
		cards = []drivers.Finding{{Subject: "GPU", State: drivers.Absent, Cause: "no runtime offers one, and no card from NVIDIA, AMD or Intel is on the PCI bus"}}
	}
	return slices.Concat(findings, checkRuntimes(list), cards, checkDeviceFiles(root)), context.Cause(ctx)
}

func checkDevice(ctx context.Context, d drivers.Device) drivers.Finding {
	info := d.Info()
	s, err := d.Open(ctx, drivers.Config{Memory: min(1<<20, info.Memory), Lanes: 1})
	if err == nil {
		err = s.Close()
	}
	if err != nil {
		return finding(info.Name, drivers.Unknown, err.Error(), "clinfo")
	}
	return finding(info.Name, drivers.Present, info.Model+", through "+info.Version, "")
}

func checkRuntimes(list []survey) (findings []drivers.Finding) {
	if len(list) == 0 {
		for _, name := range []string{"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"} {
			if value := os.Getenv(name); value != "" {
				return []drivers.Finding{finding("OpenCL", drivers.Absent, fmt.Sprintf("%s is %q, which names no runtime", name, value), "unset "+name)}
			}
		}
		return []drivers.Finding{finding("OpenCL", drivers.Absent, "no runtime is installed; PoCL is one that runs on any CPU", "sudo apt install pocl-opencl-icd")}
	}
	for _, s := range list {
		subject := "OpenCL runtime " + s.Runtime.Library
		switch {
		case strings.Contains(s.Failure, "Permission denied"):
			findings = append(findings, finding(subject, drivers.Denied, s.Failure, "sudo chmod a+r "+shellWord(s.Runtime.Library)))
		case strings.Contains(s.Failure, "cannot open shared object file"):
			findings = append(findings, finding(subject, drivers.Absent, s.Failure+"; reinstall the runtime, or remove the ICD file that names it", reinstall(s.Runtime)))
		case s.Failure != "":
			findings = append(findings, finding(subject, drivers.Unknown, s.Failure, reinstall(s.Runtime)))
		case len(s.Devices)+len(s.Unfit) == 0:
			findings = append(findings, finding(subject, drivers.Absent, "it loads, but finds no device", ""))
		}
		for _, why := range s.Unfit {
			findings = append(findings, finding(subject, drivers.Absent, why, ""))
		}
	}
	return findings
}

// A supplier is the maker of a runtime.
type supplier struct {
	name    string
	vendor  int    // of its cards
	library string // part of the name of its library
	debian  string // its package
}

var suppliers = []supplier{
	{"NVIDIA", vendorNVIDIA, "libnvidia-opencl", "nvidia-opencl-icd"},
	{"AMD", vendorAMD, "libamdocl", "rocm-opencl-icd"},
	{"Intel", vendorIntel, "libigdrcl", "intel-opencl-icd"},
	{"PoCL", -1, "libpocl", "pocl-opencl-icd"},
}

func reinstall(r Runtime) string {
	for _, s := range suppliers {
		if strings.Contains(r.Library, s.library) {
			return "sudo apt install --reinstall " + s.debian
		}
	}
	return ""
}

// checkCards finds the graphics cards that no runtime serves.
func checkCards(root string, list []survey) (findings []drivers.Finding) {
	const displayClass = 0x03
	served := map[int]bool{}
	for _, s := range list {
		for _, d := range s.Devices {
			served[d.Vendor] = served[d.Vendor] || d.Info.GPU
		}
	}
	for _, card := range glob(root, "sys/bus/pci/devices/*") {
		vendor := readNumber(filepath.Join(card, "vendor"))
		i := slices.IndexFunc(suppliers, func(s supplier) bool { return s.vendor == vendor })
		if i < 0 || served[vendor] || readNumber(filepath.Join(card, "class"))>>16 != displayClass {
			continue
		}
		f := finding(suppliers[i].name+" GPU at "+filepath.Base(card), drivers.Absent, "no OpenCL runtime offers it", "sudo apt install "+suppliers[i].debian)
		if len(deviceFiles(root)) == 0 {
			f.Cause += ", and there is no device file for it: load its kernel driver, or pass it to this container"
		}
		findings = append(findings, f)
	}
	return findings
}

// deviceFiles lists the files through which runtimes reach GPUs.
func deviceFiles(root string) []string {
	return slices.Concat(glob(root, "dev/nvidiactl"), glob(root, "dev/nvidia[0-9]*"), glob(root, "dev/kfd"), glob(root, "dev/dri/renderD*"))
}

func openable(path string) error { return unix.Access(path, unix.R_OK|unix.W_OK) }

func checkDeviceFiles(root string) (findings []drivers.Finding) {
	for _, path := range deviceFiles(root) {
		stat, err := os.Stat(path)
		if err == nil && errors.Is(openable(path), fs.ErrPermission) {
			findings = append(findings, deniedFile(path, stat))
		}
	}
	return findings
}

func deniedFile(path string, stat fs.FileInfo) drivers.Finding {
	f := finding(path, drivers.Denied, "this account may not open it", "sudo setfacl -m \"u:$USER:rw\" "+shellWord(path))
	if gid := stat.Sys().(*syscall.Stat_t).Gid; gid != 0 && stat.Mode()&0o060 == 0o060 {
		group := strconv.Itoa(int(gid))
		if g, err := user.LookupGroupId(group); err == nil {
			group = g.Name
		}
		f.Cause += "; join the group " + group + ", then log in again"
		f.Fix = "sudo usermod -aG " + shellWord(group) + ` "$USER"`
	}
	return f
}

func shellWord(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func finding(subject string, state drivers.State, cause, fix string) drivers.Finding {
	return drivers.Finding{Subject: subject, State: state, Cause: cause, Fix: fix}
}
