package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/drivers/fpga/pcie"
	"github.com/accelnode/accelnode/drivers/fpga/pcie/vfio"
	"github.com/accelnode/accelnode/drivers/fpga/sim/verilate"
	"github.com/accelnode/accelnode/drivers/fpga/usb"
	"github.com/accelnode/accelnode/drivers/fpga/usb/libusb"
	"github.com/accelnode/accelnode/rm/mem"
)

// boards examines the named boards, and lists what else might be one. It opens
// no device. It also returns the named boards' names as devices.
func boards(root string, names []string) (findings []drivers.Finding, named []string, err error) {
	specs, err := buses.Specs(names)
	if errors.Is(err, buses.ErrUsage) {
		return nil, nil, err
	}
	summary := drivers.Finding{Subject: "FPGA boards", State: drivers.Present, Cause: fmt.Sprintf("%d named", len(specs))}
	if err != nil {
		summary.State, summary.Cause = drivers.Unknown, err.Error()
	} else if len(specs) == 0 {
		summary.State, summary.Cause = drivers.Absent, "none is named by --board or in "+buses.File()
	}
	summary.Cause += "; " + buses.Caveat
	findings = append(findings, summary)

	chips := usb.Chips(root)
	cards := slices.DeleteFunc(vfio.Functions(root), func(f vfio.Function) bool { return f.Vendor != pcie.Xilinx })
	for _, s := range specs {
		f := checkBoard(s, s.Bus(root), chips, cards)
		findings, named = append(findings, f), append(named, f.Subject)
	}
	findings = append(findings, unnamed(specs, chips, cards)...)
	if len(chips) > 0 || slices.ContainsFunc(specs, func(s buses.Spec) bool { return s.USB != "" }) {
		findings = append(findings, usbLibrary())
	}
	if len(cards) > 0 {
		findings = append(findings, lockedMemory(lockLimit()))
	}
	return findings, named, nil
}

func checkBoard(s buses.Spec, bus buses.Bus, chips []usb.Chip, cards []vfio.Function) drivers.Finding {
	d, err := bus.Describe(), bus.Check()
	if err == nil {
		return drivers.Finding{Subject: d.Name, State: drivers.Present, Cause: d.Model + "; accelnode fpga test tries it"}
	}
	f := drivers.Finding{Subject: d.Name, State: drivers.Absent}
	f.Cause, _, _ = strings.Cut(err.Error(), "; accelnode doctor")
	denied := errors.Is(err, fs.ErrPermission)
	if denied {
		f.State = drivers.Denied
	}
	card := slices.IndexFunc(cards, func(f vfio.Function) bool { return f.Address == s.PCIe })
	switch {
	case denied && card >= 0:
		f.Fix = `sudo chown "$USER" ` + cards[card].GroupFile()
	case denied:
		f.Cause += "; add a udev rule, join the group plugdev, and log in again"
		f.Fix = udevFix(s, chips)
	case errors.Is(err, vfio.ErrNoIOMMU):
		f.Cause += "; turn on VT-d or AMD-Vi in the firmware, and reboot"
		f.Fix = `echo 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX intel_iommu=on"' | sudo tee /etc/default/grub.d/iommu.cfg && sudo update-grub`
	case errors.Is(err, vfio.ErrNotBound):
		f.Cause += "; accelnode never changes a card's driver"
		f.Fix = "sudo apt install driverctl && sudo driverctl set-override " + s.PCIe + " " + vfio.Driver
	case errors.Is(err, vfio.ErrShared):
		f.Cause += "; move the card to another slot"
	}
	return f
}

func udevFix(s buses.Spec, chips []usb.Chip) string {
	var rules []string
	for _, c := range chips {
		if name := s.NameOf(c); name != "" {
			rules = append(rules, "'"+c.Rule(name)+"'")
		}
	}
	return `printf '%s\n' ` + strings.Join(rules, " ") +
		` | sudo tee -a /etc/udev/rules.d/60-accelnode.rules && sudo udevadm control --reload && sudo udevadm trigger -s usb && sudo usermod -aG plugdev "$USER"`
}

// unnamed lists the chips and cards that no board names, with the words that would.
func unnamed(specs []buses.Spec, chips []usb.Chip, cards []vfio.Function) (findings []drivers.Finding) {
	add := func(subject, what, how string) {
		findings = append(findings, drivers.Finding{Subject: subject, State: drivers.Present, Cause: what + " is not named, and so left alone; " + how})
	}
	for _, c := range chips {
		if slices.ContainsFunc(specs, func(s buses.Spec) bool { return s.NameOf(c) != "" }) {
			continue
		}
		name := c.Serial
		if !buses.CanName(name) || slices.ContainsFunc(chips, func(other usb.Chip) bool { return other != c && other.Is(name) }) {
			name = c.Port
		}
		how := map[usb.Model]string{usb.FT2232H: "if it is a board, give --board usb:", usb.FT232H: "if it is a board's FIFO, add ,fifo="}[c.Model]
		add(fmt.Sprintf("%s at %s", c.Model, c.Port), fmt.Sprintf("%q", c.Product), how+name)
	}
	for _, f := range cards {
		if !slices.ContainsFunc(specs, func(s buses.Spec) bool { return s.PCIe == f.Address }) {
			add("Xilinx card at "+f.Address, fmt.Sprintf("%04x:%04x", f.Vendor, f.Device), "if it runs an accelnode image, give --board pcie:"+f.Address)
		}
	}
	return findings
}

func simulator() drivers.Finding {
	if err := verilate.Installed(); err != nil {
		cause, _, _ := strings.Cut(err.Error(), " (")
		return drivers.Finding{Subject: "simulator", State: drivers.Absent, Cause: cause, Fix: "sudo apt install verilator g++"}
	}
	return drivers.Finding{Subject: "simulator", State: drivers.Present, Cause: "Verilator and a C++ compiler are installed, for --on sim"}
}

func usbLibrary() drivers.Finding {
	if err := libusb.Load(); err != nil {
		return drivers.Finding{Subject: "libusb", State: drivers.Absent, Cause: fmt.Sprintf("%v, so USB boards cannot be used", err), Fix: "sudo apt install libusb-1.0-0"}
	}
	return drivers.Finding{Subject: "libusb", State: drivers.Present, Cause: libusb.Library}
}

// lockLimit returns how many bytes the process may lock in memory.
func lockLimit() uint64 {
	var held [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]) == nil && held[0].Effective&(1<<unix.CAP_IPC_LOCK) != 0 {
		return unix.RLIM_INFINITY
	}
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) // it fails only for a resource that does not exist
	return limit.Cur
}

func lockedMemory(limit uint64) drivers.Finding {
	f := drivers.Finding{Subject: "locked memory", State: drivers.Present, Cause: "all of a job's memory can be mapped for DMA"}
	if limit < uint64(mem.Available()/2) {
		f.State, f.Fix = drivers.Denied, `echo "$USER - memlock unlimited" | sudo tee /etc/security/limits.d/accelnode.conf`
		f.Cause = fmt.Sprintf("the limit is %s; a PCIe card needs 1 MiB, and what of a job's memory does not fit is copied; raise it, and log in again", humanize.IBytes(limit))
	}
	return f
}
