package buses

import (
	"slices"

	"github.com/accelnode/accelnode/drivers/fpga/pcie"
	"github.com/accelnode/accelnode/drivers/fpga/pcie/vfio"
	"github.com/accelnode/accelnode/drivers/fpga/usb"
)

// NameOf returns the name that the board gives a chip, or "" if the chip is not the board's.
func (s Spec) NameOf(c usb.Chip) string {
	if name := map[usb.Model]string{usb.FT2232H: s.USB, usb.FT232H: s.FIFO}[c.Model]; c.Is(name) {
		return name
	}
	return ""
}

// Uses reports whether the board is reached through a device, which is named as the
// kernel names it to udev: a USB port, or the number of a VFIO group. It opens none.
// root is "/" but in tests.
func (s Spec) Uses(root, device string) bool {
	return slices.ContainsFunc(usb.Chips(root), func(c usb.Chip) bool { return c.Port == device && s.NameOf(c) != "" }) ||
		slices.ContainsFunc(vfio.Functions(root), func(f vfio.Function) bool {
			return f.Group == device && f.Address == s.PCIe && f.Vendor == pcie.Xilinx
		})
}
