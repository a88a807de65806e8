package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/drivers/fpga/usb"
)

// machine makes a /sys and /dev. Each folder has words NAME=TEXT for files, and NAME>TARGET for links.
func machine(t *testing.T, folders map[string]string) string {
	root := t.TempDir()
	for folder, words := range folders {
		dir := filepath.Join(root, folder)
		err := os.MkdirAll(dir, 0o777)
		for word := range strings.FieldsSeq(words) {
			if name, text, isFile := strings.Cut(word, "="); isFile {
				err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o666))
			} else {
				name, target, _ := strings.Cut(word, ">")
				err = errors.Join(err, os.Symlink("../"+target, filepath.Join(dir, name)))
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestBoards(t *testing.T) {
	const chips, cards = "sys/bus/usb/devices/", "sys/bus/pci/devices/0000:"
	const ft2232h, xilinx = "idVendor=0403 idProduct=6010 bcdDevice=0700 speed=480 busnum=1 ", "vendor=0x10ee device=0x7011 "
	root := machine(t, map[string]string{
		chips + "1-1":     ft2232h + "devnum=2 serial=ABC",
		chips + "1-2":     ft2232h + "devnum=3 serial=DEF product=Adapter\x1b[2J",
		chips + "1-3":     ft2232h + "devnum=4",
		chips + "1-4":     "idVendor=0403 idProduct=6014 bcdDevice=0900 speed=480 serial=$(x)",
		"dev/bus/usb/001": "002= 003= 004=",
		cards + "01:00.0": xilinx + "driver>vfio-pci iommu_group>1",
		cards + "02:00.0": xilinx,
		cards + "03:00.0": xilinx + "driver>xdma iommu_group>3",
		cards + "04:00.0": xilinx + "driver>vfio-pci iommu_group>4",
		cards + "04:00.1": "vendor=0x8086 device=0x1234 driver>nvme iommu_group>4",
		cards + "05:00.0": xilinx,
		"dev/vfio":        "1= 4=",
	})
	findings, named, err := boards(root, []string{"usb:abc", "usb:gone", "pcie:01:00.0", "pcie:02:00.0", "pcie:03:00.0", "pcie:04:00.0", "pcie:04:00.1"})
	if err != nil || len(named) != 7 {
		t.Fatal(named, err)
	}
	for _, want := range []drivers.Finding{
		{Subject: "FPGA boards", State: drivers.Present, Cause: "emulated hardware only, and PCIe users build their own image"},
		{Subject: "fpga:usb:abc", State: drivers.Present, Cause: "hx8k over the USB UART"},
		{Subject: "fpga:usb:gone", State: drivers.Absent, Cause: "not plugged in"},
		{Subject: "FT2232H at 1-2", State: drivers.Present, Cause: `"Adapter?[2J" is not named, and so left alone; if it is a board, give --board usb:DEF`},
		{Subject: "FT2232H at 1-3", State: drivers.Present, Cause: "--board usb:1-3"},
		{Subject: "FT232H at 1-4", State: drivers.Present, Cause: ",fifo=1-4"},
		{Subject: "libusb", State: drivers.Present},
		{Subject: "fpga:pcie:0000:01:00.0", State: drivers.Present},
		{Subject: "fpga:pcie:0000:02:00.0", State: drivers.Absent, Cause: "no IOMMU", Fix: "intel_iommu=on"},
		{Subject: "fpga:pcie:0000:03:00.0", State: drivers.Absent, Cause: "but to xdma", Fix: "set-override 0000:03:00.0 vfio-pci"},
		{Subject: "fpga:pcie:0000:04:00.0", State: drivers.Absent, Cause: "0000:04:00.1, bound to nvme; move the card"},
		{Subject: "fpga:pcie:0000:04:00.1", State: drivers.Absent, Cause: "no Xilinx card at 0000:04:00.1, only the device 8086:1234"},
		{Subject: "Xilinx card at 0000:05:00.0", State: drivers.Present, Cause: "--board pcie:0000:05:00.0"},
	} {
		if !slices.ContainsFunc(findings, func(f drivers.Finding) bool {
			return f.Subject == want.Subject && f.State == want.State && strings.Contains(f.Cause, want.Cause) && strings.Contains(f.Fix, want.Fix) && (f.Fix == "") == (want.Fix == "")
		}) {
			t.Errorf("%+v is not among %+v", want, findings)
		}
	}
	if _, _, err := boards(root, []string{"usb"}); !errors.Is(err, buses.ErrUsage) {
		t.Errorf("a bad name gives %v", err)
	}
	rules := udevFix(buses.Spec{USB: "abc", FIFO: "1-4"}, usb.Chips(root))
	if strings.Count(rules, "SUBSYSTEM") != 2 || !strings.Contains(rules, `ATTR{serial}=="ABC"`) || !strings.Contains(rules, `KERNEL=="1-4"`) {
		t.Errorf("the rules are not for the board's two chips alone: %s", rules)
	}
	if low, high := lockedMemory(8<<20), lockedMemory(1<<62); low.State != drivers.Denied || !strings.Contains(low.Cause, "8.0 MiB") || high.Fix != "" {
		t.Errorf("%+v, %+v", low, high)
	}
}
